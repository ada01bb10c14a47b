package interp

import "github.com/wavejit/wavejit/isa"

// interpreter is the Engine that runs every instruction through Execute.
type interpreter struct {
	program *Program
	blocks  map[uint64]*countedBlock
	ran     []*countedBlock // those whose count is not zero
	counts  []Stretch       // what ran before a fault, and during a Flush the rest
}

type countedBlock struct {
	insts []Inst
	count uint64
	next  [2]*countedBlock // the latest successors, to save looking them up
}

// NewInterpreter returns the reference engine.
func NewInterpreter(p *Program) Engine {
	return &interpreter{program: p, blocks: map[uint64]*countedBlock{}}
}

func (e *interpreter) Run(g *Group, fuel int64) (done bool, err error) {
	done, err = g.takeTurns(fuel, e.turn)
	if done && g.Level != Totals {
		g.SendEnd()
	}
	return done, err
}

// RunRow runs only the first group: its caller can start the others as cheaply.
func (e *interpreter) RunRow(g *Group, _, _ int, fuel int64) (begun int, done bool, err error) {
	done, err = e.Run(g, fuel)
	return 1, done, err
}

func (e *interpreter) turn(w *Wave, fuel int64) (used int64, err error) {
	var b *countedBlock
	for used < fuel && w.Status == Running {
		if b, err = e.follow(b, w); err != nil {
			return used, err
		}
		if err := e.run(b, w); err != nil {
			return used, err
		}
		used += int64(len(b.insts))
	}
	return used, nil
}

func (e *interpreter) Step(w *Wave, fuel int64, ordered bool) (err error) {
	var b *countedBlock
	for ; w.Status == Running; ordered = false {
		if b, err = e.follow(b, w); err != nil {
			return err
		}
		if b.insts[0].ordered && !ordered {
			return nil
		}
		if err := e.run(b, w); err != nil {
			return err
		}
		fuel -= int64(len(b.insts))
		if w.Status == Ended && w.Group.Done() {
			w.Group.SendEnd()
		}
		if fuel <= 0 && b.insts[len(b.insts)-1].MayLoop(w.PC) {
			return nil
		}
	}
	return nil
}

// MayLoop reports whether the instruction, by going on at that address, made a backward or computed jump.
func (in *Inst) MayLoop(next uint64) bool {
	flow := in.Op.Flow()
	return next <= in.PC || flow == isa.FlowIndirect || flow == isa.FlowIndirectCall
}

func (e *interpreter) run(b *countedBlock, w *Wave) error {
	ran, err := Interpret(w, b.insts)
	if err != nil {
		if ran > 0 {
			e.counts = append(e.counts, Stretch{Insts: b.insts[:ran], Count: 1})
		}
		return err
	}
	if b.count++; b.count == 1 {
		e.ran = append(e.ran, b)
	}
	return nil
}

// follow returns the block at w's PC. from is the block that w ran last, or nil.
func (e *interpreter) follow(from *countedBlock, w *Wave) (*countedBlock, error) {
	if from != nil {
		for _, b := range from.next {
			if b != nil && b.insts[0].PC == w.PC {
				return b, nil
			}
		}
	}
	b := e.blocks[w.PC]
	if b == nil {
		block, err := e.program.BlockAt(w)
		if err != nil {
			return nil, err
		}
		b = &countedBlock{insts: block.Insts}
		e.blocks[w.PC] = b
	}
	if from != nil {
		from.next = [2]*countedBlock{b, from.next[0]}
	}
	return b, nil
}

func (e *interpreter) Flush(s *Stream) {
	for _, b := range e.ran {
		e.counts = append(e.counts, Stretch{Insts: b.insts, Count: b.count})
		b.count = 0
	}
	s.SendCounts(e.counts, nil)
	e.ran, e.counts = e.ran[:0], e.counts[:0]
}
