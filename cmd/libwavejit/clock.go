//go:build linux

package main

/*
#include "clock.h"

extern uintptr_t wavejit_hip_code_start, wavejit_hip_code_end;
bool wavejit_in_query(void);
*/
import "C"

import (
	"math"

	"github.com/wavejit/wavejit/runtime/tools/exec"
)

func init() {
	if C.wavejit_clock_wanted() {
		exec.UseClock(programClock{origin: C.wavejit_clock_peek()})
	}
}

// programClock is the clock of clock.c, in seconds since its origin.
type programClock struct{ origin C.int64_t }

func (c programClock) Now() float64 { return float64(C.wavejit_clock_peek()-c.origin) / 1e9 }

func (c programClock) Reach(seconds float64) {
	C.wavejit_clock_reach(c.origin + C.int64_t(math.Ceil(seconds*1e9)))
}

func (programClock) SetActivity(a exec.Activity) {
	C.wavejit_clock_set_activity(C.enum_gpu_activity(a))
}

func (programClock) Pinned() bool { return bool(C.wavejit_clock_pinned()) }

func (programClock) Outside(f func()) {
	wasInside := C.wavejit_clock_step_out()
	f()
	C.wavejit_clock_step_back(wasInside)
}

func inQuery() bool { return bool(C.wavejit_in_query()) }

func watchYields(start, end uint64) {
	C.wavejit_hip_code_start, C.wavejit_hip_code_end = C.uintptr_t(start), C.uintptr_t(end)
}

//export wavejitYield
func wavejitYield() bool { return hsaRuntime().Yield() }
