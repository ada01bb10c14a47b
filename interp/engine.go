package interp

// Engine runs the workgroups of one Program on one host thread. The interpreter and the JIT are
// engines, and a group may move from one to another between calls.
type Engine interface {
	// Run takes turns among the waves of g, releasing their barriers, for about fuel wave
	// instructions. It returns early, not done, when every runnable wave has slept. The error is a
	// *Fault, after which g cannot continue.
	Run(g *Group, fuel int64) (done bool, err error)

	// Drain calls visit for the code that has run since the last Drain, and resets the counts.
	// Stretches may overlap. Their instructions are immutable, and may be kept.
	Drain(visit func(Stretch))
}

// RowRunner is an Engine that can start groups itself, for less than its caller can.
type RowRunner interface {
	// RunRow is Run for g, which has just been started, and for up to count-1 groups after it. Each
	// starts as g did, but for an ID[0] that is one greater, which is also in the scalar register
	// idRegister. It returns the number begun, having stopped at one that is not done, or once
	// they have used about fuel between them. g is then the last of them.
	RunRow(g *Group, idRegister, count int, fuel int64) (begun int, done bool, err error)
}

// Stretch counts the executions of consecutive instructions.
type Stretch struct {
	Insts    []Inst
	Count    uint64
	Compiled bool // they ran as generated host code
}
