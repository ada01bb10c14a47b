package interp

import (
	"math/bits"

	"github.com/wavejit/wavejit/isa"
)

// The LDS operations that are more than a Load, Store or Atomic.

// locateByLane gives the active lanes consecutive places in LDS.
func (a *Access) locateByLane(lanes uint64, start uint32, spacing, bytes int) {
	a.reset(bytes)
	a.LDS = lanes
	for lane := range lanesOf(lanes) {
		a.Addr[lane] = uint64(start + uint32(lane*spacing))
	}
}

func (in *Inst) locateAddTID(w *Wave) *Access {
	a := &w.Group.Workspace.Access
	a.locateByLane(in.exec(w), w.SGPR[isa.M0]&0xffff+uint32(in.Mem.Offset), 4, 4)
	in.checkLDS(w, a, 0)
	return a
}

// ldsWord returns a dword of LDS, or if it is out of range a zero that may be written in vain.
func (g *Group) ldsWord(offset uint32) *uint32 {
	if p := g.ldsDatum(offset, 4); p != nil {
		return (*uint32)(p)
	}
	spare := &g.Workspace.rows[0][0]
	*spare = 0
	return spare
}

// counter defines ds_append and ds_consume, which move a counter by the number of active lanes.
// The compiler passes the counter's address in M0.
func counter(direction int) executor {
	return action(func(in *Inst, w *Wave) {
		exec, offset := in.exec(w), w.SGPR[isa.M0]&0xffff+uint32(in.Mem.Offset)
		w.Group.Workspace.Access.locateByLane(exec, offset, 0, 4)
		in.checkLDS(w, &w.Group.Workspace.Access, 0)
		word := w.Group.ldsWord(offset)
		for lane := range lanesOf(exec) {
			w.VGPR[in.Dst.Reg][lane] = *word
		}
		*word += uint32(direction * bits.OnesCount64(exec))
	})
}

// eachLDSLane defines an operation that the active lanes do one after another.
func eachLDSLane(f func(in *Inst, w *Wave, a *Access, lane int)) executor {
	return func(in *Inst, w *Wave) error {
		a, err := in.locate(w, max(int(in.Mem.Bytes), 4))
		for lane := range lanesOf(a.LDS) {
			f(in, w, a, lane)
		}
		return err
	}
}

func wrapCounter(in *Inst, w *Wave, a *Access, lane int) {
	word := w.Group.ldsWord(uint32(a.Addr[lane]))
	old, down, up := *word, uint32(w.laneValue(&in.Src[0], lane)), uint32(w.laneValue(&in.Src[1], lane))
	*word = pick(old >= down, old-down, old+up)
	w.setLaneValue(&in.Dst, lane, 0, 1, uint64(old))
}

// conditionalExchange stores each half of the datum whose top bit is set, without that bit.
func conditionalExchange(in *Inst, w *Wave, a *Access, lane int) {
	data := w.laneValue(&in.Src[0], lane)
	for k := range 2 {
		word := w.Group.ldsWord(uint32(a.Addr[lane])&^7 + 4*uint32(k))
		w.setLaneValue(&in.Dst, lane, k, 1, uint64(*word))
		if half := uint32(data >> (32 * k)); half>>31 != 0 {
			*word = half &^ (1 << 31)
		}
	}
}

// combineInLDS is an atomic whose datum lies a number of dwords from its target. That number is in
// the instruction, or else in the top of the address.
func combineInLDS(in *Inst, w *Wave, a *Access, lane int) {
	addr, distance := w.VGPR[in.Mem.Addr.Reg][lane], extract(in.Imm, 0, 15)
	if in.Imm&0x8000 != 0 {
		addr, distance = addr&(1<<17-1), int32(addr)>>17
	}
	a.Addr[lane], addr = uint64(addr), addr+4*uint32(distance)
	low := *w.Group.ldsWord(addr)
	in.update(w, a, lane, 0, join(*w.Group.ldsWord(addr + 4), low), 0)
}

// ldsSide returns the LDS half of a transfer between memory and LDS. Each lane has one dword there,
// or four for a wider access.
func (in *Inst) ldsSide(w *Wave, n int) Access {
	a := in.locateLDSSide(w, n)
	in.checkLDS(w, &a, 0)
	return a
}

func (in *Inst) locateLDSSide(w *Wave, n int) (a Access) {
	a.locateByLane(in.exec(w), w.SGPR[isa.M0]&0x3fffc+uint32(in.Mem.Offset), pick(n > 1, 16, 4), 4*n)
	return a
}

func loadToLDS(in *Inst, w *Wave) error {
	rows := w.Group.Workspace.rows[:max(dwords(int(in.Mem.Bytes)), 1)]
	if in.formatted() {
		if _, _, err := in.readFormatted(w); err != nil {
			return err
		}
		rows[0] = w.Group.Workspace.channels[0]
	} else {
		a, err := in.locate(w, int(in.Mem.Bytes))
		if err != nil {
			return err
		}
		a.read(w.Group, rows, in.exec(w), 0)
		in.extend(&rows[0], in.exec(w))
	}
	side := in.ldsSide(w, len(rows))
	side.write(w.Group, rows, 0)
	return nil
}

func storeFromLDS(in *Inst, w *Wave) error {
	a, err := in.locate(w, 4)
	if err == nil {
		side, rows := in.ldsSide(w, 1), w.Group.Workspace.rows[:1]
		side.read(w.Group, rows, in.exec(w), 0)
		a.write(w.Group, rows, 0)
	}
	return err
}

func init() {
	define(&executors, map[isa.Op]executor{
		isa.DsReadAddtidB32:    action(func(in *Inst, w *Wave) { in.locateAddTID(w).read(w.Group, w.registers(&in.Dst, 0, 1), in.exec(w), 0) }),
		isa.DsWriteAddtidB32:   action(func(in *Inst, w *Wave) { in.locateAddTID(w).write(w.Group, w.registers(&in.Src[0], 0, 1), 0) }),
		isa.DsAppend:           counter(1),
		isa.DsConsume:          counter(-1),
		isa.DsWrapRtnB32:       eachLDSLane(wrapCounter),
		isa.DsCondxchg32RtnB64: eachLDSLane(conditionalExchange),
		isa.DsSrc2:             eachLDSLane(combineInLDS),
		isa.LoadToLDS:          loadToLDS,
		isa.StoreFromLDS:       storeFromLDS,
	})
}
