// Package packed vets MessagePack from users' files before it is decoded, because the decoder
// allocates whatever length a list claims.
package packed

import (
	"bytes"
	"errors"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/wavejit/wavejit/internal/hostmem"
)

const (
	maxDepth  = 32  // of nested maps and lists
	valueSize = 128 // bytes allowed for each decoded value
)

// Check proves that the first value of data is whole, and neither too deep nor too large to decode.
func Check(data []byte) error {
	w := walker{msgpack.NewDecoder(bytes.NewReader(data)), hostmem.Budget() / valueSize}
	return w.walk(maxDepth)
}

type walker struct {
	*msgpack.Decoder
	room uint64 // values
}

func (w *walker) walk(depth int) error {
	code, err := w.PeekCode()
	if err != nil {
		return err
	}
	var children int
	switch {
	case depth == 0:
		return errors.New("it is nested too deeply")
	case w.room == 0:
		return errors.New("it has more values than the host has memory for")
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		children, err = w.DecodeArrayLen()
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		children, err = w.DecodeMapLen()
		children *= 2
	default:
		err = w.Skip()
	}
	for w.room--; err == nil && children > 0; children-- {
		err = w.walk(depth - 1)
	}
	return err
}
