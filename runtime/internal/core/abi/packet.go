package abi

import (
	"unsafe"

	"github.com/wavejit/wavejit/isa"
)

// Packet has the layout of hsa_kernel_dispatch_packet_t.
type Packet struct {
	Header, Setup uint16
	Group         [3]uint16
	_             uint16
	Grid          [3]uint32
	Scratch, LDS  uint32
	Object        uint64
	Kernarg       uint64
	_             uint64
	Completion    uint64
}

// PacketSize is the size of every AQL packet.
const PacketSize = 64

// DispatchPacket is the type, in the low byte of its header, of a Packet.
const DispatchPacket = 2

// Queue has the layout of amd_queue_t, which begins with hsa_queue_t.
type Queue struct {
	Type, Features uint32
	Ring, Doorbell uint64
	Size, _        uint32
	ID             uint64
	_              [4]uint32
	WriteIndex     uint64

	SharedAperture, PrivateAperture uint32 // the high halves
	MaxComputeUnit, MaxWave         uint32
	_                               [12]uint32
	ReadIndex                       uint64
	ReadIndexOffset                 uint32
	_                               [10]uint32
	Properties                      uint32
	_                               [18]uint32
}

// QueueSize is the size of a Queue.
const QueueSize = uint64(unsafe.Sizeof(Queue{}))

// Init fills the fields that kernels read.
func (q *Queue) Init(computeUnits, wavesPerUnit int) {
	const pointersAre64Bit = 1 << 1
	*q = Queue{
		SharedAperture: uint32(isa.SharedAperture >> 32), PrivateAperture: uint32(isa.PrivateAperture >> 32),
		MaxComputeUnit: uint32(computeUnits - 1), MaxWave: uint32(wavesPerUnit - 1),
		ReadIndexOffset: uint32(unsafe.Offsetof(q.ReadIndex)), Properties: pointersAre64Bit,
	}
}

// At returns the value at addr, which must lie outside Go's heap.
func At[T any](addr uint64) *T { return *(**T)(unsafe.Pointer(&addr)) }
