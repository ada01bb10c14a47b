//go:build rocm

package rocmtest

import (
	"regexp"
	"slices"
)

// exception is a failure that is the library's own. docs/conformance.md has the evidence for each.
type exception struct {
	cases  string // matches TEST/GPU/CASE
	output string // the only way in which they may fail
}

var exceptions = []exception{}

func isException(name, output string) bool {
	return slices.ContainsFunc(exceptions, func(e exception) bool {
		return regexp.MustCompile(e.cases).MatchString(name) && regexp.MustCompile(e.output).MatchString(output)
	})
}
