package memory

import (
	"math"

	"github.com/wavejit/wavejit/timing/internal/spec"
)

// Guess plays L2, L3 and the second-level TLB for a miniature. It sees only the miniature's
// accesses. What earlier dispatches left comes from a History, and what the other compute units
// bring in and push out is inferred from how lines are shared within the sample.
type Guess struct {
	capacity  Volume
	clock     Volume // the lines that the whole die, or GPU, has brought in
	scale     Volume // workgroups that share a level, for each one in the sample
	dies      float64
	footprint Volume

	// Ahead is the part of the workgroups that run faster than the miniature's.
	Ahead float64
	began int64

	buffers map[*Buffer]*bufferGuess
	lines   map[uint32]*lineGuess
	pages   map[uint32]*entry
	tlbFits bool

	// Guessed counts the lookups whose answer was neither seen nor all but certain.
	Guessed, Lookups float64
}

type bufferGuess struct {
	Use
	warmth Volume
	kept   Volume // the chance that a line lasts from one scattered access to the next
}

type lineGuess struct {
	groups, latest int32  // of the sample that touch it
	dies           uint64 // a bit for each whose L2 has been asked for it
	level          [levels]struct {
		entry
		seen bool
		used float64 // the clock then
	}
}

// Census counts which workgroups of a sample touch which lines.
type Census struct {
	space   *Space
	lines   map[uint32]*lineGuess
	spare   []lineGuess
	buffers map[*Buffer]*bufferCount
	order   []*bufferCount
	group   int32
}

type bufferCount struct {
	Use
	lines, once, twice, touches float64
	returns                     float64 // by gathers, to a line that their workgroup has touched
}

// NewCensus returns an empty census.
func NewCensus(space *Space) *Census {
	return &Census{space: space, lines: map[uint32]*lineGuess{}, buffers: map[*Buffer]*bufferCount{}}
}

// NextGroup begins the accesses of another workgroup.
func (c *Census) NextGroup() { c.group++ }

// Add counts an access by the current workgroup.
func (c *Census) Add(b *Buffer, addr uint64, writes, gather bool) {
	count := c.buffers[b]
	if count == nil {
		count = &bufferCount{Use: Use{Buffer: b, Low: addr, High: addr}}
		c.buffers[b], c.order = count, append(c.order, count)
	}
	count.Low, count.High, count.Writes = min(count.Low, addr), max(count.High, addr), count.Writes || writes
	line := c.line(c.space.Line(b, addr))
	if line.latest == c.group {
		if gather {
			count.returns++
		}
		return
	}
	line.latest = c.group
	count.touches++
	switch line.groups++; line.groups {
	case 1:
		count.lines++
		count.once++
	case 2:
		count.once--
		count.twice++
	case 3:
		count.twice--
	}
}

func (c *Census) line(number uint32) *lineGuess {
	line := c.lines[number]
	if line == nil {
		if len(c.spare) == 0 {
			c.spare = make([]lineGuess, min(1024, 16+len(c.lines)))
		}
		line, c.spare = &c.spare[0], c.spare[1:]
		c.lines[number] = line
	}
	return line
}

// Uses estimates what the whole dispatch does to each buffer, when the sample is that fraction of
// its work. The lines that the sample missed follow from those that it saw once and twice (the
// estimator of Chao and Lin for sampling without replacement).
func (c *Census) Uses(fraction float64, dies int) []Use {
	uses := make([]Use, len(c.order))
	for i, count := range c.order {
		unseen := 0.0
		if fraction < 1 && count.once > 0 {
			unseen = count.once * count.once / (2*count.twice + count.once*fraction/(1-fraction))
		}
		lines := min(count.lines+unseen, c.space.Lines(count.Buffer))
		use := count.Use
		use.Sharers = max(1, count.once/fraction/max(count.once+lines-count.lines, 1))
		use.Visits = (count.touches + count.returns) / fraction / lines
		use.Twice = count.twice / max(count.once+count.twice, 1)
		use.Lines = Volume{min(lines, count.touches/fraction/float64(dies)), lines}
		use.PerGroup = count.touches / float64(c.group)
		uses[i] = use
	}
	return uses
}

// Guess prepares for a miniature with that share of the GPU to replay the sample of c.
func (c *Census) Guess(gpu *spec.GPU, h *History, uses []Use, share float64) *Guess {
	dies := float64(gpu.ActiveDies())
	g := &Guess{
		capacity: h.capacity, scale: Volume{1 / share / dies, 1 / share}, dies: dies,
		footprint: total(uses), buffers: map[*Buffer]*bufferGuess{}, lines: c.lines, pages: map[uint32]*entry{},
	}
	g.tlbFits = g.footprint[levelL3]*float64(gpu.L1.Line) <= float64(gpu.TLB.Page)*float64(gpu.TLB.L2Entries)
	lifetime := Volume{g.lifetimeAt(uses, levelL2), g.lifetimeAt(uses, levelL3)}
	warmth := h.Warmth(uses)
	for i, use := range uses {
		buffer := &bufferGuess{Use: use, warmth: warmth[i]}
		for level := range levels {
			buffer.kept[level] = -math.Expm1(-use.visits(level, dies) * lifetime[level])
		}
		g.buffers[use.Buffer] = buffer
	}
	return g
}

