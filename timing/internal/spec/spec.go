// Package spec holds the description of a GPU: every parameter of the timing models.
package spec

import (
	"cmp"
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
	Power   Power       `toml:"power"`

	notes map[string]string // where each key's value comes from
}

// Command is the command processor and the dispatcher of each die.
type Command struct {
	LaunchNS    float64 `toml:"launch_ns" range:"0,1e7"`
	IntervalNS  float64 `toml:"interval_ns" range:"0,1e7"`
	MarkerNS    float64 `toml:"marker_ns" range:"0,1e7"`
	GroupCycles float64 `toml:"group_cycles" range:"0,10000"`
	WaveCycles  float64 `toml:"wave_cycles" range:"0,10000"`
	StartCycles int     `toml:"start_cycles" range:"0,1000000" default:"0"` // from placement to the first instruction
	Placement   string  `toml:"placement" policy:"placement" default:"round-robin"`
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

	// ControlCycles is how long a branch or a wait holds the scalar unit.
	ControlCycles int    `toml:"control_cycles" range:"0,10000" default:"0"`
	Scheduler     string `toml:"scheduler" policy:"scheduler" default:"arrival"`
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

	// A product holds the vector unit for VectorCycles, or throughout if its inputs have at least ExclusiveBits.
	VectorCycles  int `toml:"vector_cycles" range:"0,10000" default:"0"`
	ExclusiveBits int `toml:"exclusive_bits" range:"1,128" default:"128"`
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
	Ways          int     `toml:"ways" range:"0,256"` // zero for as many as can be
	Line          Size    `toml:"line" range:"32,512"`
	Latency       int     `toml:"latency" range:"1,1000000"`
	BytesPerCycle int     `toml:"bytes_per_cycle" range:"1,4096"`
	Sector        Size    `toml:"sector" range:"4,512"` // what a cycle serves of scattered lanes
	LineCycles    float64 `toml:"line_cycles" range:"0.125,10000"`
	FillBytes     int     `toml:"fill_bytes_per_cycle" range:"1,4096"`
	Misses        int     `toml:"misses_in_flight" range:"1,4096"`
	WideLane      Size    `toml:"wide_lane" range:"4,64" default:"4"`  // the least that a lane with more than a dword counts as
	WordBanks     int     `toml:"word_banks" range:"0,16" default:"0"` // in which four scattered lanes may clash, if not by sector
	TagBanks      int     `toml:"tag_banks" range:"1,64" default:"4"`
	TagBankCycles int     `toml:"tag_bank_cycles" range:"0,64" default:"0"` // between an instruction's lines in one of them
	Replacement   string  `toml:"replacement" policy:"replacement" default:"lru"`
}

// Associativity returns the ways of a set.
func (l *L1) Associativity() int {
	const most = 256
	ways := cmp.Or(l.Ways, most)
	for l.Ways == 0 && int(l.Size/l.Line)%ways != 0 {
		ways--
	}
	return ways
}

// ArrayCache is RDNA's cache between L1 and L2. Size is zero where there is none.
type ArrayCache struct {
	Size          Size   `toml:"size" range:"0,67108864"`
	Ways          int    `toml:"ways" range:"1,256"`
	SharedBy      int    `toml:"shared_by" range:"1,4096"`
	Latency       int    `toml:"latency" range:"0,1000000"`
	BytesPerCycle int    `toml:"bytes_per_cycle" range:"1,65536"`
	Replacement   string `toml:"replacement" policy:"replacement" default:"lru"`
}

