//go:build linux

package hsa

import (
	"slices"
	"strconv"
	"strings"
)

// visibleGPUs reads the value of ROCR_VISIBLE_DEVICES: the indices or UUIDs of GPUs, in the order in which the
// program is to see them. As in ROCr, the list ends at the first item that names no GPU, or one again.
func visibleGPUs(list string, uuids []string) (indices []int) {
	for item := range strings.SplitSeq(list, ",") {
		index := gpuNamed(strings.ToUpper(strings.TrimSpace(item)), uuids)
		if index < 0 || slices.Contains(indices, index) {
			break
		}
		indices = append(indices, index)
	}
	return indices
}

// gpuNamed returns -1 unless name is an index, or the beginning of exactly one UUID.
func gpuNamed(name string, uuids []string) int {
	if index, err := strconv.ParseUint(name, 0, 31); err == nil && int(index) < len(uuids) {
		return int(index)
	}
	matches := func(uuid string) bool {
		return len(name) > len("GPU-") && strings.HasPrefix(strings.ToUpper(uuid), name)
	}
	index := slices.IndexFunc(uuids, matches)
	if slices.ContainsFunc(uuids[index+1:], matches) {
		return -1
	}
	return index
}
