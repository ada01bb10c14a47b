package interp

import (
	"unsafe"

	"github.com/wavejit/wavejit/isa"
)

// This file moves data between rows and the checked addresses of an Access. A naturally aligned
// dword or pair of dwords moves in one host access, so that another thread never sees it torn.

// pointer is exempt from the checks of -race, which refuse an address in the Go heap, where LDS lies.
//
//go:nocheckptr
func pointer[T any](addr uint64) *T { return (*T)(unsafe.Add(nil, addr)) }

func dwords(bytes int) int { return (bytes + 3) / 4 }

// route is the way to the memory of some lanes, which lies at base + Addr.
type route struct {
	lanes  uint64
	base   uint64
	stride uint64 // between dwords
}

// routes sorts an access's lanes into those that can move whole dwords, and the rest. An LDS lane's
// address is shifted by the given distance.
func (a *Access) routes(g *Group, shift int32) (regular [3]route, irregular uint64) {
	irregular = a.partial
	for lane := range lanesOf(a.Swizzled) {
		irregular |= bit(a.Addr[lane]&3 != 0) << lane
	}
	if size := uint64(len(g.LDS)); a.LDS != 0 && (int64(a.lowest)+int64(shift) < 0 || a.highest+uint64(shift)+uint64(a.Bytes) > size) {
		for lane := range lanesOf(a.LDS) {
			if offset := a.Addr[lane] + uint64(shift); offset > size || offset+uint64(a.Bytes) > size {
				irregular |= 1 << lane
			}
		}
	}
	lds := uint64(uintptr(unsafe.Pointer(unsafe.SliceData(g.LDS))))
	regular[0] = route{lanes: a.Global &^ a.Swizzled &^ irregular, stride: 4}
	regular[1] = route{lanes: a.Swizzled &^ irregular, stride: a.Stride}
	regular[2] = route{lanes: a.LDS &^ irregular, base: lds + uint64(shift), stride: 4}
	return regular, irregular
}

// byteAt returns byte k of any lane, or nil if it is out of range.
func (a *Access) byteAt(g *Group, lane, k int, shift int32) *byte {
	if has(a.LDS, lane) {
		if offset := uint64(uint32(a.Addr[lane])+uint32(shift)) + uint64(k); offset < uint64(len(g.LDS)) {
			return &g.LDS[offset]
		}
	} else if has(a.Global, lane) && uint64(k) < a.size(lane) {
		return pointer[byte](a.byteAddress(lane, uint64(k)))
	}
	return nil
}

// read loads the given lanes of rows, zero-extended. What is out of range reads as zero.
func (a *Access) read(g *Group, rows []Row, lanes uint64, shift int32) {
	regular, irregular := a.routes(g, shift)
	for i := range regular {
		if r := &regular[i]; r.lanes != 0 {
			r.read(a, rows)
		}
	}
	for lane := range lanesOf(irregular | lanes&^(a.Global|a.LDS)) {
		for k := range rows {
			rows[k][lane] = 0
		}
		for k := range a.Bytes {
			if b := a.byteAt(g, lane, k, shift); b != nil {
				rows[k/4][lane] |= uint32(*b) << (k % 4 * 8)
			}
		}
	}
}

func (r *route) read(a *Access, rows []Row) {
	switch a.Bytes {
	case 1:
		gather[uint8](*r, a, &rows[0], 0)
	case 2:
		gather[uint16](*r, a, &rows[0], 0)
	default:
		if len(rows) == 4 && r.stride == 4 {
			gatherQuads(*r, a, rows)
			return
		}
		k := 0
		for ; k+1 < len(rows) && r.stride == 4; k += 2 {
			gatherPairs(*r, a, &rows[k], &rows[k+1], k)
		}
		for ; k < len(rows); k++ {
			gather[uint32](*r, a, &rows[k], k)
		}
	}
}

func gather[T uint8 | uint16 | uint32](r route, a *Access, row *Row, k int) {
	r.base += r.stride * uint64(k)
	if n, ok := leading(r.lanes); ok {
		for lane, addr := range a.Addr[:n] {
			row[lane] = uint32(*pointer[T](r.base + addr))
		}
		return
	}
	for lane := range lanesOf(r.lanes) {
		row[lane] = uint32(*pointer[T](r.base + a.Addr[lane]))
	}
}

