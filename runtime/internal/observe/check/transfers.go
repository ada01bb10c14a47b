package check

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// transfer is a load to LDS. It has landed for other waves only if its own waited before a barrier.
type transfer struct {
	inst           *interp.Inst
	to             interp.Range
	wave           int
	serial         uint64
	issued, landed uint32 // the barriers at which its wave had arrived by then
}

// followTransfers comes after the event has changed its wave's counters.
func (c *checker) followTransfers(g *groupWaits, e *interp.Event) {
	const mostKept = 1024
	in, s := e.Last(), &g.waves[e.Wave.Index]
	for i := range g.transfers {
		if t := &g.transfers[i]; t.wave == e.Wave.Index && t.serial <= s.done[vectorMemory] {
			t.landed = min(t.landed, s.barriers)
		}
	}
	switch {
	case in.Op == isa.SBarrier:
		g.transfers = slices.DeleteFunc(g.transfers, func(t transfer) bool { return t.landed < s.barriers })
		s.barriers++
	case in.Op == isa.LoadToLDS && e.Exec != 0:
		side := e.LDSSide()
		to := interp.Range{Start: side.Addr[bits.TrailingZeros64(side.LDS)], End: side.Addr[bits.Len64(side.LDS)-1] + uint64(side.Bytes)}
		g.transfers = append(g.transfers[max(len(g.transfers)-mostKept, 0):], transfer{in, to, e.Wave.Index, s.issued[vectorMemory], s.barriers, never})
	case len(g.transfers) > 0 && in.Accesses() && kindOf(in.Op) != writes:
		c.checkLanded(g, e)
	}
}

func (c *checker) checkLanded(g *groupWaits, e *interp.Event) {
	in, a, s := e.Last(), e.Access(), &g.waves[e.Wave.Index]
	shifts, count := halves(in)
	for _, t := range slices.Backward(g.transfers) {
		own := t.wave == e.Wave.Index
		if own && t.landed != never || !own && (t.issued >= s.barriers || t.landed < s.barriers) {
			continue
		}
		for lane := range eachBit(a.LDS) {
			if slices.ContainsFunc(shifts[:count], func(shift uint64) bool {
				return a.Addr[lane]+shift < t.to.End && a.Addr[lane]+shift+uint64(a.Bytes) > t.to.Start
			}) {
				remedy := fmt.Sprintf("a wait in wave %d before the barrier", t.wave)
				if own {
					remedy = c.waitFor(vectorMemory, s.issued[vectorMemory]-t.serial)
				}
				c.notLanded(e, lane, t.inst, remedy)
				return
			}
		}
	}
}

func (c *checker) notLanded(e *interp.Event, lane int, load *interp.Inst, remedy string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.count(record.MissingWait, e.Wave, e.Last(), lane); f != nil {
		f.Detail = fmt.Sprintf("LDS is read before `%s`, at PC %#x, has landed there; that takes %s", load.String(), load.Offset(), remedy)
	}
}
