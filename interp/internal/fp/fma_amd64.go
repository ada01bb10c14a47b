package fp

import "golang.org/x/sys/cpu"

// Go has no single-precision FMA on amd64, and it is the commonest instruction of many kernels.
var hostFMA = cpu.X86.HasFMA && cpu.X86.HasAVX

//go:noescape
func fuseOnHost(d, a, b, c *float32, n int)
