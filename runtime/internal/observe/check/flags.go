package check

import (
	"math"
	"slices"
	"time"
)

// Workgroups order their accesses through flags: any bytes that one writes and another then tests. Each
// group logs its part in that. Once the dispatch has ended, one access comes before another if a chain of
// flags leads from the first to the second.

const (
	// mostSteps bounds the logs of a dispatch, and mostSearched the work of finding chains in them.
	mostSteps    = 1 << 18
	mostSearched = 1 << 23
)

// stepKind is a set of the things that a step does.
type stepKind uint8

const (
	signals     stepKind = 1 << iota // writes a flag
	hears                            // tests one
	countsThere                      // signals by an update that is no exchange
	waitsThere                       // hears by a load that it repeats until the flag changes
	arrives                          // counts at a flag that serves as a barrier
	releasesStores
	acquiresStores
)

// span is when a step was taken. Threads tell of their events in batches, so between two threads only
// the bounds of a batch are known.
type span struct {
	thread        int32
	first, last   uint32 // in the order of the thread's steps
	after, before time.Duration
}

func (s *span) mayPrecede(other *span) bool {
	if s.thread == other.thread {
		return s.first < other.last
	}
	return s.after <= other.before
}

// step is something that a wave did, or did over and over, to order its accesses with other workgroups'.
type step struct {
	flag            piece
	when            span
	pc, tick        uint32
	round           uint32 // how often the wave has arrived at the flag, if that is a barrier
	arrived, passed uint32 // barriers
	relays          uint32 // a bit for each wave of the group that this one had heard from
	wave            uint8
	kind            stepKind
}

// follows reports whether a step may come after an access of its group.
func (s *step) follows(m *mark) bool {
	if s.wave == m.wave {
		return s.tick > m.first
	}
	return s.passed > m.phase || s.relays>>m.wave&1 != 0
}

// precedes reports whether a step may come before an access of its group.
func (s *step) precedes(m *mark) bool {
	if s.wave == m.wave {
		return s.tick <= m.last
	}
	return s.arrived < m.phase || s.arrived == m.phase && m.traits&afterRelay != 0
}

func (s *step) isHeardBy(other *step) bool {
	return s.flag.line == other.flag.line && s.flag.mask&other.flag.mask != 0 && s.when.mayPrecede(&other.when) &&
		(s.kind&arrives == 0 || other.round == 0 || s.round <= other.round)
}

func (c *checker) isLogging() bool { return c.mayHear && c.steps.Load() <= mostSteps }

func (t *thread) logStep(g *group, w *wave, kind stepKind, pc uint32, flag piece) {
	t.steps.Add(1)
	w.ticks++
	t.now.first, t.now.last = t.now.last+1, t.now.last+1
	g.steps = append(g.steps, step{
		flag: flag, when: t.now, pc: pc, tick: w.ticks, arrived: w.arrived, passed: w.passed, relays: w.relays, wave: w.index, kind: kind,
	})
}

// logFence leaves out one that adds nothing to the wave's last.
func (t *thread) logFence(g *group, w *wave, kind stepKind) {
	if !t.isLogging() {
		return
	}
	if kind == acquiresStores {
		if w.acquiredAt <= g.heardAt {
			t.logStep(g, w, kind, 0, piece{})
			w.acquiredAt = len(g.steps)
		}
	} else if w.unflushed || w.flushedFrom != w.passed || w.relays != w.flushedRelays {
		t.logStep(g, w, kind, 0, piece{})
	}
}

// logFlags takes an access to global memory, whose pieces count from the line base.
func (t *thread) logFlags(g *group, w *wave, s *site, base uint64, pieces []piece) {
	if s.step == 0 || !t.isLogging() {
		return
	}
	hearing := s.step&hears != 0
	sameFlag := func(earlier step, p piece) bool { return earlier.flag == piece{base + p.line, p.mask} }
	if latest := g.steps[w.flagsFrom:w.flagsTo]; hearing && w.latest == s && slices.EqualFunc(latest, pieces, sameFlag) {
		t.now.last++
		for i := range latest { // the wave spins
			latest[i].when.last, latest[i].when.before = t.now.last, t.now.before
		}
		return
	}
	w.flagsFrom = len(g.steps)
	for _, p := range pieces {
		t.logStep(g, w, s.step, s.offset, piece{base + p.line, p.mask})
	}
	if w.flagsTo = len(g.steps); hearing {
		g.heardAt = len(g.steps)
	}
}

// logGlobalSync takes a use of the GPU's own barrier or semaphores, which lasts until others have come.
func (t *thread) logGlobalSync(g *group, w *wave, s *site) {
	if t.isLogging() {
		t.logStep(g, w, s.step, s.offset, piece{mask: 1})
		when := &g.steps[len(g.steps)-1].when
		when.last, when.before, g.heardAt = never, math.MaxInt64, len(g.steps)
	}
}
