// This must keep its stack check, which is where the scheduler can preempt an engine. The frame
// makes the assembler save LR. The ISB lets this core see code that another has just written.

// func enter(stub uint64, header *frame.Header)
TEXT ·enter(SB), 0, $16-16
	MOVD stub+0(FP), R0
	MOVD header+8(FP), R26
	ISB  $15
	CALL (R0)
	RET
