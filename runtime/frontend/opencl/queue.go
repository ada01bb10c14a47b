package opencl

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
)

// The properties of a queue.
const (
	outOfOrder = 1 << 0
	profiling  = 1 << 1
	onDevice   = 3 << 2 // of OpenCL 2.0
)

// maxBacklog is how many commands may wait behind a running one before an enqueue waits too.
const maxBacklog = 1 << 14

// queue runs its commands one at a time, each when what it waits for is done.
type queue struct {
	counted
	context    *clContext
	device     *clDevice
	properties uint64

	// These belong to whoever is executing a command.
	gpu         *device.Queue
	executing   *event
	lastFailure string

	barrier    *event              // the last command that all later ones follow
	unfinished map[*event]struct{} // the commands since that one
	last       *event
	unordered  bool // it has at some time been out of order
	backlog    int
	retirement
}

func (*queue) invalid() status { return invalidCommandQueue }

func (q *queue) destroy() {
	q.gpu.Close()
	drop(q.context)
}

func createCommandQueue(c *clContext, h handle, properties uint64) handle {
	d := member(c.devices, h)
	check(properties&^(outOfOrder|profiling) == 0, invalidValue)
	gpu, err := d.NewQueue()
	check(err == nil, outOfResources)
	gpu.Services.Stdout = host
	q := &queue{context: hold(c), device: d, properties: properties, gpu: gpu, unfinished: map[*event]struct{}{}}
	return publish(q)
}

func createCommandQueueWithProperties(c *clContext, h handle, first *uint64) handle {
	const propertiesName = 0x1093
	var bits uint64
	if words := properties(first); len(words) > 1 {
		bits = words[1]
		check(words[0] != propertiesName || bits&onDevice == 0 || bits>>4 != 0, invalidQueueProperties)
		check(words[0] == propertiesName && len(words) == 3, invalidValue)
	}
	return createCommandQueue(c, h, bits)
}

func setCommandQueueProperty(q *queue, bits uint64, enable boolean, old *uint64) {
	check(bits&^(outOfOrder|profiling) == 0, invalidValue)
	store(old, q.properties)
	q.properties &^= bits
	if enable != 0 {
		q.properties |= bits
	}
}

// releaseCommandQueue lets the commands that can run finish, as programs often exit straight after.
func releaseCommandQueue(q *queue) {
	defer drop(hold(q))
	release(q)
	if q.refs == 0 {
		q.drain(0)
	}
}

func (q *queue) info() answers {
	return answers{
		0x1090: q.context.handle, // CONTEXT
		0x1091: q.device.handle,  // DEVICE
		0x1092: q.refs,           // REFERENCE_COUNT
		0x1093: q.properties,     // PROPERTIES
	}
}

var callbacksRunning atomic.Int32

// inCallback ends the waits that the specification does not ask for, and which so must never deadlock. A
// callback may be the caller, or need something that the caller holds.
func inCallback() bool { return callbacksRunning.Load() > 0 }

// drain waits until at most so many commands are left, or the rest wait for something else.
func (q *queue) drain(most int) {
	unlocked(func() { q.gpu.Lane.Drain(most, inCallback) })
	q.retireEnded(false)
}

// Settle waits for the commands that can finish without the program's help.
func Settle() {
	lock()
	defer mu.Unlock()
	if thePlatform != nil {
		t := theTimeline()
		unlocked(func() { t.Drain(inCallback) })
	}
}

// command is what an enqueue call asks for.
type command struct {
	kind commandKind
	// work runs without the lock. It may be nil.
	work     func() status
	uses     []object // held until it has finished
	after    []*event
	blocking bool
	// followsAll and leadsAll order it against the other commands of an out-of-order queue.
	followsAll, leadsAll bool
}

// waitList resolves the events that a command is to wait for.
func (q *queue) waitList(count uint32, first *handle) (events []*event) {
	for _, h := range list(count, first, invalidEventWaitList) {
		e := lookup[*event](h, invalidEventWaitList)
		check(e.context == q.context, invalidContext)
		events = append(events, e)
	}
	return events
}

func (q *queue) enqueue(c command, out *handle) {
	e := newEvent(q.context, q, c.kind, queued)
	if out != nil {
		*out = e.publish()
	}
	e.work, e.uses, e.needs = c.work, c.uses, c.after
	for _, o := range e.uses {
		hold(o)
	}
	hold(q)
	for _, before := range c.after {
		e.run.After = append(e.run.After, &before.run)
	}
	inOrder := q.properties&outOfOrder == 0
	if q.unordered = q.unordered || !inOrder; q.unordered {
		q.order(e, inOrder || c.followsAll, inOrder || c.leadsAll)
	}
	if q.backlog == 0 && !slices.ContainsFunc(e.run.After, func(before *timeline.Command) bool { return !before.Over() }) {
		e.status = submitted
	}
	q.backlog, q.last = q.backlog+1, e
	e.run.Kernel, e.run.Unordered, e.run.Done = c.kind == commandNDRangeKernel || c.kind == commandTask, q.unordered, e.noteEnd
	if e.work != nil {
		e.run.Run = e.execute
		undone.Add(1)
	}

	if !c.blocking {
		if q.gpu.Lane.Submit(&e.run); q.backlog > maxBacklog {
			q.drain(maxBacklog / 2)
		}
		return
	}
	q.gpu.Lane.SubmitHere(&e.run) // no kernel blocks, and a copy is not worth another thread's waking
	unlocked(func() {
		if !e.run.Over() {
			defer thePlatform.system.Stalls.Host.Wait(e.run.Over)()
			q.gpu.Lane.Finish(context.Background(), &e.run)
		}
	})
	e.wait()
	check(e.status == complete, errorInWaitList)
}

func (q *queue) order(e *event, followsAll, leadsAll bool) {
	if q.barrier != nil {
		e.run.After = append(e.run.After, &q.barrier.run)
	}
	if followsAll {
		for before := range q.unfinished {
			e.run.After = append(e.run.After, &before.run)
		}
	}
	if leadsAll {
		q.barrier = e
	} else {
		q.unfinished[e] = struct{}{}
	}
}

// execute is the Run of its command.
func (e *event) execute() {
	if !e.isDoomed() {
		lock()
		e.advance(running)
		mu.Unlock()
		e.queue.executing = e
		e.result = e.work()
	}
}

func finish(q *queue) {
	switch {
	case q.backlog == 0:
	case q.unordered:
		q.enqueue(command{kind: commandMarker, followsAll: true, blocking: true}, nil)
	default:
		defer drop(hold(q))
		q.last.wait()
	}
}

func enqueueMarkerWithWaitList(q *queue, count uint32, first, out *handle) {
	q.enqueue(command{kind: commandMarker, after: q.waitList(count, first), followsAll: count == 0}, out)
}

func enqueueBarrierWithWaitList(q *queue, count uint32, first, out *handle) {
	q.enqueue(command{kind: commandBarrier, after: q.waitList(count, first), followsAll: count == 0, leadsAll: true}, out)
}

func enqueueMarker(q *queue, out *handle) {
	check(out != nil, invalidValue)
	enqueueMarkerWithWaitList(q, 0, nil, out)
}

func enqueueBarrier(q *queue) { enqueueBarrierWithWaitList(q, 0, nil, nil) }

func enqueueWaitForEvents(q *queue, count uint32, first *handle) {
	eventsOf(count, first)
	enqueueBarrierWithWaitList(q, count, first, nil)
}
