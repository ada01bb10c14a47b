package flow

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
)

// readsClock reports whether in gives the shader's cycles or the real time.
func readsClock(in *interp.Inst) bool {
	const shaderCycles, shaderCyclesHigh, getRealTime = 29, 30, 0x83
	switch in.Op {
	case isa.SGetregB32:
		register, _, _ := in.HardwareField()
		return register == shaderCycles || register == shaderCyclesHigh
	case isa.SSendmsgRtn:
		return in.Imm == getRealTime
	default:
		return in.Op == isa.SMemtime || in.Op == isa.SMemrealtime
	}
}
