// Package opencl is the OpenCL 1.2 host API on the emulated GPUs, for cmd/libwavejit to export as an
// installable client driver (ICD).
//
// Every OpenCL function takes only integers and pointers, so one entry point, Call, serves them all.
// Each is a Go function in the table of dispatch.go whose parameters mirror the specification's. A
// parameter that is an object's type is looked up from its handle. A function with a result is one
// that takes errcode_ret last. A function refuses a call with check or fail, before it changes anything.
//
// One lock guards all objects. It is released around whatever takes long or runs the program's code.
package opencl

import (
	"io"
	"reflect"
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/internal/core/spin"
	"github.com/wavejit/wavejit/runtime/internal/guest"
)

// MaxArgs is the most arguments that an OpenCL function has.
const MaxArgs = 14

// Host is what only C can do.
type Host interface {
	// DispatchTable returns the address of the table of functions, each of which leads to Call.
	DispatchTable() uintptr
	// Callback calls a function of the program's.
	Callback(function uintptr, args [4]uintptr)
	// Writer is the program's standard output, in order with its own printing.
	io.Writer
}

var (
	host Host
	mu   sync.Mutex
)

// Init must come before any Call. For each slot of the dispatch table, it returns which argument is
// errcode_ret, or -1 if the function's result is a status.
func Init(h Host) []int {
	host = h
	errorArgs := make([]int, len(dispatchTable))
	for slot, function := range dispatchTable {
		entries[slot] = bind(function)
		errorArgs[slot] = entries[slot].errorArg
	}
	return errorArgs
}

// Call runs the function in a slot of the dispatch table, and returns its result. It is safe for
// concurrent use.
func Call(slot int, args *[MaxArgs]uintptr) uintptr {
	e := &entries[slot]
	result, code := e.call(args)
	if e.errorArg < 0 {
		return uintptr(code)
	}
	store(*(**status)(unsafe.Pointer(&args[e.errorArg])), code)
	return result
}

// entry is a function of the dispatch table, ready to be called with words.
type entry struct {
	function reflect.Value
	params   []func(word *uintptr) reflect.Value
	errorArg int
}

var entries [dispatchSlots]entry

func bind(function any) entry {
	if function == nil {
		function = unsupported
	}
	if absent, ok := function.(unsupportedCreator); ok {
		return entry{function: reflect.ValueOf(unsupported), errorArg: int(absent) - 1}
	}
	e := entry{function: reflect.ValueOf(function), errorArg: -1}
	for param := range e.function.Type().Ins() {
		e.params = append(e.params, decoder(param))
	}
	if e.function.Type().NumOut() > 0 {
		e.errorArg = len(e.params)
	}
	return e
}

// decoder reads a parameter from the low bytes of its word: C leaves the rest undefined.
func decoder(param reflect.Type) func(*uintptr) reflect.Value {
	kind, isObject := reflect.Zero(param).Interface().(object)
	if !isObject {
		return func(word *uintptr) reflect.Value { return reflect.NewAt(param, unsafe.Pointer(word)).Elem() }
	}
	invalid := kind.invalid()
	return func(word *uintptr) reflect.Value {
		found := handles.find(handle(*word))
		check(reflect.TypeOf(found) == param, invalid)
		return reflect.ValueOf(found)
	}
}

func (e *entry) call(args *[MaxArgs]uintptr) (result uintptr, code status) {
	lock()
	defer mu.Unlock()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case status:
			code = cause
		case failedObject:
			result, code = uintptr(cause.handle), cause.code
		default:
			guest.Warn("internal error: %v\n%s", cause, debug.Stack())
			code = outOfResources
		}
	}()
	var in [MaxArgs]reflect.Value
	for i, decode := range e.params {
		in[i] = decode(&args[i])
	}
	if out := e.function.Call(in[:len(e.params)]); len(out) > 0 {
		result = uintptr(out[0].Uint())
	}
	return result, success
}

// failedObject is an error that comes with a result, as a program that did not link does for its log.
type failedObject struct {
	handle handle
	code   status
}

// fail ends the current call with an error.
func fail(code status) { panic(code) }

// check ends the current call with an error, unless ok.
func check(ok bool, code status) {
	if !ok {
		fail(code)
	}
}

// lock polls first: the lock is held for less time than a host thread takes to sleep and wake.
func lock() {
	if !spin.Until(mu.TryLock) {
		mu.Lock()
	}
}

// unlocked runs f without the lock.
func unlocked(f func()) {
	mu.Unlock()
	defer lock()
	f()
}

// callback is a function of the program's.
type callback uintptr

// run calls the function, if there is one, without the lock.
func (c callback) run(args ...uintptr) {
	if c != 0 && !exiting {
		var words [4]uintptr
		copy(words[:], args)
		callbacksRunning.Add(1)
		unlocked(func() { host.Callback(uintptr(c), words) })
		callbacksRunning.Add(-1)
	}
}
