//go:build linux && !arm64

package execmem

// publish has nothing to do where instruction caches are coherent.
func publish(_, _ *byte, _ int) {}
