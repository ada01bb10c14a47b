package device

import (
	"encoding/binary"

	"github.com/wavejit/wavejit/interp"
)

const (
	// PrintfSize is the room for what OpenCL's printf writes in one dispatch. Its pages cost nothing
	// until a kernel fills them.
	PrintfSize   = 64 << 20
	printfHeader = 8 // the bytes in use, and the room, as 32 bits each
)

// emptyPrintf returns the address of the queue's printf buffer, emptied, or zero if k needs none.
func (q *Queue) emptyPrintf(k *Kernel) (addr uint64, err error) {
	if len(k.Module.Object.Printf) == 0 {
		return 0, nil
	}
	if q.printf == 0 {
		if q.printf, err = q.Device.System.Space.AllocInternal(printfHeader + PrintfSize); err != nil {
			return 0, err
		}
	}
	binary.LittleEndian.PutUint64(interp.HostBytes(q.printf, printfHeader), PrintfSize<<32)
	return q.printf, nil
}

// TakePrinted returns, once, the format IDs and arguments that the last launch left for printf.
// They are valid until the next.
func (q *Queue) TakePrinted() []byte {
	if q.printf == 0 {
		return nil
	}
	used := interp.HostBytes(q.printf, 4)
	defer clear(used)
	return interp.HostBytes(q.printf+printfHeader, uint64(min(binary.LittleEndian.Uint32(used), PrintfSize)))
}