// visits returns how often a line of a level is touched. Each die sees only its own workgroups.
func (u *Use) visits(level int, dies float64) float64 {
	if level == levelL2 {
		return max(1, u.Visits*u.Lines[levelL3]/dies/max(u.Lines[levelL2], 1))
	}
	return u.Visits
}

// lifetimeAt returns the part of a dispatch in which it touches as many lines as a level holds, if it
// touches each at random times (Che's approximation).
func (g *Guess) lifetimeAt(uses []Use, level int) float64 {
	if g.footprint[level] <= g.capacity[level] {
		return math.Inf(1)
	}
	low, high := 0.0, 8.0
	for range 24 {
		middle, lines := (low+high)/2, 0.0
		for i := range uses {
			lines -= uses[i].Lines[level] * math.Expm1(-uses[i].visits(level, g.dies)*middle)
		}
		if lines < g.capacity[level] {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// known returns what the census knows of a request. Code was not counted: everyone shares it.
func (g *Guess) known(r *Request) (*bufferGuess, *lineGuess) {
	buffer, line := g.buffers[r.Buffer], g.lines[r.Line]
	if buffer == nil {
		buffer = &bufferGuess{Use: Use{Buffer: r.Buffer, Sharers: g.scale[levelL3]}, kept: Volume{1, 1}}
		g.buffers[r.Buffer] = buffer
	}
	if line == nil {
		line = &lineGuess{groups: 1}
		g.lines[r.Line] = line
	}
	return buffer, line
}

// sharers returns how many of the requests that r stands for are for the same line.
func (g *Guess) sharers(r *Request) float64 {
	buffer, line := g.known(r)
	return min(g.sharersOf(buffer, line)/float64(line.groups), g.scale[levelL3])
}

func (g *Guess) sharersOf(buffer *bufferGuess, line *lineGuess) float64 {
	if line.groups > 2 {
		return max(buffer.Sharers, float64(line.groups)*g.scale[levelL3])
	}
	if line.groups == 2 { // by chance, or because all do, if few of its neighbours were seen once
		return 2 * max(buffer.Sharers, buffer.Twice*g.scale[levelL3])
	}
	return buffer.Sharers
}

// draw returns a number from 0 up to 1 that depends only on its arguments.
func draw(line, salt uint32) float64 {
	hash := (line*0x9E37_79B9 + salt) * 0x85EB_CA6B
	hash = (hash ^ hash>>16) * 0xC2B2_AE35
	return float64(hash) / (1 << 32)
}

func (g *Guess) line(level int, at int64, r *Request) (*entry, presence) {
	buffer, line := g.known(r)
	state := &line.level[level]
	sharers := g.sharersOf(buffer, line)
	if level == levelL2 {
		sharers = max(1, sharers/g.dies)
		if own := uint64(1) << r.Die; line.dies&own == 0 && sharers < 2 { // another die's copy is of no use
			line.dies, state.seen = line.dies|own, false
		}
	} else { // only one request of each die gets here
		sharers = min(sharers, g.dies)
	}
	g.Lookups++

	var found presence
	seen, fetched := state.seen, 1/sharers
	luck := draw(r.Line, uint32(g.Lookups))
	switch {
	case seen && luck < retained(g.clock[level]-state.used, g.capacity[level]):
		state.used = g.clock[level]
		return &state.entry, present
	case !seen && luck < buffer.warmth[level]:
		found = present
	default:
		found, fetched = g.shared(level, buffer, sharers, r, at)
	}
	g.clock[level] += g.scale[level] * fetched
	state.seen, state.used, state.stamp = true, g.clock[level], uint32(at)<<1
	if found == present && buffer.Buffer.Past.Dirty && (level == levelL3 || g.dies == 1) ||
		r.Kind >= Write && draw(r.Line, 1) > 1/sharers { // its write-back is another's to pay
		state.stamp |= dirtyBit
	}
	return &state.entry, found
}

// shared decides whether one of the other sharers of a line has fetched it, and gives the chance that
// none has. Scattered accesses come at any time. Regular ones come from workgroups that run together.
func (g *Guess) shared(level int, buffer *bufferGuess, sharers float64, r *Request, at int64) (presence, float64) {
	const gainingLead = 4000 // cycles, until faster workgroups are a miss ahead
	chance, found := 1-1/sharers, coming
	if r.Gather {
		chance, found = chance*buffer.kept[level], present
	} else if g.Ahead > 0 && at > g.began+gainingLead && draw(r.Line, 2) > math.Pow(1-g.Ahead, sharers-1) {
		found = present
	}
	if g.footprint[level] > g.capacity[level] {
		g.Guessed += chance
	}
	if draw(r.Line, ^uint32(g.Lookups)) >= chance {
		found = absent
	}
	return found, 1 - chance
}

func (g *Guess) page(number uint32, at int64, r *Request) (*entry, bool) {
	if e := g.pages[number]; e != nil {
		return e, true
	}
	e := &entry{stamp: uint32(at) << 1}
	g.pages[number] = e
	return e, g.tlbFits && r.Buffer.Past.Mapped
}
