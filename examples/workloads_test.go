package examples

import (
	"math"
	"slices"
)

// moreWorkloads drives the kernels of perf/suite that are not among the examples.
var moreWorkloads = map[string]func(*Job){
	"bfs": bfs, "bitonic": bitonic, "blackscholes": blackScholes, "dgemv": dgemv,
	"histogram": histogram, "spmv": spmv, "stencil2d": stencil, "transpose": transpose,
}

// sparse returns the starts and columns of n rows, each of up to longest entries.
func sparse(j *Job, n, longest int) (starts, columns []int32) {
	starts = []int32{0}
	for range n {
		columns = append(columns, generate(j.random.IntN(longest+1), func() int32 { return j.random.Int32N(int32(n)) })...)
		starts = append(starts, int32(len(columns)))
	}
	return starts, columns
}

func bfs(j *Job) {
	n := pick(j, 3000, 600_000, 3_000_000)
	starts, targets := sparse(j, n, 12)
	depths := slices.Repeat([]int32{-1}, n)
	depths[0] = 0
	found, tail := inout(j, depths), inout(j, []int32{1})
	args := []any{found, inout(j, depths), tail, input(j, starts), input(j, targets)}

	queue := []int32{0}
	for begin, depth := 0, int32(1); begin < len(queue); depth++ {
		end := len(queue)
		j.launchLine("expand", end-begin, append(slices.Clone(args), begin, end, depth)...)
		for _, vertex := range queue[begin:end] {
			for _, next := range targets[starts[vertex]:starts[vertex+1]] {
				if depths[next] < 0 {
					depths[next], queue = depth, append(queue, next)
				}
			}
		}
		begin = end
	}
	expectExactly(j, found, func() []int32 { return depths })
	expectExactly(j, tail, func() []int32 { return []int32{int32(len(queue))} })
}

func bitonic(j *Job) {
	n := pick(j, 1024, 1<<16, 1<<16)
	keys := generate(n, j.random.Uint32)
	sorted := inout(j, keys)
	for size := 2; size <= n; size *= 2 {
		for stride := size / 2; stride > 0; stride /= 2 {
			j.launchLine("exchange", n/2, sorted, 0, size, stride)
		}
	}
	expectExactly(j, sorted, func() []uint32 { return slices.Sorted(slices.Values(keys)) })
}

func blackScholes(j *Job) {
	const rate, volatility = 0.03, 0.3
	n := pick(j, 5000, 1_000_100, 2_000_100)
	spots, strikes, years := j.uniform(n, 20, 100), j.uniform(n, 20, 100), j.uniform(n, 0.25, 10)
	calls, puts := j.result(n), j.result(n)
	j.launchLine("price", n, calls, puts, input(j, spots), input(j, strikes), input(j, years), rate, volatility, n)

	price := func(sign float64) func(int) (float64, float64) {
		return func(i int) (float64, float64) {
			cdf := func(x float64) float64 { return math.Erfc(-sign*x/math.Sqrt2) / 2 }
			spot, strike, t := float64(spots[i]), float64(strikes[i]), float64(years[i])
			spread, discounted := volatility*math.Sqrt(t), strike*math.Exp(-rate*t)
			d1 := math.Log(spot/discounted)/spread + spread/2
			return sign * (spot*cdf(d1) - discounted*cdf(d1-spread)), 8 * epsilon * (spot + strike)
		}
	}
	expect[float32](j, calls, price(1))
	expect[float32](j, puts, price(-1))
}

func dgemv(j *Job) {
	const alpha = 0.3
	rows, columns := pick(j, 24, 2500, 2500), pick(j, 1000, 4000, 4000)
	a, x, y := generate(rows*columns, j.random.Float64), generate(columns, j.random.Float64), generate(rows, j.random.Float64)
	sums := inout(j, y)
	j.launchLine("dgemv", rows*256, sums, input(j, a), input(j, x), columns, alpha)
	expect[float64](j, sums, func(i int) (float64, float64) {
		want := y[i] + alpha*dot(a[i*columns:][:columns], x)
		return want, float64(columns) * 0x1p-52 * want
	})
}

func histogram(j *Job) {
	words := pick(j, 20_000, 4_000_100, 4_000_100)
	data := generate(4*words, func() byte { return min(byte(j.random.Uint32()), byte(j.random.Uint32())) })
	want := make([]uint32, 256)
	bins := inout(j, want)
	j.launchLine("histogram", pick(j, 16, 1000, 1000)*256, bins, input(j, data), words)
	for _, value := range data {
		want[value]++
	}
	expectExactly(j, bins, func() []uint32 { return want })
}

func spmv(j *Job) {
	n := pick(j, 1001, 250_010, 250_010)
	starts, columns := sparse(j, n, 60)
	values, x := j.uniform(len(columns), -1, 1), j.uniform(n, -1, 1)
	y := j.result(n)
	j.launchLine("spmv", 8*n, y, input(j, starts), input(j, columns), input(j, values), input(j, x), n)
	expect[float32](j, y, func(row int) (sum, tolerance float64) {
		for i := starts[row]; i < starts[row+1]; i++ {
			term := float64(values[i]) * float64(x[columns[i]])
			sum, tolerance = sum+term, tolerance+float64(starts[row+1]-starts[row])*epsilon*math.Abs(term)
		}
		return sum, tolerance
	})
}

func stencil(j *Job) {
	const rate = 0.125
	width, height := pick(j, 150, 2000, 2000), pick(j, 90, 1502, 1502)
	grid, next := j.uniform(width*height, -1, 1), j.result(width*height)
	j.launch("diffuse", []int{width, height}, []int{64, 4}, next, input(j, grid), width, height, rate)
	expect[float32](j, next, func(i int) (float64, float64) {
		at := func(distance int) float64 { return float64(grid[i+distance]) }
		if x, y := i%width, i/width; x == 0 || y == 0 || x == width-1 || y == height-1 {
			return at(0), 0
		}
		return at(0) + rate*(at(-1)+at(1)+at(-width)+at(width)-4*at(0)), 2 * epsilon
	})
}

func transpose(j *Job) {
	width, height := pick(j, 200, 4000, 4000), pick(j, 150, 3000, 3000)
	matrix, turned := j.uniform(width*height, -1, 1), j.result(width*height)
	j.launch("transpose", []int{width, (height + 3) / 4}, []int{32, 8}, turned, input(j, matrix), width, height)
	expect[float32](j, turned, func(i int) (float64, float64) { return float64(matrix[i%height*width+i/height]), 0 })
}
