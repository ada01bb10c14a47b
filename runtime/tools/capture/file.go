// Package capture saves dispatches with all that they need, and runs them again without their host
// program. It also saves traces of their instructions.
//
// A capture file is the 16 bytes "wavejit capture\n", a 32-bit version, a table of contents, the
// stream of each process, and the SHA-256 of all that.
package capture

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/observe/snapshot"
)

const (
	magic      = "wavejit capture\n"
	version    = 2 // each only adds to the last
	headerSize = int64(len(magic)) + 4
)

// stream is a row of the table of contents.
type stream struct {
	Process snapshot.Process `msgpack:"process"`
	Size    int64            `msgpack:"size"`
	// Runs has the first and last index of each run of dispatches that are not warm-ups.
	Runs    [][2]int `msgpack:"runs"`
	Warmups bool     `msgpack:"warmups"`
	// Dispatches counts those that are not warm-ups.
	Dispatches int `msgpack:"dispatches"`
	// PageBytes is the size of all the distinct pages.
	PageBytes uint64 `msgpack:"page_bytes"`

	lost losses // as survey has found them
}

// losses is the dispatches that cannot be replayed.
type losses []snapshot.Loss

func (l losses) err() error {
	if len(l) == 0 {
		return nil
	}
	text := fmt.Sprintf("dispatch %d, of kernel %.200q, cannot be replayed: it %.100s", l[0].Index, loader.Demangle(l[0].Kernel), strings.Join(strings.Fields(l[0].Why), " "))
	if len(l) > 1 {
		text += fmt.Sprintf("; nor can %d more", len(l)-1)
	}
	return errors.New(text + "; capture a region of interest without such dispatches")
}

// Recorder gathers the dispatches of any number of processes into one file.
type Recorder struct {
	path, spool string
}

// Record makes the GPUs that are opened with options, in any process, record the dispatches of
// their regions of interest, or all if they have none. Nothing appears at path until Finish.
func Record(path string, options *runtime.Options) (r *Recorder, err error) {
	if options.CaptureFolder, err = files.NewSpool(path); err != nil {
		return nil, err
	}
	return &Recorder{path, options.CaptureFolder}, nil
}

// Close discards whatever Finish has not saved.
func (r *Recorder) Close() error { return os.RemoveAll(r.spool) }

// Finish writes the file, once no dispatch is running, and returns how many it holds. If that is
// none, or on an error, an earlier file stays as it was. If some dispatches cannot be replayed, the
// file has the others, and there is an error all the same.
func (r *Recorder) Finish() (dispatches int, err error) {
	spooled, err := os.ReadDir(r.spool)
	if err != nil {
		return 0, err
	}
	var (
		contents []stream
		sources  []io.Reader
		lost     losses
	)
	for _, entry := range spooled {
		file, err := os.Open(filepath.Join(r.spool, entry.Name()))
		if err != nil {
			return 0, err
		}
		defer file.Close()
		s, err := survey(file)
		if err != nil {
			return 0, fmt.Errorf("%s was not written, as a process left its part unfinished: %w", r.path, err)
		}
		contents, sources = append(contents, s), append(sources, io.NewSectionReader(file, 0, s.Size))
		dispatches, lost = dispatches+s.Dispatches, append(lost, s.lost...)
	}
	if dispatches == 0 {
		return 0, fmt.Errorf("%s was not written: %w", r.path, cmp.Or(lost.err(), errors.New("no dispatch finished in a region of interest")))
	}
	err = files.Write(r.path, func(file io.Writer) error {
		digest := sha256.New()
		w := io.MultiWriter(file, digest)
		if _, err := w.Write(binary.LittleEndian.AppendUint32([]byte(magic), version)); err != nil {
			return err
		}
		if err := snapshot.WriteEntry(w, contents); err != nil {
			return err
		}
		if _, err := io.Copy(w, io.MultiReader(sources...)); err != nil {
			return err
		}
		_, err := file.Write(digest.Sum(nil))
		return err
	})
	if err == nil && lost != nil {
		err = fmt.Errorf("%s is incomplete: %w", r.path, lost.err())
	}
	return dispatches, err
}

func survey(file *os.File) (s stream, err error) {
	err = eachEntry(file, func(e snapshot.Entry) error {
		if e.Process != nil {
			s.Process = *e.Process
		}
		if e.Loss != nil {
			s.lost = append(s.lost, *e.Loss)
		}
		for _, page := range e.Pages {
			s.PageBytes += uint64(len(page))
		}
		switch d, last := e.Dispatch, len(s.Runs)-1; {
		case d == nil:
		case d.Warmup:
			s.Warmups = true
		case last >= 0 && s.Runs[last][1]+1 == d.Index:
			s.Runs[last][1], s.Dispatches = d.Index, s.Dispatches+1
		default:
			s.Runs, s.Dispatches = append(s.Runs, [2]int{d.Index, d.Index}), s.Dispatches+1
		}
		return nil
	})
	if err == nil {
		s.Size, err = file.Seek(0, io.SeekEnd)
	}
	return s, err
}

func eachEntry(source io.Reader, visit func(snapshot.Entry) error) error {
	for r := bufio.NewReader(source); ; {
		var e snapshot.Entry
		if err := snapshot.ReadEntry(r, &e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return corrupt("%v", err)
		}
		if err := visit(e); err != nil {
			return err
		}
	}
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("the capture is corrupt: %.200s", fmt.Sprintf(format, args...))
}

// ErrNotCapture is wrapped by the error of Open for a file of another kind.
var ErrNotCapture = errors.New("this is not a wavejit capture")

// File is an open capture file, whose checksum has been verified.
type File struct {
	file     *os.File
	contents []stream
	start    int64 // of the first stream
}

// Open opens a capture file.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if err := f.verify(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return f, nil
}

func (f *File) verify() error {
	var header [headerSize]byte
	if n, _ := f.file.ReadAt(header[:], 0); n < len(magic) || string(header[:len(magic)]) != magic {
		return ErrNotCapture
	}
	end, err := f.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if end -= sha256.Size; end < headerSize {
		return errors.New("the capture is truncated")
	}
	if found := binary.LittleEndian.Uint32(header[len(magic):]); found < 1 || found > version {
		return fmt.Errorf("the capture has format %d, and this wavejit reads formats 1 to %d", found, version)
	}
	digest, stored := sha256.New(), make([]byte, sha256.Size)
	if _, err := io.Copy(digest, io.NewSectionReader(f.file, 0, end)); err != nil {
		return err
	}
	if _, err := f.file.ReadAt(stored, end); err != nil || !bytes.Equal(stored, digest.Sum(nil)) {
		return errors.New("the capture is truncated or altered: it does not match its checksum")
	}
	rest := io.NewSectionReader(f.file, headerSize, end-headerSize)
	if err := snapshot.ReadEntry(rest, &f.contents); err != nil || len(f.contents) == 0 {
		return corrupt("it has no table of contents")
	}
	f.start, err = rest.Seek(0, io.SeekCurrent)
	f.start += headerSize
	return err
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Dispatches returns the number of dispatches that Replay reports.
func (f *File) Dispatches() (n int) {
	for _, s := range f.contents {
		n += s.Dispatches
	}
	return n
}
