package interp

import (
	"iter"

	"github.com/wavejit/wavejit/isa"
)

// Access is the addresses that one memory instruction touched. For the two accesses of a Pair it
// holds the first.
type Access struct {
	// Global and LDS are the lanes that went to each memory. Scratch counts as global. A scalar
	// access is lane 0's. Lanes that a range check dropped are in neither.
	Global, LDS uint64

	Addr  [MaxLanes]uint64 // a host address, or an offset into LDS
	Bytes int              // for each lane

	// Swizzled is the global lanes whose dwords lie Stride bytes apart, as scratch's do.
	Swizzled, Stride uint64

	// Further holds the other texels that a sampler read for each lane, one Access for each.
	Further []Access

	// Bounds on the addresses of all lanes, which usually spare checking each.
	lowest, highest uint64

	private uint64          // global lanes that are known to lie in the wave's scratch
	partial uint64          // global lanes that a range check cut short
	kept    [MaxLanes]uint8 // the bytes that remain to each of those
}

const unbounded = 1 << 62

func (a *Access) reset(bytes int) {
	a.Global, a.LDS, a.Swizzled, a.private, a.partial, a.Bytes = 0, 0, 0, 0, 0, bytes
	a.lowest, a.highest, a.Further = 0, unbounded, nil
}

// Parts yields the access, and each Further one.
func (a *Access) Parts() iter.Seq[*Access] {
	return func(yield func(*Access) bool) {
		for i := 0; yield(a.part(i)) && i < len(a.Further); {
			i++
		}
	}
}

func (a *Access) part(i int) *Access {
	if i == 0 {
		return a
	}
	return &a.Further[i-1]
}

// size returns how many bytes a global lane moves.
func (a *Access) size(lane int) uint64 {
	return uint64(pick(has(a.partial, lane), int(a.kept[lane]), a.Bytes))
}

// byteAddress returns the host address of byte k of a global lane.
func (a *Access) byteAddress(lane int, k uint64) uint64 {
	addr := a.Addr[lane]
	if !has(a.Swizzled, lane) {
		return addr + k
	}
	k += addr & 3
	return addr&^3 + k/4*a.Stride + k&3
}

var zeroRow Row

// vectorOrZero returns register k of an operand, or zeros if it has none.
func (w *Wave) vectorOrZero(op *isa.Operand, k uint8) *Row {
	if op.Kind != isa.Vector || k >= op.Dwords {
		return &zeroRow
	}
	return &w.VGPR[op.Reg+uint16(k)]
}

// locate works out and checks the addresses of the active lanes, for an access of so many bytes.
func (in *Inst) locate(w *Wave, bytes int) (*Access, error) {
	a, m := &w.Group.Workspace.Access, &in.Mem
	a.reset(bytes)
	if m.Space == isa.Image {
		return a, in.locateImageAtomic(w)
	}
	if m.Space == isa.Buffer {
		in.locateInBuffer(w, a)
		return a, in.checkGlobal(w, a)
	}
	in.formAddresses(w, a)
	err := in.resolve(w, a, in.exec(w))
	if m.Pair {
		in.checkLDS(w, a, in.pairShift())
	}
	return a, err
}

// laneOffsets is the vector offset of an access that adds the lane's index.
var laneOffsets = func() (offsets Row) {
	for lane := range offsets {
		offsets[lane] = 4 * uint32(lane)
	}
	return offsets
}()

// formAddresses gives every lane its address in the instruction's space.
func (in *Inst) formAddresses(w *Wave, a *Access) {
	m := &in.Mem
	base := in.scalar(w, &m.Base) + uint64(m.Offset)
	lo, hi := w.vectorOrZero(&m.Addr, 0), w.vectorOrZero(&m.Addr, 1)
	if in.Op == isa.LoadAddtid || in.Op == isa.StoreAddtid {
		lo = &laneOffsets
	}
	addresses := a.Addr[:in.lanes()]
	if m.Addr.Dwords == 2 {
		lowest, highest := ^uint64(0), uint64(0)
		for lane := range addresses {
			addr := base + join(hi[lane], lo[lane])
			addresses[lane], lowest, highest = addr, min(lowest, addr), max(highest, addr)
		}
		a.lowest, a.highest = min(lowest, unbounded), min(highest, unbounded)
		return
	}
	var wrapping uint32 // what is added within 32 bits
	if m.Space == isa.LDS || m.Space == isa.Private {
		base, wrapping = 0, uint32(base)
	}
	lowest, highest := ^uint32(0), uint32(0)
	for lane := range addresses {
		offset := wrapping + lo[lane]
		addresses[lane], lowest, highest = base+uint64(offset), min(lowest, offset), max(highest, offset)
	}
	if base < unbounded {
		a.lowest, a.highest = base+uint64(lowest), base+uint64(highest)
	}
}

