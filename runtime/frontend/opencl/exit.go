package opencl

var (
	moving   = map[*queue]struct{}{} // the queues that will get on without the program
	executed uint64                  // commands, in all queues
	exiting  bool                    // no callback runs any more: its code and data may be gone
)

// working is the platform's stall.Front.
func working() (count int, done uint64) {
	lock()
	defer mu.Unlock()
	return len(moving) + callbacksRunning, executed
}

// BeforeExit must come when the program exits. It finishes the commands that can run. A kernel that
// can only wait for the program ends in a deadlock.
func BeforeExit() {
	lock()
	defer mu.Unlock()
	if thePlatform != nil {
		exiting = true
		thePlatform.system.Stalls.Host.Depart()
		waitWhile(func() bool { return runnable > 0 })
	}
}
