package instlog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Engines switch between the waves of a group at different points. So that the log is the same for all
// of them, it has turns of its own: each wave in order, up to a barrier or for turnRows instructions.
const (
	turnRows = 1 << 14

	// mostHeld bounds the bytes that a thread holds back. Past it, waves go out of turn.
	mostHeld = 256 << 20
)

// thread reads one stream.
type thread struct {
	*log
	groups map[*interp.Group]*group
	held   int
}

type group struct {
	number uint64
	waves  []wave
	next   int // the wave whose turn it is

	// Under detailed timing, rows wait for their events.
	thread  *thread // nil otherwise
	untimed int
	over    bool // it has run to its end
}

type wave struct {
	turns   []turn // that have yet to be written
	open    turn
	rows    int    // in open
	untimed []turn // a row each

	waiting, ended bool // as of the last turn that was written
}

// turn is rows, and the flow of the last one's instruction.
type turn struct {
	text []byte
	flow isa.Flow
}

func (t *thread) read(b *interp.Batch) {
	g := t.groups[b.Group]
	if g == nil && len(b.Events) > 0 {
		if number := t.work.Plan.GroupNumber(b.Group.ID); t.wants(number) {
			g = &group{number: number, waves: make([]wave, len(b.Group.Waves))}
			t.groups[b.Group] = g
			if holds(t.timed, number) {
				g.thread = t
				t.awaiting.Store(number, g)
			}
		}
	}
	if g == nil {
		return
	}
	for i := range b.Events {
		t.add(g, &b.Events[i])
	}
	if b.Ended {
		if g.over = true; g.untimed == 0 {
			t.writeRest(g)
		}
		delete(t.groups, b.Group)
	}
}

func (t *thread) add(g *group, e *interp.Event) {
	w := &g.waves[e.Wave.Index]
	for i := range e.Insts {
		flow := e.Insts[i].Op.Flow()
		if g.thread != nil {
			w.untimed, g.untimed = append(w.untimed, turn{t.appendRow(nil, g.number, e, i), flow}), g.untimed+1
		} else {
			t.endRow(g, w, turn{append(t.appendRow(w.open.text, g.number, e, i), noTiming...), flow})
		}
	}
}

// endRow takes w's open turn with one more row.
func (t *thread) endRow(g *group, w *wave, open turn) {
	w.open = open
	if w.rows++; w.rows < turnRows && open.flow != isa.FlowBarrier && open.flow != isa.FlowEnd {
		return
	}
	t.held += len(open.text)
	w.turns, w.open, w.rows = append(w.turns, open), turn{}, 0
	for written := true; written; {
		written = t.writeTurn(g, t.held > mostHeld)
	}
}

// writeTurn writes the next turn of g, and reports whether it is there yet. With skipping set, it
// passes over the waves whose turns are not.
func (t *thread) writeTurn(g *group, skipping bool) bool {
	if !slices.ContainsFunc(g.waves, func(w wave) bool { return !w.waiting && !w.ended }) {
		g.next = 0
		for i := range g.waves {
			g.waves[i].waiting = false
		}
	}
	for step := range g.waves {
		at := (g.next + step) % len(g.waves)
		w := &g.waves[at]
		switch {
		case len(w.turns) > 0 && (!w.waiting || skipping):
			first := w.turns[0]
			t.write(first.text)
			t.held -= len(first.text)
			w.turns, g.next = slices.Delete(w.turns, 0, 1), at+1
			w.waiting, w.ended = first.flow == isa.FlowBarrier, first.flow == isa.FlowEnd
			return true
		case !w.waiting && !w.ended && !skipping:
			return false
		}
	}
	return false
}

// writeRest is for a group that will have no more events.
func (t *thread) writeRest(g *group) {
	t.awaiting.Delete(g.number)
	for i := range g.waves {
		w := &g.waves[i]
		for _, row := range w.untimed { // a fault came before their time
			t.endRow(g, w, turn{append(append(w.open.text, row.text...), noTiming...), row.flow})
		}
		if w.untimed = nil; w.rows > 0 {
			t.held += len(w.open.text)
			w.turns, w.open, w.rows = append(w.turns, w.open), turn{}, 0
		}
	}
	for written := true; written; {
		written = t.writeTurn(g, false) || t.writeTurn(g, true)
	}
}

func (t *thread) finish() {
	groups := slices.Collect(maps.Values(t.groups))
	for _, awaiting := range t.awaiting.Range {
		if g := awaiting.(*group); g.thread == t && g.over {
			groups = append(groups, g)
		}
	}
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Compare(a.number, b.number) })
	for _, g := range groups {
		t.writeRest(g)
	}
}
