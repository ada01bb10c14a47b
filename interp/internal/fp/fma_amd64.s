#include "textflag.h"

TEXT ·fuseOnHost(SB), NOSPLIT, $0-40
	MOVQ d+0(FP), DI
	MOVQ a+8(FP), AX
	MOVQ b+16(FP), BX
	MOVQ c+24(FP), DX
	MOVQ n+32(FP), CX
	JMP  next

eight:
	VMOVUPS     (AX)(CX*4), Y0
	VMOVUPS     (DX)(CX*4), Y1
	VFMADD231PS (BX)(CX*4), Y0, Y1
	VMOVUPS     Y1, (DI)(CX*4)

next:
	SUBQ $8, CX
	JGE  eight
	VZEROUPPER
	RET
