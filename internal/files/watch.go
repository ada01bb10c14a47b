package files

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Watch notices that a program, whose files nobody has listed, uses the file that an output is to replace.
type Watch struct {
	path, magic string
	before      os.FileInfo // nil if there was no file
	opens       openWatch
}

// NewWatch starts to watch the path of an output whose contents begin with magic. Close must follow.
func NewWatch(path, magic string) *Watch {
	w := &Watch{path: path, magic: magic}
	if w.before, _ = os.Stat(path); w.before != nil && w.holdsOtherData() {
		w.opens = watchOpens(path)
	}
	return w
}

// Close ends the watch.
func (w *Watch) Close() { w.opens.close() }

// InUse reports whether the file was opened or made since the watch began, and holds something other
// than an earlier output, which anyone may have looked at meanwhile.
func (w *Watch) InUse() bool {
	now, err := os.Stat(w.path)
	return err == nil && (!os.SameFile(w.before, now) || w.opens.seen()) && w.holdsOtherData()
}

func (w *Watch) holdsOtherData() bool {
	if isStream(w.path) {
		return false
	}
	file, err := os.Open(w.path)
	if err != nil {
		return true
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(w.magic))))
	return err != nil || len(start) > 0 && string(start) != w.magic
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
