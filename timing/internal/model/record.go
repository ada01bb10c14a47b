package model

import (
	"math"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// tally is the exact counts of a dispatch.
type tally struct {
	instructions uint64
	weight       int64
	counts       map[stretchKey]uint64 // only while recording
}

type stretchKey struct {
	first  *interp.Inst
	length int
}

// Instructions returns how many have run.
func (s *Sample) Instructions() uint64 { return s.tally.instructions }

// Level returns what the sample needs of a workgroup now, and of those after it up to end.
func (s *Sample) Level(number uint64) (level interp.Level, end uint64) {
	if s.reuse {
		return interp.Totals, math.MaxUint64
	}
	switch at, recorded := slices.BinarySearch(s.numbers, number); {
	case at == len(s.numbers):
		return interp.Summaries, math.MaxUint64
	case !recorded:
		return interp.Summaries, s.numbers[at]
	case s.wants(s.records[number]):
		return interp.Everything, number + 1
	default:
		return interp.Summaries, number + 1
	}
}

func (s *Sample) wants(r *recording) bool {
	return r != nil && !r.full && (!r.spare || s.whole.Load())
}

// NewReader returns the reader of one thread's stream. number gives a workgroup's number from its id.
func (s *Sample) NewReader(number func(id [3]uint32) uint64) func(*interp.Batch) {
	writer := tape.Writer{Code: s.work.Kernel.code}
	return func(b *interp.Batch) {
		if len(b.Events) > 0 {
			if r := s.records[number(b.Group.ID)]; s.wants(r) {
				if r.add(&writer, b); r.cut {
					s.whole.Store(false)
				}
			}
		}
		if len(b.Counts)+len(b.Summaries) == 0 {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, stretch := range b.Counts {
			s.count(stretch)
		}
		for i := range b.Summaries {
			s.noteLength(number(b.Summaries[i].ID), &b.Summaries[i])
		}
	}
}

func (s *Sample) count(stretch interp.Stretch) {
	var once interp.Summary
	once.Count(stretch.Insts)
	s.tally.instructions += stretch.Count * once.Instructions
	s.tally.weight += int64(stretch.Count * once.Weight)
	if !s.reuse {
		if s.tally.counts == nil {
			s.tally.counts = map[stretchKey]uint64{}
		}
		s.tally.counts[stretchKey{&stretch.Insts[0], len(stretch.Insts)}] += stretch.Count
	}
}

func (s *Sample) noteLength(number uint64, summary *interp.Summary) {
	const longGroup = 1 << 17 // instructions
	weight := int64(summary.Weight)
	switch heavier := weight > s.longest.weight || weight == s.longest.weight && number < s.longest.number; {
	case s.lengths != nil:
		s.lengths[number-s.work.First] = weight
	case heavier && summary.Instructions > longGroup:
		s.longest = straggler{number, weight}
	}
}

// recording is the tapes of one workgroup. If they outgrow its room, each wave keeps an equal share
// of that. So what is kept does not depend on the order in which an engine ran them.
type recording struct {
	waves       []tape.Wave
	room, taken int64 // instructions
	cut         bool  // they have outgrown it
	full        bool  // and each has its share
	spare       bool  // of use only if the whole dispatch gets recorded
}

func (r *recording) share() int64 {
	const least = 512
	return max(r.room/int64(len(r.waves)), least)
}

func (r *recording) add(writer *tape.Writer, b *interp.Batch) {
	if r.waves == nil {
		r.waves = make([]tape.Wave, len(b.Group.Waves))
		for i, w := range b.Group.Waves {
			r.waves[i].Reset(w)
		}
	}
	share := r.share()
	for i := range b.Events {
		e := &b.Events[i]
		t := &r.waves[e.Wave.Index]
		if !r.cut || t.Instructions < share {
			writer.Add(t, e)
			r.taken += int64(len(e.Insts))
			r.cut = r.taken > share*int64(len(r.waves))
		}
	}
	r.full = r.cut && !slices.ContainsFunc(b.Group.Waves, func(w *interp.Wave) bool {
		return r.waves[w.Index].Instructions < share && !r.waves[w.Index].Ended()
	})
}

// finish returns the tapes, once the workgroup has ended.
func (r *recording) finish() []tape.Wave {
	for i := 0; i < len(r.waves) && r.cut; i++ {
		r.waves[i].Truncate(r.share())
	}
	return r.waves
}
