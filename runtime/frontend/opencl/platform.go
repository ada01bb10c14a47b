package opencl

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/service"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

const (
	profile = "FULL_PROFILE"
	version = "OpenCL 1.2 wavejit"

	// defaultGroupLimit is what clang compiles a kernel for, unless it names its group's size.
	defaultGroupLimit = 256
	subBufferAlign    = 128 // the size of the largest type
)

// The device types.
const (
	typeDefault = 1 << 0
	typeGPU     = 1 << 2
	typesKnown  = 1<<5 - 1
	typeAll     = 0xffffffff
)

type platform struct {
	counted
	system  *device.System
	devices []*clDevice
}

type clDevice struct {
	counted
	*device.Device
	maxAlloc uint64
}

func (*platform) invalid() status { return invalidPlatform }
func (*platform) destroy()        {}
func (*clDevice) invalid() status { return invalidDevice }
func (*clDevice) destroy()        {}

var thePlatform *platform

// openPlatform returns the platform that a handle names, where NULL is the default.
func openPlatform(h handle) *platform {
	if h != 0 {
		return lookup[*platform](h, invalidPlatform)
	}
	if thePlatform == nil {
		system, err := guest.System(func() string { return "" })
		check(err == nil, platformNotFound)
		p := &platform{system: system}
		publish(p)
		system.Stalls.Host.AddFront(working)
		for _, gpu := range system.Devices {
			// The specification promises a quarter of the memory, even where the host cannot back it.
			// Whole GiB keep the figure, by which programs size their work, steady from run to run.
			d := &clDevice{Device: gpu, maxAlloc: max(gpu.Available()&^(1<<30-1), system.GPU.Memory/4)}
			publish(d)
			p.devices = append(p.devices, d)
		}
		thePlatform = p
	}
	return thePlatform
}

func getPlatformIDs(room uint32, to *handle, countOut *uint32) {
	replyList([]handle{openPlatform(0).handle}, room, to, countOut, platformNotFound)
}

func getPlatformInfo(h handle, name uint32, size uint64, to address, sizeOut *uint64) {
	openPlatform(h)
	answers{
		0x0900: profile,      // PROFILE
		0x0901: version,      // VERSION
		0x0902: "wavejit",    // NAME
		0x0903: "wavejit",    // VENDOR
		0x0904: "cl_khr_icd", // EXTENSIONS
		0x0920: "WAVEJIT",    // ICD_SUFFIX_KHR
	}.reply(name, size, to, sizeOut)
}

func (p *platform) devicesOfType(types uint64) []*clDevice {
	check(types != 0 && (types&^typesKnown == 0 || uint32(types) == typeAll), invalidDeviceType)
	switch {
	case types&typeGPU != 0:
		return p.devices
	case types&typeDefault != 0:
		return p.devices[:1]
	}
	return nil
}

func getDeviceIDs(h handle, types uint64, room uint32, to *handle, countOut *uint32) {
	replyList(handlesOf(openPlatform(h).devicesOfType(types)), room, to, countOut, deviceNotFound)
}

// createSubDevices has no way of partitioning that the device supports.
func createSubDevices(*clDevice) { fail(invalidValue) }

func driverVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return "1.0 " + info.Main.Version
	}
	return "1.0"
}

