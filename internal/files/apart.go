package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Use is a file that a run reads or writes.
type Use struct {
	Role string // such as "--json" or "the input"
	Path string // empty if there is no such file in this run
}

// Uses gives some paths one role.
func Uses(role string, paths ...string) []Use {
	uses := make([]Use, len(paths))
	for i, path := range paths {
		uses[i] = Use{role, path}
	}
	return uses
}

// CheckApart returns an error if Write, given one of the outputs, would replace an input, another
// output, or the file of one of this process's standard streams.
func CheckApart(outputs, inputs []Use) error {
	streams := []Use{{"standard input", "/dev/stdin"}, {"standard output", "/dev/stdout"}, {"standard error", "/dev/stderr"}}
	for i, output := range outputs {
		if output.Path == "" || isStream(output.Path) {
			continue
		}
		written := locate(output.Path)
		for _, other := range slices.Concat(inputs, outputs[:i], outputs[i+1:], streams) {
			if other.Path != "" && written.is(locate(other.Path)) {
				return fmt.Errorf("%s %s would replace %s %s; choose another name", output.Role, output.Path, other.Role, other.Path)
			}
		}
	}
	return nil
}

// place is an existing file, or else a name in an existing folder. Neither depends on how a path is spelled.
type place struct {
	existing os.FileInfo
	name     string
}

func (p place) is(other place) bool {
	return p.name == other.name && os.SameFile(p.existing, other.existing)
}

func locate(path string) place {
	if file, err := os.Stat(path); err == nil {
		return place{existing: file}
	}
	path = resolve(path)
	folder, _ := os.Stat(filepath.Dir(path)) // without one, the place equals no other
	return place{folder, filepath.Base(path)}
}

// resolve follows the links in a path, also to a file that does not exist yet.
func resolve(path string) string {
	const maxLinks = 40
	for range maxLinks {
		folder, name := filepath.Split(path) // not Dir, which takes `link/..` for `.`
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			break
		}
		path = filepath.Join(folder, name)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = target; !filepath.IsAbs(target) {
			path = folder + string(filepath.Separator) + target
		}
	}
	return path
}
