//go:build rocm

package rocmtest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/internal/testenv"
)

// googleTest is the command of a program that uses GoogleTest.
type googleTest []string

var (
	listedSuite = regexp.MustCompile(`^([\w/]+\.)(  #.*)?$`)
	listedCase  = regexp.MustCompile(`^  ([\w/]+)(  #.*)?$`)
	caseEnd     = regexp.MustCompile(`\[ +(OK|FAILED|SKIPPED) +\] `)
)

// list returns the cases that match a --gtest_filter, less those that are disabled. keep, unless nil, sees the
// name of each and what the program prints of its parameters.
func (g googleTest) list(s *sample, filter string, keep func(name, parameters string) bool) (cases []string) {
	suite := ""
	for line := range strings.SplitSeq(s.must(s.exec(slices.Concat(g, []string{"--gtest_list_tests", "--gtest_filter=" + filter})...)), "\n") {
		if match := listedSuite.FindStringSubmatch(line); match != nil {
			suite = match[1]
		} else if match := listedCase.FindStringSubmatch(line); match != nil && suite != "" {
			if name := suite + match[1]; !strings.Contains(name, "DISABLED_") && (keep == nil || keep(name, match[2])) {
				cases = append(cases, name)
			}
		}
	}
	return cases
}

func (g googleTest) run(s *sample, cases []string) {
	s.run(harness{
		command: func(cases []string) []string {
			flags := testenv.WriteFile(s, s.TempDir(), "flags", "--gtest_filter="+strings.Join(cases, ":"))
			return slices.Concat(g, []string{"--gtest_color=no", "--gtest_flagfile=" + flags})
		},
		outcomes: googleTestOutcomes,
	}, cases)
}

func googleTestOutcomes(output string) map[string]outcome {
	verdicts := map[string]verdict{"OK": passed, "FAILED": failed, "SKIPPED": skipped}
	outcomes := map[string]outcome{}
	for _, part := range strings.Split(output, "[ RUN      ] ")[1:] {
		name, text, _ := strings.Cut(part, "\n")
		if end := caseEnd.FindStringSubmatchIndex(text); end != nil {
			outcomes[name] = outcome{verdicts[text[end[2]:end[3]]], text[:end[0]]}
		}
	}
	return outcomes
}

// suiteOf is the kind of a case, for spread.
func suiteOf(name string) string {
	suite, _, _ := strings.Cut(name, ".")
	return suite
}
