package array

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// IsNPY reports whether data starts as a .npy file does.
func IsNPY(data []byte) bool { return bytes.HasPrefix(data, npy.Magic[:]) }

// ParseNPY reads a .npy file of any version, byte order and memory order. It may reuse data.
func ParseNPY(data []byte) (Array, error) {
	header, body, err := splitNPY(data)
	if err != nil {
		return Array{}, err
	}
	descr := strings.Trim(header.Descr.Type, `'"`)
	a := Array{Shape: header.Descr.Shape}
	if len(descr) == 3 {
		a.Type = Type{Kind(descr[1]), int(descr[2] - '0')}
	}
	if descr == "|b1" {
		a.Type = Type{Unsigned, 1}
	}
	if a.Type.String() == "" {
		return Array{}, fmt.Errorf("its dtype %.60s is not a plain integer or floating-point type", descr)
	}
	count, ok := Count(a.Shape, len(body)/a.Type.Size)
	if !ok {
		return Array{}, fmt.Errorf("it is truncated: its %d bytes of data do not fill the shape %v", len(body), a.Shape)
	}
	a.Data = body[:count*a.Type.Size]
	if descr[0] == '>' {
		for element := range slices.Chunk(a.Data, a.Type.Size) {
			slices.Reverse(element)
		}
	}
	if header.Descr.Fortran {
		a = fromColumnMajor(a)
	}
	return a, nil
}

// Count multiplies the sizes of a shape, unless that is negative or more than limit.
func Count(shape []int, limit int) (int, bool) {
	if slices.Contains(shape, 0) {
		return 0, slices.Min(shape) == 0
	}
	count := 1
	for _, size := range shape {
		if size < 0 || size > limit/count {
			return 0, false
		}
		count *= size
	}
	return count, count <= limit
}

func splitNPY(data []byte) (header npy.Header, body []byte, err error) {
	const version, length = 6, 8 // where the fields are
	if !IsNPY(data) || len(data) < 12 {
		return header, nil, errors.New("it is not a .npy file")
	}
	if data[version] == 3 {
		data[version] = 2 // They differ only in how the names of fields are encoded.
	}
	if data[version] == 2 && int64(binary.LittleEndian.Uint32(data[length:])) > int64(len(data)) {
		return header, nil, errors.New("its header is truncated")
	}
	defer func() {
		if recover() != nil { // The library trusts the header's punctuation.
			err = errors.New("its header is corrupt")
		}
	}()
	source := bytes.NewReader(data)
	reader, err := npy.NewReader(source)
	if err != nil {
		return header, nil, fmt.Errorf("its header is corrupt: %w", err)
	}
	return reader.Header, data[len(data)-source.Len():], nil
}

func fromColumnMajor(a Array) Array {
	rows := Array{Type: a.Type, Shape: a.Shape, Data: make([]byte, len(a.Data))}
	for from := range a.Len() {
		to, rest := 0, from
		for _, size := range a.Shape {
			to, rest = to*size+rest%size, rest/size
		}
		rows.SetBits(to, a.Bits(from))
	}
	return rows
}

// WriteNPY writes a version 1 .npy file. bfloat16, which NumPy lacks, is widened to float32.
//
// The library writes only Go's own element types and shapes, so the header is spelled out here.
func (a Array) WriteNPY(w io.Writer) error {
	if a.Type.Kind == BrainFloat {
		a, _ = a.As(Type{Float, 4}) // Conversion to a floating-point type cannot fail.
	}
	shape := ""
	for _, size := range a.Shape {
		shape += strconv.Itoa(size) + ", "
	}
	const prefixSize, alignment = 10, 64
	header := fmt.Sprintf("{'descr': '<%c%d', 'fortran_order': False, 'shape': (%s), }", a.Type.Kind, a.Type.Size, shape)
	header += strings.Repeat(" ", alignment-1-(prefixSize+len(header))%alignment) + "\n"
	if _, err := fmt.Fprintf(w, "%s\x01\x00%s%s", npy.Magic[:], binary.LittleEndian.AppendUint16(nil, uint16(len(header))), header); err != nil {
		return err
	}
	_, err := w.Write(a.Data)
	return err
}
