package timing

import (
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Shared is a resource for which the dispatches and copies of a GPU compete.
type Shared uint8

// The resources. Those up to SharedRoom belong to compute units, and the first five are in the order of sim.Unit.
const (
	SharedVector Shared = iota
	SharedScalar
	SharedMatrix
	SharedLDS
	SharedL1
	SharedRoom // for workgroups: registers, LDS and wave slots
	SharedDispatcher
	SharedL2
	SharedL3
	SharedDRAM
	SharedHostIn // the link, towards the GPU
	SharedHostOut
	SharedPeerIn
	SharedPeerOut
	SharedKinds
)

// Use is the cycles for which some work would keep all of each resource busy.
type Use [SharedKinds]float64

// Add adds other to u.
func (u *Use) Add(other *Use) {
	for i := range u {
		u[i] += other[i]
	}
}

func (m *Model) useOfMemory(stats *memory.Stats) Use {
	busy := m.prices.Usage(stats, 1)
	hostOut := float64(stats.HostWrites) / float64(max(stats.HostLines, 1))
	peerOut := float64(stats.PeerWrites) / float64(max(stats.PeerLines, 1))
	return Use{
		SharedL2: busy.L2, SharedL3: busy.L3, SharedDRAM: busy.DRAM,
		SharedHostIn: busy.Host * (1 - hostOut), SharedHostOut: busy.Host * hostOut,
		SharedPeerIn: busy.Peer * (1 - peerOut), SharedPeerOut: busy.Peer * peerOut,
	}
}

// use returns that of a dispatch which has taken so many cycles.
func (m *Model) use(d *Dispatch, run *sim.Result, occupancy Occupancy, cycles float64) Use {
	u := m.useOfMemory(&run.Memory)
	onAll := cycles * min(1, float64(d.End-d.First)/float64(m.gpu.spec.Processors()))
	for unit := range sim.Dispatcher {
		u[unit] = run.Busy[unit] * onAll
	}
	u[SharedRoom] = min(1, run.WavesPerSIMD/occupancy.WavesPerSIMD) * onAll
	u[SharedDispatcher] = run.Busy[sim.Dispatcher] * cycles
	return u
}

// CopyUse returns the part of each resource that a copy keeps busy, once it has been set up, on the GPU that it
// writes and on the one that it reads. Setup is the seconds until then.
func CopyUse(g *GPU, route Route, bytes uint64) (written, read Use, setup float64) {
	s, setup := g.spec, g.CopySeconds(route, 0)
	ns := max(1e-9, (g.CopySeconds(route, bytes)-setup)*1e9)
	memory, writeRate, readRate := SharedDRAM, s.DRAM.Bandwidth*s.DRAM.WriteShare, s.DRAM.Bandwidth*s.DRAM.ReadShare
	if route == InDevice && 2*bytes <= uint64(s.L3.Size) || route == Fill && bytes <= uint64(s.L3.Size) {
		memory, writeRate, readRate = SharedL3, s.L3.Bandwidth, s.L3.Bandwidth
	}
	written[memory], read[memory] = float64(bytes)/writeRate/ns, float64(bytes)/readRate/ns
	switch route {
	case HostLink:
		written[SharedHostIn], read[SharedHostOut] = 1, 1
	case PeerLink:
		written[SharedPeerIn], read[SharedPeerOut] = 1, 1
	case Fill:
		read = Use{}
	case InDevice:
	}
	return written, read, setup
}

// AddMigration has a dispatch wait for the pages that it has brought in over each link.
func (r *Result) AddMigration(g *GPU, fromHost, fromPeers uint64) {
	if fromHost+fromPeers == 0 {
		return
	}
	host, peer := float64(fromHost)/g.spec.BytesPerCycle(g.HostGBps), float64(fromPeers)/g.spec.BytesPerCycle(g.PeerGBps)
	r.Use[SharedHostIn] += host
	r.Use[SharedPeerIn] += peer
	cycles, a := uint64(host+peer), r.Analysis
	if cycles > r.Cycles {
		a.Bottleneck = "the migration of managed memory"
	}
	r.Cycles, r.Low, r.High = r.Cycles+cycles, r.Low+cycles, r.High+cycles
	a.Stalls.Memory += cycles
	a.Memory.HostBytes += fromHost
	a.Memory.PeerBytes += fromPeers
}

// WithUnits returns the GPU as a dispatch sees it that may use only so many of its compute units.
func WithUnits(g *GPU, units int) *GPU {
	part, s := *g, *g.spec
	s.ComputeUnits = min(s.ComputeUnits, max(1, units/s.CU.Pooled)*s.CU.Pooled)
	part.ComputeUnits, part.Dies, part.spec = s.ComputeUnits, s.ActiveDies(), &s
	return &part
}

// Interacts reports whether a dispatch may read a clock, or wait for something outside itself. It then needs a
// Detailed that keeps in step with the other queues.
func (m *Model) Interacts(d *Dispatch) bool { return m.device.Interacts(d.internal()) }

// LaunchCycles returns those before the first workgroup of a dispatch is placed.
func LaunchCycles(g *GPU) uint64 { return (&Model{gpu: g}).launchCycles(&Dispatch{}) }

// Room returns the part of the GPU that the dispatch fills at the start.
func (t *Detailed) Room() float64 {
	return min(1, float64(t.dispatch.End-t.dispatch.First)/t.capacity())
}

func (t *Detailed) capacity() float64 {
	s := t.model.gpu.spec
	return float64(s.Processors() * s.Occupancy(spec.Kernel(t.dispatch.Resources)).Groups)
}

// Elapsed returns the cycles that have been timed, without the launch.
func (t *Detailed) Elapsed() uint64 { return t.run.Elapsed() }

// Use returns that of the Elapsed cycles. Its room is left out, and is given as the part that is filled now.
func (t *Detailed) Use() (use Use, room float64) {
	use = t.model.useOfMemory(&t.run.Result.Memory)
	worked, groups := t.run.Worked()
	copy(use[:], worked[:])
	return use, float64(groups) / t.capacity()
}

// SetTime has the device's clock show that cycle now, as when other work has held the dispatch up.
func (t *Detailed) SetTime(cycle uint64) { t.run.Epoch = cycle - t.run.Elapsed() }

// Ticks returns what the real-time clock shows at a shader cycle.
func Ticks(g *GPU, cycle uint64) uint64 {
	const realTimeMHz = 100
	return cycle * realTimeMHz / uint64(g.ClockMHz)
}

// Ticks is that of the dispatch's GPU.
func (t *Detailed) Ticks(cycle uint64) uint64 { return Ticks(t.model.gpu, cycle) }
