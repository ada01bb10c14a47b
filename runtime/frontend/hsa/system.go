//go:build linux

package hsa

import (
	"fmt"
	"math"
)

const (
	extensionImages   = 1
	extensionProfiler = 0x200
	extensionLoader   = 0x201
)

var extensionNames = map[uint16]string{
	0: "HSA_EXTENSION_FINALIZER", extensionImages: "HSA_EXTENSION_IMAGES", 2: "HSA_EXTENSION_PERFORMANCE_COUNTERS",
	3: "HSA_EXTENSION_PROFILING_EVENTS", extensionProfiler: "HSA_EXTENSION_AMD_PROFILER",
	extensionLoader: "HSA_EXTENSION_AMD_LOADER", 0x202: "HSA_EXTENSION_AMD_AQLPROFILE",
	0x203: "HSA_EXTENSION_AMD_PC_SAMPLING",
}

// extensionMask has a bit for each extension that is supported.
var extensionMask = [128]byte{0: 1 << extensionImages, extensionProfiler / 8: 1<<(extensionProfiler%8) | 1<<(extensionLoader%8)}

func (r *Runtime) systemInfo(which uint32, out attribute) status {
	const timestamp, buildVersion = 2, 0x200
	switch which {
	case timestamp:
		return ptr[uint64](out).set(r.ticks(r.sys.Timeline.Now()))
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
	case major == 1 && (extension == extensionProfiler || extension == extensionImages):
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
	entries := []uint64{3, 5, 6, 7} // in each minor version of the loader's table
	if extension == extensionImages {
		entries = []uint64{10}
	}
	if int(minor) >= len(entries) {
		return errInvalidArgument
	}
	return r.majorExtensionTable(extension, major, 8*entries[minor], table)
}

func (r *Runtime) majorExtensionTable(extension, major uint16, size uint64, table ptr[uint64]) status {
	switch {
	case table == 0 || extensionNames[extension] == "":
		return errInvalidArgument
	case r.host.Tables[extensionNames[extension]] == nil || major != 1:
		r.sayOnce(fmt.Sprintf("version %d of %s is not supported", major, extensionNames[extension]))
		return errGeneric
	}
	copy(table.slice(size/8), r.host.Tables[extensionNames[extension]])
	return success
}
