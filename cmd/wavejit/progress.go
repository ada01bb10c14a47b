package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// showProgress draws a bar on a terminal, once the work has lasted long enough to need one. fraction
// is called from another goroutine. stop erases the bar.
func showProgress(w io.Writer, name string, fraction func() float64) (stop func()) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	const steps, patience, interval = 1000, time.Second, 200 * time.Millisecond
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(printable(name)),
		progressbar.OptionSetWidth(20))
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for wait := patience; ; wait = interval {
			select {
			case <-time.After(wait):
				_ = bar.Set(min(int(fraction()*steps), steps-1))
			case <-done:
				if wait != patience {
					_ = bar.Clear()
				}
				return
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}
