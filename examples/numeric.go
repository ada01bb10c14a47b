package examples

import (
	"math"
	"slices"
)

// sgemm multiplies matrices, with tiles in LDS and 4x4 blocks in registers.
func sgemm(j *Job) {
	shape := pick(j, [3]int{128, 192, 48}, [3]int{768, 896, 704}, [3]int{768, 896, 704})
	m, n, k := shape[0], shape[1], shape[2]
	const alpha, beta = 1.5, -0.5
	a, b, c := j.uniform(m*k, -1, 1), j.uniform(k*n, -1, 1), j.uniform(m*n, -1, 1)
	product, left, right := inout(j, c), input(j, a), input(j, b)
	ofProduct, ofOld := 0.0, 1.0 // the weights that the launches add up to
	for range pick(j, 1, 24, 1) {
		j.launch("sgemm", []int{n / 4, m / 4}, []int{16, 16}, product, left, right, n, k, alpha, beta)
		ofProduct, ofOld = alpha+beta*ofProduct, beta*ofOld
	}

	rows, columns := make([]float64, m*k), make([]float64, n*k)
	for i, value := range a {
		rows[i] = float64(value)
	}
	for i, value := range b {
		columns[i%n*k+i/n] = float64(value)
	}
	rowNorms, columnNorms := norms(rows, k), norms(columns, k)
	expect[float32](j, product, func(i int) (float64, float64) {
		row, column, old := i/n, i%n, float64(c[i])
		// k roundings add up like a random walk, and the norms bound every partial sum.
		bound := alpha*rowNorms[row]*columnNorms[column] + math.Abs(old)
		return ofProduct*dot(rows[row*k:][:k], columns[column*k:][:k]) + ofOld*old, math.Sqrt(float64(k)) * epsilon * bound
	})
}

// dot takes vectors whose length is a multiple of four.
func dot(a, b []float64) float64 {
	var s0, s1, s2, s3 float64
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	return s0 + s1 + s2 + s3
}

func norms(vectors []float64, length int) []float64 {
	var result []float64
	for vector := range slices.Chunk(vectors, length) {
		result = append(result, math.Sqrt(dot(vector, vector)))
	}
	return result
}

// nbody sums the pull of gravity between all pairs of bodies.
func nbody(j *Job) {
	n := pick(j, 512, 12_288, 12_288)
	const softening = 0x1p-7
	bodies := j.uniform(4*n, -1, 1)
	for i, mass := range j.uniform(n, 0.5, 2) {
		bodies[4*i+3] = mass
	}
	accelerations := j.result(4 * n)
	j.launchLine("nbody", n, accelerations, input(j, bodies), n, softening)

	stride := pick(j, 1, 23, 23) // odd, so that it meets every lane and every group
	expect[float32](j, accelerations, func(i int) (float64, float64) {
		body, axis := i/4, i%4
		if axis == 3 {
			return 0, 0
		}
		if body%stride != 0 {
			return 0, math.MaxFloat32
		}
		var sum, magnitude float64
		for other := range slices.Chunk(bodies, 4) {
			var d [3]float64
			for x := range d {
				d[x] = float64(other[x]) - float64(bodies[4*body+x])
			}
			square := d[0]*d[0] + d[1]*d[1] + d[2]*d[2] + softening
			pull := d[axis] * float64(other[3]) / (square * math.Sqrt(square))
			sum, magnitude = sum+pull, magnitude+math.Abs(pull)
		}
		// A term has the error of a reciprocal square root, cubed; the sum is a random walk.
		return sum, (16 + math.Sqrt(float64(n))) * epsilon * magnitude
	})
}

// reduce sums an array in passes, each a tree in LDS.
func reduce(j *Job) {
	const chunk = 1024 // values that one group sums
	n, repeats := pick(j, 70_000, 8_000_100, 16_000_100), pick(j, 1, 24, 6)
	// Small integers of mean zero, which float32 adds exactly in any order.
	level := generate(n, func() float32 { return float32(j.random.IntN(201) - 100) })
	for source := input(j, level); len(level) > 1; {
		var sums []float32
		for values := range slices.Chunk(level, chunk) {
			var sum float32
			for _, value := range values {
				sum += value
			}
			sums = append(sums, sum)
		}
		target := j.result(len(sums))
		j.launchLine("reduce", 256*len(sums), target, source, len(level))
		expectExactly(j, target, func() []float32 { return sums })
		source, level = target, sums
	}
	j.steps = slices.Repeat(j.steps, repeats)
}

// mandelbrot counts iterations near the set's boundary, where lanes leave the loop at different times.
func mandelbrot(j *Job) {
	width, height, limit := pick(j, 70, 1000, 1000), pick(j, 50, 750, 750), pick(j, 150, 400, 400)
	left, top, pitch := float32(-0.755), float32(0.11), 0.02/float32(width)
	counts := j.result(width * height)
	j.launch("mandelbrot", []int{width, height}, []int{16, 16}, counts, width, height, left, top, pitch, limit)

	// The iteration is chaotic. The conversions round each product, as the kernel does.
	expect[int32](j, counts, func(i int) (float64, float64) {
		cx, cy := left+float32(float32(i%width)*pitch), top+float32(float32(i/width)*pitch)
		var x, y float32
		count := 0
		for ; count < limit && float32(x*x)+float32(y*y) <= 4; count++ {
			x, y = float32(x*x)-float32(y*y)+cx, float32(2*x*y)+cy
		}
		return float64(count), 0
	})
}

// saxpy adds a multiple of one vector to another, repeatedly.
func saxpy(j *Job) {
	n, steps := pick(j, 50_000, 4_000_100, 8_000_100), pick(j, 2, 64, 64)
	const a = 0.75
	x, y := j.uniform(n, -1, 1), j.uniform(n, -1, 1)
	sums := inout(j, y)
	j.launchLine("saxpy", n, sums, input(j, x), a, n)
	j.steps = slices.Repeat(j.steps, steps)

	expect[float32](j, sums, func(i int) (float64, float64) {
		start, added := float64(y[i]), float64(steps)*a*float64(x[i])
		return start + added, float64(steps) * epsilon * (math.Abs(start) + math.Abs(added))
	})
}
