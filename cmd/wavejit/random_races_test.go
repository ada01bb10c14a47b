package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/internal/testenv"
)

// The random kernels run as 3 workgroups of 3 waves. Each wave stores bytes that no other does.
const (
	randomGroups, randomItems = 3, 192
	randomWindow              = 4096 // bytes that a group's addresses wrap within
)

// randomStep is a barrier if it has no bytes, or else an access.
type randomStep struct {
	kind                  int // a load, a store or an atomic
	bytes, stride, offset int
	lds                   bool
	groupStride           int
	active                int // work-items
}

func newRandomStep(random *rand.Rand) randomStep {
	s := randomStep{kind: random.IntN(3), bytes: 4, lds: random.IntN(2) == 0, groupStride: randomWindow, active: 1 + random.IntN(2*randomItems)}
	if s.kind != 2 {
		s.bytes = []int{1, 2, 4, 8, 16}[random.IntN(5)]
	}
	s.stride, s.offset = s.bytes*[]int{0, 1, 1, 2, 33}[random.IntN(5)], s.bytes*random.IntN(100)
	if !s.lds && random.IntN(12) == 0 {
		s.groupStride = 0
	}
	return s
}

// assembly has the access on its last line.
func (s randomStep) assembly() []string {
	if s.bytes == 0 {
		return []string{"s_barrier"}
	}
	size := slices.Index([]int{1, 2, 4, 8, 16}, s.bytes)
	data, loaded := []string{"v4", "v4", "v4", "v[4:5]", "v[4:7]"}[size], []string{"v8", "v8", "v8", "v[8:9]", "v[8:11]"}[size]
	access := [...]string{
		fmt.Sprintf("global_load_%s %s, v1, s[4:5]", []string{"ubyte", "ushort", "dword", "dwordx2", "dwordx4"}[size], loaded),
		fmt.Sprintf("global_store_%s v1, %s, s[4:5]", []string{"byte", "short", "dword", "dwordx2", "dwordx4"}[size], data),
		"global_atomic_add v1, v4, s[4:5]",
		fmt.Sprintf("ds_read_%s %s, v1", []string{"u8", "u16", "b32", "b64", "b128"}[size], loaded),
		fmt.Sprintf("ds_write_b%d v1, %s", 8*s.bytes, data),
		"ds_add_u32 v1, v4",
	}
	text, groupStride := access[s.kind], s.groupStride
	if s.lds {
		text, groupStride = access[3+s.kind], 0
	}
	return []string{
		"s_mov_b64 exec, -1", fmt.Sprint("v_cmpx_gt_u32 vcc, ", s.active, ", v0"),
		fmt.Sprint("v_mul_u32_u24 v1, ", s.stride, ", v0"), fmt.Sprint("v_add_u32 v1, ", s.offset, ", v1"), fmt.Sprint("v_and_b32 v1, ", randomWindow-1, ", v1"),
		fmt.Sprint("s_mul_i32 s6, s2, ", groupStride), "v_add_u32 v1, s6, v1", text,
	}
}

// racingSteps compares every two accesses to each byte.
func racingSteps(steps []randomStep) map[[2]int]bool {
	type access struct{ step, group, wave, phase int }
	racing, byByte, phase := map[[2]int]bool{}, map[int][]access{}, 0
	for i, s := range steps {
		if s.bytes == 0 {
			phase++
		}
		for n := range randomGroups * min(s.active, randomItems) {
			group, item := n%randomGroups, n/randomGroups
			addr, a := (item*s.stride+s.offset)%randomWindow+group*s.groupStride, access{i, group, item / 64, phase}
			if s.lds {
				addr += randomGroups * randomWindow
			}
			for b := addr; b < addr+s.bytes; b++ {
				if slices.Contains(byByte[b], a) {
					continue
				}
				for _, other := range byByte[b] {
					unordered := other.group != group || other.wave != a.wave && other.phase == phase
					if unordered && (s.kind == 1 || steps[other.step].kind != s.kind) {
						racing[[2]int{other.step, i}] = true
					}
				}
				byByte[b] = append(byByte[b], a)
			}
		}
	}
	return racing
}

