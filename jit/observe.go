package jit

import (
	"fmt"
	"time"

	"github.com/wavejit/wavejit/jit/internal/perfmap"
)

// Observer says what a cache should tell those who tune it.
type Observer struct {
	// OnCompile, if set, is told how long each trace took to make. It must not use the cache.
	OnCompile func(time.Duration)

	// PerfName, if set, puts the traces in /tmp/perf-PID.map, each named by it, by its distance
	// from the address Entry, and by its version.
	PerfName string
	Entry    uint64
}

// Observe must be called before the cache has any engine.
func (c *Cache) Observe(o Observer) { c.observer = o }

func (c *Cache) reportCompile(began time.Time) {
	if c.observer.OnCompile != nil {
		c.observer.OnCompile(time.Since(began))
	}
}

// install makes the code of e's next version executable, and returns its address.
func (c *Cache) install(g *generation, e *entry, code []byte) (uint64, error) {
	o := &c.observer
	if o.PerfName == "" {
		return g.arena.Add(code)
	}
	address, err := g.arena.AddAnonymous(code)
	if err != nil {
		return 0, err
	}
	name := fmt.Sprintf("%s%+#x.v%d", o.PerfName, int64(e.pc-o.Entry), len(e.versions))
	return address, perfmap.Add(address, len(code), name)
}
