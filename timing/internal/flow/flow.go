// Package flow reads from a kernel's code what its timing can depend on. Sampling must know that before
// the kernel runs, since a run cannot be had again.
package flow

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// Traits says what steers a kernel: its branches, its EXEC masks and its addresses.
type Traits struct {
	// FollowsData says that the contents of memory may. If not, equal arguments give equal tapes.
	FollowsData bool

	// Waits says that a loop ends on what it reads from other workgroups or from a clock, as in a lock, a
	// grid barrier, a compare-and-swap or a queue of work. How often it goes round is a matter of timing.
	Waits bool

	// Elects says that such a value decides a branch outside any loop, as when the last workgroup to
	// arrive has more to do.
	Elects bool

	// Claims says that such a value decides a branch within a loop, as when a search claims the neighbours of
	// a vertex. Waves that run in step then do other work than waves that run in turn.
	Claims bool

	// Clocks says that it reads a clock.
	Clocks bool

	// Calls says that it jumps through registers, and so may run code that has not been read.
	Calls bool

	steering source
	loads    map[uint64]source // what each access would load, by PC; not those of arguments
}

// Kernel is the code to read. Traits hold for the paths that it allows. A dispatch that they say repeats one on
// such a path takes no other, since all that steers it is the same.
type Kernel struct {
	Program *interp.Program
	Entry   uint64

	// FirstPreloaded, unless it is negative, is the first scalar register that may start with an argument.
	FirstPreloaded int

	// Jumps has, by the PC of a call or a jump through a register, where it has been seen to lead.
	Jumps map[uint64][]uint64

	// Ran, if it is set, confines the paths to the instructions that have run.
	Ran func(pc uint64) bool
}

// graph is the code that a kernel can reach.
type graph struct {
	Kernel
	blocks map[uint64]*block
	calls  bool
}

// Heeds reports whether the dword at that offset of the arguments may steer the kernel.
func (t *Traits) Heeds(offset int) bool { return t.steering&argument(offset) != 0 }

// Repeats reports whether the arguments, and what is loaded by the accesses that Steer, decide the tapes.
func (t *Traits) Repeats() bool { return t.steering&race == 0 }

// Steers reports whether data that an access loads may steer the kernel. If it did, so would all of its sources.
func (t *Traits) Steers(in *interp.Inst) bool {
	value, isData := t.loads[in.PC]
	return isData && value&^t.steering == 0
}

// Races reports whether the result of in depends on when it runs.
func Races(in *interp.Inst) bool {
	const registerBits, modeRegister = 63, 1
	return in.Ordered() && in.Dst.Kind != isa.None && (in.Op != isa.SGetregB32 || in.Imm&registerBits != modeRegister)
}

type block struct {
	insts      []interp.Inst
	next, from []*block
	entry      registers // nil until control has been followed to it
	changed    bool
	branch     source // of its last instruction's condition

	visited, open bool
	latches       []*block // those that jump back to it
	looped        bool
}

func (b *block) last() *interp.Inst { return &b.insts[len(b.insts)-1] }

// Read follows a kernel from its entry.
func Read(k Kernel) *Traits {
	g := graph{Kernel: k, blocks: map[uint64]*block{}}
	first := g.explore(k.Entry)
	t := &Traits{Calls: g.calls}
	if first == nil {
		return t
	}
	order := slices.SortedFunc(maps.Values(g.blocks), func(a, b *block) int { return cmp.Compare(a.insts[0].PC, b.insts[0].PC) })
	first.entry, first.changed = newRegisters(order), true
	for r := k.FirstPreloaded; r >= 0 && r < isa.VCC; r++ {
		first.entry[r] = anyArgument
	}
	t.solve(order)
	t.Clocks = slices.ContainsFunc(order, func(b *block) bool { return readsClock(&b.insts[0]) }) // which is Ordered, and so comes first
	t.FollowsData = t.steering&data != 0
	if t.steering&race != 0 {
		t.findWaits(first, order)
	}
	return t
}

