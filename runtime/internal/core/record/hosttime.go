package record

// HostTime says where the host's threads spent their time, in seconds summed over them. All but
// CompileSeconds is estimated from a sample.
type HostTime struct {
	GeneratedSeconds   float64 `json:"generated_seconds,omitempty"` // host code, and starting workgroups
	CompileSeconds     float64 `json:"compile_seconds,omitempty"`
	SlowAccessSeconds  float64 `json:"slow_access_seconds,omitempty"` // lanes that host code left to the emulator
	InterpreterSeconds float64 `json:"interpreter_seconds,omitempty"`
	ObserverSeconds    float64 `json:"observer_seconds,omitempty"` // timing, checking and tracing
}

func (t *HostTime) add(other HostTime) {
	t.GeneratedSeconds += other.GeneratedSeconds
	t.CompileSeconds += other.CompileSeconds
	t.SlowAccessSeconds += other.SlowAccessSeconds
	t.InterpreterSeconds += other.InterpreterSeconds
	t.ObserverSeconds += other.ObserverSeconds
}

// SlowOpcode is the time that one opcode took in slow accesses and in the interpreter.
type SlowOpcode struct {
	Mnemonic string  `json:"mnemonic"`
	Seconds  float64 `json:"seconds"`
}
