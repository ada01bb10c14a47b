package interp

// Level says how much of a workgroup's run goes to the Stream. Each level has all that the ones
// before it do, and costs more.
type Level uint8

// The levels.
const (
	Totals     Level = iota // nothing of the group itself: only its part in the engine's counts
	Summaries               // a Summary when it ends
	Everything              // an Event for all that its waves run
)

// Stream carries what one thread's engine has run to whoever reads it. It is the only way to observe
// a run, and both engines say the same in it.
type Stream struct {
	// Read is called on the engine's thread. It may keep the Inst values that a batch points to,
	// which never change, and nothing else.
	Read func(*Batch)

	batch     Batch
	summaries []Summary
	stray     Stray

	// The interpreter's latest event.
	event   [1]Event
	passage Passage
}

// Batch is a piece of a Stream. Most of its fields are empty.
type Batch struct {
	// Counts is the code that has run, and Spent where its time went, since the engine's last Flush.
	// Stretches may overlap. Spent is nil from the interpreter.
	Counts []Stretch
	Spent  *HostTime

	// Summaries is of groups that have ended. They are held back until there are many, or a Flush.
	Summaries []Summary

	// Group is the one that the remaining fields are about.
	Group *Group
	// Events follow those of earlier batches, in the order in which they happened. An engine holds
	// none back once it has returned.
	Events []Event
	// Ended says that a group at the level Everything will have no more events.
	Ended bool
	// Stray comes at any level, as it happens: if it is InSlack, or the program is Checked.
	Stray *Stray
}

// Stretch counts the executions of consecutive instructions.
type Stretch struct {
	Insts    []Inst
	Count    uint64
	Compiled bool // they ran as generated host code
}

func (s *Stream) send(b Batch) {
	s.batch = b
	s.Read(&s.batch)
}

// SendCounts is for an engine's Flush. It also sends the summaries that have been held back.
func (s *Stream) SendCounts(counts []Stretch, spent *HostTime) {
	s.send(Batch{Counts: counts, Spent: spent, Summaries: s.summaries})
	s.summaries = s.summaries[:0]
}

// SendEvents is for an engine that has run g at the level Everything.
func (g *Group) SendEvents(events []Event) { g.Stream.send(Batch{Group: g, Events: events}) }

// SendEnd is for an engine in which g has just ended, at any level but Totals.
func (g *Group) SendEnd() {
	const mostHeld = 256
	s := g.Stream
	if g.Level == Everything {
		s.send(Batch{Group: g, Ended: true})
	}
	g.Summary.ID = g.ID
	s.summaries, g.Summary = append(s.summaries, g.Summary), Summary{}
	if len(s.summaries) == mostHeld {
		s.SendCounts(nil, nil)
	}
}

// Interpret runs consecutive instructions on w, of which only the last may branch or stop it, and
// tells the stream as much as its group's level asks. It returns how many ran before any *Fault.
func Interpret(w *Wave, insts []Inst) (ran int, err error) {
	g := w.Group
	if g.Level == Everything {
		ran, err = g.Stream.interpret(w, insts)
	} else {
		ran, err = execute(w, insts)
	}
	if g.Level != Totals {
		g.Summary.Count(insts[:ran])
	}
	return ran, err
}

func execute(w *Wave, insts []Inst) (ran int, err error) {
	for i := range insts {
		if err := insts[i].Execute(w); err != nil {
			return i, err
		}
	}
	return len(insts), nil
}

// interpret sends each event as it happens, while the workspace still has its access.
func (s *Stream) interpret(w *Wave, insts []Inst) (ran int, err error) {
	first, exec := 0, insts[0].exec(w)
	for ; ran < len(insts); ran++ {
		in := &insts[ran]
		if in.accesses {
			w.Group.workspace().Access.reset(0)
		}
		if err := in.Execute(w); err != nil {
			s.sendInterpreted(w, insts[first:ran], exec)
			return ran, err
		}
		if after := in.exec(w); in.endsEvent || after != exec {
			s.sendInterpreted(w, insts[first:ran+1], exec)
			first, exec = ran+1, after
		}
	}
	s.sendInterpreted(w, insts[first:], exec)
	return ran, nil
}

func (s *Stream) sendInterpreted(w *Wave, insts []Inst, exec uint64) {
	if len(insts) > 0 {
		s.passage.Insts = insts
		s.event[0] = Event{Passage: &s.passage, Wave: w, Exec: exec}
		w.Group.SendEvents(s.event[:])
	}
}
