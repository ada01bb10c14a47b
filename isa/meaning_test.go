package isa

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryMnemonicHasAMeaning(t *testing.T) {
	used := map[Op]bool{}
	forEachDecoder(t, func(t *testing.T, d *Decoder) {
		for key := range d.opcodes {
			for _, f := range d.forms(key) {
				w := f.legal().Sample()
				in, err := d.Decode(w.Bytes(5))
				if !assert.NoError(t, err, f.Mnemonic) {
					continue
				}
				insts := []Inst{in}
				if in.Op == VDual {
					x, y := in.Dual()
					insts = append(insts, x, y)
				}
				for _, in := range insts {
					used[in.Op] = true
					if m, _ := meaningOf(in.Mnemonic()); in.Op == Illegal && m.name != "illegal" {
						t.Errorf("%s has no meaning", in.Mnemonic())
					}
				}
			}
		}
	})
	for op := range NumOps {
		assert.True(t, used[op], "nothing decodes to %s", op)
	}
}