// L2 is the write-back cache of one die.
type L2 struct {
	Size             Size    `toml:"size" range:"64,1073741824"`
	Ways             int     `toml:"ways" range:"1,256"`
	Slices           int     `toml:"slices" range:"1,1024"`
	Latency          int     `toml:"latency" range:"0,1000000"`
	BytesPerCycle    int     `toml:"bytes_per_cycle" range:"1,4096"`                 // of one bank
	Misses           int     `toml:"misses_in_flight" range:"1,65536"`               // of one bank
	AtomicCycles     float64 `toml:"atomic_cycles" range:"0.125,10000"`              // for each round of lanes
	AtomicLineCycles float64 `toml:"atomic_line_cycles" range:"0,10000" default:"0"` // and once for their line
	HandoverNS       float64 `toml:"handover_ns" range:"0,100000" default:"0"`       // to take a line from the die that updated it
	SharedWriteNS    float64 `toml:"shared_write_ns" range:"0,100000" default:"0"`   // added if other dies write the line too
	Replacement      string  `toml:"replacement" policy:"replacement" default:"lru"`
	Prefetcher       string  `toml:"prefetcher" policy:"prefetcher" default:"none"`
	Mapping          string  `toml:"mapping" policy:"mapping" default:"hashed"`
}

// L3 is the Infinity Cache, which all dies share. Size is zero where there is none.
type L3 struct {
	Size        Size    `toml:"size" range:"0,4294967296"`
	Ways        int     `toml:"ways" range:"1,256"`
	LatencyNS   float64 `toml:"latency_ns" range:"0,100000"`
	Bandwidth   float64 `toml:"bandwidth_gb_s" range:"1,1e7"`
	Replacement string  `toml:"replacement" policy:"replacement" default:"lru"`
}

// TLB describes address translation: a first level in each compute unit, a second in each die.
type TLB struct {
	Page           Size    `toml:"page" range:"4096,1073741824"`
	L1Entries      int     `toml:"l1_entries" range:"1,65536"`
	L2Entries      int     `toml:"l2_entries" range:"1,1048576"`
	L2Latency      int     `toml:"l2_latency" range:"0,1000000"`
	WalkNS         float64 `toml:"walk_ns" range:"0,100000"`
	WalkIntervalNS float64 `toml:"walk_interval_ns" range:"0,100000" default:"0"` // the least between those of a die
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

	Banks      int     `toml:"banks" range:"1,1024" default:"16"` // of a channel
	Row        Size    `toml:"row" range:"512,1048576" default:"1KiB"`
	RowCycleNS float64 `toml:"row_cycle_ns" range:"0,100000" default:"0"` // for which opening a row holds its bank
	Mapping    string  `toml:"mapping" policy:"mapping" default:"hashed"`

	// WriteAtEviction is 1 if DRAM is written when a dirty line leaves the last cache, and 0 if when it turns dirty.
	WriteAtEviction int `toml:"write_at_eviction" range:"0,1" default:"0"`
}

// Power is what work costs in energy, at clock_mhz. Past LimitW, if that is not zero, the clock falls.
type Power struct {
	LimitW     float64 `toml:"limit_w" range:"0,1e6" default:"0"`
	ResponseNS float64 `toml:"response_ns" range:"0,1e10" default:"200000"` // a dispatch this long feels half of the fall
	IdleW      float64 `toml:"idle_w" range:"0,1e6" default:"100"`

	// Picojoules for a cycle: of a compute unit with work, and of a busy unit of one SIMD or compute unit.
	UnitPJ   float64 `toml:"compute_unit_pj" range:"0,1e6" default:"200"`
	VectorPJ float64 `toml:"vector_pj" range:"0,1e6" default:"320"` // with two multiply-adds in each lane
	MatrixPJ float64 `toml:"matrix_pj" range:"0,1e6" default:"390"`
	LDSPJ    float64 `toml:"lds_pj" range:"0,1e6" default:"150"`
	L1PJ     float64 `toml:"l1_pj" range:"0,1e6" default:"150"`

	// Picojoules for a byte.
	L2PJ   float64 `toml:"l2_byte_pj" range:"0,1e6" default:"5"`
	L3PJ   float64 `toml:"l3_byte_pj" range:"0,1e6" default:"25"`
	DRAMPJ float64 `toml:"dram_byte_pj" range:"0,1e6" default:"55"`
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
