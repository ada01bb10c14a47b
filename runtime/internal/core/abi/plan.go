// Package abi gives a kernel what the AMDHSA ABI promises it at its first instruction: arguments,
// a dispatch packet, and the registers of each wave.
package abi

import (
	"encoding/binary"
	"math/bits"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/loader"
)

const (
	// initialSGPRs is room for the most user SGPRs that a descriptor can ask for, and the system ones.
	initialSGPRs = 40
	// commonSGPRs is enough of them for most kernels.
	commonSGPRs = 16

	// preloadSkip is the size of the prologue that loads arguments on GPUs that cannot preload them.
	preloadSkip = 256
)

// Dispatch is what the ABI needs to know of one launch. It must be valid: see package device.
type Dispatch struct {
	Target     *isa.Target
	Descriptor *loader.Descriptor
	Object     uint64 // the address of the descriptor

	Grid, Group [3]uint32 // in work-items
	LDS         uint32    // bytes for a group
	Scratch     uint32    // bytes for a work-item

	Packet, Queue, Kernarg uint64 // addresses
	ID                     uint64
	Preload                []byte // the preloaded arguments

	Device interp.Device
	Memory *interp.Memory // that waves may touch
}

// Plan is a dispatch worked out so far that starting a group is little more than copying. Set may
// be called again, for another dispatch, once no group of the last is running.
type Plan struct {
	Dispatch
	Groups [3]uint32 // in each dimension

	entry       uint64
	waveScratch uint64 // bytes
	sgprs       [initialSGPRs]uint32
	manySGPRs   bool
	unusual     bool // waves need more than the template and their group's ids
	idRegs      [3]uint8
	infoReg     uint8

	// partial is the id of the last group in each dimension, if it is cut short, or else an id that
	// no group has. shapes is indexed by the set of dimensions in which a group is cut short.
	partial [3]uint32
	shapes  [8]*shape
	known   map[shapeKey]*shape
	serial  uint64
}

// Set prepares p for d.
func (p *Plan) Set(d *Dispatch) {
	p.Dispatch = *d
	p.serial++
	desc := d.Descriptor
	p.entry = d.Object + uint64(desc.EntryOffset)
	if desc.PreloadLength > 0 && d.Target.KernargPreload {
		p.entry += preloadSkip
	}
	p.waveScratch = uint64(d.Scratch+3) &^ 3 * uint64(desc.WaveSize)
	p.setShapes()
	p.setSGPRs()
}

// Entry returns the address at which waves start.
func (p *Plan) Entry() uint64 { return p.entry }

func (p *Plan) setShapes() {
	var rest [3]uint32
	cut := 0
	for dim, size := range p.Group {
		p.Groups[dim], rest[dim] = p.Grid[dim]/size, p.Grid[dim]%size
		p.partial[dim] = p.Groups[dim]
		if rest[dim] != 0 {
			p.Groups[dim]++
			cut |= 1 << dim
		}
	}
	for set := range p.shapes {
		p.shapes[set] = nil
		if set&^cut != 0 {
			continue
		}
		size := p.Group
		for dim := range size {
			if set>>dim&1 != 0 {
				size[dim] = rest[dim]
			}
		}
		p.shapes[set] = p.shapeOf(size)
	}
}

