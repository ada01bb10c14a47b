package interp

// Summary sums up what a workgroup ran while its level was above Totals. Each figure is a sum over
// instructions, so it does not depend on the order of the waves, or on how an engine cuts up the code.
type Summary struct {
	ID           [3]uint32
	Path         uint32 // a hash of how often each instruction ran
	Instructions uint64
}

// Count adds one execution of each of some instructions.
func (s *Summary) Count(insts []Inst) {
	s.Instructions += uint64(len(insts))
	for i := range insts {
		in := &insts[i]
		s.Path += scramble(uint32(in.PC - in.program.Code.Start))
	}
}

// scramble keeps sums over different sets of addresses apart.
func scramble(x uint32) uint32 {
	const golden = 0x9e3779b1
	x = (x + 1) * golden
	x = (x ^ x>>15) * golden
	return x ^ x>>15
}
