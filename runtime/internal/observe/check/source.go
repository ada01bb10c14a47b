package check

import (
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/wavejit/wavejit/interp"
)

// A relaxed atomic load or store is often the same instruction as a plain one. Only its source tells them
// apart: the line table puts it at the call of the language's built-in function, or of a macro for one.

var (
	callee       = regexp.MustCompile(`^(?:std::)?(\w+)\s*[(<]`)
	builtInLoad  = regexp.MustCompile(`\b(__(hip_|opencl_|c11_|scoped_)?)?atomic_load(_n|_explicit)?\s*[(<]`)
	builtInStore = regexp.MustCompile(`\b(__(hip_|opencl_|c11_|scoped_)?)?atomic_(store|flag_clear)(_n|_explicit)?\s*[(<]`)
	macro        = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)\((?:.*\\\r?\n)*.*`)
)

// sourceFile is empty if it could not be read.
type sourceFile struct {
	lines  []string
	macros map[string]string // their definitions
}

// sourceKey is that of a source file, among a kernel's notes.
type sourceKey string

func (c *checker) sourceFile(path string) *sourceFile {
	read, _ := c.work.Kernel.Notes.LoadOrStore(sourceKey(path), sync.OnceValue(func() *sourceFile {
		text := string(c.sourceText(path))
		f := &sourceFile{strings.Split(text, "\n"), map[string]string{}}
		for _, m := range macro.FindAllStringSubmatch(text, -1) {
			f.macros[m[1]] = m[0]
		}
		return f
	}))
	return read.(func() *sourceFile)()
}

func (c *checker) sourceText(path string) []byte {
	const largest = 16 << 20
	if strings.HasSuffix(path, "<stdin>") {
		return c.work.Kernel.Module.Text
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	text, _ := os.ReadFile(path) // without it, the access is what it looks like
	return text
}

// isAtomicInSource reports whether a load or a store was written as an atomic one.
func (c *checker) isAtomicInSource(in *interp.Inst) bool {
	at, known := c.work.Kernel.Module.Object.Position(in.Offset())
	if !known || at.Column < 1 {
		return false
	}
	f := c.sourceFile(at.File)
	if at.Line < 1 || at.Line > len(f.lines) || at.Column > len(f.lines[at.Line-1]) {
		return false
	}
	call := callee.FindStringSubmatch(f.lines[at.Line-1][at.Column-1:])
	builtIn := builtInLoad
	if kindOf(in.Op) == writes {
		builtIn = builtInStore
	}
	return call != nil && (builtIn.MatchString(call[0]) || builtIn.MatchString(f.macros[call[1]]))
}
