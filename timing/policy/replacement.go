package policy

// Replacement chooses the line that a full set of one cache gives up.
//
// Sampled timing also gives it a copy of the cache that is 16 times smaller, and sees one line in 16.
type Replacement interface {
	// Hit says that the line in a way has been used again.
	Hit(set, way int)

	// Fill says that a line has been put in a way, which was empty or the latest Victim.
	Fill(set, way int, line uint64)

	// Victim returns the way to take from a set that has no empty one.
	Victim(set int) (way int)
}

// Cache is what a Replacement is made for. It has at most 256 ways.
type Cache struct{ Sets, Ways int }

// LRU is the default Replacement, which gives up the least recently used line.
const LRU = "lru"

// Replacements has the values of l1.replacement, gl1.replacement, l2.replacement and l3.replacement.
var Replacements = &Registry[func(Cache) Replacement]{byName: map[string]func(Cache) Replacement{
	LRU:      func(c Cache) Replacement { return newRecency(c) },
	"fifo":   func(c Cache) Replacement { return fifo{newRecency(c)} },
	"random": func(c Cache) Replacement { return &random{ways: uint64(c.Ways)} },
}}

// recency keeps the ways of each set in a ring, from the latest round to the oldest.
type recency struct {
	ways   int
	latest []uint8 // by set
	links  []link  // by set, and then by way
}

type link struct{ newer, older uint8 }

func newRecency(c Cache) *recency {
	r := &recency{c.Ways, make([]uint8, c.Sets), make([]link, 0, c.Sets*c.Ways)}
	for range c.Sets {
		for way := range c.Ways {
			r.links = append(r.links, link{uint8((way + c.Ways - 1) % c.Ways), uint8((way + 1) % c.Ways)})
		}
	}
	return r
}

func (r *recency) Hit(set, way int) {
	ring, latest, used := r.links[set*r.ways:], r.latest[set], uint8(way)
	if oldest := ring[latest].newer; used != latest && used != oldest { // those two need only a turn of the ring
		was := ring[used]
		ring[was.newer].older, ring[was.older].newer = was.older, was.newer
		ring[used] = link{newer: oldest, older: latest}
		ring[oldest].older, ring[latest].newer = used, used
	}
	r.latest[set] = used
}

func (r *recency) Fill(set, way int, _ uint64) { r.Hit(set, way) }

func (r *recency) Victim(set int) int { return int(r.links[set*r.ways+int(r.latest[set])].newer) }

// fifo gives up the line that came first.
type fifo struct{ *recency }

func (fifo) Hit(int, int) {}

// random gives up any line, by a fixed sequence.
type random struct{ ways, state uint64 }

func (*random) Hit(int, int) {}

func (*random) Fill(int, int, uint64) {}

func (r *random) Victim(int) int {
	const multiplier = 6364136223846793005 // of Knuth's linear congruential generator
	r.state = r.state*multiplier + 1
	return int(r.state >> 32 * r.ways >> 32)
}
