package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/wavejit/wavejit/internal/units"
	"github.com/wavejit/wavejit/runtime"
)

const (
	timelineWidth = 1000
	shownQueues   = 24
)

// timeline has a lane for each queue.
type timeline struct {
	Lanes  []lane
	Hidden int // lanes
	Ticks  []string
	Shared bool // some dispatch lost time to another queue
}

type lane struct {
	Name string
	Bars []bar
}

// bar is a dispatch, or several that share a pixel, with the colour of the longest.
type bar struct {
	X, Width float64
	Color    int

	longest    *runtime.Dispatch
	name       string
	dispatches int
}

// Shared is how much of the bar's height of 22 is paler, for the part of its time that was lost to other queues.
func (b bar) Shared() float64 { return 22 * b.longest.SharedSeconds / max(b.longest.Seconds, 1e-18) }

// Title is the bar's tooltip.
func (b bar) Title() string {
	title := fmt.Sprintf("#%d %.120s: %s", b.longest.Index, b.name, units.Duration(b.longest.Seconds))
	if shared := b.longest.SharedSeconds; shared > 0 {
		title += fmt.Sprintf(" (%s lost to other queues)", units.Duration(shared))
	}
	if b.dispatches > 1 {
		title += fmt.Sprintf(", and %d more", b.dispatches-1)
	}
	return title
}

// queueID tells the queues of all processes apart.
type queueID [3]int

func queueOf(d *runtime.Dispatch) queueID { return queueID{d.Process, d.Device, d.Queue} }

func newTimeline(dispatches []runtime.Dispatch, kernels map[string]*kernel) *timeline {
	queues := map[queueID][]*runtime.Dispatch{}
	var end float64
	for i := range dispatches {
		if d := &dispatches[i]; d.StartSeconds != nil {
			queues[queueOf(d)], end = append(queues[queueOf(d)], d), max(end, *d.StartSeconds+d.Seconds)
		}
	}
	if end <= 0 {
		return nil
	}
	t := &timeline{Hidden: max(0, len(queues)-shownQueues)}
	for i := range 5 {
		t.Ticks = append(t.Ticks, units.Duration(end*float64(i)/4))
	}
	ids := slices.SortedFunc(maps.Keys(queues), func(a, b queueID) int { return slices.Compare(a[:], b[:]) })
	for _, id := range ids[:len(ids)-t.Hidden] {
		l := lane{Name: fmt.Sprintf("GPU %d, queue %d", id[1], id[2])}
		if ids[0][0] != ids[len(ids)-1][0] {
			l.Name = fmt.Sprintf("process %d, %s", id[0], l.Name)
		}
		slices.SortStableFunc(queues[id], func(a, b *runtime.Dispatch) int { return cmp.Compare(*a.StartSeconds, *b.StartSeconds) })
		for _, d := range queues[id] {
			t.Shared = t.Shared || d.SharedSeconds > 0
			l.add(d, kernels[d.Kernel], timelineWidth/end)
		}
		t.Lanes = append(t.Lanes, l)
	}
	return t
}

func (l *lane) add(d *runtime.Dispatch, k *kernel, pixelsPerSecond float64) {
	next := bar{X: *d.StartSeconds * pixelsPerSecond, Width: max(1, d.Seconds*pixelsPerSecond), Color: k.Color, longest: d, name: k.Name, dispatches: 1}
	if len(l.Bars) == 0 || next.X >= l.Bars[len(l.Bars)-1].X+1 {
		l.Bars = append(l.Bars, next)
		return
	}
	last := &l.Bars[len(l.Bars)-1]
	last.Width, last.dispatches = max(last.Width, next.X+d.Seconds*pixelsPerSecond-last.X), last.dispatches+1
	if d.Seconds > last.longest.Seconds {
		last.Color, last.longest, last.name = next.Color, d, k.Name
	}
}