// randomFamily returns a kernel with the barriers that it needs, that kernel without each of them in
// turn, and some with an access that races with other workgroups.
func randomFamily(random *rand.Rand) (family [][]randomStep) {
	var right []randomStep
	for range 10 {
		s := newRandomStep(random)
		if longer := append(slices.Clone(right), s); len(racingSteps(longer)) == 0 {
			right = longer
		} else if longer = append(slices.Clone(right), randomStep{}, s); len(racingSteps(longer)) == 0 {
			right = longer
		} else {
			family = append(family, longer)
		}
	}
	for i, s := range right {
		if s.bytes == 0 {
			family = append(family, slices.Delete(slices.Clone(right), i, i+1))
		}
	}
	return append(family, right)
}

func TestCheckAgreesWithComparingEveryTwoAccesses(t *testing.T) {
	testenv.Tool(t, "clang-22")
	t.Chdir(t.TempDir())
	var kernels [][]randomStep
	for seed := range uint64(25) {
		kernels = append(kernels, randomFamily(rand.New(rand.NewPCG(seed, 0)))...)
	}
	var source, launches string
	stepAt := map[int]int{} // by line
	for k, steps := range kernels {
		body := strings.Split(`s_load_dwordx2 s[4:5], s[0:1], 0
			s_mul_i32 s6, s2, 3
			v_lshrrev_b32 v4, 6, v0
			v_add_u32 v4, s6, v4
			s_mov_b32 s6, 0x01010101
			v_mul_lo_u32 v4, v4, s6
			v_mov_b32 v5, v4
			v_mov_b32 v6, v4
			v_mov_b32 v7, v4
			s_waitcnt lgkmcnt(0)`, "\n")
		before, _, _ := strings.Cut(testenv.Kernel("k", "BODY", ""), "BODY")
		first := strings.Count(source+before, "\n")
		for i, s := range steps {
			body = append(body, s.assembly()...)
			stepAt[first+len(body)] = i
		}
		source += testenv.Kernel(fmt.Sprint("k", k), strings.Join(append(body, "s_endpgm"), "\n"), `.amdhsa_user_sgpr_kernarg_segment_ptr 1
			.amdhsa_kernarg_size 8
			.amdhsa_group_segment_fixed_size 4096
			.amdhsa_next_free_vgpr 12
			.amdhsa_next_free_sgpr 8`)
		launches += fmt.Sprintf("[[launch]]\nkernel = \"k%d\"\ngrid = %d\ngroup = %d\nargs = \"p\"\n", k, randomGroups*randomItems, randomItems)
	}
	testenv.WriteFile(t, ".", "k.s", source)
	path := launchIn(t, ".", "code = \"k.s\"\nbuffers.p = { type = \"u8\", count = 12288 }\n"+launches)
	stepOf := func(source []string) int {
		line, err := strconv.Atoi(strings.Split(source[0], ":")[1])
		require.NoError(t, err)
		return stepAt[line]
	}
	for _, flag := range []string{"--timing=off", "--engine=interp"} {
		r := invoke(t.Context(), "run", path, "--gpu=mi50", "--check", "--json=out.json", flag)
		require.Equal(t, statusWrong, r.status, r.stderr)
		dispatches := readRecord(t, "out.json").Dispatches
		require.Len(t, dispatches, len(kernels))
		for k, d := range dispatches {
			want := racingSteps(kernels[k])
			assert.Equal(t, len(want) > 0, len(d.Findings) > 0, "%+v races at %v", kernels[k], want)
			for _, f := range d.Findings {
				a, b := stepOf(f.Source), stepOf(f.Other.Source)
				assert.Contains(t, want, [2]int{min(a, b), max(a, b)}, "%+v", kernels[k])
			}
		}
	}
	t.Logf("%d kernels, of which 25 are right", len(kernels))
}
