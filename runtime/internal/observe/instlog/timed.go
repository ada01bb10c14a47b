package instlog

import (
	"fmt"

	"github.com/wavejit/wavejit/timing"
)

// noTiming ends a row that has no event.
const noTiming = ",,,,\n"

// readTimed completes the oldest row of a wave that waits for its event. The model runs on the thread that reads
// the wave's stream.
func (l *log) readTimed(e timing.Event) {
	awaiting, found := l.awaiting.Load(e.Workgroup)
	if !found {
		return
	}
	g := awaiting.(*group)
	w := &g.waves[e.Wave]
	row := w.untimed[0]
	w.untimed, g.untimed = w.untimed[1:], g.untimed-1
	g.thread.endRow(g, w, turn{fmt.Appendf(w.open.text, "%s,%d,%d,%d,%s\n", row.text, e.Cycle, e.Done, e.ComputeUnit, e.Level), row.flow})
	if g.over && g.untimed == 0 {
		g.thread.writeRest(g)
	}
}
