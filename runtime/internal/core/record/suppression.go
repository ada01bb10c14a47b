package record

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var suppressible = []string{OutOfBounds, UseAfterFree, MisalignedAtomic, LDSOutOfRange, ScratchOutOfRange, MissingWait, Race, UnsetMemory, "*"}

// Suppressions say which findings to drop.
type Suppressions []suppression

type suppression struct {
	kind    string
	pattern *regexp.Regexp
}

// ParseSuppressions reads rules of the form KIND:PATTERN. A star stands for any kind, or any text.
func ParseSuppressions(rules []string) (all Suppressions, err error) {
	for _, rule := range rules {
		kind, pattern, _ := strings.Cut(rule, ":")
		kind, pattern = strings.Join(strings.Fields(kind), " "), strings.TrimSpace(pattern)
		known := slices.IndexFunc(suppressible, func(name string) bool { return strings.EqualFold(name, kind) })
		if known < 0 || pattern == "" {
			return nil, fmt.Errorf("the suppression %.80q is not KIND:PATTERN, where the kinds are: %s", rule, strings.Join(suppressible, ", "))
		}
		// A pattern begins and ends at the edges of words, so that line 1 is not line 15.
		compiled, err := regexp.Compile(`(^|\W|\b)` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `($|\W|\b)`)
		if err != nil {
			return nil, fmt.Errorf("the suppression %.80q: %w", rule, err)
		}
		all = append(all, suppression{suppressible[known], compiled})
	}
	return all, nil
}

// Cover reports whether a rule matches one of a kernel's names, or a source line of its finding.
func (s Suppressions) Cover(f *Finding, names ...string) bool {
	texts := slices.Concat(names, f.Source)
	if f.Other != nil {
		texts = append(texts, f.Other.Source...)
	}
	return slices.ContainsFunc(s, func(rule suppression) bool {
		return (rule.kind == "*" || rule.kind == f.Kind) && slices.ContainsFunc(texts, rule.pattern.MatchString)
	})
}
