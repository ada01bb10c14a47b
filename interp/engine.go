package interp

// Engine runs the workgroups of one Program on one host thread. The interpreter and the JIT are
// engines. Between calls a group may move from one to another, and change its Level. Every error is a
// *Fault, after which the group cannot continue.
type Engine interface {
	// Run takes turns among the waves of g, releasing their barriers, for about fuel wave
	// instructions. It returns early, not done, when every runnable wave has slept.
	Run(g *Group, fuel int64) (done bool, err error)

	// RunRow is Run for g, which has just been started, and for up to count-1 groups after it. Each
	// starts as g did, but for an ID[0] that is one greater, which is also in the scalar register
	// idRegister. It returns the number begun, having stopped at one that is not done, or once
	// they have used about fuel between them. g is then the last of them.
	RunRow(g *Group, idRegister, count int, fuel int64) (begun int, done bool, err error)

	// Step runs one wave, of a group at the level Everything, for a caller that keeps time. It stops
	// when the wave does, before an Ordered instruction, and at the first backward or computed jump
	// once fuel instructions have run. With ordered set, the very first may be Ordered. Every engine
	// stops at the same instruction.
	Step(w *Wave, fuel int64, ordered bool) error

	// Flush sends the counts of the code that has run since the last Flush.
	Flush(*Stream)
}
