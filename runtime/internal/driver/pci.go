package driver

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// pciDevice writes the files of a card, which the SMI libraries read. What a description does not have,
// such as temperature, power and load, is left out, and so shown as not available.
func (t *tree) pciDevice(c Card) {
	const accelerator, drmMajor, driver = 0x120000, 226, "sys/bus/pci/drivers/amdgpu"
	bridge := "sys/devices/pci" + c.bus()
	device := bridge + "/" + c.address()
	t.folder(bridge + "/pci_bus/" + c.bus())
	t.link("sys/class/pci_bus/"+c.bus(), bridge+"/pci_bus/"+c.bus())
	t.link("sys/bus/pci/devices/"+c.address(), device)
	t.link(driver+"/"+c.address(), device)
	t.link(device+"/driver", driver)
	t.link(device+"/subsystem", "sys/bus/pci")

	for name, minor := range map[string]int{fmt.Sprint("card", c.Index): c.Index, fmt.Sprint("renderD", c.renderMinor()): c.renderMinor()} {
		node := device + "/drm/" + name
		t.device("dev/dri/"+name, drmAnswers(c))
		t.file(node+"/dev", fmt.Sprint(drmMajor, ":", minor))
		t.link(node+"/device", device)
		t.link("sys/class/drm/"+name, node)
	}

	hex := func(id int) string { return fmt.Sprintf("%#04x", id) }
	onlyLevel := func(megahertz int) string { return fmt.Sprintf("0: %dMhz *", megahertz) }
	speed := linkSpeed(c.HostGBps)
	for name, value := range map[string]any{
		"class": hex(accelerator), "revision": "0x00", "numa_node": 0,
		"vendor": hex(vendorAMD), "subsystem_vendor": hex(vendorAMD), "device": hex(c.PCIDevice), "subsystem_device": hex(c.PCIDevice),
		"uevent":       fmt.Sprintf("DRIVER=amdgpu\nPCI_CLASS=%X\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s", accelerator, vendorAMD, c.PCIDevice, c.address()),
		"product_name": c.Product, "unique_id": fmt.Sprintf("%016x", c.UniqueID()),
		"max_link_width": lanes, "current_link_width": lanes,
		"max_link_speed": fmt.Sprintf("%d.0 GT/s PCIe", speed), "current_link_speed": fmt.Sprintf("%d.0 GT/s PCIe", speed),
		"mem_info_vram_total": c.Memory, "mem_info_vis_vram_total": c.Memory,
		"pp_dpm_sclk": onlyLevel(c.ClockMHz), "pp_dpm_mclk": onlyLevel(c.MemoryMHz()),
		"power_dpm_force_performance_level": "auto",
	} {
		t.file(device+"/"+name, value)
	}
	t.binary(device+"/gpu_metrics", metrics(c, speed))
}

const lanes = 16

// linkSpeed returns the GT/s of the oldest PCIe, from the third, whose lanes carry that many GB/s.
func linkSpeed(gbps float64) int {
	speed := 8
	for speed < 64 && float64(speed*lanes/8) < gbps {
		speed *= 2
	}
	return speed
}

// metrics returns a gpu_metrics_v1_5, in which a field of all ones is not available.
func metrics(c Card, linkSpeed int) []byte {
	const size, linkWidthAt, linkSpeedAt, dieClocksAt, dies, memoryClockAt = 360, 112, 114, 312, 8, 352
	table := bytes.Repeat([]byte{0xFF}, size)
	put := func(offset, value int) { binary.LittleEndian.PutUint16(table[offset:], uint16(value)) }
	put(0, size)
	table[2], table[3] = 1, 5
	put(linkWidthAt, lanes)
	put(linkSpeedAt, 10*linkSpeed)
	for die := range min(c.Dies, dies) {
		put(dieClocksAt+2*die, c.ClockMHz)
	}
	put(memoryClockAt, c.MemoryMHz())
	return table
}
