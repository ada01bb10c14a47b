package device

import (
	"math/bits"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/timing"
)

// Placement is the terms on which a queue's kernels share the GPU.
type Placement struct {
	Priority int
	// Units lists the compute units that they may use, or is nil for all.
	Units []int
}

// UnitsOf returns the Units of a mask with a bit for each compute unit.
func (s *System) UnitsOf(mask []uint32) (units []int) {
	for unit := range min(32*len(mask), s.GPU.ComputeUnits) {
		if mask[unit/32]>>(unit%32)&1 != 0 {
			units = append(units, unit)
		}
	}
	if len(units) == s.GPU.ComputeUnits {
		return nil
	}
	return units
}

// LocationOf returns where a wave is that runs on the n-th of the compute units that w may use. They are
// numbered across the dies first.
func (w *Work) LocationOf(n, simd, slot uint32) interp.Location {
	const unitsPerEngine = 16 // the most that the id register can hold
	if units := w.Placement.Units; units != nil {
		n = uint32(units[int(n)%len(units)])
	}
	dies := uint32(w.System().GPU.Dies)
	return interp.Location{Die: n % dies, Engine: n / dies / unitsPerEngine, ComputeUnit: n / dies % unitsPerEngine, SIMD: simd, Slot: slot}
}

// NotePeer says that the dispatch touches another GPU's memory. Several threads may call it.
func (w *Work) NotePeer(d *Device) { w.peers.Or(1 << d.Index) }

func (d *Device) resource(kind timing.Shared) timeline.Resource {
	return timeline.Resource{Device: int32(d.Index), Kind: int32(kind)}
}

// Loads returns what the dispatch asks of each resource, if it has that use of them in so many cycles. The use is
// of the compute units that it may have.
func (w *Work) Loads(use *timing.Use, cycles float64) []timeline.Load {
	d, units := w.Queue.Device, w.Placement.Units
	shares := *use
	for kind := range shares {
		shares[kind] = min(1, shares[kind]/cycles)
	}
	loads := make([]timeline.Load, 0, len(shares)+len(units))
	if own := shares[:timing.SharedRoom+1]; units != nil {
		for _, unit := range units { // each is a resource too, for the other masks that have it
			loads = append(loads, timeline.Load{Resource: d.unit(unit), Share: slices.Max(own)})
		}
		for kind := range own {
			own[kind] *= float64(len(units)) / float64(d.System.GPU.ComputeUnits)
		}
	}
	peers := w.peers.Load()
	for left, each := peers, 1/float64(bits.OnesCount64(peers)); left != 0; left &= left - 1 {
		far := timing.Use{timing.SharedPeerIn: each * shares[timing.SharedPeerOut], timing.SharedPeerOut: each * shares[timing.SharedPeerIn]}
		gpu := d.System.GPU
		far[timing.SharedDRAM] = (far[timing.SharedPeerIn] + far[timing.SharedPeerOut]) * min(1, gpu.PeerGBps/gpu.MemoryGBps)
		loads = d.System.Devices[bits.TrailingZeros64(left)].appendLoads(loads, &far)
	}
	return d.appendLoads(loads, &shares)
}

func (d *Device) unit(n int) timeline.Resource {
	return timeline.Resource{Device: int32(d.Index), Kind: int32(timing.SharedKinds) + int32(n)}
}

func (d *Device) appendLoads(loads []timeline.Load, shares *timing.Use) []timeline.Load {
	for kind, share := range shares {
		if share > 0 {
			loads = append(loads, timeline.Load{Resource: d.resource(timing.Shared(kind)), Share: min(1, share)})
		}
	}
	return loads
}

// CopyCost returns that of moving bytes by a route. The host is a nil Device, as is the source of a fill.
func (s *System) CopyCost(route timing.Route, bytes uint64, to, from *Device) timeline.Cost {
	written, read, setup := timing.CopyUse(s.GPU, route, bytes)
	cost := timeline.Cost{Seconds: s.GPU.CopySeconds(route, bytes), Latency: setup}
	if to == from {
		written.Add(&read)
	} else if from != nil {
		cost.Loads = from.appendLoads(cost.Loads, &read)
	}
	if to != nil {
		cost.Loads = to.appendLoads(cost.Loads, &written)
	}
	return cost
}
