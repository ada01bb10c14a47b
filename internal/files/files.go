// Package files reads users' files within limits, and replaces them whole or not at all.
package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wavejit/wavejit/internal/hostmem"
)

// maxStream bounds what is read from a pipe or device, whose size is not known beforehand.
const maxStream = 256 << 20

// Read returns the contents of a file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, about(path, err)
	}
	if info.Mode().IsRegular() && info.Size() <= limit {
		if free := hostmem.Budget(); uint64(info.Size()) > free {
			return nil, fmt.Errorf("%s: the file is larger than the host's free memory, %d MiB", path, free>>20)
		}
		data, err := os.ReadFile(path)
		return data, about(path, err)
	}
	if !info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return nil, about(path, err)
		}
		defer file.Close()
		limit = min(limit, maxStream)
		if data, err := io.ReadAll(io.LimitReader(file, limit+1)); int64(len(data)) <= limit {
			return data, about(path, err)
		}
	}
	return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB", path, limit>>20)
}

// Text returns a text file's contents as UTF-8, without a byte-order mark.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what is invalid
	return text
}

// Write replaces a file with what fill writes. After a failure the old file is still whole. A pipe
// or a device is written directly.
func Write(path string, fill func(io.Writer) error) error {
	buffered := func(file io.Writer) error {
		w := bufio.NewWriterSize(file, 1<<16)
		if err := fill(w); err != nil {
			return err
		}
		return w.Flush()
	}
	if isStream(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return about(path, err)
		}
		return about(path, errors.Join(buffered(file), file.Close()))
	}
	file, err := pending(path)
	if err != nil {
		return about(path, err)
	}
	defer func() { _ = file.Cleanup() }()
	if err := buffered(file); err != nil {
		return about(path, err)
	}
	return about(path, file.CloseAtomicallyReplace())
}

// CheckWritable says why Write would fail to create path, so that no long run ends in that.
func CheckWritable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s: is a folder", path)
	}
	if isStream(path) {
		return nil
	}
	file, err := pending(path)
	if err != nil {
		return about(path, err)
	}
	return file.Cleanup()
}

func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() || path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/"))
}

func pending(path string) (*renameio.PendingFile, error) {
	path = resolve(path)
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}

// about words an error with the user's path, not a system call or a temporary file.
func about(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
