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
	issued  [counters]uint64
	pending [counters][]result // oldest first
}

// newWaitReader returns a reader for one thread, which finds registers that are read before the wave
// has waited for their load.
func (c *checker) newWaitReader() func(*interp.Batch) {
	groups := map[*interp.Group][]waits{}
	return func(b *interp.Batch) {
		waves := groups[b.Group]
		if len(b.Events) > 0 && len(waves) < len(b.Group.Waves) {
			waves = append(waves, make([]waits, len(b.Group.Waves)-len(waves))...)
			groups[b.Group] = waves
		}
		for i := range b.Events {
			c.followWaits(&waves[b.Events[i].Wave.Index], &b.Events[i])
		}
		for i := 0; i < len(waves) && b.Ended; i++ {
			waves[i].wait(isa.Wait{}, c.program.Target.Generation)
		}
	}
}

func (c *checker) followWaits(s *waits, e *interp.Event) {
	if len(s.pending[vectorMemory])+len(s.pending[localMemory])+len(s.pending[scalarMemory]) > 0 {
		for i := range e.Insts {
			in := &e.Insts[i]
			eachSource(&in.Inst, func(op *isa.Operand) { c.checkSource(s, e.Wave, in, op, e.Exec) })
		}
	}
	if last, generation := e.Last(), c.program.Target.Generation; last.Op == isa.SWaitcnt {
		s.wait(last.Wait, generation)
	} else {
		s.issue(e, generation)
	}
}

func (s *waits) wait(w isa.Wait, generation isa.Generation) {
	for counter, limit := range [...]uint8{vectorMemory: w.VM, localMemory: w.LGKM} {
		if limit != isa.NoWait {
			s.pending[counter] = slices.DeleteFunc(s.pending[counter], func(r result) bool { return r.serial+uint64(limit) <= s.issued[counter] })
		}
	}
	if w.KM == 0 || w.LGKM == 0 && generation < isa.GFX12 {
		s.pending[scalarMemory] = s.pending[scalarMemory][:0]
	}
}

func (s *waits) issue(e *interp.Event, generation isa.Generation) {
	in, exec := e.Last(), e.Exec
	switch class := in.Class(); {
	case class == isa.ClassScalarMemory || in.Op == isa.SSendmsgRtn:
		s.add(scalarMemory, in, ^uint64(0))
	case class == isa.ClassLDS:
		s.add(localMemory, in, exec)
	case class == isa.ClassVectorMemory:
		if in.Mem.Space == isa.Flat { // It counts as both, and each lane waits for where it went.
			local := e.Access().LDS
			s.add(localMemory, in, local)
			exec &^= local
		}
		// From GFX10 on, what returns nothing has a counter of its own.
		if generation < isa.GFX10 || in.Dst.Kind != isa.None || in.Op == isa.LoadToLDS || in.Op == isa.CacheInvalidate {
			s.add(vectorMemory, in, exec)
		}
	}
}

func (s *waits) add(c counter, in *interp.Inst, lanes uint64) {
	const mostInFlight = 64 // No counter has more than six bits.
	s.issued[c]++
	if in.Dst.Kind == isa.None || lanes == 0 {
		return
	}
	if len(s.pending[c]) == mostInFlight {
		s.pending[c] = slices.Delete(s.pending[c], 0, 1)
	}
	s.pending[c] = append(s.pending[c], result{in, lanes, s.issued[c]})
}

func (c *checker) checkSource(s *waits, w *interp.Wave, in *interp.Inst, source *isa.Operand, exec uint64) {
	lanes := exec
	if class := in.Class(); class < isa.ClassVectorALU || class == isa.ClassBranch || in.Dst.Kind == isa.Scalar && in.Op == isa.VReadlaneB32 {
		lanes = ^uint64(0)
	}
	for counter := range counters {
		for _, r := range slices.Backward(s.pending[counter]) {
			if r.lanes&lanes != 0 && overlap(&r.inst.Dst, source) {
				lane := bits.TrailingZeros64(r.lanes & lanes)
				if source.Kind == isa.Scalar {
					lane = -1
				}
				c.missingWait(w, in, lane, max(source.Reg, r.inst.Dst.Reg), r.inst, counter, s.issued[counter]-r.serial)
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

// missingWait reports that in reads a register of load, after which its counter has seen later operations.
func (c *checker) missingWait(w *interp.Wave, in *interp.Inst, lane int, reg uint16, load *interp.Inst, counter counter, later uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.count(record.MissingWait, w, in, lane)
	if f == nil {
		return
	}
	register := fmt.Sprint("v", reg)
	switch {
	case load.Dst.Kind == isa.Scalar:
		register, later = fmt.Sprint("s", reg), 0
	case reg >= isa.AGPR0:
		register = fmt.Sprint("a", reg-isa.AGPR0)
	}
	wait := [...]string{"s_waitcnt vmcnt(%d)", "s_waitcnt lgkmcnt(%d)", "s_waitcnt lgkmcnt(%d)"}
	if c.program.Target.Generation >= isa.GFX12 {
		wait = [...]string{"s_wait_loadcnt %d", "s_wait_dscnt %d", "s_wait_kmcnt %d"}
	}
	f.Detail = fmt.Sprintf("%s is read before `%s`, at PC %#x, has delivered it; that takes `"+wait[counter]+"`",
		register, load.String(), load.PC-c.program.Code.Start, later)
}
