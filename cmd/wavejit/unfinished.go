package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/wavejit/wavejit/loader"
	"github.com/wavejit/wavejit/runtime"
)

// unfinished gathers the dispatches that began and did not end well.
type unfinished struct {
	failed, interrupted dispatchList
	dropped             error // of commands that never began
}

// dispatchList counts dispatches, and names the first few.
type dispatchList struct {
	count int
	names []string
}

// reworded gives the record of a dispatch that was stopped the words that users know.
func reworded(d runtime.Dispatch) runtime.Dispatch {
	if d.Error == context.Canceled.Error() {
		d.Error = "interrupted"
	}
	return d
}

func (u *unfinished) add(d runtime.Dispatch) {
	switch {
	case strings.HasPrefix(d.Error, "interrupted"):
		u.interrupted.add(d)
	case d.Error != "" && d.Blit && d.Waves == 0:
		u.dropped = fmt.Errorf("work was %s", d.Error)
	case d.Error != "":
		u.failed.add(d)
	}
}

func (l *dispatchList) add(d runtime.Dispatch) {
	const shown = 5
	if l.count++; l.count <= shown {
		name := fmt.Sprintf("%.100s (dispatch %d)", loader.Demangle(d.Kernel), d.Index)
		if d.Blit {
			name = fmt.Sprintf("%.100s (a copy or fill)", d.Kernel)
		}
		l.names = append(l.names, name)
	} else if l.count == shown+1 {
		l.names = append(l.names, "and more")
	}
}

func (l *dispatchList) print(w io.Writer, label string) {
	if l.count > 0 {
		printRow(w, label, "%s: %s", plural(l.count, "dispatch", "dispatches"), strings.Join(l.names, ", "))
	}
}

func (u *unfinished) print(w io.Writer) {
	u.failed.print(w, "failed")
	u.interrupted.print(w, "interrupted")
}

func (u *unfinished) err() error {
	switch {
	case u.failed.count > 0:
		return fmt.Errorf("kernel %s failed", u.failed.names[0])
	case u.interrupted.count > 0:
		return fmt.Errorf("kernel %s did not finish", u.interrupted.names[0])
	}
	return u.dropped
}
