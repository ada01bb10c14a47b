package launch

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/wavejit/wavejit/runtime/internal/array"
)

func (b *buffer) readExpectation() error {
	b.absolute, b.relative = b.tolerance("tolerance"), b.tolerance("relative_tolerance")
	var (
		want array.Array
		err  error
	)
	switch value := b.get("expect").(type) {
	case nil:
		if b.has("tolerance") || b.has("relative_tolerance") {
			return errors.New("it has a tolerance, but no expect")
		}
		return nil
	case string:
		if want, err = b.readArray(b.file("expect")); err == nil {
			want, err = want.As(b.element)
		}
	default:
		want, err = arrayOf(b.element, value)
	}
	if err == nil && want.Len() != b.count {
		err = fmt.Errorf("it has %d elements, but expect has %d", b.count, want.Len())
	}
	b.want = &want
	return err
}

func (b *buffer) tolerance(key string) float64 {
	if !b.has(key) {
		return 0
	}
	n, err := number(b.get(key))
	if err != nil || !(array.ToFloat(n) >= 0) {
		b.failf(key, "%s must be a number, at least 0", key)
		return 0
	}
	return array.ToFloat(n)
}

func (b placedBuffer) check() error {
	got := b.array()
	if bytes.Equal(got.Data, b.want.Data) {
		return nil
	}
	wrong, first := 0, 0
	for i := b.count - 1; i >= 0; i-- {
		if got.Bits(i) != b.want.Bits(i) && !b.isClose(got.At(i), b.want.At(i)) {
			wrong, first = wrong+1, i
		}
	}
	if wrong == 0 {
		return nil
	}
	return fmt.Errorf("buffer %s differs in %d of %d elements: element %d is %v, and should be %v",
		b.name, wrong, b.count, first, b.shortest(got.At(first)), b.shortest(b.want.At(first)))
}

// isClose takes two numbers of one type. Any NaN matches another, and an infinity only itself.
func (b *buffer) isClose(got, want array.Number) bool {
	var distance float64
	switch g := got.(type) {
	case int64:
		distance = float64(uint64(max(g, want.(int64)) - min(g, want.(int64))))
	case uint64:
		distance = float64(max(g, want.(uint64)) - min(g, want.(uint64)))
	case float64:
		w := want.(float64)
		if math.IsNaN(w) || math.IsInf(w, 0) {
			return g == w || math.IsNaN(g) && math.IsNaN(w)
		}
		distance = math.Abs(g - w)
	}
	return distance <= b.absolute+b.relative*math.Abs(array.ToFloat(want))
}

// shortest keeps a narrow value from printing with the digits of a double.
func (b *buffer) shortest(n array.Number) any {
	if f, ok := n.(float64); ok && b.element.Size < 8 {
		return float32(f)
	}
	return n
}
