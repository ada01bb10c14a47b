package guest

import (
	"bytes"
	"unsafe"

	"github.com/wavejit/wavejit/runtime/internal/core/record"
	"github.com/wavejit/wavejit/timing"
)

// Encoding a note costs as much as the rest of an empty launch. Most are like the last of their kernel and queue, and are
// written as a repeat of that.

// The byte before each entry of a journal.
const (
	wholeNote byte = iota
	repeatedBeginning
	repeatedEnd
)

// repeat is all that differs from the last note of a series.
type repeat struct {
	Series, Index             int64
	StartSeconds, HostSeconds float64
	record.HostTime
}

// series is the last notes of a kernel in a queue, without what a repeat has.
type series struct {
	number   int64
	began    start
	ended    record.Dispatch
	analysis timing.Analysis

	placed, analysed bool // its record has a StartSeconds, and an Analysis
}

type seriesKey struct {
	queue  int
	kernel string
}

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// begin makes a beginning the series' last, and reports whether it repeats the one before.
func (s *series) begin(began start) (r repeat, repeats bool) {
	r, began.Index = repeat{Series: s.number, Index: int64(began.Index)}, 0
	repeats, s.began = began == s.began, began
	return r, repeats
}

// end is begin for an end. Records with the same bytes are equal, whatever fields they may gain.
func (s *series) end(d record.Dispatch) (r repeat, repeats bool) {
	r = repeat{Series: s.number, Index: int64(d.Index), HostSeconds: d.HostSeconds, HostTime: d.HostTime}
	var analysis timing.Analysis
	placed, analysed := d.StartSeconds != nil, d.Analysis != nil
	if placed {
		r.StartSeconds = *d.StartSeconds
	}
	if analysed {
		if analysis = *d.Analysis; analysis.Bottleneck == s.analysis.Bottleneck {
			analysis.Bottleneck = s.analysis.Bottleneck
		}
	}
	d.Index, d.StartSeconds, d.HostSeconds, d.HostTime, d.Analysis = 0, nil, 0, record.HostTime{}, nil
	repeats = placed == s.placed && analysed == s.analysed &&
		bytes.Equal(bytesOf(&d), bytesOf(&s.ended)) && bytes.Equal(bytesOf(&analysis), bytesOf(&s.analysis))
	s.ended, s.analysis, s.placed, s.analysed = d, analysis, placed, analysed
	return r, repeats
}

// expand returns the note that a repeat stands for.
func (s *series) expand(kind byte, r *repeat) note {
	if began := s.began; kind == repeatedBeginning {
		began.Index = int(r.Index)
		return note{Began: &began}
	}
	d := s.ended
	d.Index, d.HostSeconds, d.HostTime = int(r.Index), r.HostSeconds, r.HostTime
	if s.placed {
		d.StartSeconds = new(r.StartSeconds)
	}
	if s.analysed {
		d.Analysis = new(s.analysis)
	}
	return note{Ended: &d}
}

// allSeries numbers them in order of appearance, alike in the writer and the reader.
type allSeries struct {
	byKey    map[seriesKey]*series
	byNumber []*series
}

// mostSeries bounds their memory. With more, they start afresh.
const mostSeries = 4096

func (a *allSeries) of(key seriesKey) *series {
	if s := a.byKey[key]; s != nil {
		return s
	}
	if a.byKey == nil || len(a.byNumber) == mostSeries {
		*a = allSeries{byKey: map[seriesKey]*series{}}
	}
	s := &series{number: int64(len(a.byNumber))}
	a.byKey[key], a.byNumber = s, append(a.byNumber, s)
	return s
}

// follow makes a note the last of its series, and returns the kind of entry that it needs.
func (a *allSeries) follow(n note) (kind byte, r repeat) {
	var repeats bool
	known := len(a.byNumber)
	if b := n.Began; b != nil {
		r, repeats = a.of(seriesKey{b.Queue, b.Kernel}).begin(*b)
		kind = repeatedBeginning
	} else {
		r, repeats = a.of(seriesKey{n.Ended.Queue, n.Ended.Kernel}).end(*n.Ended)
		kind = repeatedEnd
	}
	if isNew := len(a.byNumber) != known; isNew || !repeats {
		kind = wholeNote
	}
	return kind, r
}