func (g *graph) explore(pc uint64) *block {
	if b := g.blocks[pc]; b != nil {
		return b
	}
	decoded, err := g.Program.Block(pc)
	if err != nil {
		return nil // a wave that goes there faults
	}
	b := &block{insts: decoded.Insts}
	g.blocks[pc] = b
	in := b.last()
	after := in.PC + uint64(in.Size)
	var targets []uint64
	switch in.Op.Flow() {
	case isa.FlowNone, isa.FlowBarrier:
		if in.Op != isa.Illegal && in.Op != isa.STrap {
			targets = []uint64{after}
		}
	case isa.FlowConditional:
		targets = []uint64{after, after + uint64(in.Imm)}
	case isa.FlowJump:
		targets = []uint64{after + uint64(in.Imm)}
	case isa.FlowCall, isa.FlowIndirectCall:
		g.calls, targets = true, append([]uint64{after}, g.Jumps[in.PC]...)
	case isa.FlowIndirect:
		g.calls, targets = true, g.Jumps[in.PC]
	case isa.FlowEnd:
	}
	for _, target := range targets {
		// The way round masked code stands for the lanes that are off, even if no wave has taken it.
		skips := in.Op == isa.SCbranchExecz && target != after || in.Op == isa.SCbranchExecnz && target == after
		if g.Ran != nil && !g.Ran(target) && g.Ran(pc) && !skips {
			continue
		}
		if next := g.explore(target); next != nil {
			b.next, next.from = append(b.next, next), append(next.from, b)
		}
	}
	return b
}

// solve carries sources forward until they have reached all that they can.
func (t *Traits) solve(order []*block) {
	w := walker{loads: map[uint64]source{}}
	for again := true; again; {
		again = false
		for _, b := range order {
			if !b.changed {
				continue
			}
			b.changed, again = false, true
			w.walk(b)
			for _, next := range b.next {
				// What is written on only one side of a branch tells which way that went.
				if w.registers[control] = 0; len(next.from) == 1 && !branchesOnExec(b.last()) {
					w.registers[control] = b.branch & race
				}
				if next.entry == nil {
					next.entry, next.changed = slices.Clone(w.registers), true
				} else if next.entry.merge(w.registers) {
					next.changed = true
				}
			}
		}
	}
	t.steering, t.loads = w.steering, w.loads
}

func (t *Traits) findWaits(first *block, order []*block) {
	findLatches(first)
	for _, head := range order {
		body := loopOf(head)
		var races, branches, leaves bool
		for b := range body {
			b.looped = true
			races, branches = races || Races(&b.insts[0]), branches || b.branch&race != 0
			leaves = leaves || b.branch&race != 0 && slices.ContainsFunc(b.next, func(next *block) bool { return !body[next] })
		}
		t.Waits, t.Claims = t.Waits || races && leaves, t.Claims || races && branches && !leaves
	}
	racesOnce := slices.ContainsFunc(order, func(b *block) bool { return !b.looped && Races(&b.insts[0]) })
	t.Elects = racesOnce && slices.ContainsFunc(order, func(b *block) bool { return !b.looped && b.branch&race != 0 })
}

func findLatches(b *block) {
	b.visited, b.open = true, true
	for _, next := range b.next {
		if next.open {
			next.latches = append(next.latches, b)
		} else if !next.visited {
			findLatches(next)
		}
	}
	b.open = false
}

// loopOf returns the blocks of the loop that begins at head, if there is one.
func loopOf(head *block) map[*block]bool {
	if len(head.latches) == 0 {
		return nil
	}
	body := map[*block]bool{head: true}
	for work := slices.Clone(head.latches); len(work) > 0; {
		b := work[len(work)-1]
		if work = work[:len(work)-1]; !body[b] {
			body[b], work = true, append(work, b.from...)
		}
	}
	return body
}
