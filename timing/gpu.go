// Package timing says how long a real GPU would take to run a dispatch.
package timing

import (
	"slices"

	"github.com/wavejit/wavejit/timing/internal/spec"
)

// DefaultGPU is the description to use when nothing else decides.
const DefaultGPU = "mi300a"

// GPU is a description of a GPU. Its fields are the figures that programs ask of a device; changing
// them has no effect on timing. Sizes are in bytes.
type GPU struct {
	Name    string // mi300a
	Product string // AMD Instinct MI300A
	Target  string // gfx942

	ClockMHz     int
	Dies         int
	ComputeUnits int
	SIMDs        int // in a compute unit
	WaveSlots    int // in a SIMD

	PCIDevice          int     // the device ID
	UnifiedMemory      bool    // the host's memory is the GPU's own
	BusBits            int     // the width of DRAM's bus
	MemoryGBps         float64 // the peak bandwidth of DRAM
	HostGBps, PeerGBps float64 // of the links to the host and to another GPU

	Memory     uint64
	LDS        int // of a compute unit, and the most that a workgroup may have
	CacheLine  int
	L1, L2, L3 int // of a compute unit, a die, and the GPU

	spec *spec.GPU
}

// Names lists the built-in descriptions.
func Names() []string { return slices.Clone(spec.Names) }

// Validation says with which measurements of hardware a built-in description has been compared.
func Validation(name string) string { return spec.Validation(name) }

// Load returns the built-in description of that name, or reads one from that TOML file. Each
// override has the form KEY=VALUE, as in l2.size=8MiB.
func Load(nameOrFile string, overrides ...string) (*GPU, error) {
	s, err := spec.Load(nameOrFile, overrides...)
	if err != nil {
		return nil, err
	}
	return &GPU{
		Name: s.Name, Product: s.Product, Target: s.Target,
		ClockMHz: s.ClockMHz, Dies: s.ActiveDies(), ComputeUnits: s.ComputeUnits,
		SIMDs: s.CU.SIMDs, WaveSlots: s.CU.WaveSlots,
		Memory: uint64(s.DRAM.Size), LDS: int(s.LDS.Size), CacheLine: int(s.L1.Line),
		L1: int(s.L1.Size), L2: int(s.L2.Size), L3: int(s.L3.Size),
		PCIDevice: s.PCIDevice, UnifiedMemory: s.UnifiedMemory == 1, BusBits: s.DRAM.BusBits,
		MemoryGBps: s.DRAM.Bandwidth, HostGBps: s.Host.Bandwidth, PeerGBps: s.Peer.Bandwidth, spec: s,
	}, nil
}

// Files lists the files that Load reads for a description: its own and those of its bases.
func Files(nameOrFile string) []string { return spec.Files(nameOrFile) }

// preferred is the order of choice: the default, and then the newest first, with matrix cores for
// double precision ahead of the Radeons.
var preferred = []string{DefaultGPU, "mi355x", "mi210", "rx9070xt", "rx7900xtx", "mi100", "rx6900xt"}

// Find names the best built-in description whose target suits: DefaultGPU, or else the newest.
func Find(suits func(target string) bool) (name string, found bool) {
	others := Names()
	slices.Reverse(others)
	for _, name := range slices.Concat(preferred, others) {
		if s, err := spec.Load(name); err == nil && suits(s.Target) {
			return name, true
		}
	}
	return "", false
}

// TOML prints every parameter, with where its value comes from. Load reads the text back.
func (g *GPU) TOML() string { return g.spec.TOML() }

// Seconds converts shader cycles.
func (g *GPU) Seconds(cycles uint64) float64 {
	return float64(cycles) / (float64(g.spec.ClockMHz) * 1e6)
}

// Resources is what one workgroup needs.
type Resources struct {
	WaveSize  int
	GroupSize int // in work-items
	VGPRs     int // the metadata's .vgpr_count, which includes accumulation registers
	SGPRs     int
	LDSBytes  int // static and dynamic
}

// Occupancy says how much of a kernel can be resident at once.
type Occupancy struct {
	WavesPerSIMD float64 `json:"waves_per_simd"` // zero if a workgroup does not fit
	WaveSlots    int     `json:"wave_slots"`
	Limiter      string  `json:"limiter"` // "wave slots", "VGPRs", "SGPRs", "LDS" or "barriers"
}

// Occupancy works out how many waves with these needs share a SIMD.
func (g *GPU) Occupancy(r Resources) Occupancy {
	if r.WaveSize != 32 && r.WaveSize != 64 || r.GroupSize < 1 {
		return Occupancy{0, g.spec.CU.WaveSlots, "shape"}
	}
	o := g.spec.Occupancy(spec.Kernel(r))
	waves := o.Groups * spec.Kernel(r).Waves()
	return Occupancy{float64(waves) / float64(g.spec.ProcessorSIMDs()), g.spec.CU.WaveSlots, o.Limiter}
}

// Route is the way that a copy takes.
type Route uint8

// The routes.
const (
	HostLink Route = iota // between the host and a GPU, in either direction
	InDevice              // within one GPU's memory
	PeerLink              // between two GPUs
	Fill                  // writes to one GPU's memory, reading nothing
)

// CopySeconds returns the time to move that many bytes.
func (g *GPU) CopySeconds(route Route, bytes uint64) float64 {
	s, n := g.spec, float64(bytes)
	switch route {
	case HostLink:
		return (s.Host.CopyNS + s.Host.LatencyNS + n/s.Host.Bandwidth) / 1e9
	case PeerLink:
		return (s.Peer.CopyNS + s.Peer.LatencyNS + n/s.Peer.Bandwidth) / 1e9
	default:
	}
	read := n
	if route == Fill {
		read = 0
	}
	ns := s.DRAM.LatencyNS + (read/s.DRAM.ReadShare+n/s.DRAM.WriteShare)/s.DRAM.Bandwidth
	if read+n <= float64(s.L3.Size) {
		ns = (read + n) / s.L3.Bandwidth
	}
	return (s.Command.LaunchNS + s.L3.LatencyNS + ns) / 1e9
}

// MarkerSeconds returns the time for which an event record, a packet that only takes a timestamp
// and signals, holds its queue.
func (g *GPU) MarkerSeconds() float64 { return g.spec.Command.MarkerNS / 1e9 }

// IntervalSeconds returns the least time from the start of a dispatch packet to that of the next
// packet of its queue.
func (g *GPU) IntervalSeconds() float64 { return g.spec.Command.IntervalNS / 1e9 }
