// Package driver describes emulated GPUs as Linux's amdgpu driver does real ones: in files under /sys
// and /dev. Tools such as rocminfo, amdgpu-arch and the SMI libraries read those and not the HSA runtime.
// cmd/libwavejit/driver.c leads them to the files that this package writes.
package driver

import (
	"fmt"
	"math"

	"github.com/wavejit/wavejit/timing"
)

// Domain is the PCI domain of the GPUs. Hosts do not use it, so the GPUs hide none of their devices.
const Domain = 0xad

// VisibleVariable lists, in a program's environment, the GPUs that the HSA runtime shows it.
const VisibleVariable = "ROCR_VISIBLE_DEVICES"

// The weights of links, by which programs rank them.
const (
	HostLinkWeight = 20
	PeerLinkWeight = 15
)

// CopyEngines is how many copies a GPU makes at once: one into it, and one out.
const CopyEngines = 2

// Card is what the driver and the HSA runtime must both say of a GPU, since programs match them up.
type Card struct {
	*timing.GPU
	Index int
}

// Node is the card's place in the topology, after the CPU's.
func (c Card) Node() int { return c.Index + 1 }

// Location is the card's bus, device and function.
func (c Card) Location() uint32 { return uint32(c.Node()) << 8 }

// ID is the number by which the driver knows the card.
func (c Card) ID() uint32 { return 1000 + uint32(c.Node()) }

// UniqueID is the card's serial number.
func (c Card) UniqueID() uint64 { return Domain<<56 | uint64(c.Node()) }

// UUID names the card in VisibleVariable.
func (c Card) UUID() string { return fmt.Sprintf("GPU-%016x", c.UniqueID()) }

// ShaderEngines counts those of all dies, at 16 compute units or fewer in each.
func (c Card) ShaderEngines() int { return c.Dies * divideUp(c.ComputeUnits, 16*c.Dies) }

// MemoryMHz is the clock that gives the peak bandwidth at two transfers a cycle, as programs reckon it.
func (c Card) MemoryMHz() int {
	return int(math.Round(c.MemoryGBps * 1e3 * 8 / 2 / float64(c.BusBits)))
}

// Caches returns the size of each level, from the first.
func (c Card) Caches() []int {
	if c.L3 == 0 {
		return []int{c.L1, c.L2}
	}
	return []int{c.L1, c.L2, c.L3}
}

func (c Card) bus() string { return fmt.Sprintf("%04x:%02x", Domain, c.Node()) }

func (c Card) address() string { return c.bus() + ":00.0" }

func (c Card) renderMinor() int { return 128 + c.Index }

func divideUp(n, by int) int { return (n + by - 1) / by }
