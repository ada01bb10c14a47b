package clang

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ruleFile is where, in a job's folder, clang lists the files that it read.
const ruleFile = "inputs.d"

// listIncludes asks the compiler proper, since its driver lists nothing for HIP's device code. -MV
// puts odd names in quotes instead of escaping them.
func (j *job) listIncludes() {
	j.frontEnd("-dependency-file", workDir+"/"+ruleFile, "-MT", "out", "-MV", "-sys-header-deps")
}

var ruleWord = regexp.MustCompile(`"[^"]*"|\S+`)

// includesIn returns the files that a job in dir has listed, but for those that were written for it.
func includesIn(dir string) (paths []string) {
	rule, _ := os.ReadFile(filepath.Join(dir, ruleFile)) // absent unless it was asked for
	_, prerequisites, _ := strings.Cut(string(rule), ":")
	for _, word := range ruleWord.FindAllString(prerequisites, -1) {
		if path := strings.Trim(word, `"`); isFile(path) && !strings.HasPrefix(path, dir) {
			paths = append(paths, path)
		}
	}
	return paths
}

var assemblyInclude = regexp.MustCompile(`(?i)\.(include|incbin)\s*"([^"]+)"`)

// addAssemblyIncludes finds the files that assembly names, which the assembler does not list. Like
// it, this looks in the working folder and then in those of -I.
func (j *job) addAssemblyIncludes(text []byte) {
	folders := []string{""}
	for i, arg := range j.args {
		if arg == "-I" && i+1 < len(j.args) {
			folders = append(folders, j.args[i+1]+"/")
		} else if folder, joined := strings.CutPrefix(arg, "-I"); joined {
			folders = append(folders, folder+"/")
		}
	}
	for _, match := range assemblyInclude.FindAllSubmatch(text, -1) {
		directive, name := string(match[1]), string(match[2])
		at := slices.IndexFunc(folders, func(folder string) bool { return isFile(folder + name) })
		if at < 0 || slices.Contains(j.includes, folders[at]+name) {
			continue
		}
		path := folders[at] + name
		j.includes = append(j.includes, path)
		if strings.EqualFold(directive, "include") {
			included, _ := os.ReadFile(path) // the assembler reports it
			j.addAssemblyIncludes(included)
		}
	}
}

// filesNamedIn returns the files that options name, as in @FILE, -fplugin=FILE or -mlink-bitcode-file FILE.
func filesNamedIn(options []string) (paths []string) {
	for _, option := range options {
		if _, value, found := strings.Cut(option, "="); found && strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "-D") {
			option = value
		}
		if path := strings.TrimPrefix(option, "@"); isFile(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
