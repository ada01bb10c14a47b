//go:build linux

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCommandsBehindAnUnsetEventFailAtExit(t *testing.T) {
	r := execWants(t, 1, openCLProgram(t, "losses"), "exits_behind_an_event")
	assert.Contains(t, r.stderr.String(), "behind a user event that the program never set (1 in all)")
}
