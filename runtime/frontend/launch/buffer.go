package launch

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/internal/files"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/array"
)

// buffer is a table under [buffers].
type buffer struct {
	table
	name    string
	element array.Type
	count   int
	shape   []int

	contents []byte             // from a file or a list, or nil
	fill     func(i int) uint64 // else the bits of each element, or nil for zeros

	save               string
	want               *array.Array
	absolute, relative float64
}

// placedBuffer is a buffer on a GPU.
type placedBuffer struct {
	*buffer
	memory *runtime.Buffer
}

func readBuffer(name string, t table) *buffer {
	t.allow("type", "count", "shape", "fill", "values", "file", "save", "expect", "tolerance", "relative_tolerance")
	b := &buffer{table: t, name: name, save: t.file("save")}
	for _, step := range []struct {
		key  string
		read func() error
	}{
		{"type", b.readType}, {"file", b.readFile}, {"values", b.readValues}, {"count", b.readSize}, {"fill", b.readFill},
		{"expect", b.readExpectation}, {"save", b.checkSave},
	} {
		if t.err == nil {
			if err := step.read(); err != nil {
				t.failf(step.key, "buffer %s: %w", name, err)
			}
		}
	}
	return b
}

func (b *buffer) readType() (err error) {
	switch {
	case b.has("file") && b.has("values"), b.has("fill") && (b.has("file") || b.has("values")):
		return errors.New("give only one of fill, values and file")
	case b.has("type"):
		b.element, err = array.ParseType(b.string("type"))
	case !b.has("file"):
		err = errors.New("type is missing")
	}
	return err
}

func isNPYName(path string) bool { return strings.EqualFold(filepath.Ext(path), ".npy") }

// readArray reads a .npy file, or raw elements of the buffer's type: bytes, if it has none.
func (b *buffer) readArray(path string) (array.Array, error) {
	data, err := files.Read(path, maxBufferSize)
	if err != nil {
		return array.Array{}, err
	}
	a := array.Array{Type: b.element, Data: data}
	switch {
	case isNPYName(path) || array.IsNPY(data):
		a, err = array.ParseNPY(data)
	case strings.EqualFold(filepath.Ext(path), ".npz"):
		err = errors.New("it is an archive of arrays; save one of them with numpy.save")
	case !b.has("type") && b.contents == nil:
		a.Type, a.Shape = array.Type{Kind: array.Unsigned, Size: 1}, []int{len(data)}
	case len(data)%a.Type.Size != 0:
		err = fmt.Errorf("its %d bytes do not divide into elements of type %s", len(data), a.Type)
	default:
		a.Shape = []int{a.Len()}
	}
	if err != nil {
		return a, fmt.Errorf("%s: %w", path, err)
	}
	if b.element.Kind == array.BrainFloat && a.Type == (array.Type{Kind: array.Unsigned, Size: 2}) {
		a.Type = b.element // NumPy users keep bfloat16 as its bits.
	}
	return a, nil
}

func (b *buffer) readFile() error {
	if !b.has("file") {
		return nil
	}
	a, err := b.readArray(b.file("file"))
	if err != nil {
		return err
	}
	if b.element.Kind == array.BrainFloat && !a.Type.IsInteger() {
		if a, err = a.As(b.element); err != nil {
			return err
		}
	}
	if b.has("type") && a.Type != b.element {
		return fmt.Errorf("its type is %s, but %s holds %s; convert the array with astype", b.element, b.file("file"), a.Type)
	}
	b.element, b.shape, b.contents = a.Type, a.Shape, a.Data
	return nil
}

func (b *buffer) readValues() error {
	if !b.has("values") {
		return nil
	}
	a, err := arrayOf(b.element, b.get("values"))
	b.shape, b.contents = a.Shape, a.Data
	return err
}

// number accepts a number, a truth value, or the text of an integer too large for TOML.
func number(value any) (array.Number, error) {
	switch v := value.(type) {
	case int64, float64:
		return v, nil
	case bool:
		return map[bool]int64{true: 1}[v], nil
	case string:
		if n, err := strconv.ParseUint(v, 0, 64); err == nil && n > math.MaxInt64 {
			return n, nil
		}
		return nil, fmt.Errorf("%q is text, not a number", v)
	}
	return nil, fmt.Errorf("%v is not a number", value)
}

