package service

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/printf"
)

// To call the host, a wave of AMD's device libraries pops a packet from the free stack, fills it,
// pushes it on the ready stack and rings a doorbell, which sends an interrupt. It then polls the
// packet until the host has answered. The stacks link packets by their index, below a tag.

// mailroom is the start of a hostcall buffer.
type mailroom struct {
	headers, payloads, doorbell uint64 // addresses
	free                        uint64
	ready                       atomic.Uint64
	indexMask                   uint64
}

type packetHeader struct {
	next, lanes uint64
	service     uint32
	control     atomic.Uint32
}

// awaitsHost is a bit of a packet's control.
const awaitsHost = 1

// slot is a lane's arguments, of which the answer replaces the first two.
type slot [8]uint64

type payload [interp.MaxLanes]slot

// doorbell is as much of a signal as a wave uses. It interrupts only if there is a mailbox.
type doorbell struct {
	_       [2]uint64 // its kind and value
	mailbox uint64
	_       uint64 // its event
	box     uint64
}

// hostcallStart is our own buffer, up to its headers.
type hostcallStart struct {
	mailroom
	bell doorbell
}

const (
	startSize   = uint64(unsafe.Sizeof(hostcallStart{}))
	headerSize  = uint64(unsafe.Sizeof(packetHeader{}))
	payloadSize = uint64(unsafe.Sizeof(payload{}))
)

// hostcalls is a Server's buffer, and the messages that are on their way through it.
type hostcalls struct {
	buffer, packets uint64
	ready           bool // every packet is free

	messages map[uint64][]byte
	lastID   uint64
}

func (h *hostcalls) header(index uint64) *packetHeader {
	return abi.At[packetHeader](h.buffer + startSize + index%h.packets*headerSize)
}

func (h *hostcalls) payload(index uint64) uint64 {
	return h.buffer + startSize + h.packets*headerSize + index%h.packets*payloadSize
}

func (s *Server) beginHostcalls() (addr uint64, err error) {
	h := &s.calls
	if h.buffer == 0 {
		h.packets = 1 << bits.Len(uint(s.Waves)) // a wave holds one at most
		if h.buffer, err = s.Space.AllocInternal(startSize + h.packets*(headerSize+payloadSize)); err != nil {
			return 0, err
		}
	}
	if h.ready {
		return h.buffer, nil
	}
	bell := h.buffer + uint64(unsafe.Offsetof(hostcallStart{}.bell))
	*abi.At[hostcallStart](h.buffer) = hostcallStart{
		mailroom{headers: h.buffer + startSize, payloads: h.payload(0), doorbell: bell, free: h.packets, indexMask: h.packets - 1},
		doorbell{mailbox: bell + uint64(unsafe.Offsetof(doorbell{}.box))},
	}
	for index := range h.packets { // the first has a tag, since zero ends a stack
		*h.header(index) = packetHeader{next: (index + 1) % h.packets}
	}
	h.ready, h.messages = true, map[uint64][]byte{}
	return h.buffer, nil
}

// Interrupt answers the calls that are ready. The waves' own threads call it, so a call takes no
// simulated time.
func (s *Server) Interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := &s.calls
	if h.buffer == 0 {
		return
	}
	next := abi.At[mailroom](h.buffer).ready.Swap(0)
	for left := h.packets; next != 0 && left > 0; left-- { // a kernel may have overwritten the links
		header, slots := h.header(next), abi.At[payload](h.payload(next))
		next = header.next
		for lanes := header.lanes; lanes != 0; lanes &= lanes - 1 {
			s.answer(header.service, &slots[bits.TrailingZeros64(lanes)])
		}
		header.control.And(^uint32(awaitsHost))
	}
}

func (s *Server) answer(service uint32, args *slot) {
	const printing, deviceMemory = 2, 3
	switch service {
	case printing:
		args[0] = s.receive(args[0], args[1:])
	case deviceMemory:
		args[0] = s.manage(args[0], args[1])
	default:
		s.err = cmp.Or(s.err, fmt.Errorf("it calls service %d of its host program, and only printf and malloc work without that", service))
	}
}

// receive takes a piece of a printf message. It returns the descriptor for the next piece, or after
// the last printf's result.
func (s *Server) receive(descriptor uint64, words []uint64) uint64 {
	const first, last, lengthShift, idShift = 1, 2, 5, 8
	h, id := &s.calls, descriptor>>idShift
	if descriptor&first != 0 {
		h.lastID++
		id = h.lastID
	}
	for _, word := range words[:descriptor>>lengthShift&7] {
		h.messages[id] = binary.LittleEndian.AppendUint64(h.messages[id], word)
	}
	if descriptor&last == 0 {
		return id << idShift
	}
	text, toStderr := printf.Message(h.messages[id])
	delete(h.messages, id)
	if toStderr {
		s.write(s.Stderr, text)
	} else {
		s.write(s.Stdout, text)
	}
	return uint64(len(text))
}

// manage frees the memory at addr or, if that is zero, allocates. malloc takes zero for a failure.
func (s *Server) manage(addr, size uint64) uint64 {
	if addr != 0 {
		s.err = cmp.Or(s.err, s.Heap.Free(addr))
		return 0
	}
	addr, _ = s.Heap.Alloc(size)
	return addr
}

// Unanswered reports whether a wave awaits an answer in the hostcall buffer at addr, whoever serves it.
func Unanswered(memory *interp.Memory, addr uint64) bool {
	accessible := func(addr, size uint64) bool {
		r, _ := memory.Find(addr)
		return addr%8 == 0 && r.Holds(addr, size)
	}
	if !accessible(addr, uint64(unsafe.Sizeof(mailroom{}))) {
		return false
	}
	room := abi.At[mailroom](addr)
	first, packets := room.headers, uint64(uint32(room.indexMask))+1
	r, _ := memory.Find(first)
	for ; packets > 0 && first%8 == 0 && r.Holds(first, headerSize); first, packets = first+headerSize, packets-1 {
		if abi.At[packetHeader](first).control.Load()&awaitsHost != 0 {
			return true
		}
	}
	return false
}
