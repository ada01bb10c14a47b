// Package model keeps the timing state of one GPU from dispatch to dispatch, and times each either
// in detail or from a sample.
package model

import (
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
	target float64 // the relative half-width that sampling aims for

	mu      sync.Mutex
	space   *memory.Space
	history *memory.History
	whole   *sim.Machine // made on first use
	stale   bool         // whole's caches have missed a dispatch
	credit  float64      // instructions that sampling may spend in detail
	ran     float64      // instructions under sampling
	fetched int          // bytes of code, summed over dispatches
	latest  *Kernel
}

// NewDevice returns a device with cold caches.
func NewDevice(gpu *spec.GPU, target float64) *Device {
	d := &Device{gpu: gpu, target: target, space: memory.NewSpace(gpu), history: memory.NewHistory(gpu)}
	d.credit = firstCredit * d.effort()
	return d
}

// Kernel is what a Device has learnt of one program.
type Kernel struct {
	code      *tape.Code
	profiles  []*profile
	ran       bool
	fetchedAt int // the device's count after its last dispatch
}

// NewKernel returns the state to keep for all dispatches of p.
func (d *Device) NewKernel(p *interp.Program) *Kernel {
	return &Kernel{code: tape.NewCode(cost.Table{GPU: d.gpu, Program: p})}
}

// Dispatch is consecutive workgroups of a launch.
type Dispatch struct {
	Kernel     *Kernel
	Needs      spec.Kernel
	First, End uint64
	Args       []byte

	// Locate returns the allocation that holds an address, or an empty range.
	Locate func(addr uint64) (interp.Range, memory.Home)
}

func (d *Dispatch) groups() uint64 { return d.End - d.First }

// Estimate is the time of a dispatch, without its launch.
type Estimate struct {
	Cycles float64
	Margin float64 // the half-width of the 95% interval, in cycles

	// Run is the simulation behind it, whose counts are Scale times smaller than the dispatch's.
	Run   *sim.Result
	Scale float64

	Simulated uint64     // instructions of this dispatch that were timed one by one
	Ops       []*tape.Op // by ID

	uses []memory.Use
	law  law
}

// enter must follow every taking of the lock.
func (d *Device) enter(work *Dispatch) {
	d.space.Locate = work.Locate
	d.space.BeginDispatch()
}

// codeCached notes that k runs, and reports whether the instruction caches still held it.
func (d *Device) codeCached(k *Kernel) bool {
	size := k.code.Bytes()
	cached := k.ran && d.fetched-k.fetchedAt+size <= int(d.gpu.ICache.Size)
	if d.latest != nil && d.latest != k {
		d.fetched += d.latest.code.Bytes()
		d.latest.fetchedAt = d.fetched
	}
	if d.latest == k {
		cached = size <= int(d.gpu.ICache.Size)
	}
	k.ran, d.latest = true, k
	return cached
}

// remember adds a dispatch to the history of the caches.
func (d *Device) remember(k *Kernel, e Estimate) {
	d.history.Record(e.uses)
	if ops := k.code.Ops(); len(ops) > 0 {
		d.history.RecordCode(d.space, ops[0].Inst.PC)
	}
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
	job := d.prepareWhole(work, sim.Job{CodeCached: d.codeCached(work.Kernel), Epoch: epoch})
	return &Detailed{d.whole.Begin(job), d, work}
}

// Suspend lets other dispatches use the device until Resume.
func (t *Detailed) Suspend() { t.device.mu.Unlock() }

// Resume undoes Suspend.
func (t *Detailed) Resume() {
	t.device.mu.Lock()
	t.device.enter(t.work)
	t.Run.Resume()
}

// End returns the estimate of what was timed.
func (t *Detailed) End() Estimate {
	d := t.device
	defer d.mu.Unlock()
	e := d.wholeEstimate(t.work, t.Finish())
	d.remember(t.work.Kernel, e)
	return e
}

// prepareWhole brings the whole GPU's caches up to date, and completes the job that it is to run.
func (d *Device) prepareWhole(work *Dispatch, job sim.Job) sim.Job {
	if d.whole == nil {
		d.whole = sim.NewMachine(d.gpu, memory.Whole(d.gpu), d.space)
	}
	if d.stale {
		d.history.Restore(d.whole.Memory, d.space, d.whole.Clock)
		d.stale = false
	}
	job.Code, job.Kernel, job.First, job.End = work.Kernel.code, work.Needs, work.First, work.End
	return job
}

func (d *Device) wholeEstimate(work *Dispatch, run *sim.Result) Estimate {
	return Estimate{
		Cycles: float64(run.Cycles), Run: run, Scale: 1, Simulated: run.Instructions, Ops: work.Kernel.code.Ops(),
		uses: d.space.Noted(work.groups(), d.gpu.ActiveDies()),
	}
}
