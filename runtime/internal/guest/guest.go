// Package guest joins a program that runs under `wavejit exec` to that command: the options come
// in through the environment, and the records go out through a journal for each process.
package guest

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/core/stall"
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
)

// The variables of the environment. Without them a program gets the default GPU, and keeps no records.
const (
	OptionsVariable = "WAVEJIT_OPTIONS" // a device.Options, as JSON
	JournalVariable = "WAVEJIT_JOURNAL" // the folder of the journals
)

// spareProcs lets the program's threads enter Go at once while every worker is computing.
const spareProcs = 8

// ProgramClock is the clock that the program sees, or nil for the host's.
var ProgramClock timeline.Clock

var process struct {
	once   sync.Once
	system *device.System
	err    error
}

// System returns the GPUs of this process, which OpenCL and HSA share. The first call opens them.
// Unless the user or an earlier process has chosen a GPU, choose names one, or none for the default.
// It reports any failure on standard error.
func System(choose func() string) (*device.System, error) {
	process.once.Do(func() {
		if process.system, process.err = open(choose); process.err != nil {
			Warn("%v", process.err)
		} else {
			adoptMarks(process.system)
		}
	})
	return process.system, process.err
}

// Warn prints a line on the program's standard error.
func Warn(format string, args ...any) { fmt.Fprintf(os.Stderr, "wavejit: "+format+"\n", args...) }

func open(choose func() string) (*device.System, error) {
	var options device.Options
	if text := os.Getenv(OptionsVariable); text != "" {
		if err := json.Unmarshal([]byte(text), &options); err != nil {
			return nil, fmt.Errorf("%s: %w", OptionsVariable, err)
		}
	}
	options.Xnack = options.Xnack || os.Getenv("HSA_XNACK") == "1"
	options.WarmCaches = options.WarmCaches || os.Getenv(warmVariable) == "1"
	device.UseClock(&options, ProgramClock)
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareProcs)
	dir := os.Getenv(JournalVariable)
	system, err := openAgreed(dir, options, choose)
	if err != nil {
		return nil, err
	}
	system.Timeline.KnowThreadsBy(stall.ThreadID)
	if system.Stalls.Host.AddFront(system.Timeline.Working); dir != "" {
		r := &recorder{dir: dir}
		system.Options.OnBegin, system.Options.OnDispatch, system.OnShift = r.begin, r.end, r.shift
	}
	return system, nil
}

// recorder starts its journal at the first dispatch, so that only processes that launch have one.
type recorder struct {
	dir string

	mu      sync.Mutex
	journal *journal
	err     error
}

func (r *recorder) begin(d record.Dispatch) { r.write(note{Began: startOf(&d)}) }

func (r *recorder) end(d record.Dispatch) { r.write(note{Ended: &d}) }

func (r *recorder) shift(serial uint64, start, seconds float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return
	}
	if r.err = r.journal.shift(serial, shift{start, seconds}); r.err != nil {
		reportLoss(r.dir, r.err)
	}
}

func (r *recorder) write(n note) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return
	}
	if r.journal == nil {
		r.journal, r.err = createJournal(r.dir)
	}
	if r.err == nil {
		r.err = r.journal.append(n)
	}
	if r.err != nil {
		reportLoss(r.dir, r.err)
	}
}
