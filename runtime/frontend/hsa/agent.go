//go:build linux

package hsa

import (
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/runtime/internal/driver"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// The handles of objects that last as long as the process count from these.
const (
	firstAgent     = 0x1000
	firstPool      = 0x2000
	firstCache     = 0x3000
	firstISA       = 0x4000
	firstWavefront = 0x5000
)

const (
	minQueueSize = 64
	maxQueueSize = 1 << 17
	wallClockHz  = 100_000_000
)

// agent is the CPU or a GPU.
type agent struct {
	handle    uint64
	device    *device.Device // nil for the CPU
	pools     []*pool
	coherency atomic.Uint32
	// scratchLimit is only kept for the program to read back: no scratch outlives its dispatch.
	scratchLimit atomic.Uint64
	engines      [2]timeline.Engine // into the agent, and out of it
}

func newAgents(sys *device.System) []*agent {
	agents := []*agent{{handle: firstAgent}}
	for i, d := range sys.Devices {
		agents = append(agents, &agent{handle: firstAgent + 1 + uint64(i), device: d})
	}
	for _, a := range agents {
		a.addPools(sys)
		a.scratchLimit.Store(mostScratch(sys))
	}
	return agents
}

// mostScratch is the size of the hardware's aperture for scratch.
func mostScratch(sys *device.System) uint64 { return uint64(sys.GPU.Dies) << 32 }

// visibleAgents returns the handles of the CPU, and of the GPUs that the environment does not hide.
func visibleAgents(sys *device.System) []uint64 {
	var uuids []string
	for _, d := range sys.Devices {
		uuids = append(uuids, driver.Card{GPU: sys.GPU, Index: d.Index}.UUID())
	}
	list, isSet := os.LookupEnv(driver.VisibleVariable)
	if !isSet {
		list = strings.Join(uuids, ",")
	}
	handles := []uint64{firstAgent}
	for _, index := range visibleGPUs(list, uuids) {
		handles = append(handles, firstAgent+1+uint64(index))
	}
	if len(handles) == 1 && list != "" {
		guest.Warn("%s=%s leaves no GPU: there are %d, which --devices sets", driver.VisibleVariable, list, len(uuids))
	}
	return handles
}

func (r *Runtime) agent(handle uint64) *agent {
	if i := handle - firstAgent; i < uint64(len(r.agents)) {
		return r.agents[i]
	}
	return nil
}

// gpu is agent for a handle that must not be the CPU's.
func (r *Runtime) gpu(handle uint64) *agent {
	if handle == firstAgent {
		return nil
	}
	return r.agent(handle)
}

func (r *Runtime) iterateAgents(callback, data uint64) status {
	return r.each(callback, data, r.visible)
}

func (r *Runtime) agentInfo(handle uint64, which uint32, out attribute) status {
	a := r.agent(handle)
	if a == nil {
		return errInvalidAgent
	}
	node := uint32(handle - firstAgent)
	info := attributes{
		3:      uint32(1),          // MACHINE_MODEL: large
		5:      uint32(2),          // DEFAULT_FLOAT_ROUNDING_MODE: to nearest
		15:     uint32(0),          // QUEUE_TYPE: multi
		16:     node,               // NODE
		20:     extensionMask,      // EXTENSIONS
		21:     uint16(1),          // VERSION_MAJOR
		22:     uint16(1),          // VERSION_MINOR
		23:     uint32(1 << 2),     // BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES
		0xA004: node,               // DRIVER_NODE_ID
		0xA00E: [2]uint64{},        // HDP_FLUSH: there is nothing to flush
		0xA013: true,               // SVM_DIRECT_HOST_ACCESS
		0xA113: uint64(firstAgent), // NEAREST_CPU
		0xA115: [8]byte{},          // AQL_EXTENSIONS
		0xA119: false,              // PM4_EMULATION
		0xA11A: uint64(0),          // LUID, which only Windows has
	}
	for _, zero := range []uint32{0xA005, 0xA012, 0xA107, 0xA108, 0xA109, 0xA10B, 0xA110} {
		info[zero] = uint32(0) // ids and versions of hardware that is not there
	}
	gpu := gpuAttributes(r.sys.Devices[max(node, 1)-1])
	gpu[0xA117] = a.scratchLimit.Load() // SCRATCH_LIMIT_CURRENT
	gpu[0xA118] = r.clockCounters()     // CLOCK_COUNTERS
	if a.device != nil {
		maps.Copy(info, gpu)
		addImageLimits(info, r.sys.Target)
		return r.answer("hsa_agent_get_info", info, which, out)
	}
	for key, value := range gpu {
		info[key] = zeroLike(value)
	}
	maps.Copy(info, attributes{
		0:      padded("CPU", 64),        // NAME
		1:      padded("CPU", 64),        // VENDOR_NAME
		4:      uint32(1),                // PROFILE: full
		0xA001: uint32(64),               // CACHELINE_SIZE
		0xA002: uint32(runtime.NumCPU()), // COMPUTE_UNIT_COUNT
		0xA009: padded("CPU", 64),        // PRODUCT_NAME
		0xA011: []byte("CPU-XX\x00"),     // UUID
	})
	return r.answer("hsa_agent_get_info", info, which, out)
}

// gpuAttributes is what differs between a GPU and the CPU, for which most of it is zero.
func gpuAttributes(d *device.Device) attributes {
	const group, isAPU = device.MaxGroupSize, 1 << 1
	gpu, target := driver.Card{GPU: d.System.GPU, Index: d.Index}, d.System.Target
	return attributes{
		0:      padded(target.Name, 64),                                   // NAME
		1:      padded("AMD", 64),                                         // VENDOR_NAME
		2:      uint32(1),                                                 // FEATURE: kernel dispatch
		4:      uint32(0),                                                 // PROFILE: base
		6:      uint32(target.WaveSizes()[0]),                             // WAVEFRONT_SIZE
		7:      [3]uint16{group, group, group},                            // WORKGROUP_MAX_DIM
		8:      uint32(group),                                             // WORKGROUP_MAX_SIZE
		9:      [3]uint32{math.MaxUint32, math.MaxUint32, math.MaxUint32}, // GRID_MAX_DIM
		10:     uint32(math.MaxUint32),                                    // GRID_MAX_SIZE
		11:     uint32(32),                                                // FBARRIER_MAX_SIZE
		12:     uint32(128),                                               // QUEUES_MAX
		13:     uint32(minQueueSize),                                      // QUEUE_MIN_SIZE
		14:     uint32(maxQueueSize),                                      // QUEUE_MAX_SIZE
		17:     uint32(1),                                                 // DEVICE: GPU
		18:     [4]uint32{uint32(gpu.L1), uint32(gpu.L2), uint32(gpu.L3)}, // CACHE_SIZE
		19:     uint64(firstISA),                                          // ISA
		24:     true,                                                      // FAST_F16_OPERATION
		0xA001: uint32(gpu.CacheLine),                                     // CACHELINE_SIZE
		0xA002: uint32(gpu.ComputeUnits),                                  // COMPUTE_UNIT_COUNT
		0xA003: uint32(gpu.ClockMHz),                                      // MAX_CLOCK_FREQUENCY
		0xA006: gpu.Location(),                                            // BDFID
		0xA007: uint32(gpu.BusBits),                                       // MEMORY_WIDTH
		0xA008: uint32(gpu.MemoryMHz()),                                   // MEMORY_MAX_FREQUENCY
		0xA009: padded(gpu.Product, 64),                                   // PRODUCT_NAME
		0xA00A: uint32(gpu.SIMDs * gpu.WaveSlots),                         // MAX_WAVES_PER_CU
		0xA00B: uint32(gpu.SIMDs),                                         // NUM_SIMDS_PER_CU
		0xA00C: uint32(gpu.ShaderEngines()),                               // NUM_SHADER_ENGINES
		0xA00D: uint32(1),                                                 // NUM_SHADER_ARRAYS_PER_SE
		0xA000: uint32(gpu.PCIDevice),                                     // CHIP_ID
		0xA00F: uint32(driver.Domain),                                     // DOMAIN
		0xA112: gpu.ID(),                                                  // DRIVER_UID
		0xA010: true,                                                      // COOPERATIVE_QUEUES
		0xA011: []byte(gpu.UUID() + "\x00"),                               // UUID
		0xA014: uint32(gpu.ComputeUnits),                                  // COOPERATIVE_COMPUTE_UNIT_COUNT
		0xA015: d.Available(),                                             // MEMORY_AVAIL
		0xA016: uint64(wallClockHz),                                       // TIMESTAMP_FREQUENCY
		0xA10A: uint32(len(agent{}.engines)),                              // NUM_SDMA_ENG
		0xA111: uint32(gpu.Dies),                                          // NUM_XCC
		0xA114: [8]byte{byte(isAPU * oneIf(gpu.UnifiedMemory))},           // MEMORY_PROPERTIES
		0xA116: mostScratch(d.System),                                     // SCRATCH_LIMIT_MAX
	}
}

// clockCounters returns an hsa_amd_clock_counters_t. Every agent counts the system's ticks.
func (r *Runtime) clockCounters() [4]uint64 {
	now := r.ticks(r.sys.Timeline.Now())
	return [4]uint64{now, now, now, ticksPerSecond}
}

func (r *Runtime) setScratchLimit(handle, limit uint64) status {
	a := r.gpu(handle)
	switch {
	case a == nil:
		return errInvalidAgent
	case limit > mostScratch(r.sys):
		return errInvalidArgument
	}
	a.scratchLimit.Store(limit)
	return success
}

func zeroLike(value any) any { return reflect.Zero(reflect.TypeOf(value)).Interface() }

func (r *Runtime) coherency(handle uint64, out ptr[uint32]) status {
	a := r.gpu(handle)
	if a == nil {
		return errInvalidAgent
	}
	return out.set(a.coherency.Load())
}

// setCoherency only notes the type: memory is coherent, which satisfies both.
func (r *Runtime) setCoherency(handle uint64, kind uint32) status {
	a := r.gpu(handle)
	switch {
	case a == nil:
		return errInvalidAgent
	case kind > 1:
		return errInvalidArgument
	}
	a.coherency.Store(kind)
	return success
}

func (r *Runtime) cacheSizes() []int { return driver.Card{GPU: r.sys.GPU}.Caches() }

// iterateOnGPU is each for things that every GPU has, and the CPU does not.
func (r *Runtime) iterateOnGPU(handle, callback, data uint64, items ...uint64) status {
	if r.agent(handle) == nil {
		return errInvalidAgent
	}
	if r.gpu(handle) == nil {
		items = nil
	}
	return r.each(callback, data, items)
}

func (r *Runtime) iterateCaches(handle, callback, data uint64) status {
	caches := []uint64{firstCache, firstCache + 1, firstCache + 2}
	return r.iterateOnGPU(handle, callback, data, caches[:len(r.cacheSizes())]...)
}

func (r *Runtime) cacheInfo(handle uint64, which uint32, out attribute) status {
	sizes, i := r.cacheSizes(), handle-firstCache
	if i >= uint64(len(sizes)) {
		return errInvalidCache
	}
	name := fmt.Appendf(nil, "%s L%d\x00", r.sys.Target, i+1)
	return attributes{0: uint32(len(name) - 1), 1: name, 2: uint8(i + 1), 3: uint32(sizes[i])}.get(which, out)
}
