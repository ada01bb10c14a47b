// Package order finds the bytes of a dispatch's results that the order of its atomics can change.
//
// It follows a run, and taints what depends on that order: what an atomic returns, what is read while
// atomics may be changing it, and where they do not commute, what they leave. Taint spreads through
// registers and memory. If it reaches the address of a store, or decides whether one happens, another
// order may also write bytes that this run does not: see optional.go.
package order

import (
	"cmp"
	"math/bits"
	"sort"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
	"github.com/wavejit/wavejit/runtime/internal/core/taint"
)

// Analysis follows runs of one dispatch. A second run finds more than the first, in which a wave may
// have read a place before another wrote it. It is the sched.Reader of those runs.
type Analysis struct {
	sched.Uniform

	mu          sync.Mutex
	branches    branches
	buffers     []*Buffer
	unexplained uint64
	explained   func()
	waves       map[*interp.Wave]*wave
	groups      map[*interp.Group]*local

	optional map[uint64]*interp.Inst     // by PC, the stores of which the order decides where or whether
	targets  map[uint64]map[*Buffer]bool // by PC, the buffers of each store that has run
	surveyed bool                        // a whole run has filled targets
}

// wave is the taint of a wave.
type wave struct {
	taint.Registers
	scratch  local
	barriers int
	past     history

	detour    *detour // the outermost that a tainted branch has begun
	undivided uint64  // EXEC before it was tainted
	rejoining bool    // the last instruction added lanes to EXEC
	// direct, while the wave is steered, leaves out what is tainted only for being computed there.
	direct *taint.Registers
	// synchronised says that the order has steered the wave, as when it takes a lock. It then also
	// decides what the wave finds where others write.
	synchronised bool
}

// New returns an analysis of buffers, which are in order of address and know their differences. It
// calls explained once the order explains them all.
func New(program *interp.Program, buffers []*Buffer, explained func()) *Analysis {
	a := &Analysis{Uniform: sched.Uniform(interp.Everything), branches: branches{program, map[uint64]*detour{}}, buffers: buffers, explained: explained}
	a.optional, a.targets = map[uint64]*interp.Inst{}, map[uint64]map[*Buffer]bool{}
	for _, b := range buffers {
		a.unexplained += b.Differing
	}
	return a
}

// Begin comes before each run.
func (a *Analysis) Begin() {
	a.waves, a.groups = map[*interp.Wave]*wave{}, map[*interp.Group]*local{}
}

// ForThread is sched.Reader's.
func (a *Analysis) ForThread() func(*interp.Batch) { return a.read }

func (a *Analysis) read(b *interp.Batch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range b.Events {
		e := &b.Events[i]
		for j := range len(e.Insts) - 1 {
			a.step(e.Wave, &e.Insts[j], e.Exec, nil)
		}
		a.step(e.Wave, e.Last(), e.Exec, e.Access())
	}
	if b.Ended {
		delete(a.groups, b.Group)
	}
}

// step follows an instruction, which ran under exec and may have made an access.
func (a *Analysis) step(guest *interp.Wave, in *interp.Inst, exec uint64, access *interp.Access) {
	w := a.waves[guest]
	if w == nil {
		w = &wave{}
		a.waves[guest] = w
	}
	w.arrive(in.PC, exec)

	inst, lanes := &in.Inst, exec
	steered := w.detour != nil
	if class := in.Class(); w.Exec() && class != isa.ClassScalarALU && class != isa.ClassScalarMemory {
		steered, lanes = true, exec|w.undivided
	}
	if w.detour == nil && !w.Exec() {
		w.direct = nil
	} else if w.direct == nil {
		w.direct = new(w.Registers)
	}
	direct := cmp.Or(w.direct, &w.Registers)
	data, address, read := w.Data(inst, exec), direct.Address(inst, exec), false
	if isStore(in) && (steered || address) {
		a.allow(guest, w, skippable{in, in.Mem, address || w.detour != nil})
	}
	if access != nil {
		for part := range access.Parts() {
			if part.Global|part.LDS != 0 {
				read = a.access(guest, w, &use{inst, part, in.PC, isStore(in), data, address, steered}) || read
			}
		}
	}
	result := data || read || steered || w.Address(inst, exec)
	if w.direct != nil {
		w.direct.Write(inst, exec, read || address || w.direct.Data(inst, exec))
	}
	if w.detour == nil && w.Branch(inst, a.branches.program.Lanes) {
		w.detour, w.synchronised = a.branches.detour(in), true
		for _, s := range w.detour.stores {
			a.allow(guest, w, s)
		}
	}
	w.past.noteWrites(inst)
	w.write(inst, exec, lanes, result || in.Op == isa.DsAppend || in.Op == isa.DsConsume)

	switch in.Op.Flow() {
	case isa.FlowBarrier:
		w.barriers++
		a.meet(guest.Group, w)
	case isa.FlowEnd:
		delete(a.waves, guest)
	}
}

// meet spreads synchronisation at a barrier: one wave often takes a lock for its whole group.
func (a *Analysis) meet(g *interp.Group, w *wave) {
	for _, guest := range g.Waves {
		if other := a.waves[guest]; other != nil {
			w.synchronised = w.synchronised || other.synchronised
			other.synchronised = w.synchronised
		}
	}
}

// arrive ends the detour and the division of the lanes, if this is where they end.
func (w *wave) arrive(pc, exec uint64) {
	if w.detour != nil && w.detour.end == pc {
		w.Add(&w.detour.writes)
		w.detour = nil
	}
	if w.rejoining && exec&w.undivided == w.undivided {
		w.SetExec(false)
	}
}

