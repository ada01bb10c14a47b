package check

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
)

// counter is a kind of operation that a wave waits for. Vector memory and LDS each finish in order.
// Scalar memory does not, so only a wait for zero proves anything of it.
type counter int

const (
	vectorMemory counter = iota
	localMemory
	scalarMemory
	samples // from GFX12 on
	counters
)

// result is a register operand that a load has yet to deliver.
type result struct {
	inst   *interp.Inst
	lanes  uint64
	serial uint64 // how many operations its counter had seen, itself included
}

// waits is what one wave has in flight.
type waits struct {
	issued, done [counters]uint64
	pending      [counters][]result // oldest first
	barriers     uint32
}

// groupWaits is the same for a workgroup.
type groupWaits struct {
	waves     []waits
	transfers []transfer
}

// newWaitReader returns a reader for one thread, which finds registers and LDS that are used before
// the wave has waited for their load.
func (c *checker) newWaitReader() func(*interp.Batch) {
	groups := map[*interp.Group]*groupWaits{}
	return func(b *interp.Batch) {
		g := groups[b.Group]
		if len(b.Events) > 0 && g == nil {
			g = &groupWaits{waves: make([]waits, len(b.Group.Waves))}
			groups[b.Group] = g
		}
		for i := range b.Events {
			e := &b.Events[i]
			c.followWaits(&g.waves[e.Wave.Index], e)
			c.followTransfers(g, e)
		}
		if b.Ended {
			delete(groups, b.Group)
		}
	}
}

func (c *checker) followWaits(s *waits, e *interp.Event) {
	if len(s.pending[vectorMemory])+len(s.pending[localMemory])+len(s.pending[scalarMemory])+len(s.pending[samples]) > 0 {
		for i := range e.Insts {
			in := &e.Insts[i]
			eachSource(&in.Inst, func(op *isa.Operand) { c.checkRegister(s, e, in, op, false) })
			eachResult(&in.Inst, func(op *isa.Operand) { c.checkRegister(s, e, in, op, true) })
		}
	}
	if last, generation := e.Last(), c.program.Target.Generation; last.Op == isa.SWaitcnt {
		s.wait(last.Wait, generation)
	} else {
		s.issue(e, generation)
	}
}

func (s *waits) wait(w isa.Wait, generation isa.Generation) {
	for c, limit := range [...]uint8{vectorMemory: w.VM, localMemory: w.LGKM, scalarMemory: isa.NoWait, samples: w.Sample} {
		if limit != isa.NoWait {
			s.drain(counter(c), uint64(limit))
		}
	}
	if w.KM == 0 || w.LGKM == 0 && generation < isa.GFX12 {
		s.drain(scalarMemory, 0)
	}
}

// drain leaves only the latest operations of a counter in flight.
func (s *waits) drain(c counter, left uint64) {
	s.done[c] = max(s.done[c], s.issued[c]-min(left, s.issued[c]))
	s.pending[c] = slices.DeleteFunc(s.pending[c], func(r result) bool { return r.serial <= s.done[c] })
}

// depth returns the most that a counter holds. A wave whose counter is full waits until there is room.
func (c counter) depth(generation isa.Generation) uint64 {
	if c == localMemory && generation < isa.GFX10 || c == vectorMemory && generation < isa.GFX9 {
		return 15
	}
	return 63
}

func (s *waits) issue(e *interp.Event, generation isa.Generation) {
	in, exec := e.Last(), e.Exec
	add := func(c counter, lanes uint64) {
		if s.issued[c]++; in.Dst.Kind != isa.None && lanes != 0 {
			s.pending[c] = append(s.pending[c], result{in, lanes, s.issued[c]})
		}
		s.drain(c, c.depth(generation))
	}
	switch class := in.Class(); {
	case class == isa.ClassScalarMemory || in.Op == isa.SSendmsgRtn:
		add(scalarMemory, allLanes)
	case class == isa.ClassLDS:
		add(localMemory, exec)
	case in.Op.Samples() && generation >= isa.GFX12:
		add(samples, exec)
	case class == isa.ClassVectorMemory:
		if in.Mem.Space == isa.Flat { // It counts as both, and each lane waits for where it went.
			local := e.Access().LDS
			add(localMemory, local)
			exec &^= local
		}
		// From GFX10 on, what returns nothing has a counter of its own.
		if generation < isa.GFX10 || in.Dst.Kind != isa.None || in.Op == isa.LoadToLDS || in.Op == isa.CacheInvalidate {
			add(vectorMemory, exec)
		}
	}
}