// arrayOf converts a number, a list of numbers, or a list of such lists.
func arrayOf(t array.Type, value any) (array.Array, error) {
	var numbers []array.Number
	var flatten func(value any) error
	flatten = func(value any) error {
		list, nested := value.([]any)
		for _, element := range list {
			if err := flatten(element); err != nil {
				return err
			}
		}
		if nested {
			return nil
		}
		n, err := number(value)
		numbers = append(numbers, n)
		return err
	}
	if err := flatten(value); err != nil {
		return array.Array{}, err
	}
	return array.Of(t, len(numbers), func(i int) array.Number { return numbers[i] })
}

func (b *buffer) readSize() error {
	const maxDimensions = 32
	counts := map[string]int{}
	if b.contents != nil {
		b.count = len(b.contents) / b.element.Size
		counts["its contents have"] = b.count
	}
	if b.has("shape") {
		var ok bool
		b.shape = b.sizes("shape", maxDimensions)
		if b.count, ok = array.Count(b.shape, maxBufferSize); !ok {
			b.count = maxBufferSize + 1
		}
		counts["its shape has"] = b.count
	}
	if b.has("count") {
		b.count = b.integer("count", 0)
	} else if len(counts) == 0 {
		return errors.New("count is missing")
	}
	if b.count > maxBufferSize/b.element.Size {
		return fmt.Errorf("it is larger than the limit of %d GiB", maxBufferSize>>30)
	}
	for _, source := range []string{"its contents have", "its shape has"} {
		if count, given := counts[source]; given && count != b.count {
			return fmt.Errorf("it has %d elements, but %s %d", b.count, source, count)
		}
	}
	if len(counts) == 0 {
		b.shape = []int{b.count}
	}
	return nil
}

func (b *buffer) readFill() error {
	t := b.element
	word, isWord := b.get("fill").(string)
	switch word = strings.ToLower(strings.TrimSpace(word)); {
	case !b.has("fill"), word == "zero":
	case word == "iota" && t.IsInteger():
		b.fill = func(i int) uint64 { return uint64(i) }
	case word == "iota":
		b.fill = func(i int) uint64 { return t.Round(float64(i)) }
	case word == "random":
		b.fill = randomFill(t, b.name)
	default:
		n, err := number(b.get("fill"))
		if err != nil && isWord {
			return fmt.Errorf(`fill must be "zero", "iota", "random" or a number, not %q`, b.get("fill"))
		} else if err != nil {
			return err
		}
		bits, err := t.Encode(n)
		b.fill = func(int) uint64 { return bits }
		return err
	}
	return nil
}

// randomFill gives integers over their whole range, and other numbers from 0 up to 1. They depend
// only on the buffer's name, provided that the elements are asked for in order.
func randomFill(t array.Type, name string) func(int) uint64 {
	seed := uint64(crc32.ChecksumIEEE([]byte(strings.ToLower(name))))
	precision := map[string]int{"bf16": 8, "f16": 11, "f32": 24, "f64": 53}[t.String()]
	var random rand.PCG
	return func(i int) uint64 {
		if i == 0 {
			random.Seed(seed, seed)
		}
		if t.IsInteger() {
			return random.Uint64()
		}
		return t.Round(float64(random.Uint64()>>(64-precision)) / float64(uint64(1)<<precision))
	}
}

func (b *buffer) checkSave() error {
	if b.save == "" {
		return nil
	}
	return files.CheckWritable(b.save)
}

func (b placedBuffer) array() array.Array {
	return array.Array{Type: b.element, Shape: b.shape, Data: b.memory.Bytes()}
}

func (b placedBuffer) initialize(ctx context.Context) error {
	a := b.array()
	copy(a.Data, b.contents)
	for i := 0; b.fill != nil && i < b.count; i++ {
		if i%(1<<20) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		a.SetBits(i, b.fill(i))
	}
	return nil
}
