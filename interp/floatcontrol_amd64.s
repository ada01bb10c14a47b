#include "textflag.h"

// Round to nearest, keep denormals, mask every exception.
TEXT ·resetFloatControl(SB), NOSPLIT, $8-0
	MOVL    $0x1F80, (SP)
	LDMXCSR (SP)
	RET
