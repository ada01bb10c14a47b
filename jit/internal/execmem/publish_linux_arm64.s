#include "textflag.h"

// CTR_EL0 gives the shortest line of each cache, as the logarithm of its number of words.

// func publish(written, executable *byte, size int)
TEXT ·publish(SB), NOSPLIT, $0-24
	MOVD size+16(FP), R2
	MRS  CTR_EL0, R3
	MOVD $4, R4

	MOVD written+0(FP), R0
	ADD  R2, R0, R1
	UBFX $16, R3, $4, R5
	LSL  R5, R4, R5
	NEG  R5, R6
	AND  R6, R0

clean:
	DC  CVAU, R0
	ADD R5, R0
	CMP R1, R0
	BLO clean
	DSB $11       // inner shareable

	MOVD executable+8(FP), R0
	ADD  R2, R0, R1
	AND  $15, R3, R5
	LSL  R5, R4, R5
	NEG  R5, R6
	AND  R6, R0

invalidate:
	WORD $0xd50b7520 // IC IVAU, X0
	ADD  R5, R0
	CMP  R1, R0
	BLO  invalidate
	DSB  $11
	ISB  $15
	RET
