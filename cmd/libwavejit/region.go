//go:build linux

package main

import "C"

import (
	"github.com/wavejit/wavejit/runtime/frontend/opencl"
	"github.com/wavejit/wavejit/runtime/tools/exec"
)

// wavejitMarkRegion is behind the calls of wavejit.h. It first lets queued work finish, so that
// each launch falls on the side of the mark on which the program made it.
//
//export wavejitMarkRegion
func wavejitMarkRegion(begin C.int) {
	opencl.Settle()
	hsaRuntime().Settle()
	exec.MarkRegion(begin != 0)
}
