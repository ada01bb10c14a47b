package model

import (
	"encoding/binary"
	"math"
	"slices"
)

// A kernel has the same tapes whenever it has the same grid, arguments and inputs. Its pointers may lead to other
// buffers of the same sizes. Such a dispatch need not be surveyed again.

// repeat is what is known of dispatches with the same tapes.
type repeat struct {
	*footprint
	inputs
	instructions uint64

	// The caches hold of a dispatch's lines what has survived since it last ran on the same buffers. So the same
	// dispatches in between give the same time.
	lastRun   map[uint64]uint64 // the history's sequence, by past.id
	estimates map[uint64]Estimate
}

// repeats bounds the memory that they take.
type repeats struct {
	byKey  map[uint64]*repeat
	visits int

	repeatable, recent shelf
}

// shelf is footprints that still have their recordings, the oldest first.
type shelf struct {
	footprints []*footprint
	words      int
}

func (r *recording) size() int {
	const eachGroup = 12
	return r.Words + eachGroup*len(r.Signatures) + len(r.Held)
}

func (s *shelf) put(f *footprint, room int) {
	s.footprints, s.words = append(s.footprints, f), s.words+f.recording.size()
	for s.words > room && len(s.footprints) > 1 {
		oldest := s.footprints[0]
		s.words -= oldest.recording.size()
		oldest.recording, s.footprints[0], s.footprints = nil, nil, s.footprints[1:]
	}
}

func (k *Kernel) mayRepeat() bool { return k.traitsSoFar().Repeats() && !k.varies }

// hashKey covers all that the tapes depend on.
func (s *Sample) hashKey() uint64 {
	work, traits := &s.work, s.work.Kernel.traitsSoFar()
	key := mix(mix(mix(work.Kernel.serial, work.First), work.End), uint64(work.Needs.LDSBytes))
	for dim := range work.Grid {
		key = mix(key, uint64(work.Grid[dim])<<32|uint64(work.Group[dim]))
	}
	pointers := s.arguments
	for offset := 0; offset < len(work.Args); offset += 4 {
		if len(pointers) > 0 && pointers[0].offset == offset {
			a := pointers[0]
			alias := slices.IndexFunc(s.arguments, func(other argument) bool { return other.Range == a.Range })
			key = mix(key, uint64(offset)<<32|uint64(alias)<<8|uint64(a.Home))
			key = mix(mix(key, a.End-a.Start), binary.LittleEndian.Uint64(work.Args[offset:])-a.Start)
			pointers, offset = pointers[1:], offset+4
		} else if traits.Heeds(offset) {
			var word [4]byte
			copy(word[:], work.Args[offset:])
			key = mix(key, uint64(offset)<<32|uint64(binary.LittleEndian.Uint32(word[:])))
		}
	}
	return key
}

// recall reports whether enough is known of the dispatch to do without a survey.
func (s *Sample) recall() bool {
	earlier := s.device.repeats.byKey[s.hashKey()]
	if earlier == nil || !s.stillHas(&earlier.inputs) {
		return false
	}
	s.repeat = earlier
	s.recording, s.past = s.repeat.recording, s.bind(s.repeat.footprint)
	if context, ran := s.context(); ran {
		if e, known := s.repeat.estimates[context]; known {
			s.known = &e
		}
	}
	return s.recording != nil || s.known != nil
}

// context names the state of the caches, if the dispatch has run before.
func (s *Sample) context() (context uint64, ran bool) {
	then, ran := s.repeat.lastRun[s.past.id]
	return mix(mix(s.past.id, s.device.history.sequence-then), uint64(s.code)), ran
}

// remember keeps the footprint of a survey.
func (s *Sample) remember(f *footprint) {
	const mostVisits = 1 << 23
	all := &s.device.repeats
	var steering inputs
	repeatable := s.work.Kernel.mayRepeat()
	if repeatable && s.repeat == nil {
		steering, repeatable = s.findInputs(f.recording)
	}
	if !repeatable {
		all.recent.put(f, mostRetraced/2)
		return
	}
	all.repeatable.put(f, 2*s.device.room())
	if s.repeat != nil {
		s.repeat.footprint = f
		return
	}
	if all.visits += f.weight(); all.byKey == nil || all.visits > mostVisits {
		all.byKey, all.visits = map[uint64]*repeat{}, f.weight()
	}
	s.repeat = &repeat{f, steering, s.Instructions(), map[uint64]uint64{}, map[uint64]Estimate{}}
	all.byKey[s.hashKey()] = s.repeat
}

// noteRepeat comes before the dispatch is added to the history.
func (s *Sample) noteRepeat(e Estimate) {
	const mostKept = 1 << 10
	r, h := s.repeat, s.device.history
	if r == nil {
		return
	}
	if len(r.estimates)+len(r.lastRun) > mostKept {
		clear(r.estimates)
		clear(r.lastRun)
	}
	if context, ran := s.context(); ran && s.timed && s.known == nil {
		e.Simulated = 0
		r.estimates[context] = e
	}
	h.advance(s.past.id)
	r.lastRun[s.past.id] = h.sequence
}

// checkRepeat guards against whatever steers a kernel in a way that its traits missed.
func (s *Sample) checkRepeat(e Estimate) Estimate {
	if s.survey != nil || s.Instructions() == s.repeat.instructions {
		return e
	}
	s.work.Kernel.varies = true
	ratio := float64(s.Instructions()) / float64(s.repeat.instructions)
	e.Cycles, e.Low, e.High = e.Cycles*ratio, e.Low*math.Min(1, ratio)/2, e.High*math.Max(1, ratio)*2
	return e
}
