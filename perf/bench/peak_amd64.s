#include "textflag.h"

#define FOUR(x, a, b, c, d) \
	VFMADD231PS x, x, a; \
	VFMADD231PS x, x, b; \
	VFMADD231PS x, x, c; \
	VFMADD231PS x, x, d

// func fmaAVX512(rounds int, factor float32)
TEXT ·fmaAVX512(SB), NOSPLIT, $0-12
	MOVQ rounds+0(FP), AX
	VZEROALL
	VBROADCASTSS factor+8(FP), Z12
round:
	FOUR(Z12, Z0, Z1, Z2, Z3)
	FOUR(Z12, Z4, Z5, Z6, Z7)
	FOUR(Z12, Z8, Z9, Z10, Z11)
	DECQ AX
	JNE  round
	VZEROUPPER
	RET

// func fmaAVX2(rounds int, factor float32)
TEXT ·fmaAVX2(SB), NOSPLIT, $0-12
	MOVQ rounds+0(FP), AX
	VZEROALL
	VBROADCASTSS factor+8(FP), Y12
round:
	FOUR(Y12, Y0, Y1, Y2, Y3)
	FOUR(Y12, Y4, Y5, Y6, Y7)
	FOUR(Y12, Y8, Y9, Y10, Y11)
	DECQ AX
	JNE  round
	VZEROUPPER
	RET
