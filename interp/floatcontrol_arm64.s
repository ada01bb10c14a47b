#include "textflag.h"

// Round to nearest, keep denormals, trap nothing.
TEXT ·resetFloatControl(SB), NOSPLIT, $0-0
	MSR ZR, FPCR
	RET
