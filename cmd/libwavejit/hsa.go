//go:build linux

package main

/*
#include <stdint.h>
#include <stdlib.h>

#include "clock.h"

// The functions of hsa_ven_amd_loader_1_03_pfn_t and of hsa_ext_images_1_pfn_t.
extern void *const wavejit_hsa_loader_table[7], *const wavejit_hsa_image_table[14];

static inline uint64_t call_back(uint64_t function, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
	bool was_inside = wavejit_clock_step_out();
	uint64_t result = ((uint64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t))function)(a, b, c, d);
	wavejit_clock_step_back(was_inside);
	return result;
}
*/
import "C"

import (
	"sync"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/frontend/hsa"
	"github.com/wavejit/wavejit/runtime/frontend/opencl"
)

var hsaRuntime = sync.OnceValue(func() *hsa.Runtime {
	host := hsa.Host{
		Call: func(function uint64, args ...uint64) uint64 {
			var a [4]C.uint64_t
			for i, arg := range args {
				a[i] = C.uint64_t(arg)
			}
			return uint64(C.call_back(C.uint64_t(function), a[0], a[1], a[2], a[3]))
		},
		Abort: func() { C.abort() }, WatchYields: watchYields, InQuery: inQuery,
		Tables: map[string][]uint64{
			"HSA_EXTENSION_AMD_LOADER": addresses(C.wavejit_hsa_loader_table[:]),
			"HSA_EXTENSION_IMAGES":     addresses(C.wavejit_hsa_image_table[:]),
		},
	}
	return hsa.New(host)
})

func addresses(functions []unsafe.Pointer) (table []uint64) {
	for _, function := range functions {
		table = append(table, uint64(uintptr(function)))
	}
	return table
}

//export wavejitHSACall
func wavejitHSACall(name *C.char, length C.size_t, args *C.uint64_t) C.uint64_t {
	return C.uint64_t(hsaRuntime().Call(unsafe.String((*byte)(unsafe.Pointer(name)), length), (*hsa.Args)(unsafe.Pointer(args))))
}

//export wavejitBeforeHostUnregister
func wavejitBeforeHostUnregister(memory C.uint64_t) {
	hsaRuntime().BeforeHostUnregister(uint64(memory))
}

//export wavejitBeforeEventRecord
func wavejitBeforeEventRecord() bool { return hsaRuntime().BeforeEventRecord() }

//export wavejitAfterEventRecord
func wavejitAfterEventRecord() { hsaRuntime().AfterEventRecord() }

//export wavejitBeforeExit
func wavejitBeforeExit() {
	opencl.BeforeExit()
	hsaRuntime().BeforeExit()
}
