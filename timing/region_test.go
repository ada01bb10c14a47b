package timing_test

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wavejit/wavejit/runtime"
)

// pipeline runs increment three times over one buffer, and then sum.
func pipeline(t *testing.T, options runtime.Options, size int) (records []runtime.Dispatch, first uint32) {
	r := open(t, options)
	data := r.alloc(size)
	for range 3 {
		records = append(records, r.run("increment", size/4/256, 256, data))
	}
	records = append(records, r.run("sum", size/16/256, 256, r.alloc(4), data))
	return records, binary.LittleEndian.Uint32(data.Bytes())
}

func timings(records []runtime.Dispatch) (modes []string) {
	for _, d := range records {
		modes = append(modes, d.Timing)
	}
	return modes
}

func TestRegionsChooseDispatches(t *testing.T) {
	const off, on = "off", "detailed"
	for _, c := range []struct{ regions, want []string }{
		{[]string{"dispatch=1"}, []string{off, on, off, off}},
		{[]string{"dispatch=1-2"}, []string{off, on, on, off}},
		{[]string{"dispatch=2-"}, []string{off, off, on, on}},
		{[]string{"kernel=s?m"}, []string{off, off, off, on}},
		{[]string{" kernel = inc*, dispatch = 2-3 "}, []string{off, off, on, off}},
		{[]string{"dispatch=0", "kernel=sum"}, []string{on, off, off, on}},
		{[]string{"kernel=f<1, 2>", "groups=1000-2000"}, []string{off, off, off, off}},
	} {
		records, first := pipeline(t, runtime.Options{Timing: "off", ROI: c.regions}, 64*kib)
		assert.Equal(t, c.want, timings(records), c.regions)
		assert.EqualValues(t, 3, first, "each kernel sees the output of the one before")
		for i, d := range records {
			assert.Equal(t, c.want[i] == on, d.Cycles > 0)
			assert.Equal(t, c.want[i] == on, len(d.Regions) > 0)
		}
	}
}

func TestBadRegionsAreRefused(t *testing.T) {
	for region, want := range map[string]string{
		"":                      "is not of the form",
		"saxpy":                 "is not of the form",
		"kernal=x":              "kernal is no key",
		"kernel=":               "needs a name",
		"kernel=[":              "needs a name",
		"dispatch=5-2":          "ends before it begins",
		"dispatch=-1":           "needs a number",
		"groups=a-b":            "needs a number",
		"dispatch=1,dispatch=2": "given twice",
	} {
		_, err := runtime.Open(runtime.Options{ROI: []string{region}})
		assert.ErrorIs(t, err, runtime.ErrInvalid, region)
		assert.ErrorContains(t, err, want, region)
	}
}

func TestARegionAfterFastForwardTakesAsLongAsInADetailedRun(t *testing.T) {
	for _, gpu := range []string{"mi300a", "mi210"} {
		for _, size := range []int{64 * kib, 2 * mib, 32 * mib} {
			want, _ := pipeline(t, runtime.Options{GPU: gpu, Timing: "detailed"}, size)
			for region, index := range map[string]int{"dispatch=2": 2, "kernel=sum": 3} {
				got, _ := pipeline(t, runtime.Options{GPU: gpu, Timing: "off", ROI: []string{region}}, size)
				t.Logf("%s, %d bytes, %s: %d cycles against %d", gpu, size, region, got[index].Cycles, want[index].Cycles)
				assert.InEpsilon(t, want[index].Cycles, got[index].Cycles, 0.03, "%s, %d bytes, %s", gpu, size, region)
			}
		}
	}
}

func TestARegionOfWorkgroupsSwitchesWithinADispatch(t *testing.T) {
	const groups = 600
	for _, mode := range []string{"off", "sampled"} {
		r := open(t, runtime.Options{Timing: mode, ROI: []string{"groups=100-199", "groups=150-249", "groups=500-509"}})
		data := r.alloc(groups * 256 * 4)
		d := r.run("increment", groups, 256, data)
		words, err := runtime.Download[uint32](data)
		require.NoError(t, err)
		for _, word := range words {
			require.EqualValues(t, 1, word)
		}
		assert.Equal(t, "detailed", d.Timing)
		assert.EqualValues(t, 160*4, d.Code[0].Count)
		assert.EqualValues(t, groups*4*len(d.Code), d.Instructions)
		assert.Equal(t, mode == "off", d.DetailedCycles == d.Cycles)
	}
}

func TestARegionOfWorkgroupsFindsWhatEarlierOnesLoaded(t *testing.T) {
	r := open(t, runtime.Options{GPU: "mi210", Timing: "off", ROI: []string{"groups=200-299"}})
	d := r.run("strided", 300, 256, r.alloc(mib), r.alloc(kib), 0)
	assert.Less(t, d.Memory.DRAMReadBytes, uint64(256), "only the arguments")
}

func TestAProgramMarksItsOwnRegions(t *testing.T) {
	want, _ := pipeline(t, runtime.Options{Timing: "detailed"}, 256*kib)
	r := open(t, runtime.Options{Timing: "off", WarmCaches: true})
	data := r.alloc(256 * kib)
	step := func() runtime.Dispatch { return r.run("increment", 256, 256, data) }
	before := step()
	r.BeginRegion()
	inside := step()
	require.NoError(t, r.EndRegion())
	assert.Equal(t, []string{"off", "detailed", "off"}, timings([]runtime.Dispatch{before, inside, step()}))
	assert.InEpsilon(t, want[1].Cycles, inside.Cycles, 0.03)
	assert.ErrorIs(t, r.EndRegion(), runtime.ErrInvalid)
}
