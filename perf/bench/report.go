package bench

import (
	"cmp"
	"fmt"
	"math"
	goruntime "runtime"
	"slices"
	"strings"
)

// schema is the version of a Report's JSON form.
const schema = 1

// Report is the result of Run. It encodes as the JSON that `wavejit bench` writes.
type Report struct {
	Schema int    `json:"schema"`
	GPU    string `json:"gpu"`
	Size   string `json:"size"`
	OS     string `json:"os"`
	Arch   string `json:"arch"`
	Cases  []Case `json:"cases"`
}

// Case is one workload on one engine, back end and thread count. Counts are for one warm run, rates
// are those of the fastest sample, and shares go from 0 to 1.
type Case struct {
	Workload string `json:"workload"`
	Engine   string `json:"engine"`
	Host     string `json:"host,omitempty"`
	Threads  int    `json:"threads"`

	Samples []Sample `json:"samples"`
	Seconds float64  `json:"seconds"`

	Instructions          uint64  `json:"instructions"` // wave instructions
	InstructionsPerSecond float64 `json:"instructions_per_second"`
	NsPerInstruction      float64 `json:"ns_per_instruction"` // of wall time

	CompileSeconds float64    `json:"compile_seconds"` // over all runs, the cold one included
	JITShare       float64    `json:"jit_share"`
	Fallbacks      []Fallback `json:"fallbacks,omitempty"` // the commonest first

	// Flops counts single-precision additions and multiplications, in active and inactive lanes.
	// PeakFlops is how many the host does in a second on these threads, or zero if that is unknown.
	Flops     uint64  `json:"flops"`
	PeakFlops float64 `json:"peak_flops"`
	PeakShare float64 `json:"peak_share"`
}

// Sample is the mean time inside dispatches of some consecutive runs.
type Sample struct {
	Runs    int     `json:"runs"`
	Seconds float64 `json:"seconds"`
}

// Fallback is an instruction that the JIT left to the interpreter, with its share of all that ran.
type Fallback struct {
	Mnemonic string  `json:"mnemonic"`
	Share    float64 `json:"share"`
}

func newReport(o *Options) *Report {
	return &Report{Schema: schema, GPU: o.GPU, Size: string(o.Size), OS: goruntime.GOOS, Arch: goruntime.GOARCH, Cases: []Case{}}
}

// derive fills in what follows from the samples and the counts.
func (c *Case) derive(peak float64) {
	c.Seconds = slices.MinFunc(c.Samples, func(a, b Sample) int { return cmp.Compare(a.Seconds, b.Seconds) }).Seconds
	c.InstructionsPerSecond = float64(c.Instructions) / c.Seconds
	c.NsPerInstruction = 1e9 / c.InstructionsPerSecond
	if c.PeakFlops = peak; peak > 0 {
		c.PeakShare = float64(c.Flops) / c.Seconds / peak
	}
}

// name has the KEY=VALUE parts by which benchstat groups results.
func (c Case) name() string {
	return fmt.Sprintf("%s/engine=%s/host=%s/threads=%d", c.Workload, c.Engine, cmp.Or(c.Host, "none"), c.Threads)
}

const tableRow = "%-11s %-6s %-6s %7v %10s %9s %8s %10s %9s %8s  %s\n"

// TableHeader returns the lines that go above each case's TableRow.
func (r *Report) TableHeader() string {
	return fmt.Sprintf("%s, size %s, timing off\n"+tableRow, r.GPU, r.Size,
		"workload", "engine", "host", "threads", "ms a run", "M inst/s", "ns/inst", "compile ms", "JIT share", "FMA peak", "fallbacks")
}

// TableRow returns a line for people to read.
func (c Case) TableRow() string {
	compile, share, peak := "-", "-", "-"
	if c.Engine == "jit" {
		compile = fmt.Sprintf("%.1f", c.CompileSeconds*1e3)
		share = fmt.Sprintf("%.2f%%", math.Floor(c.JITShare*1e4)/100) // rounded down, so that 100% means all
	}
	if c.PeakShare > 0 {
		peak = fmt.Sprintf("%.1f%%", 100*c.PeakShare)
	}
	var names []string
	for _, f := range c.Fallbacks[:min(len(c.Fallbacks), 3)] {
		names = append(names, fmt.Sprintf("%s %.2g%%", f.Mnemonic, 100*f.Share))
	}
	return fmt.Sprintf(tableRow, c.Workload, c.Engine, cmp.Or(c.Host, "-"), c.Threads,
		fmt.Sprintf("%.2f", c.Seconds*1e3), fmt.Sprintf("%.1f", c.InstructionsPerSecond/1e6), fmt.Sprintf("%.2f", c.NsPerInstruction),
		compile, share, peak, cmp.Or(strings.Join(names, ", "), "-"))
}

// GoHeader returns the configuration lines of Go's benchmark format.
func (r *Report) GoHeader() string {
	return fmt.Sprintf("goos: %s\ngoarch: %s\ngpu: %s\nsize: %s\n", r.OS, r.Arch, r.GPU, r.Size) +
		"Unit inst/s better=higher\nUnit jit-% better=higher\nUnit peak-% better=higher\n"
}

// GoLines returns a line of Go's benchmark format for each sample. What was measured once for all
// the samples is on the first alone.
func (c Case) GoLines() string {
	var b strings.Builder
	name := c.name()
	for i, s := range c.Samples {
		rate := float64(c.Instructions) / s.Seconds
		fmt.Fprintf(&b, "Benchmark%s%s\t%d\t%.0f ns/op\t%.0f inst/s\t%.4g ns/inst",
			strings.ToUpper(name[:1]), name[1:], s.Runs, s.Seconds*1e9, rate, 1e9/rate)
		if c.PeakShare > 0 {
			fmt.Fprintf(&b, "\t%.4g peak-%%", 100*c.PeakShare*c.Seconds/s.Seconds)
		}
		if i == 0 && c.Engine == "jit" {
			fmt.Fprintf(&b, "\t%.0f compile-ns\t%.3f jit-%%", c.CompileSeconds*1e9, 100*c.JITShare)
		}
		b.WriteByte('\n')
	}
	return b.String()
}
