package jit

import (
	"github.com/wavejit/wavejit/jit/internal/arm64"
	"github.com/wavejit/wavejit/jit/internal/frame"
)

var hosts = []*host{{name: "neon", backend: arm64.NEON}}

// enter calls a stub, which runs generated code until that needs its engine.
//
//go:noescape
func enter(stub uint64, header *frame.Header)
