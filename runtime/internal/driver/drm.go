package driver

import (
	"encoding/binary"

	"github.com/wavejit/wavejit/internal/hostmem"
)

// A card's files in /dev/dri hold its answers to the driver's queries, which cmd/libwavejit/drm.c gives
// out: after drmMagic, each is the query's number and the answer's length, in 32 bits, and the answer.
const drmMagic = "wavejit\n"

// deviceInfo has the layout of the beginning of drm_amdgpu_info_device.
type deviceInfo struct {
	Device                         uint32
	_                              [4]uint32
	ShaderEngines, ArraysPerEngine uint32
	_                              uint32
	EngineKHz, MemoryKHz           uint64
	ComputeUnits                   uint32
	_                              [21]uint32
	Flags                          uint64
	_                              [9]uint32
	BusBits                        uint32
}

// drmAnswers leaves out that acceleration works, so that graphics drivers pass the card by.
func drmAnswers(c Card) []byte {
	const memorySizes, device, isAPU = 0x14, 0x16, 1
	info := deviceInfo{
		Device: uint32(c.PCIDevice), ShaderEngines: uint32(c.ShaderEngines()), ArraysPerEngine: 1, ComputeUnits: uint32(c.ComputeUnits),
		EngineKHz: uint64(c.ClockMHz) * 1000, MemoryKHz: uint64(c.MemoryMHz()) * 1000, BusBits: uint32(c.BusBits),
	}
	if c.UnifiedMemory {
		info.Flags = isAPU
	}
	file := []byte(drmMagic)
	add := func(query uint32, answer any) {
		file, _ = binary.Append(file, binary.NativeEndian, [2]uint32{query, uint32(binary.Size(answer))}) // cannot fail: the sizes are fixed
		file, _ = binary.Append(file, binary.NativeEndian, answer)
	}
	add(device, info)
	add(memorySizes, [3]uint64{c.Memory, c.Memory, hostmem.Budget()})
	return file
}
