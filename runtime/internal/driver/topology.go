package driver

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/wavejit/wavejit/internal/hostmem"
	"github.com/wavejit/wavejit/isa"
)

// This file is the topology of KFD, the driver's half for computing: a node for the CPU and each GPU.

const (
	kfdFolder = "sys/devices/virtual/kfd/kfd"
	vendorAMD = 0x1002
)

// property is a line of a file called properties. Some readers expect the driver's order.
type property struct {
	name  string
	value any
}

func (t *tree) properties(folder string, list []property) {
	var lines []string
	for _, p := range list {
		lines = append(lines, fmt.Sprint(p.name, " ", p.value))
	}
	t.file(folder+"/properties", strings.Join(lines, "\n"))
}

func nodeFolder(node int) string { return fmt.Sprint(kfdFolder, "/topology/nodes/", node) }

func (t *tree) topology(cards []Card, target *isa.Target) {
	t.link("sys/class/kfd/kfd", kfdFolder)
	t.folder(kfdFolder + "/proc")
	t.file(kfdFolder+"/topology/generation_id", 1)
	t.file(kfdFolder+"/topology/system_properties", "platform_oem 0\nplatform_id 0\nplatform_rev 0")
	t.cpuNode(cards)
	for _, c := range cards {
		t.gpuNode(c, target, len(cards))
	}
	for from := range len(cards) + 1 {
		t.links(from, cards)
	}
}

func (t *tree) cpuNode(cards []Card) {
	const systemHeap = 0
	folder := nodeFolder(0)
	t.file(folder+"/name", "")
	t.file(folder+"/gpu_id", 0)
	t.folder(folder + "/caches")
	t.properties(folder, []property{
		{"cpu_cores_count", runtime.NumCPU()}, {"simd_count", 0}, {"mem_banks_count", 1}, {"caches_count", 0},
		{"io_links_count", len(cards)}, {"p2p_links_count", 0}, {"cpu_core_id_base", 0}, {"simd_id_base", 0},
		{"gfx_target_version", 0}, {"vendor_id", 0}, {"device_id", 0}, {"location_id", 0}, {"domain", 0},
		{"drm_render_minor", 0}, {"hive_id", 0},
	})
	t.memoryBank(folder, systemHeap, hostmem.Budget(), 0, 0)
}

func (t *tree) gpuNode(c Card, target *isa.Target, cards int) {
	const visibleFrameBuffer = 1
	folder, hive := nodeFolder(c.Node()), 0
	if cards > 1 {
		hive = Domain
	}
	t.file(folder+"/name", target.Name)
	t.file(folder+"/gpu_id", c.ID())
	t.properties(folder, []property{
		{"cpu_cores_count", 0}, {"simd_count", c.ComputeUnits * c.SIMDs}, {"mem_banks_count", 1}, {"caches_count", len(c.Caches())},
		{"io_links_count", cards}, {"p2p_links_count", 0}, {"cpu_core_id_base", 0}, {"simd_id_base", 1<<31 + c.Index<<16},
		{"max_waves_per_simd", c.WaveSlots}, {"lds_size_in_kb", c.LDS >> 10}, {"gds_size_in_kb", 0}, {"num_gws", 64},
		{"wave_front_size", target.WaveSizes()[0]}, {"array_count", c.ShaderEngines()}, {"simd_arrays_per_engine", 1},
		{"cu_per_simd_array", divideUp(c.ComputeUnits, c.ShaderEngines())}, {"simd_per_cu", c.SIMDs}, {"max_slots_scratch_cu", 32},
		{"gfx_target_version", TargetVersion(target.Name)}, {"vendor_id", vendorAMD}, {"device_id", c.PCIDevice},
		{"location_id", c.Location()}, {"domain", Domain}, {"drm_render_minor", c.renderMinor()}, {"hive_id", hive},
		{"num_sdma_engines", CopyEngines}, {"num_sdma_xgmi_engines", 0}, {"max_engine_clk_fcompute", c.ClockMHz},
		{"local_mem_size", 0}, {"fw_version", 0}, {"capability", 0}, {"debug_prop", 0}, {"sdma_fw_version", 0},
		{"unique_id", c.UniqueID()}, {"num_xcc", c.Dies},
	})
	t.memoryBank(folder, visibleFrameBuffer, c.Memory, c.BusBits, c.MemoryMHz())
	sharers := []int{1, divideUp(c.ComputeUnits, c.Dies), c.ComputeUnits}
	for i, size := range c.Caches() {
		const dataOfAGPU = 1 | 8
		t.properties(fmt.Sprint(folder, "/caches/", i), []property{
			{"processor_id_low", 1<<31 + c.Index<<16}, {"level", i + 1}, {"size", size >> 10}, {"cache_line_size", c.CacheLine},
			{"type", dataOfAGPU}, {"sibling_map", strings.Repeat("1,", sharers[i]-1) + "1"},
		})
	}
}

func (t *tree) memoryBank(node string, heap int, size uint64, bits, megahertz int) {
	t.properties(node+"/mem_banks/0", []property{
		{"heap_type", heap}, {"size_in_bytes", size}, {"flags", 0}, {"width", bits}, {"mem_clk_max", megahertz},
	})
}

// links joins a node to every other: the CPU by PCIe, and GPUs by xGMI.
func (t *tree) links(from int, cards []Card) {
	const pcie, xgmi, enabled = 2, 11, 1
	t.folder(nodeFolder(from) + "/p2p_links")
	for to, count := 0, 0; to <= len(cards); to++ {
		if to == from {
			continue
		}
		kind, weight, gbps := xgmi, PeerLinkWeight, cards[0].PeerGBps
		if from == 0 || to == 0 {
			kind, weight, gbps = pcie, HostLinkWeight, cards[0].HostGBps
		}
		t.properties(fmt.Sprint(nodeFolder(from), "/io_links/", count), []property{
			{"type", kind}, {"version_major", 0}, {"version_minor", 0}, {"node_from", from}, {"node_to", to}, {"weight", weight},
			{"min_latency", 0}, {"max_latency", 0}, {"min_bandwidth", int(gbps * 1e3)}, {"max_bandwidth", int(gbps * 1e3)},
			{"recommended_transfer_size", 0}, {"flags", enabled},
		})
		count++
	}
}

// TargetVersion numbers a processor as the driver does: gfx90a is 90010. Later designs mostly have higher ones.
func TargetVersion(processor string) int {
	digits := strings.TrimPrefix(processor, "gfx")
	split := max(len(digits)-2, 0)
	major, _ := strconv.Atoi(digits[:split]) // a generic target has no number
	rest, _ := strconv.ParseUint(digits[split:], 16, 8)
	return major*10000 + int(rest>>4)*100 + int(rest&15)
}
