package spin

import "golang.org/x/sys/unix"

// Yield offers the core to another thread.
func Yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
