// Package jit runs guest code as generated host code.
//
// A wave that reaches warm code is followed by a recorder, which makes a trace specialised on what
// it sees. Guards that keep failing bring further versions of the trace, each assuming less, and
// in the end one that assumes nothing. The interpreter runs cold code and rare instructions.
package jit

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/access"
	"github.com/wavejit/wavejit/jit/internal/codegen"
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
	traceLength: 2048, boldVersions: 4, maxVersions: 16, maxBytes: 32 << 20,
	freeCredit: 65536, compileCost: 16, warmMisses: 3, longestTurn: 1 << 15,
	firstReview: 1 << 14, doubtedHits: 256, maxDoubts: 6, strict: ir.Strict,
}

// Options says how to make a program's code.
type Options struct {
	Host string // one of the back ends that Hosts names

	// PerfName, if set, puts the traces in /tmp/perf-PID.map, each named by it, by its distance
	// from the address Entry, and by its version.
	PerfName string
	Entry    uint64
}

// Cache holds the generated code of one program, which all its engines share.
type Cache struct {
	program *interp.Program
	host    *host
	policy  policy
	options Options

	credit  atomic.Int64 // in instructions interpreted
	current atomic.Pointer[generation]

	mu       sync.Mutex // guards what follows, and every generation
	graph    *lower.Graph
	compiled int64 // instructions
	failed   bool
}

// generation is the code that a cache has made since it was last emptied. It lasts for as long as
// an engine uses it.
type generation struct {
	arena    execmem.Arena
	layout   *frame.Layout
	history  access.History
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
}

// flavour is how code is run and observed. Traces lead only to others of their own.
type flavour struct {
	level   interp.Level
	stepped bool
}

// entry is the code for one place.
type entry struct {
	place
	link     int32
	versions []*version
	count    atomic.Int32 // of versions, or interpretedOnly
	doubts   atomic.Int32
}

// interpretedOnly marks an entry whose first instruction generated code cannot run.
const interpretedOnly = -1

// version is one trace.
type version struct {
	code    uint64
	next    int32 // the link that it follows if its first guards fail
	counter int32 // of its first segment

	// declined is lower.Recording's, and then the greatest int. The more specialised of two
	// versions has the greater list. The one that assumes nothing has none.
	declined []int
}

// New returns an empty cache.
func New(program *interp.Program, options Options) (*Cache, error) {
	h, err := findHost(options.Host)
	if err != nil {
		return nil, err
	}
	c := newCache(program, h, defaultPolicy)
	c.options = options
	return c, nil
}

func newCache(program *interp.Program, h *host, p policy) *Cache {
	c := &Cache{program: program, host: h, policy: p, graph: lower.NewGraph(program)}
	c.credit.Store(p.freeCredit * p.compileCost)
	c.empty()
	return c
}

func (c *Cache) empty() {
	c.current.Store(&generation{
		layout: frame.NewLayout(c.host.stubs.Leave), history: access.History{},
		entries: map[place]*entry{}, byLink: map[int32]*entry{},
	})
}

// Compiles reports whether generated code runs an instruction of the program, under the usual
// floating-point modes, rather than fall back to the interpreter.
func Compiles(program *interp.Program, in *interp.Inst) bool {
	return lower.Compiles(program.Target, program.Lanes, in)
}

func (g *generation) entry(at place) *entry {
	e := g.entries[at]
	if e == nil {
		e = &entry{place: at, link: g.layout.Link()}
		g.entries[at], g.byLink[e.link] = e, e
	}
	return e
}

// worthCompiling reports whether an entry that has so many versions, and has missed so many times
// since the last, should get another.
func (c *Cache) worthCompiling(versions int, misses int64) bool {
	p, credit := &c.policy, c.credit.Load()
	switch {
	case credit <= 0 || versions > p.maxVersions:
		return false
	case versions == 0:
		return misses >= p.warmMisses || c.young()
	default:
		return misses >= p.warmMisses<<(versions/3)
	}
}

