package execmem

// publish makes the bytes written through one view of some memory visible to every core's
// instruction fetches through another. A core must still run an ISB before it jumps there.
//
//go:noescape
func publish(written, executable *byte, size int)
