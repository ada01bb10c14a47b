package ir

import (
	"errors"
	"fmt"
	"os"
	"testing"
)

// Strict has every trace verified, and a failure of the compiler end the run. It holds in tests, and
// in the programs that they start.
var Strict = testing.Testing() || os.Getenv("WAVEJIT_STRICT") != ""

// Verify returns the first way in which a trace breaks the rules that back ends rely on. It looks
// only at the nodes that live accepts.
func Verify(t *Trace, host Host, live func(*Node) bool) error {
	v := verifier{host: host, segmentOf: make([]int, t.NumNodes), live: live}
	for i, segment := range t.Segments {
		v.segment, v.changed, v.acted, v.exited = i+1, false, false, false
		for _, n := range segment.Nodes {
			if !live(n) {
				continue
			}
			if err := v.node(n); err != nil {
				return fmt.Errorf("invalid IR for the instruction at %#x: %v: %w", n.PC, n, err)
			}
		}
		if segment.Lanes != nil && !segment.Lanes.Early() {
			return errors.New("invalid IR: a segment's lanes are no early scalar")
		}
	}
	if last := t.Segments[len(t.Segments)-1].Nodes; len(last) == 0 || last[len(last)-1].Op != Leave {
		return errors.New("invalid IR: the trace does not end by leaving")
	}
	return nil
}

type verifier struct {
	host      Host
	live      func(*Node) bool
	segmentOf []int // by node, counting from one; zero until it is defined

	segment int
	changed bool // scalar code has changed what a failed guard would have to leave alone
	acted   bool // any code has
	exited  bool
}

func (v *verifier) node(n *Node) error {
	if v.segmentOf[n.ID] != 0 {
		return errors.New("it is defined twice")
	}
	if err := v.arguments(n); err != nil {
		return err
	}
	v.segmentOf[n.ID] = v.segment
	if !wellTyped(n) {
		return errors.New("its arguments or its value have the wrong types")
	}
	if !v.host.has(n) {
		return errors.New("the host has no such operation")
	}
	return v.order(n)
}

func (v *verifier) arguments(n *Node) error {
	for _, arg := range n.Args {
		switch defined := v.segmentOf[arg.ID]; {
		case arg.Early() && arg.ID > n.ID && v.live(arg): // it stands for a late one, and runs before any pass
		case defined == 0:
			return fmt.Errorf("%s is not defined before it", arg.name())
		case defined != v.segment && !arg.Early():
			return fmt.Errorf("%s does not outlast its segment", arg.name())
		case n.Early() && !arg.Early():
			return fmt.Errorf("it is early, and %s is not", arg.name())
		}
	}
	return nil
}

func (v *verifier) order(n *Node) error {
	v.acted = v.acted || n.Changes()
	switch n.Op {
	case Retreat:
		if v.acted {
			return errors.New("a retreat follows an effect")
		}
	case Guard, GuardRow, GuardWindow, GuardSite:
		if v.changed {
			return errors.New("a guard follows a change to the wave or the frame")
		}
		if n.Late {
			return errors.New("a guard depends on a vector")
		}
	case WriteWave, Count:
		v.changed = v.changed || n.Changes()
	case Branch, Leave:
		if v.exited && n.Op == Branch {
			return errors.New("the segment has two branches")
		}
		v.exited = true
		return nil
	default:
	}
	if v.exited && n.Effect() {
		return errors.New("an effect follows an exit")
	}
	return nil
}

func (h *Host) has(n *Node) bool {
	switch {
	case n.Op == SplitHalves:
		return h.SplitsHalves
	case n.Op == Ternary:
		return h.Ternary
	case n.Op == Test || n.Merges:
		return h.Predicates
	case n.Op == FMin || n.Op == FMax:
		return h.MinNum
	case n.Op == FScale || n.Op == FExponent || n.Op == FMantissa:
		return h.Exponents
	case n.Op == AddPairs || n.Op == AddBytes:
		return h.AddsDots
	case n.Op == DotBytes:
		return h.DotBytes
	case n.Op == Clz && !n.Args[0].Scalar():
		return h.Clz
	default:
		return true
	}
}
