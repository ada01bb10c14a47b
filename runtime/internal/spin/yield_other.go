//go:build !linux

package spin

import "runtime"

// Yield offers the core to another goroutine.
func Yield() { runtime.Gosched() }
