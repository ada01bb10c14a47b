// Package spec holds the description of a GPU: every parameter of the timing models.
package spec

import (
	"strconv"

	"github.com/docker/go-units"
)

// GPU is a validated description. Latencies are in shader cycles unless their key ends in _ns, and
// each memory level's latency adds to those above it. The range tags bound what validate accepts.
// A key that came after the first release has a default, for the descriptions that were stored before.
type GPU struct {
	Name         string `toml:"name"`
	Product      string `toml:"product"`
	Target       string `toml:"target"`
	PCIDevice    int    `toml:"pci_device" range:"0,65535" default:"0"`
	ClockMHz     int    `toml:"clock_mhz" range:"1,100000"`
	Dies         int    `toml:"dies" range:"1,64"`
	ComputeUnits int    `toml:"compute_units" range:"1,4096"`

	// UnifiedMemory is 1 where the host's memory is the GPU's own.
	UnifiedMemory int `toml:"unified_memory" range:"0,1"`

	Command Command     `toml:"command"`
	CU      ComputeUnit `toml:"cu"`
	VALU    VALU        `toml:"valu"`
	Matrix  Matrix      `toml:"matrix"`
	LDS     LDS         `toml:"lds"`
	ICache  SharedCache `toml:"icache"`
	SCache  SharedCache `toml:"scache"`
	L1      L1          `toml:"l1"`
	GL1     ArrayCache  `toml:"gl1"`
	L2      L2          `toml:"l2"`
	L3      L3          `toml:"l3"`
	TLB     TLB         `toml:"tlb"`
	DRAM    DRAM        `toml:"dram"`
	Host    Link        `toml:"host"`
	Peer    Link        `toml:"peer"`

	notes map[string]string // where each key's value comes from
}

// Command is the command processor and the dispatcher of each die.
type Command struct {
	LaunchNS    float64 `toml:"launch_ns" range:"0,1e7"`
	IntervalNS  float64 `toml:"interval_ns" range:"0,1e7"`
	MarkerNS    float64 `toml:"marker_ns" range:"0,1e7"`
	GroupCycles float64 `toml:"group_cycles" range:"0,10000"`
	WaveCycles  float64 `toml:"wave_cycles" range:"0,10000"`
}

// ComputeUnit describes the residency and issue of waves.
type ComputeUnit struct {
	Pooled        int  `toml:"pooled" range:"1,4"` // compute units that share SIMDs and LDS
	SIMDs         int  `toml:"simds" range:"1,8"`
	WaveSlots     int  `toml:"waves_per_simd" range:"1,64"`
	Groups        int  `toml:"groups" range:"1,512"` // of more than one wave, which need a barrier
	VGPRFile      Size `toml:"vgpr_file" range:"1024,16777216"`
	VGPRGranule   int  `toml:"vgpr_granule" range:"1,256"` // in registers of a wave64
	SGPRs         int  `toml:"sgprs_per_simd" range:"16,65536"`
	IssueCycles   int  `toml:"issue_cycles" range:"1,10000"`
	BranchCycles  int  `toml:"branch_cycles" range:"0,10000"`
	BarrierCycles int  `toml:"barrier_cycles" range:"0,10000"`
}

// VALU gives the lanes that one SIMD completes in a cycle.
type VALU struct {
	Lanes          float64 `toml:"lanes" range:"0.125,64"`
	F64            float64 `toml:"f64_lanes" range:"0.125,64"`
	Multiply       float64 `toml:"multiply_lanes" range:"0.125,64"`
	Transcendental float64 `toml:"transcendental_lanes" range:"0.125,64"`
	DualIssue      int     `toml:"dual_issue" range:"0,1"`
	Latency        int     `toml:"latency" range:"1,10000"`
}

// Matrix gives the dense operations that one compute unit completes in a cycle, by input type.
type Matrix struct {
	F64   int `toml:"f64_ops" range:"1,1048576"`
	F32   int `toml:"f32_ops" range:"1,1048576"`
	F16   int `toml:"f16_ops" range:"1,1048576"`
	BF16  int `toml:"bf16_ops" range:"1,1048576"`
	Bits8 int `toml:"bits8_ops" range:"1,1048576"`
	Bits4 int `toml:"bits4_ops" range:"1,1048576"`
}

// LDS is the local data share of one compute unit. A bank delivers a dword each cycle.
type LDS struct {
	Size             Size `toml:"size" range:"1024,16777216"`
	Banks            int  `toml:"banks" range:"1,64"`
	Latency          int  `toml:"latency" range:"1,1000000"`
	CrossLaneLatency int  `toml:"cross_lane_latency" range:"1,1000000"`
}

// SharedCache is an instruction or scalar cache. Its lines are those of L1.
type SharedCache struct {
	Size     Size `toml:"size" range:"64,16777216"`
	Ways     int  `toml:"ways" range:"1,256"`
	SharedBy int  `toml:"shared_by" range:"1,4096"`
	Latency  int  `toml:"latency" range:"0,1000000"`
}

