package check

// A barrier for the grid is often one counter, at which each group arrives and then waits. A group that
// the host resumes late finds there the next arrivals of the others too. Its wait did not need those, so
// they order nothing.

// meeting is what the logs say of one flag.
type meeting struct {
	rounds    uint32 // how often each wave that arrives does so
	irregular bool   // they differ in that, or one has waited before it arrived
}

// arrivalSites returns the updates after which some wave's next step with a flag was to wait on the same.
func arrivalSites(logs map[uint32][]step) map[uint32]bool {
	sites := map[uint32]bool{}
	for _, log := range logs {
		var latest [maxWaves]*step
		for i := range log {
			s := &log[i]
			if s.kind&(signals|hears) == 0 {
				continue
			}
			if s.kind&(waitsThere|countsThere) == waitsThere|countsThere {
				sites[s.pc] = true
			} else if before := latest[s.wave]; s.kind&waitsThere != 0 && before != nil && before.kind&countsThere != 0 && before.flag == s.flag {
				sites[before.pc] = true
			}
			latest[s.wave] = s
		}
	}
	return sites
}

// numberRounds gives their rounds to the steps on each flag that serves as a barrier.
func numberRounds(logs map[uint32][]step) {
	type visitor struct {
		flag piece
		wave uint8
	}
	sites, meetings, arrivals := arrivalSites(logs), map[piece]meeting{}, map[visitor]uint32{}
	if len(sites) == 0 {
		return
	}
	for _, log := range logs {
		clear(arrivals)
		for i := range log {
			s := &log[i]
			v := visitor{s.flag, s.wave}
			if s.kind&countsThere != 0 && sites[s.pc] {
				arrivals[v]++
				s.kind |= arrives
			}
			if s.round = arrivals[v]; s.round == 0 && s.kind&waitsThere != 0 {
				meetings[s.flag] = meeting{irregular: true}
			}
		}
		for v, rounds := range arrivals {
			m, known := meetings[v.flag]
			meetings[v.flag] = meeting{rounds, m.irregular || known && m.rounds != rounds}
		}
	}
	for _, log := range logs {
		for i := range log {
			if meetings[log[i].flag].irregular {
				log[i].round = 0
			}
		}
	}
}
