package hostcode

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/arch/arm64/arm64asm"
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

func decodeARM64(code []byte, offset int) (text string, size int) {
	in, err := arm64asm.Decode(code[offset:])
	if err != nil {
		return fmt.Sprintf(".inst %#08x", binary.LittleEndian.Uint32(code[offset:])), 4
	}
	return arm64asm.GNUSyntax(in), 4
}
