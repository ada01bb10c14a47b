// Package record defines the result record: what each dispatch did, and the sum of them all.
package record

import "github.com/wavejit/wavejit/timing"

// Schema is the version of the record's JSON form.
const Schema = 1

// Result is the record of a run.
type Result struct {
	Schema     int        `json:"schema"`
	GPU        string     `json:"gpu"`
	Total      Cost       `json:"total"`
	Dispatches []Dispatch `json:"dispatches"`
	// Incomplete says that the records of some dispatches were lost.
	Incomplete bool `json:"incomplete,omitempty"`
}

// New returns an empty record for the named GPU.
func New(gpu string) *Result {
	return &Result{Schema: Schema, GPU: gpu, Dispatches: []Dispatch{}}
}

// Add appends d and counts it in the total.
func (r *Result) Add(d Dispatch) {
	r.Dispatches = append(r.Dispatches, d)
	r.Total.Add(d.Cost)
}

// Cost is the work of one dispatch or of many. Cycles and Seconds are simulated, and zero when
// timing is off.
type Cost struct {
	Instructions    uint64  `json:"instructions"`     // wave instructions
	JITInstructions uint64  `json:"jit_instructions"` // those that ran as generated host code
	HostSeconds     float64 `json:"host_seconds"`     // wall time, compilation included
	Cycles          uint64  `json:"cycles,omitempty"`
	Seconds         float64 `json:"seconds,omitempty"`
	// SharedSeconds is the part of Seconds that was lost to other queues. Cycles leaves it out.
	SharedSeconds float64 `json:"shared_seconds,omitempty"`
	HostTime
}

// Add adds other to c.
func (c *Cost) Add(other Cost) {
	c.Instructions += other.Instructions
	c.JITInstructions += other.JITInstructions
	c.HostSeconds += other.HostSeconds
	c.add(other.HostTime)
	c.Cycles += other.Cycles
	c.Seconds += other.Seconds
	c.SharedSeconds += other.SharedSeconds
}

// Dispatch is the record of one kernel launch.
type Dispatch struct {
	// Index counts the launches of a process from 0. It is -1 for a blit.
	Index  int    `json:"index"`
	Kernel string `json:"kernel"`
	// Blit marks a kernel that a language runtime launched to copy or fill memory.
	Blit bool `json:"blit,omitempty"`
	// Timing names the model that gave Cycles, or is "off".
	Timing string `json:"timing"`

	Grid  [3]uint32 `json:"grid"` // in work-items
	Group [3]uint32 `json:"group"`
	Waves uint64    `json:"waves"`

	Process int `json:"process"`
	Device  int `json:"device"`
	Queue   int `json:"queue"`

	// StartSeconds is the simulated time at which the dispatch began, or nil when timing is off.
	StartSeconds *float64 `json:"start_seconds,omitempty"`
	Cost
	// SlowOpcodes lists those that cost most outside generated code, the costliest first.
	SlowOpcodes []SlowOpcode `json:"slow_opcodes,omitempty"`
	// CyclesLow and CyclesHigh bound the 95% interval, where the model gives one.
	CyclesLow  uint64 `json:"cycles_low,omitempty"`
	CyclesHigh uint64 `json:"cycles_high,omitempty"`

	// Regions lists the regions of interest that hold the dispatch, by their place in the options.
	Regions []int `json:"regions,omitempty"`
	// DetailedCycles is the part of Cycles that belongs to workgroups under detailed timing.
	DetailedCycles uint64 `json:"detailed_cycles,omitempty"`
	// Analysis is nil when timing is off.
	*timing.Analysis

	// Findings lists the errors that checking found.
	Findings []Finding `json:"findings,omitempty"`
	// Error says why the dispatch did not finish.
	Error string `json:"error,omitempty"`
}

// Place gives a dispatch the start and the length that it has among the other queues' work.
func Place(d *Dispatch, start, seconds float64) {
	const rounding = 1e-10
	if d.StartSeconds = &start; seconds > d.Seconds+rounding {
		d.Seconds, d.SharedSeconds = seconds, seconds-d.Seconds
	}
}
