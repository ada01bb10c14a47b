package device

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/record"
	"github.com/wavejit/wavejit/runtime/internal/watch"
)

// resolveWatching chooses the interpreter for the options that follow every instruction. A region
// of interest is interpreted anyway.
func (o *Options) resolveWatching() error {
	o.Check = o.Check || o.CheckWaits
	what := "checking waits"
	if !o.CheckWaits {
		what = "a trace without a region of interest"
		if o.TraceFolder == "" || len(o.ROI) > 0 || o.Timing == timingDetailed {
			return nil
		}
	}
	if o.Engine == "jit" || o.Host != "" || o.PerfMap {
		return Invalidf("%s takes the interpreter, but the JIT was chosen", what)
	}
	o.Engine = cmp.Or(o.Engine, "interp")
	return nil
}

// ShowsSource reports whether results will name source lines, so that code is worth compiling with them.
func (s *System) ShowsSource() bool {
	o := &s.Options
	return o.Check || o.CaptureFolder != "" || len(o.ROI) > 0 || o.Timing == timingDetailed
}

// traceFile is this process's part of a trace.
type traceFile struct {
	once sync.Once
	file *os.File
	err  error
}

// watched calls run, which executes the queue's plan, under the checks and the trace that the
// options ask for.
func (q *Queue) watched(k *Kernel, rec *record.Dispatch, run func() error) error {
	o := &q.Device.System.Options
	if !o.Check && o.TraceFolder == "" && !q.Device.System.padded.Load() {
		return run()
	}
	tracer, err := q.tracer(k, rec)
	if err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	checker := &watch.Checker{Program: k.program, Explain: func(addr uint64) (string, string) { return q.explainStray(k, addr) }}
	q.plan.Overrun = checker.Overrun
	q.plan.NewWatch = func() (w interp.Watch) {
		if o.Check {
			w.Stray = checker.Stray
		}
		if o.CheckWaits {
			w.Step = checker.NewWaitStep()
		}
		if tracer != nil {
			w.Step = inTurn(w.Step, tracer.NewStep())
		}
		return w
	}
	err = run()
	rec.Findings = checker.Findings()
	for i := range rec.Findings {
		rec.Findings[i].Source = k.Module.sourceOf(rec.Findings[i].PC)
	}
	if tracer != nil {
		if failure := tracer.Finish(); failure != nil && err == nil {
			return fmt.Errorf("tracing kernel %s: %w", k.Info.Name, failure)
		}
	}
	return err
}

type step = func(*interp.Wave, *interp.Inst, uint64)

// inTurn joins two steps, of which the first may be nil.
func inTurn(first, second step) step {
	if first == nil {
		return second
	}
	return func(w *interp.Wave, in *interp.Inst, exec uint64) {
		first(w, in, exec)
		second(w, in, exec)
	}
}

// tracer returns nil if no workgroup of the dispatch is to be traced.
func (q *Queue) tracer(k *Kernel, rec *record.Dispatch) (*watch.Tracer, error) {
	s := q.Device.System
	if s.Options.TraceFolder == "" {
		return nil, nil
	}
	t := &s.trace
	t.once.Do(func() { t.file, t.err = files.CreatePart(s.Options.TraceFolder) })
	var inside []span
	if s.whollyOfInterest() {
		inside = append(inside, everything)
	}
	for _, r := range s.timed.regions {
		if r.dispatches.holds(uint64(rec.Index)) && r.matchesKernel(k.Info.Names()) {
			inside = append(inside, r.groups)
		}
	}
	if t.err != nil || rec.Blit || inside == nil {
		return nil, t.err
	}
	return &watch.Tracer{Program: k.program, Dispatch: rec.Index, Out: t.file, Wanted: func(id [3]uint32) (uint64, bool) {
		number := q.plan.GroupNumber(id)
		return number, slices.ContainsFunc(inside, func(s span) bool { return s.holds(number) })
	}}, nil
}

// explainStray is watch.Checker.Explain for the running dispatch of k.
func (q *Queue) explainStray(k *Kernel, addr uint64) (kind, where string) {
	s := q.Device.System
	a, freed, found := s.Space.Nearest(addr)
	if _, isBuffer := a.Owner.(*Buffer); !found || !isBuffer {
		for _, r := range s.Space.HostRanges() {
			if addr >= r.Start && addr-r.Start < 2*(r.End-r.Start) {
				return record.OutOfBounds, fmt.Sprintf("at offset %d of %d bytes of host memory", addr-r.Start, r.End-r.Start)
			}
		}
		return record.OutOfBounds, fmt.Sprintf("at %#x, which is near no buffer", addr)
	}
	kind, buffer := record.OutOfBounds, "buffer"
	if freed {
		kind, buffer = record.UseAfterFree, "freed buffer"
	}
	where = fmt.Sprintf("at offset %d of a %s of %d bytes", int64(addr-a.Addr), buffer, a.Size)
	arguments, _ := s.Space.Table.Find(q.plan.Kernarg)
	for i, arg := range k.Info.ExplicitArgs() {
		at := q.plan.Kernarg + uint64(arg.Offset)
		if arg.Kind == loader.GlobalBuffer && arguments.Holds(at, 8) && binary.LittleEndian.Uint64(interp.HostBytes(at, 8))-a.Addr < a.Size {
			if where += fmt.Sprint(", argument ", i); arg.Name != "" {
				where += " (" + arg.Name + ")"
			}
			break
		}
	}
	return kind, where
}

// sourceOf returns the "file:line:column" of an instruction, and of the calls that it was inlined through.
func (m *Module) sourceOf(offset uint64) (source []string) {
	for _, at := range m.Object.Stack(offset) {
		source = append(source, fmt.Sprintf("%s:%d:%d", at.File, at.Line, at.Column))
	}
	return source
}
