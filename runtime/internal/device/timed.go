package device

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/abi"
	"github.com/wavejit/wavejit/runtime/internal/memory"
	"github.com/wavejit/wavejit/runtime/internal/record"
	"github.com/wavejit/wavejit/runtime/internal/sched"
	"github.com/wavejit/wavejit/timing"
)

// The timing modes.
const (
	timingOff      = "off"
	timingSampled  = "sampled"
	timingDetailed = "detailed"
)

// timedSystem is the regions of interest.
type timedSystem struct {
	regions []region
	marked  atomic.Int32 // how many the program has begun and not ended
}

// timedKernel is what timing keeps for a kernel.
type timedKernel struct {
	once     sync.Once
	model    *timing.Kernel
	regions  []int // those whose glob it matches
	argBytes uint64
}

func (o *Options) resolveTiming() error {
	o.Timing = cmp.Or(o.Timing, timingSampled)
	switch {
	case !slices.Contains([]string{timingOff, timingSampled, timingDetailed}, o.Timing):
		return Invalidf("unknown timing mode %q: choose off, sampled or detailed", o.Timing)
	case o.Error != 0 && o.Timing != timingSampled:
		return Invalidf("an error was given for sampling to aim for, but timing is %s", o.Timing)
	case o.Error != 0 && !(o.Error >= 1e-6 && o.Error < 1):
		return Invalidf("the error must be from 0.0001%% up to 100%%, not %g%%", 100*o.Error)
	}
	_, err := parseRegions(o.ROI)
	return err
}

// startTiming follows resolveTiming, and the making of the devices.
func (s *System) startTiming() {
	s.timed.regions, _ = parseRegions(s.Options.ROI)
	for _, d := range s.Devices {
		d.model = s.GPU.NewModel(cmp.Or(s.Options.Error, timing.DefaultError))
	}
}

// Timed reports whether every command advances its queue's timeline.
func (s *System) Timed() bool { return s.Options.Timing != timingOff }

func (k *Kernel) prepareTiming() {
	t, d := &k.timed, k.Module.Device
	t.model = d.model.NewKernel(k.program)
	for i := range d.System.timed.regions {
		if d.System.timed.regions[i].matchesKernel(k.Info.Names()) {
			t.regions = append(t.regions, i)
		}
	}
	t.argBytes = uint64(k.Info.Descriptor.KernargSize)
	if args := k.Info.ExplicitArgs(); len(args) > 0 {
		t.argBytes = uint64(args[len(args)-1].Offset + args[len(args)-1].Size)
	}
}

// run executes all the groups of a dispatch, and fills in rec's instructions and what timing gives.
func (q *Queue) run(ctx context.Context, k *Kernel, job sched.Job, rec *record.Dispatch) error {
	s := q.Device.System
	wholly := s.Options.Timing == timingDetailed || s.timed.marked.Load() > 0 && !rec.Blit
	regionAhead, regionNext := s.regionsAfter(rec.Index)
	if !s.Timed() && !wholly && !regionAhead {
		return s.fastForward(ctx, job, rec)
	}
	k.timed.once.Do(k.prepareTiming)
	var inside []span
	if wholly {
		inside = append(inside, everything)
	}
	for _, i := range k.timed.regions {
		if r := &s.timed.regions[i]; !rec.Blit && r.dispatches.holds(uint64(rec.Index)) && r.groups.first < job.End {
			inside, rec.Regions = append(inside, r.groups), append(rec.Regions, i)
		}
	}
	if inside == nil {
		out := q.runPart(ctx, k, job, part{span: span{0, job.End}}, regionNext, nil)
		out.addTo(rec)
		return out.err
	}
	return q.runParts(ctx, k, job, divide(job.End, inside), regionNext, rec)
}

// regionsAfter says whether a region may hold this dispatch or a later one, and whether one begins
// with the next.
func (s *System) regionsAfter(index int) (ahead, next bool) {
	if index < 0 {
		index = int(s.launches.Load()) - 1
	}
	for _, r := range s.timed.regions {
		ahead = ahead || r.dispatches.end > uint64(max(index, 0))
		next = next || r.dispatches.first == uint64(index+1) && index >= 0
	}
	return ahead || s.Options.WarmCaches, next
}

// outcome is what one part of a dispatch did.
type outcome struct {
	sched.Counts
	timing.Result
	timing string // empty if it was not timed
	err    error
}