func getDeviceInfo(d *clDevice, name uint32, size uint64, to address, sizeOut *uint64) {
	const (
		denormals        = 1 << 0
		ieee             = 0x3e // infinities and NaNs, all rounding modes, fused multiply-add
		exactDivideSqrt  = 1 << 7
		readWriteCache   = 2
		dedicatedLocal   = 1
		amdVendorID      = 0x1002
		maxParameterSize = 4096
	)
	gpu := d.System.GPU
	single := uint64(ieee | exactDivideSqrt)
	if d.System.Target.Generation > isa.GFX8 { // before that, clang flushes them
		single |= denormals
	}
	item, product := uint64(device.MaxGroupSize), fmt.Sprintf("%s (%s)", gpu.Product, gpu.Target)
	listed := strings.Join(extensions(d.System.Target), " ")
	a := answers{
		0x1000: uint64(typeGPU),                // TYPE
		0x1001: uint32(amdVendorID),            // VENDOR_ID
		0x1002: uint32(gpu.ComputeUnits),       // MAX_COMPUTE_UNITS
		0x1003: uint32(3),                      // MAX_WORK_ITEM_DIMENSIONS
		0x1004: uint64(defaultGroupLimit),      // MAX_WORK_GROUP_SIZE
		0x1005: [3]uint64{item, item, item},    // MAX_WORK_ITEM_SIZES
		0x100c: uint32(gpu.ClockMHz),           // MAX_CLOCK_FREQUENCY
		0x100d: uint32(64),                     // ADDRESS_BITS
		0x1010: d.maxAlloc,                     // MAX_MEM_ALLOC_SIZE
		0x1017: uint64(maxParameterSize),       // MAX_PARAMETER_SIZE
		0x1019: uint32(8 * subBufferAlign),     // MEM_BASE_ADDR_ALIGN
		0x101a: uint32(subBufferAlign),         // MIN_DATA_TYPE_ALIGN_SIZE
		0x101b: single,                         // SINGLE_FP_CONFIG
		0x101c: uint32(readWriteCache),         // GLOBAL_MEM_CACHE_TYPE
		0x101d: uint32(gpu.CacheLine),          // GLOBAL_MEM_CACHELINE_SIZE
		0x101e: uint64(gpu.L2),                 // GLOBAL_MEM_CACHE_SIZE
		0x101f: gpu.Memory,                     // GLOBAL_MEM_SIZE
		0x1020: d.maxAlloc,                     // MAX_CONSTANT_BUFFER_SIZE
		0x1021: uint32(maxParameterSize / 8),   // MAX_CONSTANT_ARGS
		0x1022: uint32(dedicatedLocal),         // LOCAL_MEM_TYPE
		0x1023: uint64(gpu.LDS),                // LOCAL_MEM_SIZE
		0x1024: truth(false),                   // ERROR_CORRECTION_SUPPORT
		0x1025: uint64(1),                      // PROFILING_TIMER_RESOLUTION
		0x1026: truth(true),                    // ENDIAN_LITTLE
		0x1027: truth(true),                    // AVAILABLE
		0x1028: truth(true),                    // COMPILER_AVAILABLE: a build without one says what to install
		0x1029: uint64(1),                      // EXECUTION_CAPABILITIES: no native kernels
		0x102a: uint64(outOfOrder | profiling), // QUEUE_PROPERTIES
		0x102b: product,                        // NAME
		0x102c: "Advanced Micro Devices, Inc.", // VENDOR
		0x102d: driverVersion(),                // DRIVER_VERSION
		0x102e: profile,                        // PROFILE
		0x102f: version,                        // VERSION
		0x1030: listed,                         // EXTENSIONS
		0x1031: thePlatform.handle,             // PLATFORM
		0x1032: uint64(ieee | denormals),       // DOUBLE_FP_CONFIG
		0x1033: uint64(ieee | denormals),       // HALF_FP_CONFIG
		0x1035: truth(false),                   // HOST_UNIFIED_MEMORY
		0x103d: "OpenCL C 1.2 ",                // OPENCL_C_VERSION
		0x103e: truth(true),                    // LINKER_AVAILABLE
		0x103f: "",                             // BUILT_IN_KERNELS
		0x1042: handle(0),                      // PARENT_DEVICE
		0x1043: uint32(0),                      // PARTITION_MAX_SUB_DEVICES
		0x1044: uint64(0),                      // PARTITION_PROPERTIES
		0x1045: uint64(0),                      // PARTITION_AFFINITY_DOMAIN
		0x1046: uint64(0),                      // PARTITION_TYPE
		0x1047: uint32(1),                      // REFERENCE_COUNT
		0x1048: truth(true),                    // PREFERRED_INTEROP_USER_SYNC
		0x1049: uint64(service.PrintfSize),     // PRINTF_BUFFER_SIZE
	}
	// PREFERRED_ and NATIVE_VECTOR_WIDTH_CHAR, SHORT, INT, LONG, FLOAT, DOUBLE, then _HALF.
	for i, width := range []uint32{4, 2, 1, 1, 1, 1} {
		a[0x1006+uint32(i)], a[0x1036+uint32(i)] = width, width
	}
	a[0x1034], a[0x103c] = uint32(2), uint32(2)
	a.addImageLimits(d.System.Target)
	a.reply(name, size, to, sizeOut)
}
