//go:build rocm

package rocmtest

import (
	"regexp"
	"slices"
)

// exceptions match TEST/GPU/CASE for the cases that fail through the library's own fault, and so are not run.
// docs/conformance.md has the evidence for each.
var exceptions = []*regexp.Regexp{
	regexp.MustCompile(`^TestRocSPARSE/.*/csrgemm(_reuse)?\.extra/.*_zero$`),
}

func isException(name string) bool {
	return slices.ContainsFunc(exceptions, func(e *regexp.Regexp) bool { return e.MatchString(name) })
}
