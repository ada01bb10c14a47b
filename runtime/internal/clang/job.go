package clang

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// workDir stands in a job's arguments for its temporary folder, whose name must not reach the key.
const workDir = "\x00"

// job is one run of clang, with everything on which its output depends.
type job struct {
	args     []string
	stdin    []byte
	files    map[string][]byte // written under workDir
	tools    []string          // installed files, known by size and time
	expanded []byte            // the preprocessed source, if it includes files
	includes []string          // those files
	uncached bool
}

// addFile adds an input, and returns its path for use in args.
func (j *job) addFile(name string, data []byte) string {
	if j.files == nil {
		j.files = map[string][]byte{}
	}
	j.files[name] = data
	return workDir + "/" + name
}

// frontEnd passes options to the compiler proper, past its driver.
func (j *job) frontEnd(options ...string) {
	for _, option := range options {
		j.args = append(j.args, "-Xclang", option)
	}
}

func (j *job) mentions(word string) bool {
	return bytes.Contains(j.stdin, []byte(word)) || strings.Contains(strings.Join(j.args, " "), word)
}

func (j *job) key(compiler string) (string, error) {
	hash := sha256.New()
	add := func(part []byte) { _, _ = fmt.Fprintf(hash, "%d:%s", len(part), part) }
	add(fmt.Appendf(nil, "%q", j.args))
	add(j.stdin)
	add(j.expanded)
	for _, name := range slices.Sorted(maps.Keys(j.files)) {
		add([]byte(name))
		add(j.files[name])
	}
	for _, path := range append([]string{compiler}, j.tools...) {
		info, err := os.Stat(path)
		if err != nil {
			return "", err
		}
		add(fmt.Appendf(nil, "%s %d %d", path, info.Size(), info.ModTime().UnixNano()))
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func (j *job) run(ctx context.Context) (Output, error) {
	compiler, err := Path()
	if err != nil {
		return Output{}, err
	}
	out, err := j.invokeUnlessCached(ctx, compiler)
	out.Inputs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(out.Inputs, j.includes, j.tools, []string{compiler}))))
	return out, err
}

func (j *job) invokeUnlessCached(ctx context.Context, compiler string) (Output, error) {
	if j.uncached {
		return j.invoke(ctx, compiler)
	}
	key, err := j.key(compiler)
	if err != nil {
		return Output{}, err
	}
	if out, ok := loadCached(key); ok {
		return out, nil
	}
	out, err := j.invoke(ctx, compiler)
	if err == nil {
		_ = storeCached(key, out) // without a writable cache, builds are only slower
	}
	return out, err
}

func (j *job) invoke(ctx context.Context, compiler string) (Output, error) {
	dir, err := os.MkdirTemp("", "wavejit-clang-")
	if err != nil {
		return Output{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for name, data := range j.files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			return Output{}, err
		}
	}
	result := filepath.Join(dir, "out")
	cmd := exec.CommandContext(ctx, compiler, "-fno-color-diagnostics", "-fno-crash-diagnostics", "-Qunused-arguments")
	for _, arg := range j.args {
		cmd.Args = append(cmd.Args, strings.Replace(arg, workDir, dir, 1))
	}
	cmd.Args = append(cmd.Args, "-o", result)
	cmd.Env = append(os.Environ(), "LD_PRELOAD=", "TMPDIR="+dir)
	cmd.Stdin = bytes.NewReader(j.stdin)
	output, err := cmd.CombinedOutput()
	log := strings.ReplaceAll(string(output), dir+"/", "")
	var refused *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return Output{}, ctx.Err()
	case err != nil && strings.Contains(log, "unable to execute command") && strings.Contains(log, "doesn't exist"):
		return Output{}, missing("clang's linker, ld.lld,", strings.Replace(filepath.Base(compiler), "clang", "lld", 1), "WAVEJIT_CLANG")
	case errors.As(err, &refused):
		return Output{}, &Error{Log: log}
	case err != nil && cmd.Process == nil:
		return Output{}, fmt.Errorf("running %s: %w", compiler, err)
	}
	// A host program that ignores SIGCHLD hides clang's status, so the output file has the last word.
	code, err := os.ReadFile(result)
	if err != nil {
		return Output{}, &Error{Log: log}
	}
	return Output{Code: code, Log: log, Inputs: includesIn(dir)}, nil
}
