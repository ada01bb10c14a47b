package opencl

import (
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/spin"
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

	// These belong to whoever is running a command.
	gpu         *device.Queue
	lastFailure string

	barrier    *event              // the last command that all later ones follow
	unfinished map[*event]struct{} // the commands since that one
	backlog    int
	end        float64 // when the last finished command ended

	ready    []*event
	hasReady atomic.Bool // for polling
	serving  bool        // a goroutine takes the ready commands
	busy     bool        // a command is running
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
	waitWhile(func() bool { return q.refs == 0 && q.moving() })
}

func (q *queue) info() answers {
	return answers{
		0x1090: q.context.handle, // CONTEXT
		0x1091: q.device.handle,  // DEVICE
		0x1092: q.refs,           // REFERENCE_COUNT
		0x1093: q.properties,     // PROPERTIES
	}
}

// moving reports whether the queue will get on without the program.
func (q *queue) moving() bool { return q.busy || len(q.ready) > 0 }

var (
	runnable         int // commands, ready or running, in all queues
	callbacksRunning int
	// progress is signalled when a backlog has shrunk, a queue has stopped, or a callback begins.
	progress = sync.NewCond(&mu)
)

// waitWhile is for waits that the specification does not ask for, and which so must never deadlock.
// It gives up during a callback, which may be the caller, or need something that the caller holds.
func waitWhile(condition func() bool) {
	for condition() && callbacksRunning == 0 {
		progress.Wait()
	}
}

// Settle waits for the commands that can finish without the program's help.
func Settle() {
	lock()
	defer mu.Unlock()
	waitWhile(func() bool { return runnable > 0 })
}

// command is what an enqueue call asks for.
type command struct {
	kind commandKind
	// work runs without the lock. It may be nil, or advance the queue's timeline.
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
	e.work, e.uses = c.work, c.uses
	for _, o := range e.uses {
		hold(o)
	}
	hold(q)
	for _, before := range c.after {
		e.follow(before, true)
	}
	inOrder := q.properties&outOfOrder == 0
	q.order(e, inOrder || c.followsAll, inOrder || c.leadsAll)
	q.backlog++
	if e.work != nil {
		undone++
	}

	switch {
	case e.waiting > 0:
	case c.blocking && !q.busy && len(q.ready) == 0:
		runnable++
		q.execute(e) // no kernel blocks, and a copy is not worth another thread's waking
		q.wake()
	default:
		q.submit(e)
	}
	if c.blocking {
		e.wait()
		check(e.status == complete, errorInWaitList)
	}
	waitWhile(func() bool { return q.backlog > maxBacklog && q.moving() })
}

func (q *queue) order(e *event, followsAll, leadsAll bool) {
	if q.barrier != nil {
		e.follow(q.barrier, false)
	}
	if followsAll && len(q.unfinished) > 0 {
		for before := range q.unfinished {
			e.follow(before, false)
		}
	}
	if leadsAll {
		q.barrier = e
	} else {
		q.unfinished[e] = struct{}{}
	}
}

// submit takes a command that waits for nothing more.
func (q *queue) submit(e *event) {
	e.status, q.ready = submitted, append(q.ready, e)
	runnable++
	moving[q] = struct{}{}
	q.wake()
}

func (q *queue) wake() {
	if len(q.ready) == 0 || q.busy {
		return
	}
	q.hasReady.Store(true)
	if !q.serving {
		q.serving = true
		go q.serve()
	}
}

// serve runs ready commands, and lingers for a moment in case the program has more.
func (q *queue) serve() {
	lock()
	defer mu.Unlock()
	for {
		if len(q.ready) == 0 || q.busy {
			q.hasReady.Store(false)
			unlocked(func() { spin.Until(q.hasReady.Load) })
			if !q.hasReady.Load() {
				q.serving = false
				return
			}
			continue
		}
		e := q.ready[0]
		q.ready[0], q.ready = nil, q.ready[1:]
		q.execute(e)
	}
}

func (q *queue) execute(e *event) {
	q.busy, moving[q] = true, struct{}{}
	result := errorInWaitList
	if !e.doomed {
		e.advance(running)
		q.gpu.WaitUntil(e.start)
		e.start, result = q.now(), complete
		if work := e.work; work != nil {
			unlocked(func() { result = work() })
		}
		e.end = q.now()
		q.end = e.end
	}
	// The program may free what the command used as soon as it learns of the end.
	for _, o := range e.uses {
		drop(o)
	}
	if e.work != nil {
		undone--
	}
	e.work, e.uses = nil, nil
	e.finish(result)
	delete(q.unfinished, e)
	q.busy = false
	runnable--
	if executed++; !q.moving() {
		delete(moving, q)
	}
	if q.backlog--; q.backlog == maxBacklog/2 || len(q.ready) == 0 {
		progress.Broadcast()
	}
	drop(q)
}

func (q *queue) now() float64 {
	if q.device.System.Timed() {
		return q.gpu.Now()
	}
	return hostClock()
}

func finish(q *queue) {
	if q.backlog == 0 {
		observe(q.end)
		return
	}
	q.enqueue(command{kind: commandMarker, followsAll: true, blocking: true}, nil)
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
