package jit

import (
	"fmt"

	"github.com/wavejit/wavejit/jit/internal/lower"
	"github.com/wavejit/wavejit/jit/internal/perfmap"
)

// install makes the code of e's next version executable, and returns its address.
func (c *Cache) install(g *generation, e *entry, code []byte, counters []lower.Counter) (uint64, error) {
	const bytesForCounter = 256 // with its segment's calls and forms
	g.size.Add(int64(len(code) + bytesForCounter*len(counters)))
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counters = append(g.counters, counters...)
	o := &c.options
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
