//go:build !amd64 && !arm64

package interp

// Host programs load the library only on amd64 and arm64, so elsewhere the settings are Go's own.
func resetFloatControl() {}
