//go:build !amd64

package fp

const hostFMA = false

func fuseOnHost(_, _, _, _ *float32, _ int) {}
