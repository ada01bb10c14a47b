package hostcode

import (
	"fmt"

	"golang.org/x/arch/x86/x86asm"
)

// decoder returns the text and the size of the instruction at an offset in code.
type decoder func(code []byte, offset int) (text string, size int)

func (decode decoder) all(code []byte) (insts []Inst) {
	for offset := 0; offset < len(code); {
		text, size := decode(code, offset)
		insts = append(insts, Inst{offset, code[offset : offset+size], text})
		offset += size
	}
	return insts
}

func decodeAMD64(code []byte, offset int) (text string, size int) {
	in, err := x86asm.Decode(code[offset:], 64)
	if err != nil || in.Op == 0 {
		return fmt.Sprintf(".byte %#02x", code[offset]), 1
	}
	return x86asm.IntelSyntax(in, uint64(offset), nil), in.Len
}
