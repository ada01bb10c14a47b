//go:build linux

package main

/*
#include <stdlib.h>
#include "opencl.h"
*/
import "C"

import (
	"unsafe"

	"github.com/wavejit/wavejit/runtime/opencl"
)

//export wavejitOpenCLInit
func wavejitOpenCLInit(errorArgs *C.int) {
	for slot, arg := range opencl.Init(openCLHost{}) {
		unsafe.Slice(errorArgs, C.OPENCL_SLOTS)[slot] = C.int(arg)
	}
}

//export wavejitOpenCLCall
func wavejitOpenCLCall(slot C.int, args *C.uintptr_t) C.uintptr_t {
	return C.uintptr_t(opencl.Call(int(slot), (*[opencl.MaxArgs]uintptr)(unsafe.Pointer(args))))
}

type openCLHost struct{}

func (openCLHost) DispatchTable() uintptr { return uintptr(C.opencl_dispatch_table()) }

func (openCLHost) Callback(function uintptr, args [4]uintptr) {
	C.opencl_callback(C.uintptr_t(function), (*C.uintptr_t)(unsafe.Pointer(&args)))
}

func (openCLHost) Format(conversion string, value any) string {
	var text *C.char
	switch value := value.(type) {
	case uint64:
		text = C.opencl_format_integer(terminated(conversion), C.uint64_t(value))
	case float64:
		text = C.opencl_format_real(terminated(conversion), C.double(value))
	case string:
		text = C.opencl_format_string(terminated(conversion), terminated(value))
	}
	defer C.free(unsafe.Pointer(text))
	return C.GoString(text)
}

func (openCLHost) Print(text []byte) {
	C.opencl_print(unsafe.Pointer(unsafe.SliceData(text)), C.size_t(len(text)))
}

func terminated(text string) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.StringData(text + "\x00")))
}
