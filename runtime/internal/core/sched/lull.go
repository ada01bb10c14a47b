package sched

import (
	"slices"
	"time"
)

// lullPauses is how many of the model's pauses pass without a group's end before the groups are
// suspected of waiting.
const lullPauses = 64

// lull counts the pauses since a paced group last ended, in rounds that grow.
type lull struct {
	pauses, polls int // in this round; a poll is an Ordered instruction
	round         int
	pilot         bool // the probe follows only one group
}

// patience is the steps for which a probe follows a delay. It grows, so that none is too long.
func (l *lull) patience() int { return (l.round + 1) << 16 }

// pause looks for a deadlock, and after each round lets other dispatches use the model: the waves may
// be waiting for one of them.
func (p *paced) pause() error {
	const longestRound = 16
	p.reader.Refresh()
	if err := p.look(); err != nil {
		return err
	}
	l := &p.lull
	if l.pauses++; l.pauses < lullPauses*min(max(l.round, 1), longestRound) {
		return nil
	}
	if p.stalled != nil && l.polls > lullPauses {
		p.stalled()
	}
	if residents := p.residents(); p.probe == nil && len(residents) > 0 && p.model.Settled(len(residents)) {
		p.beginProbe(residents[:1], l.patience()) // One goes first, which spares thousands of others while they compute.
		l.pilot = true
	}
	l.round, l.pauses, l.polls = l.round+1, 0, 0
	p.reader.Idle()
	p.model.Suspend()
	time.Sleep(time.Millisecond)
	p.model.Resume()
	return nil
}

func (p *paced) residents() []*slot {
	return slices.DeleteFunc(slices.Clone(p.slots[:p.used]), func(s *slot) bool { return s.Group.Done() })
}

// look acts on what the probe, if there is one, has found.
func (p *paced) look() error {
	switch {
	case p.probe == nil:
	case p.probe.Moved():
		p.endProbe()
	case !p.probe.Round():
	case p.lull.pilot:
		p.endProbe()
		p.beginProbe(p.residents(), p.lull.patience())
		p.lull.pilot = false
	default:
		if p.stalled != nil {
			p.stalled()
		}
		return p.thread.Stuck(p.probe, p.unstarted)
	}
	return nil
}
