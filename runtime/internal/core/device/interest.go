package device

import "github.com/wavejit/wavejit/loader"

// regionsOf returns the regions that name a kernel, or name none.
func (s *System) regionsOf(info *loader.Kernel) (matching []int) {
	for i := range s.regions {
		if s.regions[i].matchesKernel(info.Names()) {
			matching = append(matching, i)
		}
	}
	return matching
}

// Regions returns the workgroups of w that are in regions of the options, and the places of those there.
func (w *Work) Regions() (groups []Span, places []int) {
	for _, i := range w.Kernel.regions {
		r := &w.System().regions[i]
		if !w.Record.Blit && r.dispatches.Holds(uint64(w.Record.Index)) && r.groups.First < w.Plan.GroupCount() {
			groups, places = append(groups, r.groups), append(places, i)
		}
	}
	return groups, places
}

// Marked reports whether the program has made w a region, with BeginRegion.
func (w *Work) Marked() bool { return w.System().marked.Load() > 0 && !w.Record.Blit }

// WhollyDetailed reports whether all of w gets detailed timing, whatever its Regions.
func (w *Work) WhollyDetailed() bool {
	return w.System().Options.Timing == TimingDetailed || w.Marked()
}

// WhollyOfInterest reports whether all of w is captured or traced: the program has marked it, or there
// are to be no regions at all.
func (w *Work) WhollyOfInterest() bool {
	s := w.System()
	return w.Marked() || !w.Record.Blit && len(s.regions) == 0 && !s.Options.WarmCaches
}

// RegionAhead reports whether a region may hold w or a later dispatch.
func (w *Work) RegionAhead() bool {
	s, index := w.System(), w.Record.Index
	if w.Record.Blit {
		index = int(s.launches.Load()) - 1
	}
	ahead := s.Options.WarmCaches
	for _, r := range s.regions {
		ahead = ahead || r.dispatches.End > uint64(max(index, 0))
	}
	return ahead
}

// RegionWithin reports whether a region may hold w, or one of so many dispatches after it.
func (w *Work) RegionWithin(dispatches uint64) bool {
	s, index := w.System(), uint64(w.Record.Index)
	if w.Record.Blit {
		index = uint64(s.launches.Load())
	}
	near := len(s.regions) == 0 || s.Options.WarmCaches
	for _, r := range s.regions {
		near = near || index+dispatches >= r.dispatches.First && index < r.dispatches.End
	}
	return near
}

// BeginRegion makes the dispatches that begin from now on a region of interest, until the matching
// EndRegion. Regions may nest.
func (s *System) BeginRegion() { s.marked.Add(1) }

// EndRegion undoes one BeginRegion.
func (s *System) EndRegion() error {
	for {
		depth := s.marked.Load()
		if depth == 0 {
			return Invalidf("a region of interest was ended that had not begun")
		}
		if s.marked.CompareAndSwap(depth, depth-1) {
			return nil
		}
	}
}
