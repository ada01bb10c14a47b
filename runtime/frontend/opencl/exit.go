package opencl

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

var (
	undone    atomic.Int64 // commands yet to end, but for markers and barriers
	unretired atomic.Int64 // commands that have ended, and whose callbacks may have yet to run
	exiting   bool         // no callback runs any more: its code and data may be gone
)

// working is the platform's stall.Front, beside the timeline's.
func working() (count int, done uint64) {
	return int(unretired.Load()) + int(callbacksRunning.Load()), 0
}

// BeforeExit must come when the program exits. It finishes the commands that can run. A kernel that
// can only wait for the program ends in a deadlock, and commands behind a user event are abandoned.
func BeforeExit() {
	lock()
	defer mu.Unlock()
	if thePlatform != nil {
		exiting = true
		thePlatform.system.Stalls.Host.Depart()
		t := theTimeline()
		unlocked(func() { t.Drain(inCallback) })
		if lanes, _ := t.Working(); lanes == 0 && undone.Load() > 0 {
			abandonOnce.Do(abandon)
		}
	}
}

var abandonOnce sync.Once

// abandon leaves one failed record for the commands that will never run, by which `exec` fails.
func abandon() {
	reason := fmt.Sprintf("abandoned: OpenCL commands were queued behind a user event that the program never set (%d in all)", undone.Load())
	guest.Warn("%s", reason)
	thePlatform.system.Record(&record.Dispatch{Index: -1, Kernel: "queued commands", Blit: true, Timing: device.TimingOff, Error: reason})
}
