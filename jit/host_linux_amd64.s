// This must keep its stack check, which is where the scheduler can preempt an engine. The frame
// makes the assembler save BP, and Go restores R14 and X15 after any assembly function.

// func enter(stub uint64, header *frame.Header)
TEXT ·enter(SB), 0, $16-16
	MOVQ stub+0(FP), AX
	MOVQ header+8(FP), R14
	CALL AX
	RET