func gatherPairs(r route, a *Access, lo, hi *Row, k int) {
	r.base += 4 * uint64(k)
	if n, ok := leading(r.lanes); ok {
		for lane, addr := range a.Addr[:n] {
			pair := *pointer[uint64](r.base + addr)
			lo[lane], hi[lane] = uint32(pair), uint32(pair>>32)
		}
		return
	}
	for lane := range lanesOf(r.lanes) {
		pair := *pointer[uint64](r.base + a.Addr[lane])
		lo[lane], hi[lane] = uint32(pair), uint32(pair>>32)
	}
}

// moveWhole is one vector move each way, so that no other thread sees half of it.
//
//go:noinline
func moveWhole(to, from *Words) { *to = *from }

func gatherQuads(r route, a *Access, rows []Row) {
	var words Words
	for lane := range lanesOf(r.lanes) {
		moveWhole(&words, pointer[Words](r.base+a.Addr[lane]))
		for k, word := range words {
			rows[k][lane] = word
		}
	}
}

// write stores rows. Where lanes collide, the highest wins.
func (a *Access) write(g *Group, rows []Row, shift int32) {
	regular, irregular := a.routes(g, shift)
	for i := range regular {
		if r := &regular[i]; r.lanes != 0 {
			r.write(a, rows)
		}
	}
	for lane := range lanesOf(irregular) {
		for k := range a.Bytes {
			if b := a.byteAt(g, lane, k, shift); b != nil {
				*b = byte(rows[k/4][lane] >> (k % 4 * 8))
			}
		}
	}
}

func (r *route) write(a *Access, rows []Row) {
	switch a.Bytes {
	case 1:
		scatter[uint8](*r, a, &rows[0])
	case 2:
		scatter[uint16](*r, a, &rows[0])
	case 4:
		scatter[uint32](*r, a, &rows[0])
	default:
		for lane := range lanesOf(r.lanes) {
			addr, k := r.base+a.Addr[lane], 0
			if len(rows) == 4 && r.stride == 4 {
				moveWhole(pointer[Words](addr), &Words{rows[0][lane], rows[1][lane], rows[2][lane], rows[3][lane]})
				continue
			}
			for ; k+1 < len(rows) && r.stride == 4; k += 2 {
				*pointer[uint64](addr + 4*uint64(k)) = join(rows[k+1][lane], rows[k][lane])
			}
			for ; k < len(rows); k++ {
				*pointer[uint32](addr + r.stride*uint64(k)) = rows[k][lane]
			}
		}
	}
}

func scatter[T uint8 | uint16 | uint32](r route, a *Access, row *Row) {
	for lane := range lanesOf(r.lanes) {
		*pointer[T](r.base + a.Addr[lane]) = T(row[lane])
	}
}

// extend sign-extends what a narrow signed load has read.
func (in *Inst) extend(row *Row, lanes uint64) {
	if in.Mem.Signed && in.Mem.Bytes < 4 {
		for lane := range lanesOf(lanes) {
			row[lane] = uint32(extract(int32(row[lane]), 0, 8*uint(in.Mem.Bytes)))
		}
	}
}

// registers returns n of an operand's rows, from the given one on.
func (w *Wave) registers(op *isa.Operand, first, n int) []Row {
	return w.VGPR[int(op.Reg)+first:][:n]
}

func (in *Inst) pairShift() int32 { return in.Mem.Offset2 - in.Mem.Offset }

func load(in *Inst, w *Wave) error {
	a, err := in.locate(w, int(in.Mem.Bytes))
	if err != nil {
		return err
	}
	if in.Mem.Coherent {
		fence() // a sequentially consistent load must not pass earlier stores
	}
	exec, n := in.exec(w), dwords(a.Bytes)
	if a.Bytes < 4 {
		rows := w.Group.Workspace.rows[:1]
		a.read(w.Group, rows, exec, 0)
		in.extend(&rows[0], exec)
		w.writeRow(&in.Dst, &rows[0], exec)
		return nil
	}
	a.read(w.Group, w.registers(&in.Dst, 0, n), exec, 0)
	if in.Mem.Pair {
		a.read(w.Group, w.registers(&in.Dst, n, n), exec, in.pairShift())
	}
	return nil
}

