//go:build amd64 || arm64

package interp

func resetFloatControl()
