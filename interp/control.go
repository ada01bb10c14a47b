package interp

import (
	"fmt"
	"math/bits"
	"runtime"
	"sync/atomic"

	"github.com/wavejit/wavejit/isa"
)

// action defines an operation that cannot fault.
//
//go:noinline
func action(f func(*Inst, *Wave)) executor {
	return func(in *Inst, w *Wave) error {
		f(in, w)
		return nil
	}
}

func nothing(*Inst, *Wave) error { return nil }

func (in *Inst) branchTarget() uint64 { return in.PC + uint64(in.Size) + uint64(in.Imm) }

//go:noinline
func branch(taken func(*Inst, *Wave) bool) executor {
	return func(in *Inst, w *Wave) error {
		if taken(in, w) {
			w.PC = in.branchTarget()
		}
		return nil
	}
}

func (in *Inst) call(w *Wave, target uint64) {
	w.setScalar(&in.Dst, w.PC)
	w.PC = target
}

func becomes(status Status) executor { return action(func(_ *Inst, w *Wave) { w.Status = status }) }

func stopsWave(op isa.Op) bool {
	switch op {
	case isa.SSleep, isa.SSetkill, isa.SSethalt, isa.SSendmsghalt, isa.STrap, isa.DsGwsBarrier, isa.DsGwsSemaP:
		return true
	}
	return false
}

// fork sends the lanes of Src[0] to target and the rest onward. The smaller set goes first, and the
// other waits on a stack in the SGPRs.
func (in *Inst) fork(w *Wave, target uint64) {
	taken := in.source(w, 0) & w.Exec()
	rest := w.Exec() &^ taken
	switch {
	case rest == 0:
		w.PC = target
		return
	case taken == 0:
		return
	case bits.OnesCount64(rest) >= bits.OnesCount64(taken):
		taken, rest = rest, taken
		target, w.PC = w.PC, target
	}
	top := int(w.Mode>>isa.ModeStackShift) * 4
	w.SetPair(top, taken)
	w.SetPair(top+2, target)
	w.SetPair(isa.EXEC, rest)
	w.Mode += 1 << isa.ModeStackShift
}

func joinBranch(in *Inst, w *Wave) {
	if w.Mode>>isa.ModeStackShift != uint32(in.source(w, 0)) {
		w.Mode -= 1 << isa.ModeStackShift
		top := int(w.Mode>>isa.ModeStackShift) * 4
		w.SetPair(isa.EXEC, w.Pair(top))
		w.PC = w.Pair(top + 2)
	}
}

// A subvector loop runs once for each half of a wave64 that has active lanes. Dst keeps the other half.
func beginSubvectorLoop(in *Inst, w *Wave) bool {
	lo, hi := &w.SGPR[isa.EXEC], &w.SGPR[isa.EXEC+1]
	switch {
	case in.exec(w) == 0:
		return true
	case *lo == 0:
		w.setScalar(&in.Dst, 0)
	default:
		w.setScalar(&in.Dst, in.exec(w)>>32)
		*hi = 0
	}
	return false
}

func endSubvectorLoop(in *Inst, w *Wave) bool {
	lo, hi, saved := &w.SGPR[isa.EXEC], &w.SGPR[isa.EXEC+1], uint32(in.scalar(w, &in.Dst))
	switch {
	case *hi != 0:
		*lo = saved
	case saved != 0:
		w.setScalar(&in.Dst, uint64(*lo))
		*lo, *hi = 0, saved
		return true
	}
	return false
}

// debugTrap is llvm.debugtrap's number. Without a debugger the trap handler returns at once.
const debugTrap = 3

func trap(in *Inst, w *Wave) error {
	if id := in.Imm & 0xff; id != debugTrap {
		return in.fault(w, Trap, fmt.Sprint("id ", id))
	}
	return nil
}

func halt(in *Inst, w *Wave) error { return in.fault(w, Trap, "the wave halted itself") }

func sendMessage(in *Inst, w *Wave) {
	if d := w.Group.Device; d != nil {
		d.Message(w, uint32(in.Imm))
	}
}

// fence orders the host's earlier memory accesses before its later ones.
func fence() {
	var word atomic.Uint32
	word.Add(1)
}

// waitForCounters has nothing to wait for. But a release may be no more than this wait and a plain
// store, and only x86 keeps those in order by itself.
func waitForCounters(in *Inst, _ *Wave) {
	if runtime.GOARCH != "amd64" && (in.Wait.VM == 0 || in.Wait.VS == 0) {
		fence()
	}
}

func setBits(word *uint32, mask, value uint32) { *word = *word&^mask | value&mask }

