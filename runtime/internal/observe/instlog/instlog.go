// Package instlog writes the instruction log, which --trace asks for: a CSV row for each instruction
// that the workgroups of interest run.
package instlog

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// Observer writes this process's part of a log in Folder.
type Observer struct {
	Folder string

	once sync.Once
	file *os.File
	err  error
}

// Close is io.Closer's. Each write has been checked.
func (o *Observer) Close() error {
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}

// Begin is device.Observer's.
func (o *Observer) Begin(w *device.Work) (device.End, error) {
	if o.once.Do(func() { o.file, o.err = files.CreatePart(o.Folder) }); o.err != nil {
		return nil, fmt.Errorf("tracing: %w", o.err)
	}
	inside, _ := w.Regions()
	timed := slices.Clone(inside)
	if w.WhollyDetailed() {
		timed = append(timed, device.AllNumbers)
	}
	if w.WhollyOfInterest() {
		inside = append(inside, device.AllNumbers)
	}
	if w.Record.Blit || inside == nil {
		return nil, nil
	}
	l := &log{work: w, inside: inside, timed: timed, file: o.file}
	w.Job.Readers, w.OnTimed = append(w.Job.Readers, l), l.readTimed
	return l.end, nil
}

// log is that of one dispatch.
type log struct {
	work     *device.Work
	inside   []device.Span
	timed    []device.Span // in detail
	awaiting sync.Map      // the number of such a workgroup to its *group, until its last row
	texts    sync.Map      // PC to the instruction's cell

	mu      sync.Mutex
	file    *os.File // gets whole rows in each write
	threads []*thread
	err     error
}

func holds(spans []device.Span, number uint64) bool {
	return slices.ContainsFunc(spans, func(s device.Span) bool { return s.Holds(number) })
}

func (l *log) wants(number uint64) bool { return holds(l.inside, number) }

func (l *log) Level(number uint64) (interp.Level, uint64) {
	if l.wants(number) {
		return interp.Everything, number + 1
	}
	return interp.Totals, number + 1
}

func (l *log) ForThread() func(*interp.Batch) {
	t := &thread{log: l, groups: map[*interp.Group]*group{}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.threads = append(l.threads, t)
	return t.read
}

func (l *log) write(rows []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		_, l.err = l.file.Write(rows)
	}
}

// end writes the rows of the groups that a fault has cut short.
func (l *log) end(_ context.Context, err error) error {
	for _, t := range l.threads {
		t.finish()
	}
	if l.err != nil && err == nil {
		return fmt.Errorf("tracing kernel %s: %w", l.work.Kernel.Info.Name, l.err)
	}
	return err
}