// write knows how compilers end a divergent region: they add to EXEC the lanes that they set aside.
func (w *wave) write(in *isa.Inst, exec, lanes uint64, tainted bool) {
	isExec := func(op *isa.Operand) bool { return op.Kind == isa.Scalar && op.Reg == isa.EXEC }
	w.rejoining = (in.Op == isa.SOrB64 || in.Op == isa.SOrB32) && isExec(&in.Dst) && (isExec(&in.Src[0]) || isExec(&in.Src[1]))
	if w.rejoining {
		return
	}
	if !w.Exec() {
		w.undivided = exec
	}
	w.Write(in, lanes, tainted)
}

// use is an access, and which of its inputs are tainted.
type use struct {
	*isa.Inst
	*interp.Access
	pc                     uint64
	stores                 bool
	data, address, steered bool
}

func isStore(in *interp.Inst) bool {
	return in.Op == isa.Atomic || in.Accesses() && in.Dst.Kind == isa.None && in.Op != isa.LoadToLDS
}

func (a *Analysis) ldsOf(g *interp.Group) *local {
	if a.groups[g] == nil {
		a.groups[g] = &local{}
	}
	return a.groups[g]
}

// access marks what an access writes, and reports whether what it reads is tainted.
func (a *Analysis) access(guest *interp.Wave, w *wave, u *use) (read bool) {
	lds := a.ldsOf(guest.Group)
	if u.stores {
		w.past.noteStore(u)
		if a.targets[u.pc] == nil {
			a.targets[u.pc] = map[*Buffer]bool{}
		}
	}
	for lanes := u.Global | u.LDS; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros64(lanes)
		switch addr := u.Addr[lane]; {
		case u.Global>>lane&1 == 0:
			read = lds.access(w, u, addr, 4) || read
			if u.Mem.Pair {
				read = lds.access(w, u, uint64(uint32(addr)+uint32(u.Mem.Offset2-u.Mem.Offset)), 4) || read
			}
		case guest.Scratch.Holds(addr, 1):
			read = w.scratch.access(w, u, addr, 4*uint64(a.branches.program.Lanes)) || read
		default:
			read = a.accessGlobal(w, u, addr) || read
		}
	}
	if u.Op == isa.LoadToLDS && (read || u.address || u.steered) {
		lds.scattered = true
	}
	return read
}

// access is of dwords that lie stride bytes apart.
func (l *local) access(w *wave, u *use, addr, stride uint64) (read bool) {
	l.scattered = l.scattered || u.stores && u.address
	for dword := range (addr%4 + uint64(u.Bytes) + 3) / 4 {
		at := addr&^3 + dword*stride
		c := l.cells[at]
		read = read || c.mark&tainted != 0 || c.mark&anyFamily != 0 && c.barriers == w.barriers
		switch {
		case u.Op == isa.Atomic:
			c = cell{c.afterAtomic(u.Inst), w.barriers}
		case !u.stores:
			continue
		case u.Bytes >= 4:
			c = cell{}
		}
		if u.data || u.steered {
			c.mark |= tainted
		}
		if c.mark == 0 {
			delete(l.cells, at)
			continue
		}
		if l.cells == nil {
			l.cells = map[uint64]cell{}
		}
		l.cells[at] = c
	}
	return read || l.scattered || u.Op == isa.Atomic
}

// bufferAt returns nil for memory that is in no buffer, such as that of printf.
func (a *Analysis) bufferAt(addr uint64) *Buffer {
	i := sort.Search(len(a.buffers), func(i int) bool { return a.buffers[i].End > addr })
	if i == len(a.buffers) || addr < a.buffers[i].Start {
		return nil
	}
	return a.buffers[i]
}

func (a *Analysis) accessGlobal(w *wave, u *use, addr uint64) (read bool) {
	b := a.bufferAt(addr)
	if b == nil {
		return false
	}
	if u.stores {
		a.targets[u.pc][b], b.scattered = true, b.scattered || u.address
		for at := addr; at < addr+uint64(u.Bytes) && !b.overlaid; at++ {
			a.store(b, b.at(at), u)
		}
		return u.Op == isa.Atomic
	}
	unsettled := tainted | anyFamily
	if w.synchronised || u.Mem.Coherent {
		unsettled |= written
	}
	for at := addr; at < addr+uint64(u.Bytes); at++ {
		var m mark
		if found := b.find(at); found != nil {
			m = *found
		}
		if m&unsettled != 0 || b.scattered && !m.certain() {
			return true
		}
	}
	return b.overlaid
}

func (a *Analysis) store(b *Buffer, m *mark, u *use) {
	if u.address && m.certain() {
		b.overlaid = true
		a.explain(b, b.Differing-b.Explained)
		return
	}
	if *m |= written; u.Op == isa.Atomic {
		*m = m.afterAtomic(u.Inst)
	}
	if u.data || u.address || u.steered || *m&tainted != 0 {
		a.taint(b, m)
	}
}

func (a *Analysis) taint(b *Buffer, m *mark) {
	if *m&differs != 0 && !b.overlaid {
		a.explain(b, 1)
	}
	*m = *m&^differs | tainted
}

func (a *Analysis) explain(b *Buffer, bytes uint64) {
	b.Explained += bytes
	if a.unexplained -= bytes; a.unexplained == 0 {
		a.explained()
	}
}
