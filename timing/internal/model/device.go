// Package model keeps the timing state of one GPU from dispatch to dispatch, and times each either
// in detail or from a sample.
package model

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/cost"
	"github.com/wavejit/wavejit/timing/internal/memory"
	"github.com/wavejit/wavejit/timing/internal/sim"
	"github.com/wavejit/wavejit/timing/internal/spec"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// Device is safe for concurrent use. Dispatches of different queues take turns in it.
type Device struct {
	gpu    *spec.GPU
	prices *memory.Prices
	target float64 // the half-width, as a part of a dispatch's time, that its interval is to have

	mu      sync.Mutex
	space   *memory.Space
	whole   *sim.Machine   // made on first use
	shadow  *memory.Shadow // likewise
	history history
	repeats repeats
	kernels uint64

	entered *Dispatch
	cached  []*Kernel  // those whose code is in the instruction caches, the latest first
	filled  [2]float64 // lines that have come into a die's L2, and into L3
}

// NewDevice returns a device with cold caches.
func NewDevice(gpu *spec.GPU, target float64) *Device {
	return &Device{gpu: gpu, prices: memory.NewPrices(gpu), target: target, space: memory.NewSpace(gpu)}
}

// Kernel is what a Device has learnt of one program.
type Kernel struct {
	code     *tape.Code
	reading  readings
	entry    uint64
	serial   uint64
	profiles []*profile

	ran      bool
	varies   bool       // equal arguments have given unequal counts
	waits    bool       // it elects a workgroup, whose work has been seen to matter
	filledAt [2]float64 // the device's counts at its last dispatch
}

// NewKernel returns the state to keep for all dispatches of p. flow.Kernel explains the other arguments.
func (d *Device) NewKernel(p *interp.Program, entry uint64, firstPreloaded int) *Kernel {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kernels++
	return &Kernel{
		code: tape.NewCode(cost.Table{GPU: d.gpu, Program: p}), entry: entry, serial: d.kernels,
		reading: readings{firstPreloaded: firstPreloaded},
	}
}

// Dispatch is consecutive workgroups of a launch.
type Dispatch struct {
	Kernel      *Kernel
	Needs       spec.Kernel
	Grid, Group [3]uint32
	First, End  uint64
	Args        []byte

	// Locate returns the allocation that holds an address, or an empty range.
	Locate func(addr uint64) (interp.Range, memory.Home)

	// Digest returns a hash of what lies at some addresses of one allocation, unless that cannot be read.
	Digest func(interp.Range) (hash uint64, ok bool)
}

func (d *Dispatch) groups() uint64 { return d.End - d.First }

// Estimate is the time of a dispatch, without its launch, and its 95% interval.
type Estimate struct {
	Cycles, Low, High float64

	Run       *sim.Result // whose counts and rates are those of the whole dispatch
	Simulated uint64      // instructions that were timed one by one for it
}

// widen adds cycles of doubt to both sides. Doubt is a factor, so a wide interval reaches further up than down.
func (e Estimate) widen(cycles float64) Estimate {
	factor := 1 + cycles/e.Cycles
	e.Low, e.High = e.Low/factor, e.High*factor
	return e
}

// enter must follow every taking of the lock.
func (d *Device) enter(work *Dispatch) {
	d.entered, d.space.Locate = work, work.Locate
	d.space.BeginDispatch()
}

// argument is a word of the arguments that points into a buffer.
type argument struct {
	offset int
	*memory.Buffer
}

// place gives the code and the arguments of a dispatch their physical addresses, which are then the same however
// it is timed.
func (d *Device) place(work *Dispatch) (code *memory.Buffer, arguments []argument) {
	const lowestPointer = 1 << 20
	code = d.space.Find(work.Kernel.entry)
	for offset := 0; offset+8 <= len(work.Args); offset += 8 {
		if addr := binary.LittleEndian.Uint64(work.Args[offset:]); addr >= lowestPointer {
			if r, home := work.Locate(addr); r.Holds(addr, 1) && home != memory.Fresh {
				arguments = append(arguments, argument{offset, d.space.Reserve(memory.Extent(r, addr), home)})
			}
		}
	}
	return code, arguments
}

// codePlace is the nearest level that still holds a kernel's code.
type codePlace uint8

const (
	inICache codePlace = iota
	inL2
	inL3
	inDRAM
)