// resolve sorts lanes, whose addresses are those of the instruction's space, by the memory that
// they go to, and checks them.
func (in *Inst) resolve(w *Wave, a *Access, lanes uint64) error {
	switch in.Mem.Space {
	case isa.LDS:
		a.LDS = lanes
		in.checkLDS(w, a, 0)
		return nil
	case isa.Private:
		a.private = lanes
	case isa.Flat:
		if a.highest < min(isa.SharedAperture, isa.PrivateAperture) {
			break
		}
		a.lowest = 0
		for lane := range lanesOf(lanes) {
			switch a.Addr[lane] &^ (1<<32 - 1) {
			case isa.SharedAperture:
				a.LDS |= 1 << lane
				a.Addr[lane] -= isa.SharedAperture
			case isa.PrivateAperture:
				a.private |= 1 << lane
				a.Addr[lane] -= isa.PrivateAperture
			}
		}
		in.checkLDS(w, a, 0)
	}
	a.Global, a.Swizzled, a.Stride = lanes&^a.LDS, a.private, 4*uint64(in.lanes())
	if a.private != 0 {
		size := (w.Scratch.End - w.Scratch.Start) / a.Stride * 4
		for lane := range lanesOf(a.private) {
			offset := a.Addr[lane]
			if offset+uint64(a.Bytes) > size {
				if in.excuse(w, a, Stray{Kind: BadAddress, Lane: lane, Address: isa.PrivateAperture + offset}) {
					continue
				}
				if err := in.checkLanes(w, a, a.Global&^a.private&(1<<lane-1)); err != nil {
					return err
				}
				return in.addressFault(w, BadAddress, lane, isa.PrivateAperture+offset, "past the work-item's scratch")
			}
			a.Addr[lane] = w.Scratch.Start + offset/4*a.Stride + uint64(lane)*4 + offset&3
		}
	}
	return in.checkGlobal(w, a)
}

func (in *Inst) checkGlobal(w *Wave, a *Access) error {
	return in.checkLanes(w, a, a.Global&^a.private)
}

// checkLanes faults unless every byte of the given global lanes is accessible.
func (in *Inst) checkLanes(w *Wave, a *Access, lanes uint64) error {
	if lanes == 0 {
		return nil
	}
	cache := &w.Group.Workspace.ranges
	cache.refresh(w.Group.Memory)
	span := uint64(a.Bytes)
	if a.Swizzled&lanes != 0 {
		span = (span+2)/4*a.Stride + 4 // at least as far as any lane's last byte
	}
	if cache.holds(a.lowest, a.highest+span) {
		return nil
	}
	var start, room uint64 // an address is good if it is less than room past start
	for lane := range lanesOf(lanes) {
		addr := a.Addr[lane]
		if addr-start < room {
			continue
		}
		if r := cache.find(addr); r.Holds(addr, span) {
			start, room = r.Start, r.End-r.Start-span+1
			continue
		}
		for k := range a.size(lane) { // it may straddle two ranges
			if b := a.byteAddress(lane, k); !cache.find(b).Holds(b, 1) {
				s := Stray{Kind: BadAddress, Lane: lane, Address: addr, Inside: int(k)}
				if in.readsAhead(a, s) || in.overruns(w, a, s) || in.excuse(w, a, s) {
					break
				}
				return in.addressFault(w, BadAddress, lane, addr, "")
			}
		}
	}
	return nil
}

func (in *Inst) addressFault(w *Wave, kind FaultKind, lane int, addr uint64, detail string) error {
	f := in.fault(w, kind, detail)
	f.Lane, f.Address = pick(in.Class() == isa.ClassScalarMemory, -1, lane), addr
	return f
}

// rangeCache holds the ranges of a Memory that were last found.
type rangeCache struct {
	memory *Memory
	epoch  uint64
	ranges [8]Range
	next   int
}

func (c *rangeCache) refresh(m *Memory) {
	if epoch := m.Epoch(); c.memory != m || c.epoch != epoch {
		*c = rangeCache{memory: m, epoch: epoch}
	}
}

// holds reports whether a cached range has all the addresses from start up to end.
func (c *rangeCache) holds(start, end uint64) bool {
	for _, r := range &c.ranges {
		if start >= r.Start && end <= r.End {
			return true
		}
	}
	return false
}

// find returns the range that holds addr, or an empty one.
func (c *rangeCache) find(addr uint64) Range {
	for _, r := range &c.ranges {
		if addr-r.Start < r.End-r.Start {
			return r
		}
	}
	r, ok := c.memory.Find(addr)
	if !ok {
		return Range{}
	}
	c.ranges[c.next] = r
	c.next = (c.next + 1) % len(c.ranges)
	return r
}
