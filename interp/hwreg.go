package interp

import "github.com/wavejit/wavejit/isa"

// The hardware registers that hold anything here. The others read as zero, and all but MODE ignore
// writes. Most exist only in some generations, whose numbers do not clash but for XCC_ID's.
const (
	hwStatus         = 2
	hwID             = 4
	hwLDSAllocation  = 6
	hwMemoryBases    = 15
	hwDieID          = 20
	hwID1            = 23
	hwShaderCycles   = 29
	hwShaderCyclesHi = 30
)

func getRegister(in *Inst, w *Wave) {
	register, offset, mask := in.HardwareField()
	w.setScalar(&in.Dst, uint64(in.hardwareRegister(w, register)&mask>>offset))
}

func setRegister(in *Inst, w *Wave) {
	if register, offset, mask := in.HardwareField(); register == isa.ModeRegister {
		setBits(&w.Mode, mask, uint32(in.source(w, 0))<<offset)
	}
}

func (in *Inst) hardwareRegister(w *Wave, register uint32) uint32 {
	rdna := in.since(isa.GFX10)
	switch {
	case register == isa.ModeRegister:
		return w.Mode
	case register == hwStatus:
		const valid = 1 << 16
		return w.SCC | valid | uint32(bit(in.exec(w) == 0)<<9|bit(w.Pair(isa.VCC)&in.allLanes() == 0)<<10|
			bit(len(w.Group.Waves) > 1)<<11)
	case register == hwLDSAllocation:
		return uint32(len(w.Group.LDS)+255) / 256 << 12
	case register == hwMemoryBases:
		return pack(isa.PrivateAperture>>48, isa.SharedAperture>>48)
	case register == hwID && !rdna:
		at := w.location()
		return at.Slot&15 | at.SIMD&3<<4 | at.ComputeUnit&15<<8 | at.Engine&7<<13
	case register == hwDieID && !rdna:
		return w.location().Die
	case register == hwID1 && rdna: // a workgroup processor is two compute units of two SIMDs
		at := w.location()
		return at.Slot&31 | at.SIMD&1<<9 | at.ComputeUnit&1<<8 | at.ComputeUnit/2&15<<10 | at.Engine&7<<18
	case register == hwShaderCycles && rdna:
		return uint32(w.clock()) & pick[uint32](in.since(isa.GFX12), 1<<32-1, 1<<20-1)
	case register == hwShaderCyclesHi && in.since(isa.GFX12):
		return uint32(w.clock() >> 32)
	}
	return 0
}

func readTime(now func(*Wave) uint64) executor {
	return action(func(in *Inst, w *Wave) {
		w.Group.Workspace.Access.reset(0)
		w.setScalar(&in.Dst, now(w))
	})
}

// answerMessage is s_sendmsg_rtn. There is no trap handler, so the messages about it give zero.
func answerMessage(in *Inst, w *Wave) {
	const getRealTime, getEngine = 0x83, 0x87
	var answer uint64
	switch in.Imm {
	case getRealTime:
		answer = w.realTime()
	case getEngine:
		answer = uint64(w.location().Engine)
	}
	w.setScalar(&in.Dst, answer)
}

func init() {
	define(&executors, map[isa.Op]executor{
		isa.SGetregB32:   action(getRegister),
		isa.SSetregB32:   action(setRegister),
		isa.SSendmsgRtn:  action(answerMessage),
		isa.SMemtime:     readTime((*Wave).clock),
		isa.SMemrealtime: readTime((*Wave).realTime),
	})
}
