package files

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// NewSpool makes a folder in which processes leave their parts of the file at path. It lies beside
// that file, where there should be room for it.
func NewSpool(path string) (folder string, err error) {
	if err := CheckWritable(path); err != nil {
		return "", err
	}
	if !isStream(path) {
		folder = filepath.Dir(path)
	}
	if folder, err = os.MkdirTemp(folder, ".wavejit-"); err != nil {
		return "", about(path, err)
	}
	return filepath.Abs(folder)
}

// CreatePart starts this process's file in a spool. The files sort by when they were started.
func CreatePart(folder string) (*os.File, error) {
	name := fmt.Sprintf("%020d-%d", time.Now().UnixNano(), os.Getpid())
	return os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
}
