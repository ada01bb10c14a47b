package spec

// Kernel is what one workgroup of a kernel needs.
type Kernel struct {
	WaveSize  int
	GroupSize int // in work-items
	VGPRs     int // for each lane, accumulation registers included
	SGPRs     int
	LDSBytes  int // static and dynamic
}

// Waves counts the waves of a workgroup.
func (k Kernel) Waves() int { return max(1, (k.GroupSize+k.WaveSize-1)/k.WaveSize) }

// Occupancy says how much of a kernel is resident at once.
type Occupancy struct {
	Groups       int // on one processor; zero if a workgroup cannot fit
	WavesPerSIMD int // that the registers and wave slots allow
	Limiter      string
}

const (
	sgprGranule = 16
	ldsGranule  = 512
)

// Occupancy works out how many workgroups of k a processor holds.
func (g *GPU) Occupancy(k Kernel) Occupancy {
	o := Occupancy{WavesPerSIMD: g.CU.WaveSlots, Limiter: "wave slots"}
	limit := func(value *int, most int, limiter string) {
		if most < *value {
			*value, o.Limiter = most, limiter
		}
	}
	registers := int(g.CU.VGPRFile) / g.CU.SIMDs / (4 * k.WaveSize)
	limit(&o.WavesPerSIMD, registers/roundUp(k.VGPRs, g.CU.VGPRGranule*64/k.WaveSize), "VGPRs")
	limit(&o.WavesPerSIMD, g.CU.SGPRs/roundUp(k.SGPRs, sgprGranule), "SGPRs")
	o.Groups = o.WavesPerSIMD * g.ProcessorSIMDs() / k.Waves()
	if k.LDSBytes > 0 {
		limit(&o.Groups, int(g.LDS.Size)*g.CU.Pooled/roundUp(k.LDSBytes, ldsGranule), "LDS")
	}
	if k.Waves() > 1 {
		limit(&o.Groups, g.CU.Groups*g.CU.Pooled, "barriers")
	}
	return o
}

func roundUp(n, granule int) int { return (max(n, 1) + granule - 1) / granule * granule }
