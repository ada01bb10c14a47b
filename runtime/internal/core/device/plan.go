package device

import (
	"cmp"
	"math"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/abi"
	"github.com/wavejit/wavejit/runtime/internal/core/codecache"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
	"github.com/wavejit/wavejit/timing"
)

// Limits on a dispatch.
const (
	MaxGroupSize = 1024    // work-items
	MaxScratch   = 1 << 20 // bytes for a work-item
	maxGroups    = 1 << 48
)

// ldsGranule is the unit in which hardware allocates LDS.
const ldsGranule = 512

// planWork checks a packet, and works out all that is needed to run it. The result is the queue's own,
// and lasts until its next dispatch. The caller must release the code of k.
func (q *Queue) planWork(k *Kernel, packet uint64) (*Work, error) {
	s, w := q.Device.System, &q.work
	if err := q.setPlan(k, packet); err != nil {
		return nil, err
	}
	resident := s.residentGroups(Resources(&q.plan))
	if resident == 0 {
		return nil, Invalidf("a workgroup of kernel %s does not fit a compute unit: the limit is its %s",
			k.Info.Name, s.GPU.Occupancy(Resources(&q.plan)).Limiter)
	}
	resident = max(resident, s.promisedGroups(Resources(&q.plan), int(abi.At[abi.Packet](packet).LDS)))
	k.prepared.Do(k.prepare)
	code, err := codecache.Process.Acquire(&k.Kernel)
	if err != nil {
		return nil, err
	}
	w.Queue, w.Kernel, w.Plan, w.Placement, w.Use = q, k, &q.plan, q.Placement, timing.Use{}
	w.peers.Store(0)
	w.readings.Store(0)
	w.Job = sched.Job{
		Kernel: code, Plan: &q.plan, Resident: resident,
		Parts: append(w.Job.Parts[:0], sched.Part{End: q.plan.GroupCount()}), Readers: w.Job.Readers[:0],
	}
	w.Record = record.Dispatch{
		Index: -1, Kernel: k.Info.Name, Blit: k.Module.Blit, Timing: TimingOff,
		Grid: q.plan.Grid, Group: q.plan.Group, Waves: q.plan.WaveCount(),
		Device: q.Device.Index, Queue: q.ID,
	}
	if !k.Module.Blit {
		w.Record.Index = int(s.launches.Add(1) - 1)
	}
	q.dispatches++
	return w, nil
}

// setPlan checks a packet, and prepares the queue's plan for it.
func (q *Queue) setPlan(k *Kernel, address uint64) error {
	s, packet, desc := q.Device.System, abi.At[abi.Packet](address), &k.Info.Descriptor
	d := abi.Dispatch{
		Target: s.Target, Descriptor: desc, Object: k.Address,
		Grid:  packet.Grid,
		Group: [3]uint32{uint32(packet.Group[0]), uint32(packet.Group[1]), uint32(packet.Group[2])},
		LDS:   packet.LDS, Scratch: max(packet.Scratch, desc.PrivateSegmentSize),
		Packet: address, Queue: q.Header, Kernarg: packet.Kernarg, ID: q.dispatches,
		Device: (*surroundings)(q), Memory: k.reach(),
	}
	if err := checkShape(k.Info, d.Grid, d.Group, MaxGroupSize); err != nil {
		return err
	}
	if err := s.checkLDS(k.Info, uint64(d.LDS)); err != nil {
		return err
	}
	if !s.Options.Check {
		d.LDS = min((d.LDS+ldsGranule-1)&^(ldsGranule-1), uint32(s.GPU.LDS))
	}
	if d.Scratch > MaxScratch {
		return Invalidf("kernel %s needs %d bytes of scratch for each work-item, and the limit is %d",
			k.Info.Name, d.Scratch, MaxScratch)
	}
	if desc.PreloadLength > 0 && s.Target.KernargPreload {
		start, size := d.Kernarg+4*uint64(desc.PreloadOffset), 4*uint64(desc.PreloadLength)
		if r, _ := s.Space.Table.Find(start); !r.Holds(start, size) {
			return Invalidf("the arguments of kernel %s, at %#x, are not in GPU memory", k.Info.Name, d.Kernarg)
		}
		d.Preload = interp.HostBytes(start, size)
	}
	q.plan.Set(&d)
	return nil
}