func (o *outcome) addTo(rec *record.Dispatch) {
	rec.Instructions += o.Instructions
	rec.JITInstructions += o.Compiled
	if o.timing == "" {
		return
	}
	rec.Cycles, rec.CyclesLow, rec.CyclesHigh = rec.Cycles+o.Cycles, rec.CyclesLow+o.Low, rec.CyclesHigh+o.High
	if o.timing == timingDetailed {
		rec.DetailedCycles += o.Cycles
	}
	if rec.Analysis == nil {
		rec.Timing, rec.Analysis = o.timing, o.Analysis
		return
	}
	if o.timing == timingDetailed {
		rec.Timing = o.timing
	}
	rec.Append(o.Analysis)
}

// runParts runs the parts of a dispatch in order. One whose workgroups wait, perhaps for a later
// part's, lets the next begin beside it.
func (q *Queue) runParts(ctx context.Context, k *Kernel, job sched.Job, parts []part, regionNext bool, rec *record.Dispatch) error {
	const pollEvery = 50 * time.Millisecond
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()

	outcomes := make([]outcome, len(parts))
	var running sync.WaitGroup
	for i, p := range parts {
		yielded := make(chan struct{})
		yield := sync.OnceFunc(func() { close(yielded) })
		running.Go(func() {
			defer yield()
			if outcomes[i] = q.runPart(ctx, k, job, p, regionNext || i+1 < len(parts), yield); outcomes[i].err != nil {
				cancel(outcomes[i].err)
			}
		})
		for waiting := true; waiting; {
			select {
			case <-yielded:
				waiting = false
			case <-poll.C:
				waiting = p.detailed || !job.Kernel.Waits()
			}
		}
		if ctx.Err() != nil {
			break
		}
	}
	running.Wait()

	var err error
	for i := range outcomes {
		outcomes[i].addTo(rec)
		if failure := outcomes[i].err; err == nil || failure != nil && failure == context.Cause(ctx) { //nolint:errorlint // the very error that stopped the others
			err = failure
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (q *Queue) runPart(ctx context.Context, k *Kernel, job sched.Job, p part, beforeRegion bool, yield func()) (out outcome) {
	d := q.Device
	s := d.System
	job.First, job.End = p.first, p.end
	dispatch := &timing.Dispatch{
		Kernel: k.timed.model, Resources: resources(job.Plan), First: p.first, End: p.end,
		Locate: q.locate,
	}
	if r, _ := s.Space.Table.Find(job.Plan.Kernarg); r.Holds(job.Plan.Kernarg, k.timed.argBytes) {
		dispatch.Args = interp.HostBytes(job.Plan.Kernarg, k.timed.argBytes)
	}
	if p.detailed {
		guest := d.lend(job.Plan, yield)
		defer guest.end()
		clock := uint64(math.Round(q.now / s.GPU.Seconds(1)))
		out.Result, out.err = d.model.Detailed(ctx, dispatch, guest, clock)
		out.timing, out.Instructions = timingDetailed, out.Analysis.DetailedInstructions
		for i := range out.Analysis.Code {
			in := &out.Analysis.Code[i]
			at, _ := k.Module.Object.Position(in.Offset)
			in.File, in.Line = at.File, at.Line
		}
		return out
	}

	sample := d.model.Sample(dispatch, beforeRegion)
	job.Visit = sample.Add
	job.Wrap = func(e interp.Engine) interp.Engine { return sample.Wrap(e, job.Plan.GroupNumber) }
	if out.Counts, out.err = s.pool.Run(ctx, job); out.err != nil {
		return out
	}
	if out.Result, out.err = sample.Finish(ctx); out.err == nil && s.Timed() {
		out.timing = timingSampled
	}
	return out
}

// locate tells the timing model whose memory an address of the current dispatch is.
func (q *Queue) locate(addr uint64) (interp.Range, timing.Home) {
	s := q.Device.System
	a, found := s.Space.Lookup(addr)
	for _, fresh := range []interp.Range{
		{Start: q.plan.Kernarg, End: q.plan.Kernarg + memory.PageSize/2},
		{Start: q.plan.Packet, End: q.plan.Packet + abi.PacketSize},
	} {
		if fresh.Holds(addr, 1) && (!found || a.Addr <= fresh.Start) {
			return fresh, timing.Fresh
		}
	}
	within := interp.Range{Start: a.Addr, End: a.Addr + a.Size}
	if !found {
		if a, found = s.Space.Overrun(addr); !found {
			r, _ := s.Space.Table.Find(addr)
			return r, timing.Host
		}
		within = a.Slack()
	}
	home := timing.Local
	switch owner := a.Owner.(type) {
	case nil:
		home = timing.Fresh
	case *Buffer:
		if owner.Device == nil {
			home = timing.Host
		} else if owner.Device != q.Device {
			home = timing.Peer
		}
	}
	return within, home
}
