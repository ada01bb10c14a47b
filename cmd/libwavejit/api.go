//go:build linux

package main

/*
#include <stddef.h>
#include "api.h"
*/
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/frontend/capi"
)

var api = sync.OnceValue(func() *capi.Library { return capi.New(sigint{}) })

type sigint struct{}

func (sigint) Seen() bool { return atomic.LoadUint32((*uint32)(&C.sigint_seen)) != 0 }

func (sigint) Await() { C.sigint_await() }

//export wavejitAPICall
func wavejitAPICall(function C.int, handle C.uint64_t, data unsafe.Pointer, size C.size_t, text **C.char) C.int {
	library, h, bytes := api(), capi.Handle(handle), unsafe.Slice((*byte)(data), size)
	reply := capi.Guard(func() *capi.Reply {
		switch function {
		case C.API_OPEN:
			return library.Open(bytes)
		case C.API_LOAD:
			return library.Load(h, bytes)
		case C.API_COMPILE:
			return library.Compile(h, bytes)
		case C.API_FIND:
			return library.Find(h, string(bytes))
		case C.API_LAUNCH:
			return library.Launch((*capi.Header)(data))
		case C.API_TOTAL:
			return library.Total(h)
		case C.API_EVICT:
			return library.Evict(h)
		default:
			return library.Release(h)
		}
	})
	if reply == nil {
		return 0
	}
	if encoded := reply.Encode(); text != nil {
		*text = C.CString(encoded)
	}
	return C.int(reply.Status)
}