// L1 is the write-through vector cache of one compute unit, which RDNA calls L0.
type L1 struct {
	Size          Size    `toml:"size" range:"64,16777216"`
	Ways          int     `toml:"ways" range:"1,256"`
	Line          Size    `toml:"line" range:"32,512"`
	Latency       int     `toml:"latency" range:"1,1000000"`
	BytesPerCycle int     `toml:"bytes_per_cycle" range:"1,4096"`
	Sector        Size    `toml:"sector" range:"4,512"` // what a cycle serves of scattered lanes
	LineCycles    float64 `toml:"line_cycles" range:"0.125,10000"`
	FillBytes     int     `toml:"fill_bytes_per_cycle" range:"1,4096"`
	Misses        int     `toml:"misses_in_flight" range:"1,4096"`
}

// ArrayCache is RDNA's cache between L1 and L2. Size is zero where there is none.
type ArrayCache struct {
	Size          Size `toml:"size" range:"0,67108864"`
	Ways          int  `toml:"ways" range:"1,256"`
	SharedBy      int  `toml:"shared_by" range:"1,4096"`
	Latency       int  `toml:"latency" range:"0,1000000"`
	BytesPerCycle int  `toml:"bytes_per_cycle" range:"1,65536"`
}

// L2 is the write-back cache of one die.
type L2 struct {
	Size          Size    `toml:"size" range:"64,1073741824"`
	Ways          int     `toml:"ways" range:"1,256"`
	Slices        int     `toml:"slices" range:"1,1024"`
	Latency       int     `toml:"latency" range:"0,1000000"`
	BytesPerCycle int     `toml:"bytes_per_cycle" range:"1,4096"`   // of one bank
	Misses        int     `toml:"misses_in_flight" range:"1,65536"` // of one bank
	AtomicCycles  float64 `toml:"atomic_cycles" range:"0.125,10000"`
}

// L3 is the Infinity Cache, which all dies share. Size is zero where there is none.
type L3 struct {
	Size      Size    `toml:"size" range:"0,4294967296"`
	Ways      int     `toml:"ways" range:"1,256"`
	LatencyNS float64 `toml:"latency_ns" range:"0,100000"`
	Bandwidth float64 `toml:"bandwidth_gb_s" range:"1,1e7"`
}

// TLB describes address translation: a first level in each compute unit, a second in each die.
type TLB struct {
	Page      Size    `toml:"page" range:"4096,1073741824"`
	L1Entries int     `toml:"l1_entries" range:"1,65536"`
	L2Entries int     `toml:"l2_entries" range:"1,1048576"`
	L2Latency int     `toml:"l2_latency" range:"0,1000000"`
	WalkNS    float64 `toml:"walk_ns" range:"0,100000"`
}

// DRAM is the device's memory.
type DRAM struct {
	Size       Size    `toml:"size" range:"1048576,17592186044416"`
	BusBits    int     `toml:"bus_bits" range:"8,1048576" default:"4096"`
	Channels   int     `toml:"channels" range:"1,4096"`
	Bandwidth  float64 `toml:"bandwidth_gb_s" range:"1,1e7"`
	ReadShare  float64 `toml:"read_efficiency" range:"0.01,1"`
	WriteShare float64 `toml:"write_efficiency" range:"0.01,1"`
	LatencyNS  float64 `toml:"latency_ns" range:"0,100000"`
}

// Link joins the GPU to the host or to another GPU.
type Link struct {
	Bandwidth float64 `toml:"bandwidth_gb_s" range:"0.01,1e7"`
	LatencyNS float64 `toml:"latency_ns" range:"0,100000"`
	CopyNS    float64 `toml:"copy_setup_ns" range:"0,1e8"`
}

// Size is a number of bytes.
type Size int64

// String writes s with the largest binary unit that keeps it exact.
func (s Size) String() string {
	unit, names := Size(1), []string{"B", "KiB", "MiB", "GiB"}
	for len(names) > 1 && s > 0 && s%(unit*units.KiB) == 0 {
		unit, names = unit*units.KiB, names[1:]
	}
	return strconv.FormatInt(int64(s/unit), 10) + names[0]
}

// Cycles converts nanoseconds to shader cycles.
func (g *GPU) Cycles(ns float64) float64 { return ns * float64(g.ClockMHz) / 1e3 }

// BytesPerCycle converts GB/s to bytes in a shader cycle.
func (g *GPU) BytesPerCycle(bandwidth float64) float64 { return bandwidth * 1e3 / float64(g.ClockMHz) }

// Processors counts the places where a workgroup can live: compute units, or RDNA's pairs of them.
func (g *GPU) Processors() int { return g.ComputeUnits / g.CU.Pooled }

// ActiveDies counts the dies that have a processor.
func (g *GPU) ActiveDies() int { return min(g.Dies, g.Processors()) }

// ProcessorSIMDs counts the SIMDs of one processor.
func (g *GPU) ProcessorSIMDs() int { return g.CU.SIMDs * g.CU.Pooled }
