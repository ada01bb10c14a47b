// Package hashing spreads cache lines over sets, slices and channels.
package hashing

import "math/bits"

// Mix returns a pseudo-random word, whose high bits are the best.
func Mix(n uint32) uint32 {
	hash := n * 0x9E37_79B9
	return (hash ^ hash>>15) * 0x85EB_CA6B
}

// Spread maps line to one of n places. Each aligned run of n lines takes every place once, starting
// from a pseudo-random one.
func Spread(line, n uint32) uint32 {
	run, place := line>>bits.TrailingZeros32(n), line&(n-1)
	if n&(n-1) != 0 {
		run, place = line/n, line%n
	}
	place += uint32(uint64(Mix(run)) * uint64(n) >> 32)
	if place >= n {
		place -= n
	}
	return place
}
