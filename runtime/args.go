package runtime

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime/internal/core/device"
)

// isFloat tells of each scalar type of OpenCL C and C++ whether it is a floating-point one. For any
// other type name, the Go value decides.
var isFloat = map[string]bool{
	"half": true, "float": true, "double": true,
	"char": false, "uchar": false, "short": false, "ushort": false,
	"int": false, "uint": false, "long": false, "ulong": false,
	"bool": false, "signed char": false, "unsigned char": false, "unsigned short": false,
	"unsigned int": false, "unsigned long": false, "long long": false, "unsigned long long": false,
}

func (g *GPU) encodeArgs(info *loader.Kernel, values []any) ([]device.Arg, error) {
	params := info.ExplicitArgs()
	if info.HasMetadata && len(values) != len(params) {
		return nil, device.Invalidf("kernel %s takes %d arguments, not %d", info.Name, len(params), len(values))
	}
	args := make([]device.Arg, len(values))
	for i, value := range values {
		var param loader.Arg
		if info.HasMetadata {
			param = params[i]
		} else {
			param = paramFor(value)
		}
		var err error
		if args[i], err = g.encodeArg(&param, value); err != nil {
			name := ""
			if param.Name != "" {
				name = " (" + param.Name + ")"
			}
			return nil, device.Invalidf("argument %d%s of kernel %s: %w", i, name, info.Name, err)
		}
	}
	return args, nil
}

// paramFor stands in for missing metadata. It takes an int to have 32 bits.
func paramFor(value any) loader.Arg {
	switch value.(type) {
	case nil, *Buffer:
		return loader.Arg{Kind: loader.GlobalBuffer, Size: 8}
	case Local:
		return loader.Arg{Kind: loader.DynamicSharedPointer, Size: 4}
	case int, uint:
		return loader.Arg{Kind: loader.ByValue, Size: 4}
	}
	return loader.Arg{Kind: loader.ByValue, Size: binary.Size(value)}
}

func (g *GPU) encodeArg(param *loader.Arg, value any) (arg device.Arg, err error) {
	local, isLocal := value.(Local)
	switch {
	case param.Kind == loader.DynamicSharedPointer:
		if !isLocal || local < 0 || local > math.MaxUint32 {
			return arg, errors.New("it points to LDS, and needs a local size")
		}
		arg.Local = uint32(local)
	case isLocal:
		err = errors.New("it does not point to LDS, so it takes no local size")
	case param.Kind == loader.GlobalBuffer:
		arg.Value, err = g.encodePointer(value)
	case param.Kind == loader.ByValue:
		arg.Value, err = encodeValue(param, value)
	default:
		err = fmt.Errorf("arguments of kind %s are not supported", param.Kind)
	}
	return arg, err
}

func (g *GPU) encodePointer(value any) ([]byte, error) {
	var addr uint64
	switch v := value.(type) {
	case nil:
	case uint64:
		addr = v
	case *Buffer:
		if v == nil {
			break
		}
		if v.gpu.shared != g.shared {
			return nil, errors.New("the buffer belongs to another GPU")
		}
		if err := v.access(0, 0, func([]byte) {}); err != nil {
			return nil, err
		}
		addr = v.addr
	default:
		return nil, fmt.Errorf("it is a pointer, and needs a buffer, not %v", value)
	}
	return binary.LittleEndian.AppendUint64(nil, addr), nil
}

func encodeValue(param *loader.Arg, value any) ([]byte, error) {
	if _, isBuffer := value.(*Buffer); isBuffer || value == nil {
		return nil, errors.New("it is passed by value, and takes no buffer")
	}
	if v := reflect.ValueOf(value); v.CanInt() || v.CanUint() || v.CanFloat() {
		bits, err := encodeNumber(param, v)
		if err != nil {
			return nil, err
		}
		return binary.LittleEndian.AppendUint64(nil, bits)[:param.Size], nil
	}
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		return nil, fmt.Errorf("a %T has no fixed layout", value)
	}
	if len(data) != param.Size {
		return nil, fmt.Errorf("it has %d bytes, not %d", param.Size, len(data))
	}
	return data, nil
}

// encodeNumber returns the bits of v as the type of param.
func encodeNumber(param *loader.Arg, v reflect.Value) (uint64, error) {
	if param.Size < 1 || param.Size > 8 {
		return 0, fmt.Errorf("it has %d bytes, so it is not a number", param.Size)
	}
	float, known := isFloat[param.TypeName]
	if !known {
		float = v.CanFloat()
	}
	if float {
		f := v.Convert(reflect.TypeFor[float64]()).Float()
		switch param.Size {
		case 8:
			return math.Float64bits(f), nil
		case 4:
			return uint64(math.Float32bits(float32(f))), nil
		}
		return 0, fmt.Errorf("pass a floating-point number of %d bytes as its bytes", param.Size)
	}

	if v.CanFloat() {
		f := v.Float()
		if f != math.Trunc(f) || math.Abs(f) >= 1<<63 {
			return 0, fmt.Errorf("it has type %s, and %v is not an integer", param.TypeName, f)
		}
		v = reflect.ValueOf(int64(f))
	}
	bits, spare := v.Convert(reflect.TypeFor[uint64]()).Uint(), 64-8*param.Size
	fits := bits<<spare>>spare == bits
	if v.CanInt() && v.Int() < 0 {
		fits = v.Int()<<spare>>spare == v.Int()
	}
	if !fits {
		return 0, fmt.Errorf("%v does not fit its %d bytes", v, param.Size)
	}
	return bits, nil
}
