package lower

import (
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/ir"
)

func isScalarAccess(in *isa.Inst) bool {
	return in.Mem.Space == isa.Constant || in.Mem.Space == isa.ConstantDesc
}

func scalarLoad(t *translator) {
	in, m := t.in, &t.in.Mem
	if m.Space != isa.Constant || in.Dst.Kind != isa.Scalar {
		t.refused = true
		return
	}
	// Keeping the constant outermost lets loads from one base share a bounds check.
	start := t.DoInt(ir.Add, t.Do(ir.Add, t.raw(&m.Base, true), t.ZeroExt(t.dword(&m.SOffset, 0))), uint64(m.Offset&3))
	addr := t.DoInt(ir.Add, t.DoInt(ir.And, start, ^uint64(3)), uint64(m.Offset&^3))
	for i, value := range t.plan.LoadScalars(addr, (int(m.Bytes)+3)/4) {
		if m.Bytes < 4 {
			within := t.DoInt(ir.And, t.Low(start), 3&^t.misalignment())
			value = t.Field(t.Do(ir.Shr, value, t.DoInt(ir.Shl, within, 3)), 0, 8*uint64(m.Bytes), m.Signed)
		}
		t.write(registerOf(&in.Dst)+register(i), value)
	}
}

// requests returns the accesses that make up a vector memory instruction, in the order of its data.
func (t *translator) requests() []access.Request {
	m := &t.in.Mem
	r := access.Request{Inst: t.in, Active: t.exec(), Stride: 4}
	switch m.Space {
	case isa.Buffer:
		r = t.bufferRequest(t.in.Op == isa.Atomic)
	case isa.LDS, isa.Private:
		start := t.Do(ir.Add, t.dword(&m.Base, 0), t.dword(&m.Addr, 0))
		t.aimAtWindow(&r, m.Space, t.DoInt(ir.Add, start, uint64(m.Offset)))
		if m.Pair {
			second := r
			t.aimAtWindow(&second, m.Space, t.DoInt(ir.Add, start, uint64(m.Offset2)))
			return []access.Request{r, second}
		}
	default:
		addr := t.DoInt(ir.Add, t.Do(ir.Add, t.raw(&m.Base, true), t.raw(&m.Addr, true)), uint64(m.Offset))
		r.Space, r.Addr, r.Rising = ir.Global, addr, t.seenRising()
		if aperture, space := t.seenAperture(); space != isa.NoSpace {
			t.aimAtWindow(&r, space, t.Low(addr))
			r.Doubtful = t.either(r.Doubtful, t.CompareInt(ir.Ne, t.High(addr), aperture>>32))
		}
		r.Guest = addr
	}
	return []access.Request{r}
}

func (t *translator) either(maybe, lanes node) node {
	if maybe == nil {
		return lanes
	}
	return t.Do(ir.Or, maybe, lanes)
}

// seenRising reports whether the addresses of an access rose from lane to lane while it was recorded, as over
// the rows of a sparse matrix.
func (t *translator) seenRising() bool {
	const longestStep = 1024
	addr := &t.in.Mem.Addr
	if addr.Kind != isa.Vector {
		return false
	}
	var active []uint32
	for lane, low := range t.wave.VGPR[addr.Reg][:t.Lanes] {
		if t.wave.Exec()>>lane&1 == 1 {
			active = append(active, low)
		}
	}
	for i := 1; i < len(active); i++ {
		if active[i]-active[i-1] > longestStep {
			return false
		}
	}
	return len(active) > 1 && active[0] != active[len(active)-1]
}

// seenAperture returns the aperture that a flat access used while it was recorded, if any.
func (t *translator) seenAperture() (uint64, isa.Space) {
	if m := &t.in.Mem; m.Space == isa.Flat && m.Addr.Kind == isa.Vector && m.Addr.Dwords == 2 {
		switch aperture := uint64(t.wave.VGPR[m.Addr.Reg+1][firstLane(t.wave, t.Lanes)]) << 32; aperture {
		case isa.SharedAperture:
			return aperture, isa.LDS
		case isa.PrivateAperture:
			return aperture, isa.Private
		}
	}
	return 0, isa.NoSpace
}

// aimAtWindow points a request at an offset into LDS or into each lane's scratch.
func (t *translator) aimAtWindow(r *access.Request, space isa.Space, offset node) {
	r.Space, r.Addr, r.Guest = ir.LDS, offset, t.ZeroExt(offset)
	if space == isa.Private {
		const limit = 1 << 24 // keeps the interleaved offset from wrapping
		r.Space, r.Stride = ir.Private, 4*t.Lanes
		r.Addr = t.interleave(offset, t.laneNumbers(), uint64(t.Lanes))
		r.Doubtful = t.CompareInt(ir.Ne, t.DoInt(ir.And, offset, -limit&(1<<32-1)|t.misalignment()), 0)
	}
}

// misalignment returns the address bits that are clear if an access stays within its dwords.
func (t *translator) misalignment() uint64 { return uint64(min(t.in.Mem.Bytes, 4)) - 1 }

func (t *translator) laneNumbers() node {
	return t.LaneRow(func(lane int) uint32 { return uint32(lane) })
}

// interleave returns where a byte of one of several columns lies, if their dwords take turns.
func (t *translator) interleave(offset, column node, columns uint64) node {
	within := t.DoInt(ir.And, offset, 3&^t.misalignment())
	return t.Do(ir.Add, t.Do(ir.Add, t.DoInt(ir.Mul, t.DoInt(ir.And, offset, ^uint64(3)), columns), within), t.DoInt(ir.Shl, column, 2))
}

func load(t *translator) {
	in := t.in
	if isScalarAccess(&in.Inst) {
		scalarLoad(t)
		return
	}
	t.setData(t.loaded())
}

// loaded returns the dwords that a vector instruction reads.
func (t *translator) loaded() (values []node) {
	requests := t.requests()
	if len(requests) == 2 {
		return t.plan.LoadPair(&requests[0], &requests[1])
	}
	for _, value := range t.plan.Load(&requests[0]) {
		values = append(values, t.inRange(&requests[0], value))
	}
	return values
}

// inRange gives zero to the lanes that a buffer's range check has dropped.
func (t *translator) inRange(r *access.Request, value node) node {
	if r.Active == t.exec() {
		return value
	}
	return t.Blend(r.Active, value, t.Int(0))
}

func (t *translator) setData(values []node) {
	dst := t.in.Dst
	for _, value := range values {
		t.setVector(&dst, value, t.exec())
		dst.Reg++
	}
}

// data returns the dwords of a store's or an atomic's sources.
func (t *translator) data() (dwords []node) {
	for i := range 2 {
		if op := &t.in.Src[i]; op.Kind != isa.None {
			for k := range (int(t.in.Mem.Bytes) + 3) / 4 {
				dwords = append(dwords, t.DoInt(ir.Shr, t.dword(op, k), parts[op.Part].offset))
			}
		}
	}
	return dwords
}

func store(t *translator) {
	if isScalarAccess(&t.in.Inst) {
		t.refused = true
		return
	}
	requests, data := t.requests(), t.data()
	share := len(data) / len(requests)
	for i := range requests {
		t.plan.Store(&requests[i], data[i*share:][:share])
	}
}

func init() { rules[isa.Load], rules[isa.Store], rules[isa.Atomic] = load, store, atomic }
