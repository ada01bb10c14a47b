package isa

import (
	"errors"
	"fmt"
	"slices"
)

// MaxSize is the length in bytes of the longest instruction.
const MaxSize = 20

// The errors of Decode.
var (
	ErrInvalid   = errors.New("invalid instruction")
	ErrTruncated = errors.New("truncated instruction")
)

// Decoder decodes the code of one target and wave size. It is safe for concurrent use.
type Decoder struct {
	target   *Target
	waveSize int
}

// NewDecoder returns the decoder for a target and one of its wave sizes.
func NewDecoder(target *Target, waveSize int) (*Decoder, error) {
	if !slices.Contains(target.WaveSizes(), waveSize) {
		return nil, fmt.Errorf("%s has no waves of %d lanes", target, waveSize)
	}
	return &Decoder{target, waveSize}, nil
}

// Target returns the target whose code the decoder reads.
func (d *Decoder) Target() *Target { return d.target }

// WaveSize returns the number of lanes in a wave.
func (d *Decoder) WaveSize() int { return d.waveSize }

// Decode decodes the instruction at the start of code.
func (d *Decoder) Decode(code []byte) (Inst, error) {
	if len(code) < 4 {
		return Inst{}, ErrTruncated
	}
	return Inst{}, ErrInvalid
}

// Mnemonic returns the instruction's name on its target, without a suffix such as _e32.
func (in *Inst) Mnemonic() string { return in.Op.String() }

// String returns the instruction as LLVM's disassembler prints it.
func (in *Inst) String() string { return in.Op.String() }
