package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/runtime"
)

// recordWriter gathers a result record in a temporary file, so that its length costs no memory.
// A nil one discards what it is given.
type recordWriter struct {
	path       string
	spool      *os.File
	lines      *bufio.Writer // keeps its first error for write
	separator  string
	total      runtime.Cost
	incomplete bool
	err        error
}

// newRecordWriter fails at once if the record would have nowhere to go.
func newRecordWriter(path string) (*recordWriter, error) {
	if err := files.CheckWritable(path); err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp("", "wavejit-record-")
	if err != nil {
		return nil, err
	}
	return &recordWriter{path: path, spool: spool, lines: bufio.NewWriterSize(spool, 1<<16)}, os.Remove(spool.Name())
}

func (r *recordWriter) add(d runtime.Dispatch) {
	if r == nil {
		return
	}
	line, err := json.Marshal(d)
	fmt.Fprintf(r.lines, "%s\n    %s", r.separator, line)
	r.total.Add(d.Cost)
	r.separator, r.err = ",", cmp.Or(r.err, err)
}

// markIncomplete notes that some dispatches never arrived.
func (r *recordWriter) markIncomplete() {
	if r != nil {
		r.incomplete = true
	}
}

// write makes the record, with one dispatch to a line.
func (r *recordWriter) write(gpu string) error {
	if r == nil {
		return nil
	}
	const list = `"dispatches": [`
	result := runtime.NewResult(gpu)
	result.Total, result.Incomplete = r.total, r.incomplete
	frame, marshalErr := json.MarshalIndent(result, "", "  ")
	flushErr := r.lines.Flush()
	_, seekErr := r.spool.Seek(0, io.SeekStart)
	if err := cmp.Or(r.err, marshalErr, flushErr, seekErr); err != nil {
		return fmt.Errorf("%s: %w", r.path, err)
	}
	head, tail, _ := strings.Cut(string(frame), list)
	return files.Write(r.path, func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(strings.NewReader(head+list), r.spool, strings.NewReader("\n  "+tail+"\n")))
		return err
	})
}