// queuesBehind reports whether an instruction's result arrives after those that a counter has in flight.
func queuesBehind(in *interp.Inst, c counter) bool {
	class := in.Class()
	return c == samples && in.Op.Samples() || c == vectorMemory && class == isa.ClassVectorMemory || c == localMemory && (class == isa.ClassLDS || in.Mem.Space == isa.Flat)
}

func (c *checker) checkRegister(s *waits, e *interp.Event, in *interp.Inst, op *isa.Operand, written bool) {
	lanes := e.Exec
	if class := in.Class(); class < isa.ClassVectorALU || class == isa.ClassBranch || in.Op == isa.VReadlaneB32 {
		lanes = allLanes
	}
	for counter := range counters {
		if written && queuesBehind(in, counter) {
			continue
		}
		for _, r := range slices.Backward(s.pending[counter]) {
			if r.lanes&lanes != 0 && overlap(&r.inst.Dst, op) {
				lane := bits.TrailingZeros64(r.lanes & lanes)
				if op.Kind == isa.Scalar {
					lane = -1
				}
				use := registerName(op.Kind, max(op.Reg, r.inst.Dst.Reg)) + map[bool]string{false: " is read", true: " is written"}[written]
				c.missingWait(e.Wave, in, lane, use, r.inst, counter, s.issued[counter]-r.serial)
				return
			}
		}
	}
}

func overlap(loaded, source *isa.Operand) bool {
	if loaded.Kind != source.Kind || loaded.Reg >= source.Reg+uint16(source.Dwords) || source.Reg >= loaded.Reg+uint16(loaded.Dwords) {
		return false
	}
	if loaded.Part == isa.Whole || loaded.Fill != isa.FillKeep || source.Packed || source.Dwords > 1 {
		return true
	}
	narrow := source.Part != isa.Whole || source.Type >= isa.U16 && source.Type <= isa.BF16
	return !narrow || isHigh(source.Part) == isHigh(loaded.Part)
}

func isHigh(p isa.Part) bool { return p == isa.High || p == isa.Byte2 || p == isa.Byte3 }

func registerName(kind isa.Kind, reg uint16) string {
	switch {
	case kind == isa.Scalar:
		return fmt.Sprint("s", reg)
	case reg >= isa.AGPR0:
		return fmt.Sprint("a", reg-isa.AGPR0)
	}
	return fmt.Sprint("v", reg)
}

// waitFor returns the instruction that waits for an operation after which its counter has seen later ones.
func (c *checker) waitFor(counter counter, later uint64) string {
	wait := [...]string{"`s_waitcnt vmcnt(%d)`", "`s_waitcnt lgkmcnt(%d)`", "`s_waitcnt lgkmcnt(%d)`", samples: ""}
	if c.program.Target.Generation >= isa.GFX12 {
		wait = [...]string{"`s_wait_loadcnt %d`", "`s_wait_dscnt %d`", "`s_wait_kmcnt %d`", "`s_wait_samplecnt %d`"}
	}
	if counter == scalarMemory {
		later = 0
	}
	return fmt.Sprintf(wait[counter], later)
}

// missingWait reports a use of a register of load.
func (c *checker) missingWait(w *interp.Wave, in *interp.Inst, lane int, use string, load *interp.Inst, counter counter, later uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.count(record.MissingWait, w, in, lane); f != nil {
		f.Detail = fmt.Sprintf("%s before `%s`, at PC %#x, has delivered it; that takes %s",
			use, load.String(), load.Offset(), c.waitFor(counter, later))
	}
}
