package opencl

import (
	"fmt"
	"sync"

	"github.com/wavejit/wavejit/runtime/internal/core/device"
	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

var (
	moving   = map[*queue]struct{}{} // the queues that will get on without the program
	executed uint64                  // commands, in all queues
	undone   int                     // commands yet to finish, but for markers and barriers
	exiting  bool                    // no callback runs any more: its code and data may be gone
)

// working is the platform's stall.Front.
func working() (count int, done uint64) {
	lock()
	defer mu.Unlock()
	return len(moving) + callbacksRunning, executed
}

// BeforeExit must come when the program exits. It finishes the commands that can run. A kernel that
// can only wait for the program ends in a deadlock, and commands behind a user event are abandoned.
func BeforeExit() {
	lock()
	defer mu.Unlock()
	if thePlatform != nil {
		exiting = true
		thePlatform.system.Stalls.Host.Depart()
		waitWhile(func() bool { return runnable > 0 })
		if runnable == 0 && undone > 0 {
			abandonOnce.Do(abandon)
		}
	}
}

var abandonOnce sync.Once

// abandon leaves one failed record for the commands that will never run, by which `exec` fails.
func abandon() {
	reason := fmt.Sprintf("abandoned: OpenCL commands were queued behind a user event that the program never set (%d in all)", undone)
	guest.Warn("%s", reason)
	if note := thePlatform.system.Options.OnDispatch; note != nil {
		note(record.Dispatch{Index: -1, Kernel: "queued commands", Blit: true, Timing: device.TimingOff, Error: reason})
	}
}