func init() {
	define(&executors, map[isa.Op]executor{
		isa.SBranch:             branch(func(*Inst, *Wave) bool { return true }),
		isa.SCbranchScc0:        branch(func(_ *Inst, w *Wave) bool { return w.SCC == 0 }),
		isa.SCbranchScc1:        branch(func(_ *Inst, w *Wave) bool { return w.SCC != 0 }),
		isa.SCbranchVccz:        branch(func(in *Inst, w *Wave) bool { return w.Pair(isa.VCC)&in.allLanes() == 0 }),
		isa.SCbranchVccnz:       branch(func(in *Inst, w *Wave) bool { return w.Pair(isa.VCC)&in.allLanes() != 0 }),
		isa.SCbranchExecz:       branch(func(in *Inst, w *Wave) bool { return in.exec(w) == 0 }),
		isa.SCbranchExecnz:      branch(func(in *Inst, w *Wave) bool { return in.exec(w) != 0 }),
		isa.SCbranchCdbg:        nothing,
		isa.SCbranchGFork:       action(func(in *Inst, w *Wave) { in.fork(w, in.source(w, 1)) }),
		isa.SCbranchIFork:       action(func(in *Inst, w *Wave) { in.fork(w, in.branchTarget()) }),
		isa.SCbranchJoin:        action(joinBranch),
		isa.SSubvectorLoopBegin: branch(beginSubvectorLoop),
		isa.SSubvectorLoopEnd:   branch(endSubvectorLoop),

		isa.SGetpcB64:  action(func(in *Inst, w *Wave) { w.setScalar(&in.Dst, w.PC) }),
		isa.SSetpcB64:  action(func(in *Inst, w *Wave) { w.PC = in.source(w, 0) }),
		isa.SRfeB64:    action(func(in *Inst, w *Wave) { w.PC = in.source(w, 0) }),
		isa.SSwappcB64: action(func(in *Inst, w *Wave) { in.call(w, in.source(w, 0)) }),
		isa.SCallB64:   action(func(in *Inst, w *Wave) { in.call(w, in.branchTarget()) }),

		isa.SEndpgm:      becomes(Ended),
		isa.SBarrier:     becomes(AtBarrier),
		isa.SSleep:       becomes(Sleeping),
		isa.SSetkill:     action(func(in *Inst, w *Wave) { w.Status = pick(in.Imm&1 != 0, Ended, Running) }),
		isa.SSethalt:     func(in *Inst, w *Wave) error { return pick(in.Imm&1 != 0, halt, nothing)(in, w) },
		isa.STrap:        trap,
		isa.SSendmsg:     action(sendMessage),
		isa.SSendmsghalt: halt,

		isa.SBarrierSignal:        action(func(_ *Inst, w *Wave) { signalBarrier(w) }),
		isa.SBarrierSignalIsfirst: action(func(_ *Inst, w *Wave) { w.SCC = uint32(bit(signalBarrier(w))) }),
		isa.SGetBarrierState:      action(func(in *Inst, w *Wave) { w.setScalar(&in.Dst, w.Group.barrierState()) }),
		isa.SAllocVgpr:            action(func(_ *Inst, w *Wave) { w.SCC = 0 }), // no kernel descriptor asks for dynamic VGPRs

		isa.SNop:            nothing,
		isa.VNop:            nothing,
		isa.SHint:           nothing,
		isa.SSetprio:        nothing,
		isa.SWaitcnt:        action(waitForCounters),
		isa.CacheInvalidate: action(orderMemory),
		isa.CacheWriteback:  action(orderMemory),

		isa.SSetvskip: action(func(in *Inst, w *Wave) {
			setBits(&w.Mode, isa.ModeVectorSkip, -(shiftRight(uint32(in.source(w, 0)), uint32(in.source(w, 1))) & 1))
		}),
		isa.SSetGprIdxOn: action(func(in *Inst, w *Wave) {
			w.Mode |= isa.ModeGPRIndexing
			setBits(&w.SGPR[isa.M0], 0xf0ff, uint32(in.source(w, 0))&0xff|uint32(in.Imm)<<12)
		}),
		isa.SSetGprIdxOff:  action(func(_ *Inst, w *Wave) { w.Mode &^= isa.ModeGPRIndexing }),
		isa.SSetGprIdxIdx:  action(func(in *Inst, w *Wave) { setBits(&w.SGPR[isa.M0], 0xff, uint32(in.source(w, 0))) }),
		isa.SSetGprIdxMode: action(func(in *Inst, w *Wave) { setBits(&w.SGPR[isa.M0], 0xf000, uint32(in.Imm)<<12) }),
	})
}

func orderMemory(_ *Inst, w *Wave) {
	w.Group.Workspace.Access.reset(0)
	fence()
}
