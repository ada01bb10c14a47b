package capture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/observe/instlog"
)

// Logger gathers the instructions and addresses of any number of processes into one CSV file.
type Logger struct {
	path, spool string
}

// Log makes the GPUs that are opened with options, in any process, trace the workgroups of their
// regions of interest, or all if they have none. Nothing appears at path until Finish.
func Log(path string, options *runtime.Options) (l *Logger, err error) {
	if options.TraceFolder, err = files.NewSpool(path); err != nil {
		return nil, err
	}
	return &Logger{path, options.TraceFolder}, nil
}

// Close discards whatever Finish has not saved.
func (l *Logger) Close() error { return os.RemoveAll(l.spool) }

// Finish writes the file, once no dispatch is running, and returns how many instructions it holds.
// If that is none, or on an error, an earlier file stays as it was.
func (l *Logger) Finish() (rows uint64, err error) {
	parts, err := os.ReadDir(l.spool)
	if err != nil {
		return 0, err
	}
	err = files.Write(l.path, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, "process,"+instlog.Header)
		for process := 0; process < len(parts) && err == nil; process++ {
			var copied uint64
			copied, err = copyRows(w, fmt.Append(nil, process, ","), filepath.Join(l.spool, parts[process].Name()))
			rows += copied
		}
		if err == nil && rows == 0 {
			return errors.New("it was not written: no instruction ran in a region of interest")
		}
		return err
	})
	return rows, err
}

// copyRows leaves out a last row that a killed process did not finish.
func copyRows(w io.Writer, prefix []byte, path string) (rows uint64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	row := prefix
	for r := bufio.NewReaderSize(file, 1<<16); ; rows++ {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err == nil {
			row = append(row[:len(prefix)], line...)
			_, err = w.Write(row)
		}
		if err != nil {
			return rows, err
		}
	}
}
