package device

import "github.com/wavejit/wavejit/interp"

// resolveEngine checks Engine and Host, and fills in the best that the host has.
func (o *Options) resolveEngine() error {
	switch {
	case o.Engine != "" && o.Engine != "jit" && o.Engine != "interp":
		return Invalidf("unknown engine %q: choose jit or interp", o.Engine)
	case o.Engine == "interp" && o.Host != "":
		return Invalidf("host back end %q was chosen, but the interpreter uses none", o.Host)
	case o.Engine == "jit" || o.Host != "":
		return Invalidf("this host has no JIT back end")
	}
	o.Engine = "interp"
	return nil
}

// engines returns the maker of a program's engines, and what to call when they are done with.
func (s *System) engines(program *interp.Program) (newEngine func() interp.Engine, release func(), err error) {
	return func() interp.Engine { return interp.NewInterpreter(program) }, func() {}, nil
}
