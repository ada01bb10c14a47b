// Package jit runs guest code as generated host code.
//
// A wave that reaches warm code is followed by a recorder, which makes a trace specialised on what
// it sees. Guards that keep failing bring further versions of the trace, each assuming less, and
// in the end one that assumes nothing. The interpreter runs cold code and rare instructions.
package jit

import (
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/execmem"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/ir"
	"github.com/wavejit/wavejit/jit/internal/lower"
)

// policy says when and how much to compile.
type policy struct {
	traceLength  int // in instructions
	boldVersions int // of one entry, which assume even outcomes that have gone both ways
	maxVersions  int // after which comes the one that assumes nothing
	maxBytes     int // of code and data, past which a cache starts afresh

	// Compiling an instruction costs about as much as interpreting it compileCost times. Up to
	// freeCredit instructions are compiled at first sight. Beyond that, code must have missed
	// warmMisses times, and compiling is paid for out of the time spent interpreting.
	freeCredit, compileCost, warmMisses int64

	longestTurn int64 // bounds how long a wave can spin on another wave of its group

	// An engine first reviews its versions after this much fuel, and then ever more rarely. An entry
	// is recorded again at most maxDoubts times, once it has run doubtedHits times.
	firstReview int64
	doubtedHits uint64
	maxDoubts   int32

	strict bool // a failure to compile ends the run
}

var defaultPolicy = policy{
	traceLength: 2048, boldVersions: 8, maxVersions: 20, maxBytes: 32 << 20,
	freeCredit: 65536, compileCost: 64, warmMisses: 3, longestTurn: 1 << 15,
	firstReview: 1 << 14, doubtedHits: 256, maxDoubts: 6, strict: ir.Strict,
}

// Options says how to make a kernel's code.
type Options struct {
	Host string // one of the back ends that Hosts names

	// PerfName, if set, puts the traces in /tmp/perf-PID.map, each named by it, by its distance
	// from the address Entry, and by its version.
	PerfName string
	Entry    uint64
}

// Module is what the kernels of one program share: all that is known of the guest code itself. Host code
// is each kernel's own, since a trace runs through calls and is specialised on what its caller passes.
type Module struct {
	program *interp.Program
	failed  atomic.Bool // the compiler has

	mu      sync.Mutex // held while a trace is recorded
	graph   *lower.Graph
	wrecked bool         // a recording has panicked, so the graph may be half built
	size    atomic.Int64 // of the graph
}

// NewModule returns one of which nothing is known yet.
func NewModule(program *interp.Program) *Module {
	return &Module{program: program, graph: lower.NewGraph(program)}
}

// Size returns about how many bytes m takes, without its program and its caches.
func (m *Module) Size() int { return int(m.size.Load()) }

// Cache holds the generated code of one kernel, which all its engines share.
type Cache struct {
	*Module
	host    *host
	policy  policy
	options Options

	credit   atomic.Int64 // in instructions interpreted
	compiled atomic.Int64 // instructions
	current  atomic.Pointer[generation]

	// aside is the bytes of the engines, and of past generations, which idle engines may still hold.
	aside atomic.Int64
}

// generation is the code that a cache has made since it was last emptied. It lasts for as long as
// an engine uses it.
type generation struct {
	layout  *frame.Layout
	history access.History // guarded by the module's lock
	size    atomic.Int64   // about the bytes of it all

	mu       sync.Mutex // is never held for long
	arena    execmem.Arena
	entries  map[place]*entry
	byLink   map[int32]*entry
	counters []lower.Counter
}

// place is where a wave can enter generated code.
type place struct {
	pc   uint64
	mode uint32
	flavour

	// starts is zero, unless the wave has yet to be given its first registers. Then it is one more
	// than the number of the register that gets the group's id.
	starts uint32

	retreat bool // see lower.Options.Careful
}

// flavour is how code is run and observed. Traces lead only to others of their own.
type flavour struct {
	level   interp.Level
	stepped bool
}

// entry is the code for one place.
type entry struct {
	place
	link   int32
	count  atomic.Int32 // of versions, or interpretedOnly
	doubts atomic.Int32

	mu       sync.Mutex // held while a version is made, so only the threads that need this very code wait
	versions []*version
}

// interpretedOnly marks an entry whose first instruction generated code cannot run.
const interpretedOnly = -1

// version is one trace.
type version struct {
	code    uint64
	next    int32 // the link that it follows if its first guards fail
	counter int32 // of its first segment
	retreat int32 // the link that it follows if it loses a bet on lanes; zero if it makes none

	// declined is lower.Recording's, and then the greatest int. The more specialised of two
	// versions has the greater list. The one that assumes nothing has none.
	declined []int
}

// NewCache returns an empty cache for one of m's kernels.
func (m *Module) NewCache(options Options) (*Cache, error) {
	h, err := findHost(options.Host)
	if err != nil {
		return nil, err
	}
	c := m.newCache(h, defaultPolicy)
	c.options = options
	return c, nil
}

func (m *Module) newCache(h *host, p policy) *Cache {
	c := &Cache{Module: m, host: h, policy: p}
	c.credit.Store(p.freeCredit * p.compileCost)
	c.empty()
	return c
}

// Size returns about how many bytes c and its engines take, without its module.
func (c *Cache) Size() int { return int(c.current.Load().size.Load() + c.aside.Load()) }

func (c *Cache) empty() {
	const leastBytes = 32 << 10 // for its tables, and the first pages of its code
	g := &generation{
		layout: frame.NewLayout(c.host.stubs.Leave), history: access.History{},
		entries: map[place]*entry{}, byLink: map[int32]*entry{},
	}
	g.size.Store(leastBytes)
	if past := c.current.Swap(g); past != nil {
		c.aside.Add(past.size.Load())
	}
}

// Compiles reports whether generated code runs an instruction of the program, under the usual
// floating-point modes, rather than fall back to the interpreter.
func Compiles(program *interp.Program, in *interp.Inst) bool {
	return lower.Compiles(program.Target, program.Lanes, in)
}

func (g *generation) entry(at place) *entry {
	const bytesEach = 384 // with what engines keep of it
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.entries[at]
	if e == nil {
		g.size.Add(bytesEach)
		e = &entry{place: at, link: g.layout.Link()}
		g.entries[at], g.byLink[e.link] = e, e
	}
	return e
}

func (g *generation) entryAt(link int32) *entry {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.byLink[link]
}

// worthCompiling reports whether an entry that has so many versions, and has missed so many times
// since the last, should get another.
func (c *Cache) worthCompiling(versions int, misses int64) bool {
	p, credit := &c.policy, c.credit.Load()
	switch {
	case credit <= 0 || c.failed.Load() || versions > p.maxVersions:
		return false
	case versions == 0:
		return misses >= p.warmMisses || c.compiled.Load() < p.freeCredit
	default:
		return misses >= p.warmMisses<<(versions/3)
	}
}
