package interp

// overruns reports whether the rest of a stray lane's bytes lie in slack, and if so tells the stream.
func (in *Inst) overruns(w *Wave, a *Access, s Stray) bool {
	first, last := a.byteAddress(s.Lane, uint64(s.Inside)), a.byteAddress(s.Lane, a.size(s.Lane)-1)
	if inSlack := w.Group.Memory.InSlack; inSlack == nil || !inSlack(first) || !inSlack(last) {
		return false
	}
	if s.Bytes, s.InSlack = a.Bytes, true; !w.isCopy() {
		in.sendStray(w, s)
	}
	return true
}