func store(in *Inst, w *Wave) error {
	a, err := in.locate(w, int(in.Mem.Bytes))
	if err != nil {
		return err
	}
	rows := w.registers(&in.Src[0], 0, dwords(a.Bytes))
	if in.Src[0].Part != isa.Whole {
		modify(&w.Group.Workspace.rows[0], rows[0][:], &in.Src[0])
		rows = w.Group.Workspace.rows[:1]
	}
	a.write(w.Group, rows, 0)
	if in.Mem.Pair {
		a.write(w.Group, w.registers(&in.Src[1], 0, len(rows)), in.pairShift())
	}
	return nil
}

// transferBlock moves each of 32 registers that M0 has a bit for, to or from its own dword.
func transferBlock(in *Inst, w *Wave) error {
	a, exec := &w.Group.Workspace.Access, in.exec(w)
	a.reset(4)
	in.formAddresses(w, a)
	starts := a.Addr
	a.highest = unbounded
	for k := range lanesOf(uint64(w.SGPR[isa.M0])) {
		for lane := range starts {
			a.Addr[lane] = starts[lane] + 4*uint64(k)
		}
		if err := in.resolve(w, a, exec); err != nil {
			return err
		}
		if in.Op == isa.LoadBlock {
			a.read(w.Group, w.registers(&in.Dst, k, 1), exec, 0)
		} else {
			a.write(w.Group, w.registers(&in.Src[0], k, 1), 0)
		}
	}
	return nil
}

// Words is the data of one lane's access, lowest dword first.
type Words [4]uint32

// AccessLane performs one lane's part of a vector Load, Store or Atomic. addr is complete, offsets
// included: a host address for Global and Buffer, a flat address for Flat, and an offset for Private
// and LDS. stride is the distance between a Buffer's dwords.
// data and second stand for Src[0] and Src[1]. The result is what was loaded,
// extended to a dword if narrow. No register changes. The error is a *Fault.
func (in *Inst) AccessLane(w *Wave, lane int, addr, stride uint64, data, second Words) (Words, error) {
	a, rows := &w.Group.workspace().Access, w.Group.Workspace.rows[:dwords(int(in.Mem.Bytes))]
	a.reset(int(in.Mem.Bytes))
	a.Addr[lane] = pick(in.Mem.Space == isa.LDS || in.Mem.Space == isa.Private, uint64(uint32(addr)), addr)
	var loaded Words
	var err error
	if in.Mem.Space == isa.Buffer {
		a.Global, a.Swizzled, a.Stride = 1<<lane, bit(stride != 4)<<lane, stride
		err = in.checkGlobal(w, a)
	} else {
		err = in.resolve(w, a, 1<<lane)
	}
	if err != nil {
		return loaded, err
	}
	switch in.Op {
	case isa.Atomic:
		if err := in.checkAlignment(w, a); err != nil {
			return loaded, err
		}
		old := in.update(w, a, lane, 0, join(data[1], data[0]), join(second[1], second[0]))
		loaded[0], loaded[1] = uint32(old), uint32(old>>32)
	case isa.Store:
		for k := range rows {
			rows[k][lane] = data[k]
		}
		a.write(w.Group, rows, 0)
	default:
		a.read(w.Group, rows, 1<<lane, 0)
		in.extend(&rows[0], 1<<lane)
		for k := range rows {
			loaded[k] = rows[k][lane]
		}
	}
	return loaded, nil
}

// bySpace defines a memory operation that has a vector and a scalar form.
func bySpace(vector, scalar executor) executor {
	return func(in *Inst, w *Wave) error {
		if in.Mem.Space == isa.Constant || in.Mem.Space == isa.ConstantDesc {
			return scalar(in, w)
		}
		return vector(in, w)
	}
}

func init() {
	define(&executors, map[isa.Op]executor{
		isa.Load:          bySpace(load, scalarLoad),
		isa.Store:         bySpace(store, scalarStore),
		isa.Atomic:        bySpace(vectorAtomic, scalarAtomic),
		isa.LoadAddtid:    load,
		isa.StoreAddtid:   store,
		isa.LoadBlock:     transferBlock,
		isa.StoreBlock:    transferBlock,
		isa.SScratchLoad:  scalarLoad,
		isa.SScratchStore: scalarStore,
	})
}
