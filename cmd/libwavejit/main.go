//go:build linux

// Command libwavejit is the shared library that programs load, both as an OpenCL ICD and as the HSA
// runtime. It holds only the C boundary. The Makefile links it, with exports.map and startup.ld.
package main

import "C"

func main() {}
