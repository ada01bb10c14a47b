//go:build linux

// Command libwavejit is the shared library that programs load, both as an OpenCL ICD and as the HSA
// runtime. It holds only the C boundary. The Makefile links it, with exports.map and startup.ld.
package main

import "C"

import "github.com/wavejit/wavejit/internal/hostmem"

func init() { hostmem.PaceCollector() }

func main() {}
