package spec

import "cmp"

// validations has the comparisons with hardware that docs/accuracy.md reports.
var validations = map[string]string{
	"mi300a":    "programs, microbenchmarks",
	"mi300x":    "microbenchmarks",
	"mi210":     "microbenchmarks, SGEMM",
	"rx7900xtx": "SGEMM",
	"rx6900xt":  "latency, bandwidth",
}

// Validation says with what the times of a built-in description have been compared.
func Validation(name string) string { return cmp.Or(validations[name], "nothing") }
