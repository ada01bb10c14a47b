package device

import (
	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit"
	"github.com/wavejit/wavejit/loader"
)

// observer returns what the options want to know of k's generated code.
func (k *Kernel) observer() jit.Observer {
	options := &k.Module.Device.System.Options
	o := jit.Observer{OnCompile: options.OnCompile, Entry: k.Module.Base + k.Info.CodeOffset}
	if options.PerfMap {
		o.PerfName = loader.Demangle(k.Info.Name)
	}
	return o
}

// observed is an engine that also tells Options.OnExecute what it ran.
type observed struct {
	interp.Engine
	waveSize  int
	onExecute func(s interp.Stretch, waveSize int)
}

func (e *observed) Drain(visit func(interp.Stretch)) {
	e.Engine.Drain(func(s interp.Stretch) {
		e.onExecute(s, e.waveSize)
		visit(s)
	})
}

// observeEngines applies Options.OnExecute to the engines that k has yet to make.
func (k *Kernel) observeEngines() {
	onExecute, newEngine := k.Module.Device.System.Options.OnExecute, k.code.NewEngine
	if onExecute != nil {
		k.code.NewEngine = func() interp.Engine { return &observed{newEngine(), k.program.Lanes, onExecute} }
	}
}
