package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wavejit/wavejit/timing/policy"
)

// policyNames lists those that this build has, by the kind in a field's tag.
var policyNames = map[string]func() []string{
	"replacement": policy.Replacements.Names, "prefetcher": policy.Prefetchers.Names, "scheduler": policy.Schedulers.Names,
	"placement": policy.Placements.Names, "mapping": policy.Mappings.Names,
}

func (g *GPU) checkPolicies() error {
	for _, f := range g.fields() {
		if f.policy == "" {
			continue
		}
		if name, known := f.value.String(), policyNames[f.policy](); !slices.Contains(known, name) {
			return fmt.Errorf("%s: this build has no policy %q; it has %s", f.key, name, strings.Join(known, ", "))
		}
	}
	return nil
}

// Sampleable reports whether a sample can stand for a dispatch under g's policies.
func (g *GPU) Sampleable() bool {
	return g.L2.Prefetcher == policy.None && g.Command.Placement == policy.RoundRobin
}