func (c *Cache) young() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.compiled < c.policy.freeCredit
}

var errInstall = errors.New("installing host code")

// copies holds the waves that recording uses up.
var copies = sync.Pool{New: func() any { return new(interp.Wave) }}

// compile adds a version to e, which is where w stands, unless it is no more specialised than a
// rival, which may be nil. The caller holds the lock.
//
// If that fails, the cache compiles no more, since its graph may be half built. The interpreter gives
// the same results, so only a refusal by the system, which the user can mend, is returned.
func (c *Cache) compile(g *generation, e *entry, w *interp.Wave, rival *version) (err error) {
	if c.failed {
		return nil
	}
	if c.policy.strict {
		return c.addVersion(g, e, w, rival)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("compiling the code at %#x: %v", e.pc-c.program.Code.Start, cause)
		}
		if err == nil {
			return
		}
		c.failed = true
		c.credit.Store(math.MinInt64)
		if !errors.Is(err, errInstall) {
			warnOfFailure(err)
			err = nil
		}
	}()
	return c.addVersion(g, e, w, rival)
}

var (
	warnings io.Writer = os.Stderr
	warned   atomic.Bool
)

func warnOfFailure(err error) {
	if !warned.Swap(true) {
		fmt.Fprintf(warnings, "wavejit: a kernel runs in the interpreter, which is right but slow, because of a bug in the JIT: %v\n", err)
	}
}

func (c *Cache) addVersion(g *generation, e *entry, w *interp.Wave, rival *version) error {
	recorder := lower.Recorder{
		Graph: c.graph, Host: c.host.backend.Host, Layout: g.layout,
		Link: func(pc uint64, mode uint32) int32 { return g.entry(place{pc: pc, mode: mode, flavour: e.flavour}).link },
	}
	v := &version{next: g.layout.Link()}
	options := lower.Options{Bold: len(e.versions) < c.policy.boldVersions, Fail: ir.Exit{Link: e.link, Via: v.next}}
	options.Level, options.Stepped = e.level, e.stepped
	options.Starts, options.IDRegister = e.starts != 0, int(e.starts)-1
	if len(e.versions) < c.policy.maxVersions {
		options.History = g.history
	}
	shadow := copies.Get().(*interp.Wave)
	defer func() {
		shadow.Group = nil
		copies.Put(shadow)
	}()
	for options.Length = c.policy.traceLength; ; options.Length /= 2 {
		*shadow = *w
		r := recorder.Record(shadow, options)
		if r == nil {
			if len(e.versions) == 0 {
				e.count.Store(interpretedOnly)
			}
			return nil
		}
		if options.History != nil {
			v.declined = slices.Concat(r.Declined, []int{math.MaxInt})
		}
		if rival != nil && slices.Compare(v.declined, rival.declined) <= 0 {
			return nil
		}
		c.compiled += int64(r.Length)
		c.credit.Add(-int64(r.Length) * c.policy.compileCost)
		if err := c.host.provideRoutines(r.Trace, c.options.PerfName != ""); err != nil {
			return err
		}
		code, err := codegen.Compile(r.Trace, c.host.backend, g.layout)
		if errors.Is(err, codegen.ErrTooLarge) && options.Length > 1 {
			continue
		}
		if err != nil {
			return fmt.Errorf("compiling the code at %#x: %w", e.pc-c.program.Code.Start, err)
		}
		if v.code, err = c.install(g, e, code); err != nil {
			return fmt.Errorf("%w: %w", errInstall, err)
		}
		v.counter = r.Counters[0].Offset
		g.counters, e.versions = append(g.counters, r.Counters...), append(e.versions, v)
		e.count.Add(1)
		if g.arena.Size+len(g.layout.Image) > c.policy.maxBytes && c.current.Load() == g {
			c.empty()
		}
		return nil
	}
}
