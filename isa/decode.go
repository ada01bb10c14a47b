package isa

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wavejit/wavejit/isa/internal/table"
)

// MaxSize is the length in bytes of the longest instruction.
const MaxSize = 4 * table.MaxWords

// The errors of Decode.
var (
	ErrInvalid   = errors.New("invalid instruction")
	ErrTruncated = errors.New("truncated instruction")
)

// Decoder decodes the code of one target and wave size. It is safe for concurrent use.
type Decoder struct {
	target   *Target
	waveSize int
	set      *table.Set
	opcodes  []atomic.Pointer[[]*form] // by key, each filled when it is first met

	// spelling, if not nil, prints the instructions that it knows. By default LLVM reads gfx12 without
	// 16-bit register halves: it refuses some, and passes over the bits that select others.
	spelling func() *Decoder
}

type decoderKey struct {
	target   *Target
	waveSize int
}

var decoders sync.Map

// NewDecoder returns the decoder for a target and one of its wave sizes.
func NewDecoder(target *Target, waveSize int) (*Decoder, error) {
	if !slices.Contains(target.WaveSizes(), waveSize) {
		return nil, fmt.Errorf("%s has no waves of %d lanes", target, waveSize)
	}
	key := decoderKey{target, waveSize}
	d, known := decoders.Load(key)
	if !known {
		made := newDecoder(target, waveSize, target.Generation == GFX12)
		if target.Generation == GFX12 {
			made.spelling = sync.OnceValue(func() *Decoder { return newDecoder(target, waveSize, false) })
		}
		d, _ = decoders.LoadOrStore(key, made)
	}
	return d.(*Decoder), nil
}

func newDecoder(target *Target, waveSize int, true16 bool) *Decoder {
	set := table.Open(int(target.Generation), table.Column(target.table, waveSize, true16))
	return &Decoder{target: target, waveSize: waveSize, set: set, opcodes: make([]atomic.Pointer[[]*form], set.Keys())}
}

// Target returns the target whose code the decoder reads.
func (d *Decoder) Target() *Target { return d.target }

// WaveSize returns the number of lanes in a wave.
func (d *Decoder) WaveSize() int { return d.waveSize }

// Decode decodes the instruction at the start of code.
func (d *Decoder) Decode(code []byte) (in Inst, err error) {
	if len(code) < 4 {
		return in, ErrTruncated
	}
	w := table.Load(code)
	key, ok := d.set.Key(&w)
	if !ok {
		return in, ErrInvalid
	}
	err = ErrInvalid
	for _, f := range d.forms(key) {
		switch words, ok := f.Match(&w); {
		case 4*max(words, f.Words) > len(code) && f.MatchesFirstWord(&w):
			err = ErrTruncated
		case ok:
			f.decode(&in, &w, words)
			return in, nil
		}
	}
	if d.spelling != nil && errors.Is(err, ErrInvalid) { // it passes over more of the bits that select nothing
		return d.spelling().Decode(code)
	}
	return in, err
}

func (d *Decoder) forms(key int) []*form {
	if known := d.opcodes[key].Load(); known != nil {
		return *known
	}
	format, _ := d.set.Opcode(key)
	var forms []*form
	for _, encoding := range d.set.Forms(key) {
		f := newForm(d.target, d.waveSize, format.Name, encoding)
		f.spelling = d.spelling
		forms = append(forms, f)
	}
	d.opcodes[key].CompareAndSwap(nil, &forms)
	return *d.opcodes[key].Load()
}

// Samples yields one instruction for each encoding of each opcode, for testing what consumes them.
//
// Without a source of randomness, the operands are registers that do not overlap, and no modifier
// has an effect. With one, operands and modifiers are drawn at random, and registers start among
// the first sixteen, so that instructions depend on each other.
func (d *Decoder) Samples(random *rand.Rand) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for key := range d.opcodes {
			for _, f := range d.forms(key) {
				w := f.legal().Sample()
				if random != nil {
					w = f.legal().Random(random, 16)
				}
				if words, ok := f.Match(&w); ok && !yield(w.Bytes(words)) {
					return
				}
			}
		}
	}
}

// legal returns the encoding without the operands that make it Illegal.
func (f *form) legal() *table.Form {
	legal := *f.Form
	legal.Items = slices.Clone(f.Items)
	for _, b := range f.operands {
		if at := slices.Index(f.Items, b.item); at >= 0 && b.typ.values[0] == LaneMask {
			scalar := *b.item
			scalar.Accepts &^= table.AnyVGPR
			legal.Items[at] = &scalar
		}
	}
	return &legal
}
