package opencl

import (
	"runtime"
	"slices"
	"unsafe"
)

type clContext struct {
	counted
	devices    []*clDevice
	properties []uint64
	onError    callback
	userData   uintptr
}

func (*clContext) invalid() status { return invalidContext }
func (*clContext) destroy()        {}

func newContext(first *uint64, notify callback, userData uintptr) *clContext {
	const platformProperty, interopUserSync = 0x1084, 0x1085
	c := &clContext{properties: properties(first), onError: notify, userData: userData}
	seen := map[uint64]bool{}
	for i := 0; i+1 < len(c.properties); i += 2 {
		name, value := c.properties[i], c.properties[i+1]
		check(!seen[name] && (name == platformProperty || name == interopUserSync && value <= 1), invalidProperty)
		seen[name] = true
		if name == platformProperty {
			lookup[*platform](handle(value), invalidPlatform)
		}
	}
	check(notify != 0 || userData == 0, invalidValue)
	return c
}

func createContext(first *uint64, count uint32, devices *handle, notify callback, userData uintptr) handle {
	c := newContext(first, notify, userData)
	check(count > 0, invalidValue)
	c.devices = choose(openPlatform(0).devices, count, devices)
	return publish(c)
}

func createContextFromType(first *uint64, types uint64, notify callback, userData uintptr) handle {
	c := newContext(first, notify, userData)
	c.devices = openPlatform(0).devicesOfType(types)
	check(len(c.devices) > 0, deviceNotFound)
	return publish(c)
}

// choose returns the distinct devices of a list, which must be among from. An empty list means all.
func choose(from []*clDevice, count uint32, first *handle) (chosen []*clDevice) {
	for _, h := range list(count, first, invalidValue) {
		if d := member(from, h); !slices.Contains(chosen, d) {
			chosen = append(chosen, d)
		}
	}
	if chosen == nil {
		return from
	}
	return chosen
}

func member(devices []*clDevice, h handle) *clDevice {
	d := lookup[*clDevice](h, invalidDevice)
	check(slices.Contains(devices, d), invalidDevice)
	return d
}

// notify tells the program of an error that no call returns.
func (c *clContext) notify(text string) {
	message := &append([]byte(text), 0)[0]
	var pinner runtime.Pinner
	pinner.Pin(message)
	defer pinner.Unpin()
	c.onError.run(uintptr(unsafe.Pointer(message)), 0, 0, c.userData)
}

func (c *clContext) info() answers {
	return answers{
		0x1080: c.refs,                 // REFERENCE_COUNT
		0x1081: handlesOf(c.devices),   // DEVICES
		0x1082: c.properties,           // PROPERTIES
		0x1083: uint32(len(c.devices)), // NUM_DEVICES
	}
}
