package interp

import "github.com/wavejit/wavejit/isa"

// Inst is an instruction that is ready to run.
type Inst struct {
	isa.Inst
	PC uint64
}
