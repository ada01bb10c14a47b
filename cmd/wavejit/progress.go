package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress is how far some work has come. Its functions are called from another goroutine.
type progress struct {
	name      string
	fraction  func() float64 // nil if the end is unknown
	simulated func() float64 // seconds of the GPU's; may be nil
}

// show draws a line on a terminal, once the work has lasted long enough to need one. stop erases it.
func (p progress) show(w io.Writer) (stop func()) {
	if !isTerminal(w) {
		return func() {}
	}
	const steps, patience, interval = 1000, time.Second, 200 * time.Millisecond
	length, began := steps, time.Now()
	if p.fraction == nil {
		length = -1
	}
	bar := progressbar.NewOptions(length, progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetElapsedTime(p.fraction != nil))
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for wait := patience; ; wait = interval {
			select {
			case <-time.After(wait):
				if bar.Describe(p.describe(time.Since(began))); p.fraction != nil {
					_ = bar.Set(min(int(p.fraction()*steps), steps-1))
				}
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

func (p progress) describe(host time.Duration) string {
	if p.simulated != nil {
		if seconds := p.simulated(); seconds > 0 {
			return printable(p.name) + ": " + duration(seconds) + " simulated in " + duration(host.Seconds())
		}
	}
	return printable(p.name)
}
