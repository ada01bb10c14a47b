package interp

import "github.com/wavejit/wavejit/isa"

// overruns reports whether the rest of a stray lane's bytes lie in slack. If so it tells the stream,
// unless this is a load that begins inside the buffer: compilers and libraries round those up.
func (in *Inst) overruns(w *Wave, a *Access, s Stray) bool {
	first, last := a.byteAddress(s.Lane, uint64(s.Inside)), a.byteAddress(s.Lane, a.size(s.Lane)-1)
	inSlack := w.Group.Memory.InSlack
	if inSlack == nil || !inSlack(first) || !inSlack(last) {
		return false
	}
	if in.Op == isa.Load || in.Op == isa.LoadToLDS {
		// Scalar loads fetch whole dwords.
		if s.Inside > 0 || in.Class() == isa.ClassScalarMemory && !inSlack(first&^3) {
			return true
		}
	}
	if s.Bytes, s.InSlack = a.Bytes, true; !w.isCopy() {
		in.sendStray(w, s)
	}
	return true
}

// readsAhead reports whether a stray access may be a compiler's rounding up of a scalar load, past
// memory that the host lent to the byte. It stays in its page, so it is safe. Checking judges for itself.
func (in *Inst) readsAhead(a *Access, s Stray) bool {
	const widest, mostAdded, page = 16, 7, 4096
	return !in.program.Checked && in.Op == isa.Load && in.Class() == isa.ClassScalarMemory &&
		s.Inside > 0 && a.Bytes <= widest && a.Bytes-s.Inside <= mostAdded && int(s.Address%page)+a.Bytes <= page
}
