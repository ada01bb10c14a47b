package timeline

import (
	"maps"
	"time"
)

// A program may have a thread for each queue or GPU. The first to wait must not then move time on before the others
// have added their work. So time stands until every thread that has lately waited does so again, or some grace has
// passed. Those that do not come are forgotten, and a program in which that happens gets less grace.
const longestGrace = 40 * time.Millisecond

type company struct {
	threadID func() int   // nil if the program's threads cannot be told apart
	members  map[int]bool // whether each is waiting, as of the latest look
	grace    time.Duration
	held     bool
	heldFor  time.Duration
}

// KnowThreadsBy names a function that identifies the program's calling thread. It must come before any other use.
func (t *Timeline) KnowThreadsBy(id func() int) {
	t.threadID, t.members, t.grace = id, map[int]bool{}, longestGrace
}

// join notes the thread of a waiter.
func (t *Timeline) join(w *waiter) {
	if t.timed && t.threadID != nil && !w.polls && !w.over() {
		w.thread = t.threadID()
		t.members[w.thread] = true
	}
}

// isHeld reports whether time is to stand for a thread that has yet to wait.
func (t *Timeline) isHeld() bool {
	if len(t.members) < 2 {
		return false
	}
	for thread := range t.members {
		t.members[thread] = false
	}
	present := 0
	for _, w := range t.waiters {
		if waiting, member := t.members[w.thread]; member && !waiting && w.wants(t.now) {
			t.members[w.thread] = true
			present++
		}
	}
	if present == len(t.members) && t.held {
		t.grace = min(2*t.grace+time.Millisecond, longestGrace)
	}
	if t.held = present > 0 && present < len(t.members); !t.held {
		t.heldFor = 0
	}
	return t.held
}

func (t *Timeline) forgetAbsent(passed time.Duration) {
	if !t.held {
		return
	}
	if t.heldFor += passed; t.heldFor >= t.grace {
		maps.DeleteFunc(t.members, func(_ int, waiting bool) bool { return !waiting })
		t.held, t.heldFor, t.grace = false, 0, t.grace/2
	}
}
