#include "textflag.h"

#define CLEAR(a) VEOR a.B16, a.B16, a.B16
#define FMA(a) VFMLA V24.S4, V24.S4, a.S4

#define EACH(op) \
	op(V0); op(V1); op(V2); op(V3); op(V4); op(V5); op(V6); op(V7); \
	op(V8); op(V9); op(V10); op(V11); op(V12); op(V13); op(V14); op(V15); \
	op(V16); op(V17); op(V18); op(V19); op(V20); op(V21); op(V22); op(V23)

// func fmaNEON(rounds int, factor float32)
TEXT ·fmaNEON(SB), NOSPLIT, $0-12
	MOVD  rounds+0(FP), R0
	MOVWU factor+8(FP), R1
	VDUP  R1, V24.S4
	EACH(CLEAR)
round:
	EACH(FMA)
	SUBS $1, R0
	BNE  round
	RET
