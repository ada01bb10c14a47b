package snapshot

import (
	"crypto/sha256"
	"io"
	"slices"
)

// pagesInEntry keeps an entry to a few megabytes.
const pagesInEntry = 1024

// Writer writes the stream of one process. It is whole after each Write, until one fails; all later
// ones then fail too.
type Writer struct {
	err     error
	w       io.Writer
	last    Snapshot
	numbers map[[sha256.Size]byte]uint32
	fresh   [][]byte // numbered, and not yet written
	codes   map[*byte]int
}

// NewWriter starts a stream.
func NewWriter(w io.Writer, process Process) *Writer {
	return &Writer{err: WriteEntry(w, Entry{Process: &process}), w: w, numbers: map[[sha256.Size]byte]uint32{}, codes: map[*byte]int{}}
}

// Write adds a dispatch of a kernel of code, filling in its Code, Before and After. after may be nil.
func (w *Writer) Write(d Dispatch, code []byte, before, after Snapshot) error {
	if w.err == nil {
		w.err = w.write(d, code, before, after)
	}
	return w.err
}

// Lose adds a dispatch that cannot be replayed.
func (w *Writer) Lose(loss Loss) error {
	if w.err == nil {
		w.err = WriteEntry(w.w, Entry{Loss: &loss})
	}
	return w.err
}

func (w *Writer) write(d Dispatch, code []byte, before, after Snapshot) error {
	var known bool
	if d.Code, known = w.codes[&code[0]]; !known {
		d.Code = len(w.codes)
		w.codes[&code[0]] = d.Code
		if err := WriteEntry(w.w, Entry{Code: code}); err != nil {
			return err
		}
	}
	d.Before = w.change(before)
	if after != nil {
		d.After = w.change(after)
	}
	for pages := range slices.Chunk(w.fresh, pagesInEntry) {
		if err := WriteEntry(w.w, Entry{Pages: pages}); err != nil {
			return err
		}
	}
	w.fresh = nil
	return WriteEntry(w.w, Entry{Dispatch: &d})
}

func (w *Writer) change(next Snapshot) (c Change) {
	for _, r := range w.last.regions() {
		if _, stays := next[r]; !stays {
			c.Removed = append(c.Removed, r.Addr)
		}
	}
	for _, r := range next.regions() {
		old, existed := w.last[r]
		if !existed {
			c.Added, old = append(c.Added, r), make([]*page, r.Pages())
		}
		end := -1 // of the last Write
		for i, p := range next[r] {
			if p == old[i] {
				continue
			}
			if i != end {
				c.Written = append(c.Written, Write{Region: r.Addr, First: i})
			}
			run := &c.Written[len(c.Written)-1]
			run.Pages, end = append(run.Pages, w.number(p)), i+1
		}
	}
	w.last = next
	return c
}

func (w *Writer) number(p *page) uint32 {
	if p == nil || isZero(p.data) {
		return 0
	}
	if p.number == 0 {
		digest := sha256.Sum256(p.data)
		if w.numbers[digest] == 0 {
			w.fresh, w.numbers[digest] = append(w.fresh, p.data), uint32(len(w.numbers)+1)
		}
		p.number = w.numbers[digest]
	}
	return p.number
}
