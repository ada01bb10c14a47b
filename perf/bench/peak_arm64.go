package bench

// accumulators covers the latency of four FMA units, with room to spare.
const accumulators = 24

func hostLoop() fmaLoop { return fmaLoop{fmaNEON, accumulators * 4 * 2} }

func fmaNEON(rounds int, factor float32)
