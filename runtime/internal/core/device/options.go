package device

import (
	"cmp"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/timing"
)

// Limits on the options.
const (
	maxDevices = 64
	maxThreads = 4096
)

// The timing modes.
const (
	TimingOff      = "off"
	TimingSampled  = "sampled"
	TimingDetailed = "detailed"
)

// The clocks.
const (
	ClockSimulated = "simulated"
	ClockHost      = "host"
)

// EventLevels gives the meanings of Options.Events.
var EventLevels = map[string]interp.Level{"": interp.Totals, "summaries": interp.Summaries, "everything": interp.Everything}

// defaultThreads is read before a program that embeds us can raise GOMAXPROCS for its own threads.
var defaultThreads = runtime.GOMAXPROCS(0)

// Options says what to emulate, and how. The zero value is one default GPU on the fastest engine.
type Options struct {
	// GPU is the name of a built-in description, or the path of a TOML file.
	GPU string `json:"gpu,omitempty"`
	// Set overrides fields of the description, each as KEY=VALUE.
	Set []string `json:"set,omitempty"`
	// Devices is the number of such GPUs. Zero means one.
	Devices int `json:"devices,omitempty"`

	// Timing is "off", "detailed" or "sampled", the default.
	Timing string `json:"timing,omitempty"`
	// Error is the half-width of the interval that sampled timing aims for. Zero means 0.05.
	Error float64 `json:"error,omitempty"`
	// Clock is what a program under `wavejit exec` reads from its own clocks: "host", or "simulated", the default
	// unless timing is off.
	Clock string `json:"clock,omitempty"`
	// ROI lists regions of interest, which get detailed timing whatever Timing says. Each has any of
	// the keys of "kernel=GLOB,dispatch=A-B,groups=A-B".
	ROI []string `json:"roi,omitempty"`
	// WarmCaches says that the program will begin regions. The caches are then followed even with
	// timing off, and a capture or trace keeps to the regions.
	WarmCaches bool `json:"warm_caches,omitempty"`

	// Engine is "jit" or "interp". The default is the JIT, where the host has a back end.
	Engine string `json:"engine,omitempty"`
	// Host names the JIT's back end. The default is the best that the host has.
	Host string `json:"host,omitempty"`
	// Threads is the most host threads that work on one dispatch. Zero means one for each core.
	Threads int `json:"threads,omitempty"`

	// Check finds memory errors exactly to the byte, races and uses of unset memory. They go to a
	// dispatch's Findings, and the kernel goes on. CheckWaits also finds missing s_waitcnts.
	// CheckMemoryOnly leaves out races and unset memory, and costs little. Both imply Check.
	Check           bool `json:"check,omitempty"`
	CheckWaits      bool `json:"check_waits,omitempty"`
	CheckMemoryOnly bool `json:"check_memory_only,omitempty"`
	// Suppress drops the findings that match any of its rules, each KIND:PATTERN.
	Suppress []string `json:"suppress,omitempty"`
	// Xnack lets kernels touch all of the host program's memory, as demand paging does.
	Xnack bool `json:"xnack,omitempty"`

	// Unattended promises that the program leaves the GPU alone while a launch runs. Waves that can
	// only wait then fail with a deadlock. Otherwise they wait for the program, or for their context.
	Unattended bool `json:"-"`
	// Stdout and Stderr get what kernels print. The defaults are the process's own.
	Stdout, Stderr io.Writer `json:"-"`

	// CaptureFolder is where each process records its dispatches. capture.Record sets it.
	CaptureFolder string `json:"capture_folder,omitempty"`
	// TraceFolder is where each process writes its trace. capture.Log sets it.
	TraceFolder string `json:"trace_folder,omitempty"`

	// OnDispatch, if set, is given the record of every dispatch that began, one at a time.
	OnDispatch func(record.Dispatch) `json:"-"`
	// OnBegin, if set, is told of each dispatch as it begins. Several threads may call it at once.
	OnBegin func(record.Dispatch) `json:"-"`
	// OnTimed, if set, is given every instruction that gets detailed timing, with the Index of its dispatch. It must
	// not use the GPU, and several threads may call it at once for different dispatches.
	OnTimed func(dispatch int, e timing.Event) `json:"-"`

	// PerfMap names the JIT's code for Linux's perf, in /tmp/perf-PID.map.
	PerfMap bool `json:"perf_map,omitempty"`
	// Events, which is "summaries" or "everything", has all workgroups emit that level of the event
	// stream even if nothing reads it. It is for measuring what the level costs.
	Events string `json:"events,omitempty"`

	observers    []Observer
	programClock timeline.Clock
}

// UseClock has every System that is opened with options drive the program's clock.
func UseClock(options *Options, clock timeline.Clock) { options.programClock = clock }

// resolve checks the options and fills in their defaults.
func (o *Options) resolve() error {
	o.GPU = cmp.Or(o.GPU, timing.DefaultGPU)
	o.Stdout, o.Stderr = cmp.Or[io.Writer](o.Stdout, os.Stdout), cmp.Or[io.Writer](o.Stderr, os.Stderr)
	o.Devices = cmp.Or(o.Devices, 1)
	o.Threads = cmp.Or(o.Threads, defaultThreads)
	switch {
	case o.Devices < 0 || o.Devices > maxDevices:
		return Invalidf("the number of devices must be from 1 to %d, not %d", maxDevices, o.Devices)
	case o.Threads < 0 || o.Threads > maxThreads:
		return Invalidf("the number of threads must be from 1 to %d, not %d", maxThreads, o.Threads)
	}
	if err := o.resolveTiming(); err != nil {
		return err
	}
	if _, known := EventLevels[o.Events]; !known {
		return Invalidf("unknown level of events %q: choose summaries or everything", o.Events)
	}
	o.Check = o.Check || o.CheckWaits || o.CheckMemoryOnly
	if len(o.Suppress) > 0 && !o.Check {
		return Invalidf("findings are to be suppressed, but checking is off: add --check")
	}
	if _, err := record.ParseSuppressions(o.Suppress); err != nil {
		return WithKind(ErrInvalid, err)
	}
	return o.resolveEngine()
}

func (o *Options) resolveTiming() error {
	o.Timing = cmp.Or(o.Timing, TimingSampled)
	switch {
	case !slices.Contains([]string{TimingOff, TimingSampled, TimingDetailed}, o.Timing):
		return Invalidf("unknown timing mode %q: choose off, sampled or detailed", o.Timing)
	case o.Error != 0 && o.Timing != TimingSampled:
		return Invalidf("an error was given for sampling to aim for, but timing is %s", o.Timing)
	case o.Error != 0 && !(o.Error >= 1e-6 && o.Error < 1):
		return Invalidf("the error must be from 0.0001%% up to 100%%, not %g%%", 100*o.Error)
	case !slices.Contains([]string{"", ClockSimulated, ClockHost}, o.Clock):
		return Invalidf("unknown clock %q: choose simulated or host", o.Clock)
	case o.Clock == ClockSimulated && o.Timing == TimingOff:
		return Invalidf("the clock cannot be simulated, since timing is off")
	case o.Timing == TimingOff:
		o.Clock = ClockHost
	}
	o.Clock = cmp.Or(o.Clock, ClockSimulated)
	_, err := parseRegions(o.ROI)
	return err
}
