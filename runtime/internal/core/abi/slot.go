package abi

import (
	"fmt"
	"slices"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/isa"
	"github.com/wavejit/wavejit/runtime/internal/core/memory"
)

// ldsSlack is capacity past the end of LDS, so that engines may read a whole vector there.
const ldsSlack = 512

// leastStackGuard is the inaccessible bytes after a wave's stack: 64 KiB for each lane.
const leastStackGuard = 4 << 20

// Slot is the waves, LDS and scratch that one workgroup after another runs in. As on hardware,
// nothing is cleared between them. The zero value is ready for Fit, and must not move after it.
type Slot struct {
	Group interp.Group

	waves   []*interp.Wave
	scratch interp.Range   // of all the waves, unless they have stacks
	stacks  []interp.Range // by wave
	plan    *Plan
	serial  uint64
}

// Fits reports whether s has been fitted to the dispatch that p now describes.
func (s *Slot) Fits(p *Plan) bool { return s.plan == p && s.serial == p.serial }

// Fit makes s ready for the groups of p. It may free memory: see memory.Reader.
func (s *Slot) Fit(p *Plan, space *memory.Space) error {
	waves := len(p.shapes[0].exec)
	added := make([]interp.Wave, max(waves-len(s.waves), 0))
	for i := range added {
		added[i].Index, added[i].Group = len(s.waves), &s.Group
		s.waves = append(s.waves, &added[i])
	}
	if err := s.fitScratch(p, waves, space); err != nil {
		return err
	}
	g := &s.Group
	if cap(g.LDS) < int(p.LDS)+ldsSlack {
		g.LDS = make([]byte, (p.LDS+2*ldsSlack-1)/ldsSlack*ldsSlack)
	}
	g.LDS, g.Memory = g.LDS[:p.LDS], p.Memory
	s.plan, s.serial = p, p.serial
	return nil
}

// fitScratch has scratch end where its allocation does, so that running past it faults. A stack can
// overflow, so each wave's is an allocation of its own, whose guard a frame does not jump.
func (s *Slot) fitScratch(p *Plan, waves int, space *memory.Space) error {
	if p.Descriptor.DynamicStack {
		s.stacks = append(s.stacks, make([]interp.Range, max(waves-len(s.stacks), 0))...)
		for i, w := range s.waves[:waves] {
			stack := &s.stacks[i]
			if err := grow(stack, p.waveScratch, max(p.waveScratch, leastStackGuard), space); err != nil {
				return err
			}
			w.Scratch = interp.Range{Start: stack.End - p.waveScratch, End: stack.End}
		}
		return nil
	}
	if err := grow(&s.scratch, uint64(waves)*p.waveScratch, 0, space); err != nil {
		return err
	}
	end := s.scratch.End
	for _, w := range slices.Backward(s.waves[:waves]) {
		w.Scratch = interp.Range{Start: end - p.waveScratch, End: end}
		end -= p.waveScratch
	}
	return nil
}

func grow(scratch *interp.Range, size, guard uint64, space *memory.Space) error {
	if size <= scratch.End-scratch.Start {
		return nil
	}
	size = (size + memory.PageSize - 1) &^ (memory.PageSize - 1)
	addr, err := space.AllocGuarded(size, guard)
	if err != nil {
		return fmt.Errorf("scratch for a workgroup: %w", err)
	}
	old := scratch.Start
	*scratch = interp.Range{Start: addr, End: addr + size}
	if old != 0 {
		_, err = space.Free(old)
	}
	return err
}

// Start puts the group with that id at its first instruction in s, which must fit p.
func (p *Plan) Start(s *Slot, id [3]uint32) {
	set := 0
	if id[0] == p.partial[0] {
		set |= 1
	}
	if id[1] == p.partial[1] {
		set |= 2
	}
	if id[2] == p.partial[2] {
		set |= 4
	}
	shape := p.shapes[set]
	waves := s.waves[:len(shape.exec)]
	s.Group.ID, s.Group.Waves, s.Group.Summary = id, waves, interp.Summary{}

	ids, mode := shape.ids, p.Descriptor.Mode
	for i, w := range waves {
		*(*[commonSGPRs]uint32)(w.SGPR[:]) = [commonSGPRs]uint32(p.sgprs[:])
		if p.manySGPRs {
			copy(w.SGPR[commonSGPRs:], p.sgprs[commonSGPRs:])
		}
		w.SGPR[p.idRegs[0]], w.SGPR[p.idRegs[1]], w.SGPR[p.idRegs[2]] = id[0], id[1], id[2]
		w.SetPair(isa.EXEC, shape.exec[i])
		w.PC, w.SCC, w.Mode, w.Status, w.Ticket, w.Arrival = p.entry, 0, mode, interp.Running, 0, 0
		ids = ids[copy(w.VGPR[:shape.rows], ids):]
	}
	if p.unusual {
		p.finishStart(waves, id)
	}
}

// Row returns how many groups, from the one with that id on, start alike but for their first id,
// and the scalar register that holds it.
func (p *Plan) Row(id [3]uint32) (idRegister int, count uint32) {
	switch count = p.partial[0] - id[0]; {
	case !p.Target.ArchitectedIDs:
		return int(p.idRegs[0]), count
	case p.Descriptor.GroupID[0] && p.idRegs[0] != initialSGPRs:
		return 0, 1 // it is in two
	default:
		return isa.TTMP0 + 9, count
	}
}

// finishStart sets the registers that differ from wave to wave, or that only some targets have.
func (p *Plan) finishStart(waves []*interp.Wave, id [3]uint32) {
	desc := p.Descriptor
	for _, w := range waves {
		index := uint32(w.Index)
		if desc.PrivateSegmentBuffer {
			w.SGPR[0] = uint32(w.Scratch.Start)
			w.SGPR[1] |= uint32(w.Scratch.Start >> 32)
		}
		if desc.GroupInfo {
			info := uint32(len(waves))
			if p.Target.Generation >= isa.GFX10 {
				info |= index << 20
			}
			if index == 0 {
				info |= 1 << 31
			}
			w.SGPR[p.infoReg] = info
		}
		if p.Target.ArchitectedIDs {
			yz := id[1]
			if desc.GroupID[2] {
				yz = yz&0xffff | id[2]<<16
			}
			w.SGPR[isa.TTMP0+7], w.SGPR[isa.TTMP0+8], w.SGPR[isa.TTMP0+9] = yz, index<<25, id[0]
		}
	}
}