// findCode notes that k runs, and returns where its code was.
func (d *Device) findCode(k *Kernel) (place codePlace) {
	bytes := 0
	d.cached = slices.DeleteFunc(d.cached, func(other *Kernel) bool {
		bytes += max(other.code.Bytes(), int(d.gpu.L1.Line))
		return bytes > int(d.gpu.ICache.Size)
	})
	at := slices.Index(d.cached, k)
	switch line := float64(d.gpu.L1.Line); {
	case !k.ran:
		place = inDRAM
	case at >= 0:
		d.cached = slices.Delete(d.cached, at, at+1)
	case (d.filled[0]-k.filledAt[0])*line < float64(d.gpu.L2.Size):
		place = inL2
	case (d.filled[1]-k.filledAt[1])*line < float64(d.gpu.L3.Size):
		place = inL3
	default:
		place = inDRAM
	}
	k.ran, k.filledAt, d.cached = true, d.filled, slices.Insert(d.cached, 0, k)
	return place
}

func (d *Device) countFills(stats *memory.Stats) {
	d.filled[0] += float64(stats.L2.Accesses-stats.L2.Hits) / float64(d.gpu.ActiveDies())
	d.filled[1] += float64(stats.L3.Accesses - stats.L3.Hits)
}

// MustPace reports whether a dispatch can be timed well enough only while it keeps to simulated time.
func (d *Device) MustPace(work *Dispatch) bool {
	k, traits := work.Kernel, work.Kernel.traits()
	d.mu.Lock()
	defer d.mu.Unlock()
	switch processors := uint64(d.gpu.Processors()); {
	case d.target < leastDoubt || !d.gpu.Sampleable() || traits.Waits || traits.Clocks || k.waits:
		return true
	case (traits.Elects || traits.Claims) && work.groups() <= processors*uint64(d.gpu.Occupancy(work.Needs).Groups):
		return true
	default: // a grid this small may be meant to stay resident, and to wait in code that has not been read
		return traits.Calls && !k.ran && work.groups() <= processors
	}
}

// Interacts reports whether a dispatch may read a clock, or wait for something outside itself.
func (d *Device) Interacts(work *Dispatch) bool {
	k, traits := work.Kernel, work.Kernel.traits()
	d.mu.Lock()
	defer d.mu.Unlock()
	return traits.Waits || traits.Clocks || traits.Calls && !k.ran && work.groups() <= uint64(d.gpu.Processors())
}

// Detailed is a dispatch under detailed timing. It holds its device from Begin to End.
type Detailed struct {
	*sim.Run
	device *Device
	work   *Dispatch
}

// Begin starts to time every instruction of a dispatch, whose first placement is at the cycle epoch.
func (d *Device) Begin(work *Dispatch, epoch uint64) *Detailed {
	d.mu.Lock()
	d.enter(work)
	d.place(work)
	d.updateShadow().BeginDispatch()
	job := d.prepareWhole(work, d.findCode(work.Kernel), mostRetraced)
	job.Epoch, d.whole.Memory.Shadow = epoch, d.shadow
	return &Detailed{d.whole.Begin(job), d, work}
}

// Suspend lets other dispatches use the device until Resume.
func (t *Detailed) Suspend() {
	t.Yield()
	t.device.mu.Unlock()
}

// Resume undoes Suspend.
func (t *Detailed) Resume() {
	d := t.device
	if d.mu.Lock(); d.entered != t.work {
		d.enter(t.work)
	}
	d.whole.Memory.Shadow = d.shadow
	t.Run.Resume()
}

// End returns the estimate of what was timed, and the ops that its run counts, by ID.
func (t *Detailed) End() (Estimate, []*tape.Op) {
	d, k := t.device, t.work.Kernel
	defer d.mu.Unlock()
	e := d.allowForTags(exactly(t.Finish()))
	d.history.interrupt()
	d.countFills(&e.Run.Memory)
	return e, k.code.Ops()
}

// prepareWhole brings the whole GPU's caches up to date, retracing at most so many lines, and returns
// the job that it is to run.
func (d *Device) prepareWhole(work *Dispatch, code codePlace, lines int64) sim.Job {
	if d.whole == nil {
		d.whole = sim.NewMachine(d.gpu, memory.Whole(d.gpu), d.space)
	}
	d.whole.Memory.Shadow = nil
	d.updateTags(lines)
	return sim.Job{Code: work.Kernel.code, Kernel: work.Needs, First: work.First, End: work.End, CodeCached: code == inICache}
}

func exactly(run *sim.Result) Estimate {
	cycles := float64(run.Cycles)
	return Estimate{Cycles: cycles, Low: cycles, High: cycles, Run: run, Simulated: run.Instructions}
}
