//go:build rocm

package rocmtest

import (
	"encoding/csv"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

const backendOps = "/usr/libexec/x86_64-linux-gnu/llama.cpp-tests/test-backend-ops"

// supportedOperations returns the cases that a back end takes, as OPERATION(PARAMETERS).
func supportedOperations(s *sample, backEnd string) (cases []string) {
	seen := map[string]bool{}
	for line := range strings.Lines(s.must(s.exec(backendOps, "support", "-b", backEnd, "--output", "csv"))) {
		if !strings.HasPrefix(line, strconv.Quote(backEnd)) {
			continue
		}
		row, err := csv.NewReader(strings.NewReader(line)).Read()
		require.NoError(s, err)
		if name := row[1] + "(" + row[2] + ")"; row[4] == "1" && !seen[name] {
			cases, seen[name] = append(cases, name), true
		}
	}
	return cases
}

// checkableOperations returns the cases that the GPU takes, and the CPU too, which is the reference.
func checkableOperations(s *sample) []string {
	onCPU := slices.Sorted(slices.Values(supportedOperations(s, "CPU")))
	return slices.DeleteFunc(supportedOperations(s, "ROCm0"), func(name string) bool {
		_, found := slices.BinarySearch(onCPU, name)
		return !found
	})
}

func operationOf(name string) string {
	operation, _, _ := strings.Cut(name, "(")
	return operation
}

var typeParameter = regexp.MustCompile(`type\w*=\w+`)

// weight estimates the work of a case.
func weight(name string) float64 { return productOf(integersIn(name)) }

// withoutLarge drops the large cases of the heavier half of each operation.
func withoutLarge(cases []string) []string {
	const small = 1 << 22
	weights := map[string][]float64{}
	for _, name := range cases {
		weights[operationOf(name)] = append(weights[operationOf(name)], weight(name))
	}
	for _, list := range weights {
		slices.Sort(list)
	}
	return slices.DeleteFunc(cases, func(name string) bool {
		list := weights[operationOf(name)]
		return weight(name) > max(small, list[(len(list)-1)/2])
	})
}

var operationEnd = regexp.MustCompile(`(?m)^(.*)  (\w+\(.*\)): (?:\x1b\[[\d;]+m)?(OK|FAIL|not supported)`)

func operationOutcomes(output string) map[string]outcome {
	verdicts := map[string]verdict{"OK": passed, "FAIL": failed, "not supported": skipped}
	outcomes := map[string]outcome{}
	for _, match := range operationEnd.FindAllStringSubmatch(output, -1) {
		// A few cases are listed twice.
		if earlier, ran := outcomes[match[2]]; !ran || earlier.verdict != failed {
			outcomes[match[2]] = outcome{verdicts[match[3]], match[1]}
		}
	}
	return outcomes
}

func TestLlamaOperations(t *testing.T) {
	onGPUs(t, packaged, func(s *sample) {
		cases := withoutLarge(checkableOperations(s))
		operations := map[string]bool{}
		for _, name := range cases {
			operations[operationOf(name)] = true
		}
		// Every operation runs, whatever the size. The rest goes by type, as most types have their own kernels.
		chosen := slices.Concat(
			spread(s.random, cases, len(operations), operationOf),
			spread(s.random, cases, scaled(40), func(name string) string {
				return operationOf(name) + strings.Join(typeParameter.FindAllString(name, -1), "")
			}))
		cases = slices.DeleteFunc(cases, func(name string) bool { return !slices.Contains(chosen, name) })

		const perProcess = 500 // Linux limits the length of an argument
		for batch := range slices.Chunk(cases, perProcess) {
			s.run(harness{
				command: func(cases []string) []string {
					return []string{backendOps, "-b", "ROCm0", "-o", strings.Join(cases, ",")}
				},
				outcomes: operationOutcomes,
			}, batch)
		}
		s.Logf("%d operations", len(operations))
		assert.Zero(s, s.skipped, "an operation may have gone untested")
	})
}

var finalPerplexity = regexp.MustCompile(`Final estimate: PPL = ([\d.]+)`)

func perplexity(s *sample, model string, options ...string) (value float64, output string) {
	text := filepath.Join(testenv.Root(), "examples", "llama", "text.txt")
	output = s.must(s.exec(append([]string{"llama-perplexity", "-m", s.tool("models", model), "-f", text, "-c", "128", "-b", "128", "-t", "1"}, options...)...))
	match := finalPerplexity.FindStringSubmatch(output)
	require.NotNil(s, match, tail(output))
	value, err := strconv.ParseFloat(match[1], 64)
	require.NoError(s, err)
	return value, output
}

func TestLlamaModel(t *testing.T) {
	onGPUs(t, []string{"mi210"}, func(s *sample) {
		for _, model := range []string{"smollm2-f16.gguf", "smollm2-q4_0.gguf"} {
			want, _ := perplexity(s, model, "--device", "none")
			got, output := perplexity(s, model, "--device", "ROCm0", "-ngl", "99")
			s.Logf("%s: perplexity %v, and %v on the CPU", model, got, want)
			require.Less(s, want, 50.0, "the model was converted wrongly")
			require.Regexp(s, `mul_mat|Cijk_`, output, "the GPU did not do the work")
			if assert.InEpsilon(s, want, got, 0.01, model) {
				s.passed++
			}
		}
	})
}
