package interp

// interpreter is the Engine that runs every instruction through Execute.
type interpreter struct {
	program *Program
	blocks  map[uint64]*countedBlock
	ran     []*countedBlock // those whose count is not zero
	partial []Stretch       // what ran before a fault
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

func (e *interpreter) Run(g *Group, fuel int64) (bool, error) { return g.takeTurns(fuel, e.turn) }

func (e *interpreter) turn(w *Wave, fuel int64) (used int64, err error) {
	var b *countedBlock
	for used < fuel && w.Status == Running {
		if b, err = e.follow(b, w); err != nil {
			return used, err
		}
		for i := range b.insts {
			if err := b.insts[i].Execute(w); err != nil {
				if i > 0 {
					e.partial = append(e.partial, Stretch{Insts: b.insts[:i], Count: 1})
				}
				return used + int64(i), err
			}
		}
		if b.count++; b.count == 1 {
			e.ran = append(e.ran, b)
		}
		used += int64(len(b.insts))
	}
	return used, nil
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

func (e *interpreter) Drain(visit func(Stretch)) {
	for _, b := range e.ran {
		visit(Stretch{Insts: b.insts, Count: b.count})
		b.count = 0
	}
	for _, s := range e.partial {
		visit(s)
	}
	e.ran, e.partial = e.ran[:0], nil
}
