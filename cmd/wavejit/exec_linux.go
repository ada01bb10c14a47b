package main

import (
	"os/exec"
	"runtime"
	"syscall"
)

// tieToParent has the program killed if this process is. Call release when the program has ended.
func tieToParent(program *exec.Cmd) (release func()) {
	runtime.LockOSThread() // the kernel watches the thread that starts it
	program.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return runtime.UnlockOSThread
}
