package interp

// ResetFloatControl gives the calling thread the floating-point settings that Go assumes, whatever
// a host program left there. The goroutine must be locked to its thread.
func ResetFloatControl() { resetFloatControl() }
