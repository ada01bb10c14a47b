//go:build !(linux && (amd64 || arm64))

package jit

import "github.com/wavejit/wavejit/jit/internal/frame"

var hosts []*host

// enter is never called where there are no hosts.
func enter(uint64, *frame.Header) {}
