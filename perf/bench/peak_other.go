//go:build !amd64 && !arm64

package bench

func hostLoop() fmaLoop { return fmaLoop{} }
