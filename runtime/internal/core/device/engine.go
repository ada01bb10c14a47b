package device

import (
	"github.com/wavejit/wavejit/jit"
	"github.com/wavejit/wavejit/loader"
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

// compiler returns nil if the options choose the interpreter.
func (k *Kernel) compiler() *jit.Options {
	chosen := &k.Module.Device.System.Options
	if chosen.Engine == "interp" {
		return nil
	}
	options := &jit.Options{Host: chosen.Host, Entry: k.Module.Base + k.Info.CodeOffset}
	if chosen.PerfMap {
		options.PerfName = loader.Demangle(k.Info.Name)
	}
	return options
}
