package check

// stepName names a step of a dispatch.
type stepName struct {
	group uint32
	index int
}

// chains searches the logs of a dispatch that has ended.
type chains struct {
	logs     map[uint32][]step     // by workgroup
	hearers  map[uint64][]stepName // by line
	assumed  map[[2]*step]bool     // see contradicts
	searched int
}

// newChains returns nil if the logs were cut short.
func (c *checker) newChains() *chains {
	if !c.isLogging() {
		return nil
	}
	ch := &chains{logs: map[uint32][]step{}, hearers: map[uint64][]stepName{}, assumed: map[[2]*step]bool{}}
	for _, t := range c.threads {
		for _, l := range t.logs {
			ch.logs[l.group] = l.steps
			for i := range l.steps {
				if s := &l.steps[i]; s.kind&hears != 0 {
					ch.hearers[s.flag.line] = append(ch.hearers[s.flag.line], stepName{l.group, i})
				}
			}
		}
	}
	numberRounds(ch.logs)
	return ch
}

// groupLog is that of a workgroup which has ended.
type groupLog struct {
	group uint32
	steps []step
}

// isExhausted reports whether the search has been given up, so that finding no chain proves nothing.
func (ch *chains) isExhausted() bool { return ch == nil || ch.searched > mostSearched }

// signalsAfter returns the steps that tell of an access to addr. A plain store must have been released,
// if that is in fences, unless it is itself the flag.
func (ch *chains) signalsAfter(m *mark, addr uint64, fences stepKind) (found []*step) {
	log := ch.logs[m.group]
	released := fences&releasesStores == 0 || !m.needsRelease()
	ch.searched += len(log)
	for i := range log {
		if s := &log[i]; s.follows(m) {
			released = released || s.kind == releasesStores
			if s.kind&signals != 0 && (released || s.flag.line == addr/lineBytes && s.flag.mask>>(addr%lineBytes)&1 != 0) {
				found = append(found, s)
			}
		}
	}
	return found
}

// stepsBefore returns the part of its group's log from which an access has learnt. A load must have
// acquired that, if that is in fences.
func (ch *chains) stepsBefore(m *mark, fences stepKind) []step {
	log, wanted := ch.logs[m.group], hears
	if m.traits.kind() == reads && fences&acquiresStores != 0 {
		wanted = acquiresStores
	}
	for i := len(log) - 1; i >= 0; i-- {
		if ch.searched++; log[i].kind&wanted != 0 && log[i].precedes(m) {
			return log[:i+1]
		}
	}
	return nil
}

// contradicts reports whether two groups, which each use a flag just once, have now both been taken to
// have done so first. The times of two threads may allow either, but only one is so.
func (ch *chains) contradicts(from, to uint32, signal, hearing *step) bool {
	if signal.kind&hears == 0 || hearing.kind&signals == 0 || !ch.isOnlyUse(from, signal) || !ch.isOnlyUse(to, hearing) {
		return false
	}
	ch.assumed[[2]*step{signal, hearing}] = true
	return ch.assumed[[2]*step{hearing, signal}]
}

// isOnlyUse reports whether no other step of a group hears anything, or touches that step's flag.
func (ch *chains) isOnlyUse(group uint32, only *step) bool {
	log := ch.logs[group]
	ch.searched += len(log)
	for i := range log {
		if s := &log[i]; s != only && (s.kind&hears != 0 || s.flag == only.flag) {
			return false
		}
	}
	return only.when.first == only.when.last
}

// leads reports whether a chain of flags, with some kinds of fence at its ends, leads from one access to
// addr to another.
func (ch *chains) leads(first, then *mark, addr uint64, fences stepKind) bool {
	learnt := ch.stepsBefore(then, fences)
	if len(learnt) == 0 {
		return false
	}
	pending := ch.signalsAfter(first, addr, fences)
	for _, s := range pending { // most chains have one link, and a flag may have many who hear it
		for i := len(learnt) - 1; i >= 0 && !ch.isExhausted(); i-- {
			if ch.searched++; learnt[i].kind&hears != 0 && s.isHeardBy(&learnt[i]) && learnt[i].precedes(then) {
				return !ch.contradicts(first.group, then.group, s, &learnt[i])
			}
		}
	}
	reached := map[uint32]int{} // for each group, the first step that the chain has come to
	for ; len(pending) > 0 && !ch.isExhausted(); pending = pending[1:] {
		s := pending[0]
		for _, h := range ch.hearers[s.flag.line] {
			log := ch.logs[h.group]
			end, known := reached[h.group]
			if !known {
				end = len(log)
			}
			if ch.searched++; h.index >= end || !s.isHeardBy(&log[h.index]) {
				continue
			}
			if h.group == then.group && h.index < len(learnt) && log[h.index].precedes(then) {
				return true
			}
			reached[h.group] = h.index
			ch.searched += end - h.index
			for i := h.index + 1; i < end; i++ {
				if log[i].kind&signals != 0 {
					pending = append(pending, &log[i])
				}
			}
		}
	}
	return false
}
