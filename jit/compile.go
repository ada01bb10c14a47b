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
	"github.com/wavejit/wavejit/jit/internal/codegen"
	"github.com/wavejit/wavejit/jit/internal/ir"
	"github.com/wavejit/wavejit/jit/internal/lower"
)

var errInstall = errors.New("installing host code")

// compile adds a version to e, which is where w stands, unless it is no more specialised than a
// rival, which may be nil. The caller holds the entry's lock.
//
// If that fails, no more of the module is compiled. The interpreter gives the same results, so only a
// refusal by the system, which the user can mend, is returned.
func (c *Cache) compile(g *generation, e *entry, w *interp.Wave, rival *version) (err error) {
	if c.failed.Load() {
		return nil
	}
	if c.policy.strict {
		return c.addVersion(g, e, w, rival)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = c.failure(e, fmt.Errorf("%v", cause))
		}
		if err == nil {
			return
		}
		c.failed.Store(true)
		if !errors.Is(err, errInstall) {
			warnOfFailure(err)
			err = nil
		}
	}()
	return c.addVersion(g, e, w, rival)
}

func (c *Cache) failure(e *entry, cause error) error {
	return fmt.Errorf("compiling the code at %#x: %w", e.pc-c.program.Code.Start, cause)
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
	next := g.layout.Link()
	options := lower.Options{
		Length: c.policy.traceLength, Bold: len(e.versions) < c.policy.boldVersions, Fail: ir.Exit{Link: e.link, Via: next},
		Level: e.level, Stepped: e.stepped, Starts: e.starts != 0, IDRegister: int(e.starts) - 1, Careful: e.retreat,
	}
	if len(e.versions) < c.policy.maxVersions {
		options.History = g.history
	}
	for {
		err := c.tryVersion(g, e, w, rival, options)
		if !errors.Is(err, codegen.ErrTooLarge) || options.Length == 1 {
			return err
		}
		options.Length /= 2
	}
}

func (c *Cache) tryVersion(g *generation, e *entry, w *interp.Wave, rival *version, options lower.Options) error {
	r := c.record(g, e, w, options)
	if r == nil {
		if len(e.versions) == 0 {
			e.count.Store(interpretedOnly)
		}
		return nil
	}
	defer r.Release()
	v := &version{next: options.Fail.Via, counter: r.Counters[0].Offset, retreat: r.Retreat}
	if options.History != nil {
		v.declined = slices.Concat(r.Declined, []int{math.MaxInt})
	}
	if rival != nil && slices.Compare(v.declined, rival.declined) <= 0 {
		return nil
	}
	c.compiled.Add(int64(r.Length))
	c.credit.Add(-int64(r.Length) * c.policy.compileCost)
	if err := c.host.provideRoutines(r.Trace, c.options.PerfName != ""); err != nil {
		return err
	}
	code, err := codegen.Compile(r.Trace, c.host.backend, g.layout)
	if err != nil {
		return c.failure(e, err)
	}
	if v.code, err = c.install(g, e, code, r.Counters); err != nil {
		return fmt.Errorf("%w: %w", errInstall, err)
	}
	e.versions = append(e.versions, v)
	e.count.Add(1)
	if int(g.size.Load())+len(g.layout.Contents().Image) > c.policy.maxBytes && c.current.Load() == g {
		c.empty()
	}
	return nil
}

// copies holds the waves that recording uses up.
var copies = sync.Pool{New: func() any { return new(interp.Wave) }}

// record is the only part of compiling that threads cannot do side by side.
func (c *Cache) record(g *generation, e *entry, w *interp.Wave, options lower.Options) *lower.Recording {
	shadow := copies.Get().(*interp.Wave)
	*shadow = *w
	c.mu.Lock()
	wrecked := c.wrecked
	c.wrecked = true // unless this returns
	defer func() {
		c.size.Store(int64(c.graph.Size()))
		c.mu.Unlock()
		shadow.Group = nil
		copies.Put(shadow)
	}()
	if wrecked {
		return nil
	}
	recorder := lower.Recorder{
		Graph: c.graph, Host: c.host.backend.Host, Layout: g.layout,
		Link: func(pc uint64, mode uint32, retreat bool) int32 {
			return g.entry(place{pc: pc, mode: mode, flavour: e.flavour, retreat: retreat}).link
		},
	}
	r := recorder.Record(shadow, options)
	c.wrecked = false
	return r
}
