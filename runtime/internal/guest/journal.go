package guest

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// A journal's file is a header, then from byte windowSize on a gob
// stream of notes, with repeats among them.
// It is written through shared mappings, so a record costs no system call and
// survives any crash. It lives no longer than one command, and gob matches fields by name.
const (
	windowSize    = 256 << 10
	journalSuffix = ".journal"
)

// note says that a dispatch began, or how it ended. A queue runs one at a time.
type note struct {
	Began *start
	Ended *record.Dispatch
}

// copy lets the original stay off the heap.
func (n note) copy() *note {
	if n.Began != nil {
		return &note{Began: new(*n.Began)}
	}
	return &note{Ended: new(*n.Ended)}
}

// start is what is known of a dispatch before it runs.
type start struct {
	Index, Device, Queue int
	Kernel               string
	Blit                 bool
	Grid, Group          [3]uint32
	Waves                uint64
}

func startOf(d *record.Dispatch) *start {
	return &start{d.Index, d.Device, d.Queue, d.Kernel, d.Blit, d.Grid, d.Group, d.Waves}
}

// interrupted returns the record of a dispatch that never ended.
func (s *start) interrupted() record.Dispatch {
	return record.Dispatch{
		Index: s.Index, Device: s.Device, Queue: s.Queue, Kernel: s.Kernel, Blit: s.Blit, Grid: s.Grid, Group: s.Group, Waves: s.Waves,
		Timing: "off", Error: "interrupted: it was running when the program ended",
	}
}

type header struct {
	Committed int64  // the length of the complete records
	Reached   uint64 // the bits of the latest simulated end among them
}

type journal struct {
	series       allSeries
	file, shifts *os.File
	encoder      *gob.Encoder
	header       *header
	window       []byte // the mapping that holds the end of the stream
	length       int64
}

func createJournal(dir string) (*journal, error) {
	name := fmt.Sprintf("%020d-%d%s", time.Now().UnixNano(), os.Getpid(), journalSuffix)
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file}
	first, err := j.mapWindow(0)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	j.header, j.encoder = (*header)(unsafe.Pointer(&first[0])), gob.NewEncoder(j)
	return j, nil
}

// mapWindow writes the window out first, so that a full disk is an error here and not a signal later.
func (j *journal) mapWindow(offset int64) ([]byte, error) {
	if _, err := j.file.WriteAt(make([]byte, windowSize), offset); err != nil {
		return nil, err
	}
	return unix.Mmap(int(j.file.Fd()), offset, windowSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func (j *journal) Write(data []byte) (written int, err error) {
	for written < len(data) {
		at := j.length % windowSize
		if at == 0 {
			_ = unix.Munmap(j.window) // fails only the first time, when there is none
			if j.window, err = j.mapWindow(windowSize + j.length); err != nil {
				return written, err
			}
		}
		n := copy(j.window[at:], data[written:])
		written += n
		j.length += int64(n)
	}
	return written, nil
}

func (j *journal) append(n note) error {
	kind, r := j.series.follow(n)
	_, err := j.Write([]byte{kind})
	if err == nil && kind == wholeNote {
		err = j.encoder.Encode(n.copy())
	} else if err == nil {
		_, err = j.Write(bytesOf(&r))
	}
	if err != nil {
		return err
	}
	atomic.StoreInt64(&j.header.Committed, j.length)
	if d := n.Ended; d != nil && d.StartSeconds != nil {
		j.header.Reached = max(j.header.Reached, math.Float64bits(*d.StartSeconds+d.Seconds))
	}
	return nil
}

// Simulated returns the latest simulated end among the dispatches in the journals of dir. It is only for showing progress.
func Simulated(dir string) (seconds float64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range slices.DeleteFunc(entries, isNoJournal) {
		if file, err := os.Open(filepath.Join(dir, entry.Name())); err == nil {
			var h header
			_ = binary.Read(file, binary.NativeEndian, &h)
			seconds = max(seconds, math.Float64frombits(h.Reached))
			file.Close()
		}
	}
	return seconds
}

func isNoJournal(entry os.DirEntry) bool { return filepath.Ext(entry.Name()) != journalSuffix }

// Records yields the dispatches in the journals of dir, a process at a time. Processes are numbered
// from 0, in the order of their first dispatches. Those that never ended come last in their process,
// unless records were lost, which may have been theirs. An error ends the sequence.
func Records(dir string) iter.Seq2[record.Dispatch, error] {
	return func(yield func(record.Dispatch, error) bool) {
		whole := Whole(dir)
		entries, err := os.ReadDir(dir)
		entries = slices.DeleteFunc(entries, isNoJournal)
		for process := 0; err == nil && process < len(entries); process++ {
			err = readJournal(filepath.Join(dir, entries[process].Name()), whole, func(d record.Dispatch) bool {
				d.Process = process
				return yield(d, nil)
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(record.Dispatch{}, err)
		}
	}
}

var errStopped = errors.New("the reader has had enough")

type noteReader struct {
	stream  *bufio.Reader
	decoder *gob.Decoder // which takes no more of it than a note
	series  allSeries
}

func (r *noteReader) next() (n note, err error) {
	kind, err := r.stream.ReadByte()
	if err != nil {
		return n, err
	}
	if kind != wholeNote {
		var again repeat
		if _, err := io.ReadFull(r.stream, bytesOf(&again)); err != nil || uint64(again.Series) >= uint64(len(r.series.byNumber)) {
			return n, io.ErrUnexpectedEOF
		}
		return r.series.byNumber[again.Series].expand(kind, &again), nil
	}
	if err := r.decoder.Decode(&n); err != nil {
		return n, err
	}
	if d := n.Ended; d != nil && d.StartSeconds == nil && d.Timing != "off" {
		d.StartSeconds = new(0.0) // gob drops a pointer to zero
	}
	r.series.follow(n)
	return n, nil
}

func readJournal(path string, whole bool, visit func(record.Dispatch) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	shifts, err := openShifts(path)
	if err != nil {
		return err
	}
	defer shifts.close()
	var length int64
	err = binary.Read(file, binary.NativeEndian, &length)
	stream := bufio.NewReader(io.NewSectionReader(file, windowSize, length))
	notes := noteReader{stream: stream, decoder: gob.NewDecoder(stream)}
	running := map[int]*start{} // by queue
	for err == nil {
		var n note
		if n, err = notes.next(); err != nil {
			break
		}
		if n.Began != nil {
			running[n.Began.Queue] = n.Began
			continue
		}
		d := n.Ended
		delete(running, d.Queue)
		if err = shifts.apply(d); err == nil && !visit(*d) {
			return errStopped
		}
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading the results in %s: %w", path, err)
	}
	for _, queue := range slices.Sorted(maps.Keys(running)) {
		if whole && !visit(running[queue].interrupted()) {
			return errStopped
		}
	}
	return nil
}
