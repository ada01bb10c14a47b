// Package spin waits by polling, for waits that are often shorter than putting a thread to sleep.
package spin

import "time"

const (
	// politeAfter is when a waiter starts to offer its core to other threads.
	politeAfter = 10 * time.Microsecond
	limit       = 150 * time.Microsecond
)

// Until polls ready for a short while, and reports whether it became true. If not, the caller
// should block.
func Until(ready func() bool) bool {
	if ready() {
		return true
	}
	for start := time.Now(); !ready(); {
		waited := time.Since(start)
		if waited > limit {
			return false
		}
		if waited > politeAfter {
			Yield()
		}
	}
	return true
}
