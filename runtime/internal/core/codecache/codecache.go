// Package codecache keeps what has been made of guest code, for a whole process and within a budget:
// decoded instructions, host code, and the engines that run it. What it drops is made again when needed.
package codecache

import (
	"container/list"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit"
	"github.com/wavejit/wavejit/runtime/internal/core/sched"
)

// Process is the cache of every GPU.
var Process = &Cache{Budget: 512 << 20}

// Cache drops the kernels that have not run for longest. It is safe for concurrent use.
type Cache struct {
	// Budget is in bytes. Only kernels that are running can take the cache past it.
	Budget int

	mu     sync.Mutex
	used   int
	recent list.List // of the kernels that have code, the latest first
}

// Module is the guest code that some kernels share.
type Module struct {
	NewProgram func(waveSize int) *interp.Program

	shared map[int]*shared // by wave size: the one that further kernels join
}

// shared is a module's part of the cache. It goes with the last kernel that has joined it.
type shared struct {
	program *interp.Program
	jit     *jit.Module
	kernels int
	size    int
}

// Kernel is the handle of one kernel's code. Set the exported fields before it is first used.
type Kernel struct {
	Module   *Module
	WaveSize int
	// Compiler returns nil if the kernel is to be interpreted.
	Compiler func() *jit.Options

	// Notes holds what observers keep for the kernel, each under a key of its own. They go with its code.
	Notes sync.Map

	code    *code // nil while it has none
	running int
}

type code struct {
	sched.Kernel
	shared *shared
	cache  *jit.Cache // nil for the interpreter
	size   int
	place  *list.Element
}

// Acquire returns k ready to run, and keeps it so until Release.
func (c *Cache) Acquire(k *Kernel) (*sched.Kernel, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.code == nil {
		if err := c.make(k); err != nil {
			return nil, err
		}
	}
	k.running++
	c.recent.MoveToFront(k.code.place)
	return &k.code.Kernel, nil
}

func (c *Cache) make(k *Kernel) (err error) {
	s := k.Module.join(k.WaveSize)
	made := &code{shared: s}
	made.Program, made.NewEngine = s.program, func() interp.Engine { return interp.NewInterpreter(s.program) }
	if options := k.Compiler(); options != nil {
		if made.cache, err = s.jit.NewCache(*options); err != nil {
			return err
		}
		made.NewEngine = made.cache.NewEngine
	}
	s.kernels++
	k.code, made.place = made, c.recent.PushFront(k)
	return nil
}

func (m *Module) join(waveSize int) *shared {
	if m.shared[waveSize] == nil {
		if m.shared == nil {
			m.shared = map[int]*shared{}
		}
		program := m.NewProgram(waveSize)
		m.shared[waveSize] = &shared{program: program, jit: jit.NewModule(program)}
	}
	return m.shared[waveSize]
}

// Release counts what k has grown by, and makes room for that.
func (c *Cache) Release(k *Kernel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k.running--
	s := k.code.shared
	c.resize(&s.size, s.program.Size()+s.jit.Size())
	if k.code.cache != nil {
		c.resize(&k.code.size, k.code.cache.Size())
	}
	for place := c.recent.Back(); place != nil && c.used > c.Budget; {
		oldest := place.Value.(*Kernel)
		if place = place.Prev(); oldest.running == 0 {
			c.drop(oldest)
		}
	}
}

func (c *Cache) resize(counted *int, size int) { c.used, *counted = c.used+size-*counted, size }

// Drop is for a kernel that will not run again.
func (c *Cache) Drop(k *Kernel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.code != nil {
		c.drop(k)
	}
}

// drop also closes a large shared part to further kernels. That still holds the instructions of k, and would
// otherwise never go.
func (c *Cache) drop(k *Kernel) {
	s := k.code.shared
	c.recent.Remove(k.code.place)
	c.resize(&k.code.size, 0)
	if s.kernels--; s.kernels == 0 {
		c.resize(&s.size, 0)
	}
	if k.Module.shared[k.WaveSize] == s && (s.kernels == 0 || s.size > c.Budget/8) {
		delete(k.Module.shared, k.WaveSize)
	}
	k.code = nil
	k.Notes.Clear()
}

// Program returns k's code, without making any for the host.
func (c *Cache) Program(k *Kernel) *interp.Program {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.code != nil {
		return k.code.Program
	}
	return k.Module.NewProgram(k.WaveSize)
}

// Used returns the bytes that the cache holds.
func (c *Cache) Used() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}
