//go:build !linux

package main

import "os/exec"

// tieToParent has nothing to do where no program can be run.
func tieToParent(*exec.Cmd) (release func()) { return func() {} }
