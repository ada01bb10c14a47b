package abi

import (
	"encoding/binary"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
)

// Hidden is what the hidden arguments of a launch are made from.
type Hidden struct {
	Dims        int
	Grid, Group [3]uint32
	Offset      [3]uint64
	DynamicLDS  uint32
	Queue       uint64

	Printf, Hostcall, Heap uint64
}

// Write stores the hidden ones of args in kernarg.
func (h *Hidden) Write(kernarg []byte, args []loader.Arg) {
	for i := range args {
		if arg := &args[i]; arg.Kind.Hidden() {
			PutArg(kernarg, arg, h.value(arg.Kind))
		}
	}
}

// PutArg stores an integer argument of up to eight bytes.
func PutArg(kernarg []byte, arg *loader.Arg, value uint64) {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], value)
	copy(kernarg[arg.Offset:][:arg.Size], bytes[:])
}

// value is zero for the services that only a language runtime can offer, such as a grid-wide barrier.
func (h *Hidden) value(kind loader.ArgKind) uint64 {
	dim := kind[len(kind)-1] - 'x'
	switch kind {
	case loader.HiddenGlobalOffsetX, loader.HiddenGlobalOffsetY, loader.HiddenGlobalOffsetZ:
		return h.Offset[dim]
	case loader.HiddenBlockCountX, loader.HiddenBlockCountY, loader.HiddenBlockCountZ:
		return uint64(h.Grid[dim] / h.Group[dim]) // a partial group is not counted
	case loader.HiddenGroupSizeX, loader.HiddenGroupSizeY, loader.HiddenGroupSizeZ:
		return uint64(h.Group[dim])
	case loader.HiddenRemainderX, loader.HiddenRemainderY, loader.HiddenRemainderZ:
		return uint64(h.Grid[dim] % h.Group[dim])
	case loader.HiddenGridDims:
		return uint64(h.Dims)
	case loader.HiddenDynamicLDSSize:
		return uint64(h.DynamicLDS)
	case loader.HiddenPrintfBuffer:
		return h.Printf
	case loader.HiddenHostcallBuffer:
		return h.Hostcall
	case loader.HiddenHeapV1:
		return h.Heap
	case loader.HiddenPrivateBase:
		return isa.PrivateAperture >> 32
	case loader.HiddenSharedBase:
		return isa.SharedAperture >> 32
	case loader.HiddenQueuePtr:
		return h.Queue
	default:
		return 0
	}
}
