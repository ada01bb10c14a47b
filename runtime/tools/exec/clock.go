package exec

import (
	"github.com/wavejit/wavejit/runtime/internal/core/timeline"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// clockVariable has the library give a process the simulated clock. It is read in C, before Go starts.
const clockVariable = "WAVEJIT_SIMULATED_CLOCK"

// Activity is what the GPUs are doing, as far as the program's clock cares.
type Activity = timeline.Activity

// UseClock names the clock that a program sees, from inside one that a Session runs. It must come before
// the first use of the GPU.
func UseClock(clock timeline.Clock) { guest.ProgramClock = clock }
