//go:build linux

package hsa

import (
	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/driver"
)

// The flags of a pool of global memory. They matter only to the program: all memory is coherent.
const (
	forKernarg    = 1
	fineGrained   = 2
	coarseGrained = 4
)

const poolsPerAgent = 3

// pool is a memory pool, and also the region that stands for it in the core API.
type pool struct {
	handle uint64
	owner  *agent
	flags  uint32 // zero for LDS
	size   uint64
}

func (a *agent) addPools(sys *device.System) {
	flags, size := [poolsPerAgent]uint32{fineGrained, fineGrained | forKernarg, coarseGrained}, sys.Space.Available()
	if a.device != nil {
		flags, size = [poolsPerAgent]uint32{coarseGrained, fineGrained, 0}, sys.GPU.Memory
	}
	for i, flags := range flags {
		p := &pool{handle: firstPool + (a.handle-firstAgent)*poolsPerAgent + uint64(i), owner: a, flags: flags, size: size}
		if flags == 0 {
			p.size = uint64(sys.GPU.LDS)
		}
		a.pools = append(a.pools, p)
	}
}

func (r *Runtime) pool(handle uint64) *pool {
	i := handle - firstPool
	if i/poolsPerAgent >= uint64(len(r.agents)) {
		return nil
	}
	return r.agents[i/poolsPerAgent].pools[i%poolsPerAgent]
}

func (a *agent) poolHandles() (handles []uint64) {
	for _, p := range a.pools {
		handles = append(handles, p.handle)
	}
	return handles
}

func (r *Runtime) iteratePools(handle, callback, data uint64) status {
	a := r.agent(handle)
	if a == nil {
		return errInvalidAgent
	}
	return r.each(callback, data, a.poolHandles())
}

// iterateRegions gives a GPU the host's regions too, among which is the one for kernel arguments.
func (r *Runtime) iterateRegions(handle, callback, data uint64) status {
	if gpu := r.gpu(handle); gpu != nil {
		return r.each(callback, data, append(gpu.poolHandles(), r.agents[0].poolHandles()...))
	}
	return r.iteratePools(handle, callback, data)
}

// attributes is the answers that pools and regions share.
func (p *pool) attributes() attributes {
	segment, granule := uint32(0), granule
	if p.flags == 0 {
		segment, granule = 3, 0
	}
	return attributes{
		0: segment,      // SEGMENT: global or group
		1: p.flags,      // GLOBAL_FLAGS
		2: p.size,       // SIZE
		5: p.flags != 0, // RUNTIME_ALLOC_ALLOWED
		6: granule,      // RUNTIME_ALLOC_GRANULE
		7: granule,      // RUNTIME_ALLOC_ALIGNMENT
	}
}

func (r *Runtime) poolInfo(handle uint64, which uint32, out attribute) status {
	p := r.pool(handle)
	if p == nil {
		return errInvalidPool
	}
	info := p.attributes()
	info[15] = p.owner.device == nil                     // ACCESSIBLE_BY_ALL
	info[16] = p.size                                    // ALLOC_MAX_SIZE
	info[17] = uint32(min(p.owner.handle-firstAgent, 1)) // LOCATION: CPU or GPU
	info[18] = info[6]                                   // RUNTIME_ALLOC_REC_GRANULE
	if p.owner.device != nil && p.flags != 0 {
		info[18] = uint64(2 << 20) // as on hardware, and a pool of smaller pieces would soon run out of files
	}
	return r.answer("hsa_amd_memory_pool_get_info", info, which, out)
}

func (r *Runtime) regionInfo(handle uint64, which uint32, out attribute) status {
	p := r.pool(handle)
	if p == nil {
		return errInvalidRegion
	}
	info := p.attributes()
	info[4] = p.size                                  // ALLOC_MAX_SIZE
	info[0xA000] = p.owner.device == nil              // HOST_ACCESSIBLE
	info[0xA002], info[0xA003] = uint32(0), uint32(0) // BUS_WIDTH, MAX_CLOCK_FREQUENCY
	if card := (driver.Card{GPU: r.sys.GPU}); p.owner.device != nil && p.flags != 0 {
		info[0xA002], info[0xA003] = uint32(card.BusBits), uint32(card.MemoryMHz())
	}
	return r.answer("hsa_region_get_info", info, which, out)
}

// linkInfo has the layout of hsa_amd_memory_pool_link_info_t.
type linkInfo struct {
	_, _                           [2]uint32 // latency and bandwidth
	atomics32, atomics64, coherent bool
	kind, distance                 uint32
}

func (r *Runtime) agentPoolInfo(agentHandle, poolHandle uint64, which uint32, out attribute) status {
	const never, byDefault, onRequest = uint32(0), uint32(1), uint32(2)
	const pcie, xgmi = 2, 4
	a, p := r.agent(agentHandle), r.pool(poolHandle)
	// HIP's printf needs a link that has atomics.
	link := linkInfo{atomics32: true, atomics64: true, coherent: true, kind: pcie, distance: driver.HostLinkWeight}
	access, hops := onRequest, uint32(1)
	switch {
	case a == nil:
		return errInvalidAgent
	case p == nil:
		return errInvalidPool
	case a == p.owner:
		access, hops = byDefault, 0
	case a.device == nil || p.flags == 0:
		// Told that the CPU reaches a GPU's memory, HIP would make copies itself, in no simulated time.
		access, hops = never, 0
	case p.owner.device != nil:
		link.kind, link.distance = xgmi, driver.PeerLinkWeight
	}
	info := attributes{0: access, 1: hops, 2: link}
	if hops == 0 {
		info[2] = []byte{} // the program has room for one link for each hop
	}
	return info.get(which, out)
}
