package device

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit"
)

// resolveEngine checks Engine and Host, and fills in the best that the host has.
func (o *Options) resolveEngine() error {
	hosts := jit.Hosts()
	switch {
	case o.Engine != "" && o.Engine != "jit" && o.Engine != "interp":
		return Invalidf("unknown engine %q: choose jit or interp", o.Engine)
	case o.Engine == "interp" && o.Host != "":
		return Invalidf("host back end %q was chosen, but the interpreter uses none", o.Host)
	case o.Engine == "interp" && o.PerfMap:
		return Invalidf("a perf map names generated code, and the interpreter has none")
	case o.Engine == "interp", o.Engine == "" && o.Host == "" && !o.PerfMap && len(hosts) == 0:
		o.Engine = "interp"
		return nil
	case o.Host == "" && len(hosts) > 0:
		o.Host = hosts[0]
	}
	if err := jit.CheckHost(o.Host); err != nil {
		return Invalidf("%v", err)
	}
	o.Engine = "jit"
	return nil
}

// engines returns the maker of a program's engines.
func (s *System) engines(program *interp.Program, observer jit.Observer) (func() interp.Engine, error) {
	if s.Options.Engine == "interp" {
		return func() interp.Engine { return interp.NewInterpreter(program) }, nil
	}
	cache, err := jit.New(program, s.Options.Host)
	if err != nil {
		return nil, err
	}
	cache.Observe(observer)
	return cache.NewEngine, nil
}
