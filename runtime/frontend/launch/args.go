package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
	"github.com/wavejit/wavejit/runtime/internal/array"
)

// readArgs fills in the arguments of a launch. Their number and kinds are left for the runtime to check.
func (j *Job) readArgs(t table, kernel *loader.Kernel, launch *runtime.Launch) {
	params := kernel.ExplicitArgs()
	for i, value := range t.list("args") {
		var param loader.Arg
		if len(launch.Args) < len(params) {
			param = params[len(launch.Args)]
		}
		arg, err := j.argument(t, value, param)
		if err != nil {
			t.failf("args", "argument %d of kernel %s: %w", i, loader.Demangle(kernel.Name), err)
		}
		// HIP's dynamic LDS is no parameter.
		if size, ok := arg.(runtime.Local); ok && param.Kind == "" && launch.DynamicLDS == 0 {
			launch.DynamicLDS = int(size)
		} else {
			launch.Args = append(launch.Args, arg)
		}
	}
}

// argument converts a value for param, which is the zero Arg where there is no metadata.
func (j *Job) argument(launch table, value any, param loader.Arg) (any, error) {
	switch v := value.(type) {
	case string:
		if n, err := number(v); err == nil {
			return n, nil
		}
		b, err := j.findBuffer(v)
		return b.memory, err
	case map[string]any:
		t := table{launch.document, append(launch.keys[:len(launch.keys):len(launch.keys)], launch.spelling("args")), v}
		switch {
		case t.has("local"):
			t.allow("local")
			return runtime.Local(t.integer("local", 0)), nil
		case t.has("buffer"):
			return j.pointer(t)
		}
		a, err := typedValue(v)
		return a.Data, err
	case []any:
		return j.aggregate(launch, v, param)
	}

	n, err := number(value)
	if err != nil {
		return nil, err
	}
	if t, err := array.ParseType(param.TypeName); err == nil && t.Size == 2 && !t.IsInteger() {
		a, err := arrayOf(t, value)
		return a.Data, err
	}
	switch {
	case param.Kind == loader.GlobalBuffer && n == int64(0):
		return nil, nil
	case param.Kind != "":
		return n, nil
	}
	if f, ok := n.(float64); ok {
		return float32(f), nil
	}
	return int(n.(int64)), nil
}

// findBuffer prefers the exact name, and else takes the one that differs only in letter case.
func (j *Job) findBuffer(name string) (placedBuffer, error) {
	var (
		similar []placedBuffer
		names   []string
	)
	for _, b := range j.buffers {
		if b.name == name {
			return b, nil
		}
		if strings.EqualFold(b.name, strings.TrimSpace(name)) {
			similar = append(similar, b)
		}
		names = append(names, b.name)
	}
	if len(similar) == 1 {
		return similar[0], nil
	}
	return placedBuffer{}, fmt.Errorf("no buffer %q: the buffers are %q", name, names)
}

// pointer reads { buffer = "x", offset = N }, where N counts elements.
func (j *Job) pointer(t table) (uint64, error) {
	t.allow("buffer", "offset")
	b, err := j.findBuffer(t.string("buffer"))
	if err != nil {
		return 0, err
	}
	offset := t.integer("offset", 0)
	if offset > b.count {
		return 0, fmt.Errorf("offset %d is past the end of buffer %s", offset, b.name)
	}
	return b.memory.Addr() + uint64(offset*b.element.Size), nil
}

// typedValue reads { f32 = 2 } or { u8 = [1, 2] }.
func typedValue(values map[string]any) (array.Array, error) {
	for name, value := range values {
		if t, err := array.ParseType(name); err == nil && len(values) == 1 {
			return arrayOf(t, value)
		}
	}
	return array.Array{}, errors.New(`a table must be { local = BYTES }, { buffer = "NAME", offset = N } or { TYPE = VALUE }`)
}

// vectorType matches float4 and HIP_vector_type<float, 4u>, and captures the element and the length.
var vectorType = regexp.MustCompile(`^(?:HIP_vector_type<)?([a-z ]+)(?:, )?(\d+)(?:u>)?$`)

// aggregate lays out a vector, or a struct whose members are aligned to their own size.
func (j *Job) aggregate(launch table, members []any, param loader.Arg) ([]byte, error) {
	if match := vectorType.FindStringSubmatch(param.TypeName); match != nil {
		if t, err := array.ParseType(match[1]); err == nil {
			a, err := arrayOf(t, members)
			if err == nil && fmt.Sprint(a.Len()) != match[2] {
				err = fmt.Errorf("a %s has %s elements, not %d", param.TypeName, match[2], a.Len())
			}
			return append(a.Data, make([]byte, max(param.Size-len(a.Data), 0))...), err
		}
	}
	var data []byte
	widest := 1
	align := func(size int) { data = append(data, make([]byte, -len(data)&(size-1))...) }
	for _, member := range members {
		field, size, err := j.member(launch, member)
		if err != nil {
			return nil, err
		}
		align(size)
		data, widest = append(data, field...), max(widest, size)
	}
	align(widest)
	return data, nil
}

// member returns the bytes of a struct's member, and their alignment.
func (j *Job) member(launch table, value any) ([]byte, int, error) {
	if values, ok := value.(map[string]any); ok {
		if a, err := typedValue(values); err == nil || !(table{values: values}).has("buffer") {
			return a.Data, a.Type.Size, err
		}
	}
	arg, err := j.argument(launch, value, loader.Arg{})
	if err != nil {
		return nil, 0, err
	}
	switch v := arg.(type) {
	case *runtime.Buffer:
		arg = v.Addr()
	case int:
		a, err := arrayOf(array.Type{Kind: array.Signed, Size: 4}, value)
		return a.Data, 4, err
	case []byte:
		return nil, 0, errors.New("list the members of a nested struct or array in place")
	}
	data, err := binary.Append(nil, binary.LittleEndian, arg)
	return data, len(data), err
}
