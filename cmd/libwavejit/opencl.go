//go:build linux

package main

/*
#include "opencl.h"
*/
import "C"

import (
	"unsafe"

	"github.com/wavejit/wavejit/runtime/frontend/opencl"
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

func (openCLHost) Write(text []byte) (int, error) {
	C.opencl_print(unsafe.Pointer(unsafe.SliceData(text)), C.size_t(len(text)))
	return len(text), nil // the stream keeps any error for the program
}
