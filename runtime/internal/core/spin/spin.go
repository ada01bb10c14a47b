// Package spin waits by polling, for waits that are often shorter than putting a thread to sleep.
package spin

import "time"

// limit covers the gap between a program's launches.
const limit = 100 * time.Microsecond

// Until polls ready for a short while, and reports whether it became true. If not, the caller
// should block. It never yields: on a busy host a thread that does waits out every other thread's
// time slice, while one that blocks is woken at once.
func Until(ready func() bool) bool {
	if ready() {
		return true
	}
	for start := time.Now(); !ready(); {
		if time.Since(start) > limit {
			return false
		}
	}
	return true
}