func (p *Plan) setSGPRs() {
	desc := p.Descriptor
	p.sgprs = [initialSGPRs]uint32{}
	regs := p.sgprs[:0]
	add := func(enabled bool, values ...uint32) {
		if enabled {
			regs = append(regs, values...)
		}
	}
	addPair := func(enabled bool, value uint64) { add(enabled, uint32(value), uint32(value>>32)) }

	// The descriptor's base is each wave's own scratch, so the wave's offset is always zero.
	buffer := scratchDescriptor(p.Target, desc.WaveSize)
	add(desc.PrivateSegmentBuffer, buffer[:]...)
	addPair(desc.DispatchPtr, p.Packet)
	addPair(desc.QueuePtr, p.Queue)
	addPair(desc.KernargSegmentPtr, p.Kernarg)
	addPair(desc.DispatchID, p.ID)
	addPair(desc.FlatScratchInit, 0) // engines find scratch through Wave.Scratch
	add(desc.PrivateSegmentSizeReg, (p.Scratch+3)&^3)
	for dim, enabled := range desc.GroupCount {
		add(enabled, p.Groups[dim])
	}
	for rest := p.Preload; len(rest) > 0 && len(regs) < desc.UserSGPRs; rest = rest[4:] {
		add(true, binary.LittleEndian.Uint32(rest))
	}
	clear(p.sgprs[desc.UserSGPRs:])

	// An id that the kernel did not ask for goes to a register that has no defined value.
	next := uint8(desc.UserSGPRs)
	for dim, enabled := range desc.GroupID {
		p.idRegs[dim] = initialSGPRs
		if enabled {
			p.idRegs[dim] = next
			next++
		}
	}
	p.infoReg = next
	p.manySGPRs = next+2 > commonSGPRs
	p.unusual = desc.GroupInfo || p.Target.ArchitectedIDs || p.waveScratch > 0
}

// scratchDescriptor returns the buffer descriptor of a wave's scratch, without its base: dwords
// swizzled among the lanes, indexed by lane, with no limit.
func scratchDescriptor(target *isa.Target, lanes int) [4]uint32 {
	const (
		selectXYZW   = 4 | 5<<3 | 6<<6 | 7<<9
		addLaneID    = 1 << 23
		uint32Format = 4<<12 | 4<<15
		dwordElement = 1 << 19 // GFX8 only
		rdnaFormat   = 20<<12 | 2<<28
		rdna2Level   = 1 << 24
	)
	indexStride := uint32(bits.TrailingZeros(uint(lanes/8))) << 21
	swizzle, flags := uint32(1<<31), selectXYZW|addLaneID|indexStride
	switch target.Generation {
	case isa.GFX8:
		flags |= uint32Format | dwordElement
	case isa.GFX9:
		flags |= uint32Format
	case isa.GFX10:
		flags |= rdnaFormat | rdna2Level
	default:
		swizzle, flags = 1<<30, flags|rdnaFormat
	}
	return [4]uint32{0, swizzle, ^uint32(0), flags}
}

// GroupCount returns the number of workgroups.
func (p *Plan) GroupCount() uint64 {
	return uint64(p.Groups[0]) * uint64(p.Groups[1]) * uint64(p.Groups[2])
}

// WaveCount returns the number of waves in all the workgroups.
func (p *Plan) WaveCount() (waves uint64) {
	for set, s := range p.shapes {
		if s == nil {
			continue
		}
		n := uint64(len(s.exec))
		for dim, whole := range p.partial {
			if set>>dim&1 == 0 {
				n *= uint64(whole)
			}
		}
		waves += n
	}
	return waves
}

// GroupID returns the id of a group from its number, in which x runs fastest.
func (p *Plan) GroupID(number uint64) [3]uint32 {
	width, height := uint64(p.Groups[0]), uint64(p.Groups[1])
	if number < width {
		return [3]uint32{uint32(number)}
	}
	row := number / width
	return [3]uint32{uint32(number % width), uint32(row % height), uint32(row / height)}
}

// GroupNumber is the inverse of GroupID.
func (p *Plan) GroupNumber(id [3]uint32) uint64 {
	return (uint64(id[2])*uint64(p.Groups[1])+uint64(id[1]))*uint64(p.Groups[0]) + uint64(id[0])
}

// NextID steps id to that of the next group.
func (p *Plan) NextID(id *[3]uint32) {
	if id[0]++; id[0] == p.Groups[0] {
		id[0] = 0
		if id[1]++; id[1] == p.Groups[1] {
			id[1] = 0
			id[2]++
		}
	}
}
