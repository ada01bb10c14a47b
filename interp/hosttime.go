package interp

import "time"

// HostTime is what the JIT has spent outside generated code. All but Compiling is estimated from a sample.
type HostTime struct {
	Compiling    time.Duration // waiting for another thread's compiler included
	SlowAccesses time.Duration // lanes that generated code left to Go
	Interpreting time.Duration

	// Opcodes has the part of the last two that went to instructions which generated code cannot finish,
	// by mnemonic. The rest is cold code.
	Opcodes map[string]time.Duration
}

// Add adds other to t.
func (t *HostTime) Add(other *HostTime) {
	t.Compiling += other.Compiling
	t.SlowAccesses += other.SlowAccesses
	t.Interpreting += other.Interpreting
	for mnemonic, spent := range other.Opcodes {
		t.Blame(mnemonic, spent)
	}
}

// Blame adds to an entry of Opcodes.
func (t *HostTime) Blame(mnemonic string, spent time.Duration) {
	if t.Opcodes == nil {
		t.Opcodes = map[string]time.Duration{}
	}
	t.Opcodes[mnemonic] += spent
}
