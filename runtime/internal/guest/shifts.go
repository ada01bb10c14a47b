package guest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// A dispatch is recorded as soon as it has been executed, so that a crash loses nothing. Other queues may yet move it on
// the timeline. Beside a journal lies a file with a shift for each of its records, which is a hole for most.
const shiftsSuffix = ".shifts"

// shift is the place that a dispatch turned out to have. Zero seconds means the one in its record.
type shift struct{ Start, Seconds float64 }

func (j *journal) shift(serial uint64, to shift) (err error) {
	if j.shifts == nil {
		if j.shifts, err = os.OpenFile(j.file.Name()+shiftsSuffix, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return err
		}
	}
	return binary.Write(io.NewOffsetWriter(j.shifts, int64(serial)*int64(binary.Size(to))), binary.NativeEndian, to)
}

// shiftReader gives the records of a journal their shifts, in order.
type shiftReader struct {
	file *os.File
	rest *bufio.Reader // nil once there are no more
}

func openShifts(journal string) (*shiftReader, error) {
	file, err := os.Open(journal + shiftsSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return &shiftReader{}, nil
	}
	return &shiftReader{file, bufio.NewReader(file)}, err
}

func (r *shiftReader) apply(d *record.Dispatch) error {
	if r.rest == nil {
		return nil
	}
	var to shift
	err := binary.Read(r.rest, binary.NativeEndian, &to)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		r.rest, err = nil, nil
	} else if to.Seconds > 0 {
		record.Place(d, to.Start, to.Seconds)
	}
	return err
}

func (r *shiftReader) close() { _ = r.file.Close() } // it may be nil, and was only read
