package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/google/pprof/profile"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/timing"
)

// demangler remembers names, of which a long record has few.
type demangler map[string]string

func (names demangler) of(symbol string) string {
	if _, known := names[symbol]; !known {
		names[symbol] = loader.Demangle(symbol)
	}
	return names[symbol]
}

var csvHeader = []string{
	"index", "kernel", "process", "device", "queue", "waves", "instructions", "jit_instructions", "host_seconds", "timing", "error",
	"start_seconds", "seconds", "cycles", "cycles_low", "cycles_high",
	"bottleneck", "ipc", "l1_hit_rate", "l2_hit_rate", "l3_hit_rate", "dram_read_bytes", "dram_write_bytes",
}

// writeCSV writes a row for each dispatch. What was not simulated is left empty.
func writeCSV(path string, record *runtime.Result) error {
	names := demangler{}
	return files.WriteCSV(path, func(yield func([]string) bool) {
		more := yield(csvHeader)
		for i := 0; more && i < len(record.Dispatches); i++ {
			d := &record.Dispatches[i]
			values := []any{
				d.Index, names.of(d.Kernel), d.Process, d.Device, d.Queue, d.Waves, d.Instructions, d.JITInstructions, d.HostSeconds, d.Timing, d.Error, "",
			}
			if d.StartSeconds != nil {
				values[len(values)-1] = *d.StartSeconds
			}
			if d.Cycles > 0 {
				values = append(values, d.Seconds, d.Cycles, d.CyclesLow, d.CyclesHigh)
			}
			if d.Cycles > 0 && d.Analysis != nil {
				m := d.Memory
				values = append(values, d.Bottleneck, d.IPC, m.L1.HitRate, m.L2.HitRate, m.L3.HitRate, m.DRAMReadBytes, m.DRAMWriteBytes)
			}
			row := make([]string, len(csvHeader))
			for column, value := range values {
				row[column] = fmt.Sprint(value)
			}
			more = yield(row)
		}
	})
}

// traceEvent is an event of the Chrome trace format, which Perfetto reads.
type traceEvent struct {
	Name     string         `json:"name"`
	Phase    string         `json:"ph"`
	Start    float64        `json:"ts"` // in microseconds
	Duration float64        `json:"dur,omitempty"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Args     map[string]any `json:"args"`
}

// writeTrace shows each GPU of each process as a process, and its queues as threads.
func writeTrace(path string, record *runtime.Result) error {
	var events []traceEvent
	names, gpus, queues := demangler{}, map[[2]int]int{}, map[queueID]int{}
	for i := range record.Dispatches {
		d := &record.Dispatches[i]
		if d.StartSeconds == nil {
			continue
		}
		gpu, queue := [2]int{d.Process, d.Device}, queueOf(d)
		if gpus[gpu] == 0 {
			gpus[gpu] = len(gpus) + 1
			events = append(events, traceEvent{Name: "process_name", Phase: "M", Process: gpus[gpu],
				Args: map[string]any{"name": fmt.Sprintf("%s %d of process %d", record.GPU, d.Device, d.Process)}})
		}
		if queues[queue] == 0 {
			queues[queue] = len(queues) + 1
			events = append(events, traceEvent{Name: "thread_name", Phase: "M", Process: gpus[gpu], Thread: queues[queue],
				Args: map[string]any{"name": "queue " + strconv.Itoa(d.Queue)}})
		}
		events = append(events, traceEvent{
			Name: names.of(d.Kernel), Phase: "X", Start: *d.StartSeconds * 1e6, Duration: d.Seconds * 1e6, Process: gpus[gpu], Thread: queues[queue],
			Args: map[string]any{"index": d.Index, "cycles": d.Cycles, "instructions": d.Instructions, "grid": d.Grid, "group": d.Group},
		})
	}
	if len(events) == 0 {
		return errors.New("the record has no timeline: it has no dispatches, or timing was off")
	}
	return files.Write(path, func(w io.Writer) error {
		return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events, "displayTimeUnit": "ns"})
	})
}

// writeProfile gives each instruction that was timed in detail its executions, and a share of the
// detailed cycles by how long waves spent at it. The rest goes to its kernel as a whole.
func writeProfile(path string, record *runtime.Result) error {
	p := profiler{functions: map[[2]string]*profile.Function{}}
	p.SampleType = []*profile.ValueType{{Type: "instructions", Unit: "count"}, {Type: "cycles", Unit: "count"}}
	p.Mapping = []*profile.Mapping{{ID: 1, Limit: 1 << 63, File: record.GPU, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}}
	if p.DefaultSampleType = "cycles"; record.Total.Cycles == 0 {
		p.DefaultSampleType = "instructions"
	}
	detailed := map[string]uint64{}
	for _, d := range record.Dispatches {
		detailed[d.Kernel] += d.DetailedCycles
	}
	kernels, _ := sumByKernel(record)
	for _, k := range kernels {
		instructions, cycles := int64(k.Instructions), int64(k.Cycles)
		if k.Analysis != nil {
			var total float64
			for _, in := range k.Code {
				total += float64(in.StallCycles + in.Count)
			}
			for _, in := range k.Code {
				share := int64(ratio(float64(in.StallCycles+in.Count), total) * float64(detailed[k.symbol]))
				p.add(k, in, int64(in.Count), share)
				instructions, cycles = instructions-int64(in.Count), cycles-share
			}
		}
		if instructions > 0 || cycles > 0 {
			p.add(k, timing.InstructionTime{}, instructions, cycles)
		}
	}
	return files.Write(path, p.Write)
}

type profiler struct {
	profile.Profile
	functions map[[2]string]*profile.Function // by kernel and source file
}

func (p *profiler) add(k *kernel, in timing.InstructionTime, instructions, cycles int64) {
	key := [2]string{k.symbol, in.File}
	if p.functions[key] == nil {
		p.functions[key] = &profile.Function{ID: uint64(len(p.Function) + 1), Name: k.Name, SystemName: k.symbol, Filename: in.File}
		p.Function = append(p.Function, p.functions[key])
	}
	location := &profile.Location{
		ID: uint64(len(p.Location) + 1), Mapping: p.Mapping[0], Address: in.Offset,
		Line: []profile.Line{{Function: p.functions[key], Line: int64(in.Line)}},
	}
	sample := &profile.Sample{Location: []*profile.Location{location}, Value: []int64{instructions, cycles}}
	if in.Text != "" {
		sample.Label = map[string][]string{"instruction": {in.Text}}
	}
	p.Location, p.Sample = append(p.Location, location), append(p.Sample, sample)
}
