package memory

import "github.com/wavejit/wavejit/timing/internal/hashing"

// ghost remembers the lines that a cache evicted last, which it might have kept in another order of workgroups.
type ghost struct {
	lost      []eviction // by a hash of the line
	evictions uint32
	lately    uint32 // evictions
}

type eviction struct{ line, at uint32 }

func newGhost(c *cache) ghost {
	const part, slack = 4, 4
	lately := uint32(len(c.entries)/part + 1)
	return ghost{lost: make([]eviction, slack*lately), evictions: lately, lately: lately}
}

// miss follows a miss of line in c, and reports whether it was evicted lately.
func (g *ghost) miss(c *cache, line uint32) (nearlyKept bool) {
	size := uint32(len(g.lost))
	last := g.lost[hashing.Spread(line, size)]
	nearlyKept = last.line == line && g.evictions-last.at < g.lately
	g.evictions++
	evicted := c.evicted.tag ^ c.salt
	g.lost[hashing.Spread(evicted, size)] = eviction{evicted, g.evictions}
	return nearlyKept
}
