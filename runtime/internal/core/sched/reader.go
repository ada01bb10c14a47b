package sched

import (
	"math"

	"github.com/wavejit/wavejit/interp"
)

// Reader follows a job through the streams of the threads that run it.
type Reader interface {
	// Level returns what the reader needs of a workgroup now, and of those after it up to end. It is
	// asked again between the turns of a group that runs for long. The group gets the highest level
	// that any reader wants.
	Level(number uint64) (level interp.Level, end uint64)

	// ForThread returns the function that reads one thread's stream.
	ForThread() func(*interp.Batch)
}

// Uniform gives a Reader that embeds it one level for every workgroup.
type Uniform interp.Level

// Level is Reader's.
func (u Uniform) Level(uint64) (level interp.Level, end uint64) {
	return interp.Level(u), math.MaxUint64
}

// level combines the levels of the job's readers.
func (j *Job) level(number uint64) (level interp.Level, end uint64) {
	end = math.MaxUint64
	for _, r := range j.Readers {
		wanted, until := r.Level(number)
		level, end = max(level, wanted), min(end, until)
	}
	return level, end
}

// read is the Read of the worker's stream.
func (w *worker) read(b *interp.Batch) {
	if b.Spent != nil {
		w.tally.Add(b.Spent)
	}
	for _, s := range b.Counts {
		n := s.Count * uint64(len(s.Insts))
		w.tally.Instructions += n
		if s.Compiled {
			w.tally.Compiled += n
		}
		if w.watching {
			w.seen.add(s)
		}
	}
	if w.probe != nil && len(b.Events) > 0 && w.probe.Follows(b.Group) {
		for i := range b.Events {
			w.probe.Read(&b.Events[i])
		}
	}
	if len(w.readers) == 0 || w.unasked && b.Group != nil && b.Stray == nil {
		return
	}
	w.observing.Start()
	for _, read := range w.readers {
		read(b)
	}
	w.tally.Observing += w.observing.Stop()
}
