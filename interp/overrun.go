package interp

import "github.com/wavejit/wavejit/isa"

// overruns reports whether the rest of a stray lane's bytes lie in slack, and if so tells its group.
func (in *Inst) overruns(w *Wave, a *Access, s Stray) bool {
	first, last := a.byteAddress(s.Lane, uint64(s.Inside)), a.byteAddress(s.Lane, a.size(s.Lane)-1)
	if inSlack := w.Group.Memory.InSlack; inSlack == nil || !inSlack(first) || !inSlack(last) {
		return false
	}
	if s.Bytes = a.Bytes; in.Class() == isa.ClassScalarMemory {
		s.Lane = -1
	}
	if w.Group.Overrun != nil && !w.isCopy() {
		w.Group.Overrun(w, in, s)
	}
	return true
}
