package files

import (
	"os"
	"path/filepath"
	"strings"
)

// Watch notices that a program, whose files nobody has listed, uses the file that an output is to replace.
type Watch struct {
	path   string
	before os.FileInfo // nil if there was no file
	opens  openWatch
}

// NewWatch starts to watch the path of an output. Close must follow.
func NewWatch(path string) *Watch {
	w := &Watch{path: path}
	if w.before, _ = os.Stat(path); w.before != nil {
		w.opens = watchOpens(path)
	}
	return w
}

// Close ends the watch.
func (w *Watch) Close() { w.opens.close() }

// InUse reports whether the file was opened or made since the watch began, and has anything to lose.
func (w *Watch) InUse() bool {
	now, err := os.Stat(w.path)
	return err == nil && now.Size() > 0 && !isStream(w.path) && (!os.SameFile(w.before, now) || w.opens.seen())
}

// Beside returns a path in the folder of the watched file, with its extension, that no file has.
func (w *Watch) Beside() string {
	extension := filepath.Ext(w.path)
	for stem := strings.TrimSuffix(w.path, extension); ; {
		stem += ".wavejit"
		if _, err := os.Lstat(stem + extension); err != nil {
			return stem + extension
		}
	}
}
