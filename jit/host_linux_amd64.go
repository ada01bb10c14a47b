package jit

import (
	"golang.org/x/sys/cpu"

	"github.com/wavejit/wavejit/jit/internal/amd64"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

var hosts = func() (found []*host) {
	if x := &cpu.X86; x.HasAVX512F && x.HasAVX512CD && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL && x.HasBMI2 {
		found = append(found, &host{name: "avx512", backend: amd64.AVX512})
		if x.HasAVX512VNNI {
			found[0].backend = amd64.AVX512VNNI
		}
	}
	// Every processor that has these has F16C and LZCNT too: together they are x86-64-v3.
	if x := &cpu.X86; x.HasAVX2 && x.HasFMA && x.HasBMI1 && x.HasBMI2 {
		found = append(found, &host{name: "avx2", backend: amd64.AVX2})
	}
	return found
}()

// enter calls a stub, which runs generated code until that needs its engine.
//
//go:noescape
func enter(stub uint64, header *frame.Header)