// checkShape holds a launch to what hardware can do, with at most limit work-items in a group.
func checkShape(info *loader.Kernel, grid, group [3]uint32, limit int) error {
	items, groups := 1.0, 1.0
	for dim := range grid {
		if grid[dim] == 0 || group[dim] == 0 {
			return Invalidf("kernel %s has an empty grid %v or workgroup %v", info.Name, grid, group)
		}
		items *= float64(group[dim])
		groups *= float64((grid[dim]-1)/group[dim] + 1)
	}
	if items > float64(limit) {
		return Invalidf("a workgroup of %.0f work-items is larger than the %d that kernel %s allows", items, limit, info.Name)
	}
	if groups > maxGroups {
		return Invalidf("the grid of kernel %s has %.0f workgroups, and the limit is %d", info.Name, groups, uint64(maxGroups))
	}
	return nil
}

// checkRequiredShape holds a launch to the sizes that the compiler assumed. Packets are not held to
// them: hardware does not, and HIP's own blits exceed theirs.
func checkRequiredShape(info *loader.Kernel, grid, group [3]uint32) error {
	if err := checkShape(info, grid, group, min(cmp.Or(info.MaxGroupSize, MaxGroupSize), MaxGroupSize)); err != nil {
		return err
	}
	for dim, required := range info.RequiredGroupSize {
		if required != 0 && required != int(group[dim]) {
			return Invalidf("kernel %s requires a workgroup of %v, not %v", info.Name, info.RequiredGroupSize, group)
		}
		if info.UniformGroups && grid[dim]%group[dim] != 0 {
			return Invalidf("kernel %s was compiled for whole workgroups, but the grid %v is no multiple of %v",
				info.Name, grid, group)
		}
	}
	return nil
}

func (s *System) checkLDS(info *loader.Kernel, bytes uint64) error {
	if bytes > uint64(s.GPU.LDS) {
		return WithKind(ErrTooMuchLDS, Invalidf("kernel %s needs %d bytes of LDS, and %s has %d", info.Name, bytes, s.GPU.Name, s.GPU.LDS))
	}
	return nil
}

// Resources returns what a whole workgroup of p needs.
func Resources(p *abi.Plan) timing.Resources {
	return timing.Resources{
		WaveSize: p.Descriptor.WaveSize, GroupSize: int(p.Group[0] * p.Group[1] * p.Group[2]),
		VGPRs: p.Descriptor.VGPRs, SGPRs: p.Descriptor.SGPRs, LDSBytes: int(p.LDS),
	}
}

// promisedGroups returns how many groups HIP's occupancy functions say that the GPU holds at once.
// Programs size their grid barriers by those, which ignore the granule of LDS and the number of barriers.
func (s *System) promisedGroups(r timing.Resources, ldsBytes int) int {
	waves := (r.GroupSize + r.WaveSize - 1) / r.WaveSize
	r.GroupSize, r.LDSBytes = r.WaveSize, 0
	groups := int(s.GPU.Occupancy(r).WavesPerSIMD*float64(s.GPU.SIMDs)) / waves
	if ldsBytes > 0 {
		groups = min(groups, s.GPU.LDS/ldsBytes)
	}
	return groups * s.GPU.ComputeUnits
}

// residentGroups returns how many such groups the GPU holds at once.
func (s *System) residentGroups(r timing.Resources) int {
	waves := s.GPU.Occupancy(r).WavesPerSIMD * float64(s.GPU.SIMDs*s.GPU.ComputeUnits)
	return int(math.Ceil(waves / float64((r.GroupSize+r.WaveSize-1)/r.WaveSize)))
}
