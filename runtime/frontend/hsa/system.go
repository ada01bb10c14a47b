//go:build linux

package hsa

import (
	"fmt"
	"maps"
	"math"

	"github.com/wavejit/wavejit/isa"
)

const (
	extensionProfiler = 0x200
	extensionLoader   = 0x201
)

var extensionNames = map[uint16]string{
	0: "HSA_EXTENSION_FINALIZER", 1: "HSA_EXTENSION_IMAGES", 2: "HSA_EXTENSION_PERFORMANCE_COUNTERS",
	3: "HSA_EXTENSION_PROFILING_EVENTS", extensionProfiler: "HSA_EXTENSION_AMD_PROFILER",
	extensionLoader: "HSA_EXTENSION_AMD_LOADER", 0x202: "HSA_EXTENSION_AMD_AQLPROFILE",
	0x203: "HSA_EXTENSION_AMD_PC_SAMPLING",
}

// extensionMask has a bit for each extension that is supported.
var extensionMask = [128]byte{extensionProfiler / 8: 1<<(extensionProfiler%8) | 1<<(extensionLoader%8)}

// addImageLimits makes a GPU claim the images extension, without which HIP refuses hipMallocPitch
// and hipMalloc3D. Creating an image still fails.
func addImageLimits(info attributes, target *isa.Target) {
	const extensions, images, side, layers = 20, 1, 16384, 8192
	mask := extensionMask
	mask[0] |= 1 << images
	handles := uint32(64)
	if target.UnifiedAGPRs && target.ArchitectedScratch { // as these GPUs do; HIP 6 does not mind
		handles = 0
	}
	maps.Copy(info, attributes{
		extensions: mask,
		0x3000:     uint32(side),                  // IMAGE_1D_MAX_ELEMENTS
		0x3001:     uint32(side),                  // IMAGE_1DA_MAX_ELEMENTS
		0x3002:     uint32(1<<31 - 1),             // IMAGE_1DB_MAX_ELEMENTS
		0x3003:     [2]uint32{side, side},         // IMAGE_2D_MAX_ELEMENTS
		0x3004:     [2]uint32{side, side},         // IMAGE_2DA_MAX_ELEMENTS
		0x3007:     [3]uint32{side, side, layers}, // IMAGE_3D_MAX_ELEMENTS
		0x3008:     uint32(layers),                // IMAGE_ARRAY_MAX_LAYERS
		0x3009:     2 * handles,                   // MAX_IMAGE_RD_HANDLES
		0x300A:     handles,                       // MAX_IMAGE_RORW_HANDLES
		0x300B:     uint32(16),                    // MAX_SAMPLER_HANDLERS
	})
}

func (r *Runtime) systemInfo(which uint32, out attribute) status {
	const timestamp, buildVersion = 2, 0x200
	switch which {
	case timestamp:
		return ptr[uint64](out).set(r.clock.ticks(r.clock.hostNow()))
	case buildVersion:
		return r.strings.put("wavejit", ptr[uint64](out))
	}
	return r.answer("hsa_system_get_info", attributes{
		0:     uint16(1),              // VERSION_MAJOR
		1:     uint16(1),              // VERSION_MINOR
		3:     uint64(ticksPerSecond), // TIMESTAMP_FREQUENCY
		4:     uint64(math.MaxUint64), // SIGNAL_MAX_WAIT
		5:     uint32(0),              // ENDIANNESS: little
		6:     uint32(1),              // MACHINE_MODEL: large
		7:     extensionMask,          // EXTENSIONS
		0x201: true,                   // SVM_SUPPORTED
		0x202: r.sys.Options.Xnack,    // SVM_ACCESSIBLE_BY_DEFAULT
		0x203: false,                  // MWAITX_ENABLED
		0x204: false,                  // DMABUF_SUPPORTED
		0x205: true,                   // VIRTUAL_MEM_API_SUPPORTED
		0x206: r.sys.Options.Xnack,    // XNACK_ENABLED
		0x207: uint16(1),              // EXT_VERSION_MAJOR
		0x208: uint16(11),             // EXT_VERSION_MINOR
	}, which, out)
}

func (r *Runtime) extensionName(extension uint16, out ptr[uint64]) status {
	name, known := extensionNames[extension]
	if !known {
		return errInvalidArgument
	}
	return r.strings.put(name, out)
}

// latestMinor returns the newest minor version of an extension that is supported, or -1.
func latestMinor(extension, major uint16) int {
	switch {
	case major == 1 && extension == extensionLoader:
		return 3
	case major == 1 && extension == extensionProfiler:
		return 0
	}
	return -1
}

func (r *Runtime) extensionSupported(extension, major, minor uint16, out ptr[bool]) status {
	if extensionNames[extension] == "" {
		return errInvalidArgument
	}
	return out.set(int(minor) <= latestMinor(extension, major))
}

func (r *Runtime) majorExtensionSupported(extension, major uint16, minor ptr[uint16], out ptr[bool]) status {
	if s := minor.set(uint16(max(latestMinor(extension, major), 0))); s != success {
		return s
	}
	return r.extensionSupported(extension, major, 0, out)
}

func (r *Runtime) agentExtensionSupported(extension uint16, agent uint64, major, minor uint16, out ptr[bool]) status {
	if r.agent(agent) == nil {
		return errInvalidAgent
	}
	return r.extensionSupported(extension, major, minor, out)
}

func (r *Runtime) agentMajorExtensionSupported(
	extension uint16, agent uint64, major uint16, minor ptr[uint16], out ptr[bool],
) status {
	if r.agent(agent) == nil {
		return errInvalidAgent
	}
	return r.majorExtensionSupported(extension, major, minor, out)
}

func (r *Runtime) extensionTable(extension, major, minor uint16, table ptr[uint64]) status {
	entries := [...]uint64{3, 5, 6, 7} // in each minor version of the loader's table
	if int(minor) >= len(entries) {
		return errInvalidArgument
	}
	return r.majorExtensionTable(extension, major, 8*entries[minor], table)
}

func (r *Runtime) majorExtensionTable(extension, major uint16, size uint64, table ptr[uint64]) status {
	switch {
	case table == 0 || extensionNames[extension] == "":
		return errInvalidArgument
	case extension != extensionLoader || major != 1:
		r.sayOnce(fmt.Sprintf("version %d of %s is not supported", major, extensionNames[extension]))
		return errGeneric
	}
	copy(table.slice(size/8), r.host.LoaderTable)
	return success
}
