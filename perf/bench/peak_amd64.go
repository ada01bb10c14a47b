package bench

import "golang.org/x/sys/cpu"

// accumulators covers the latency of two FMA units, with room to spare.
const accumulators = 12

func hostLoop() fmaLoop {
	switch {
	case cpu.X86.HasAVX512F:
		return fmaLoop{fmaAVX512, accumulators * 16 * 2}
	case cpu.X86.HasAVX2 && cpu.X86.HasFMA:
		return fmaLoop{fmaAVX2, accumulators * 8 * 2}
	default:
		return fmaLoop{}
	}
}

func fmaAVX512(rounds int, factor float32)
func fmaAVX2(rounds int, factor float32)
