// Package policy holds the choices of the timing model that an architect can replace. Each is a small interface
// with a registry, and a key of the GPU description names one:
//
//	func init() { policy.Replacements.Register("mine", newMine) }
//
//	wavejit exec --set l2.replacement=mine -- ./program
//
// The model makes as many of a policy as it needs, and calls each from one thread at a time. Cycles repeat only
// if a policy is deterministic. One that answers out of range panics.
//
// A line is a physical address divided by l1.line. Lines of one buffer are consecutive.
package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Registry has the policies of one kind, each as the function that makes it. It is safe for concurrent use.
type Registry[New any] struct {
	mu     sync.Mutex
	byName map[string]New
}

// Register adds a policy, before any description names it. Names ignore letter case. It panics if the name is taken.
func (r *Registry[New]) Register(name string, create New) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name = strings.ToLower(name)
	if _, taken := r.byName[name]; taken {
		panic(fmt.Sprintf("the policy %q is registered twice", name))
	}
	r.byName[name] = create
}

// Find returns what was registered under a name, or nil.
func (r *Registry[New]) Find(name string) New {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byName[strings.ToLower(name)]
}

// Names lists the policies in alphabetical order.
func (r *Registry[New]) Names() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.byName))
}
