//go:build !linux

package files

// openWatch assumes that a file was opened, where there is no inotify to tell.
type openWatch struct{}

func watchOpens(string) openWatch { return openWatch{} }

func (openWatch) seen() bool { return true }

func (openWatch) close() {}
