package survey

import (
	"slices"
	"sync"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/timing/internal/tape"
)

// Reader reads the stream of one thread.
type Reader struct {
	digester
	writer tape.Writer
	number func(id [3]uint32) uint64

	running map[*interp.Group]*group
	spare   []*group
	arena   []Visit

	longest    map[Class]champion
	kept       []int // the workgroups whose tapes are
	watched    []int // and those whose visits are
	least      cutoff
	unreported ledger
	pending    int // the sum of that
	cut        bool
}

// group is a workgroup that has yet to end.
type group struct {
	index  int
	tapes  []tape.Wave
	sums   []sums
	visits [][]Visit
	starts []tape.Wave // the beginnings of the tapes that have grown too long, if any has
}

type champion struct {
	group  int
	length float32
	tapes  []tape.Wave
}

func (c champion) beats(other champion) bool {
	return c.length > other.length || c.length == other.length && c.group < other.group
}

// readers keeps their storage, and the shapes that their writers know.
var readers = sync.Pool{New: func() any {
	return &Reader{digester: digester{held: new(Held)}, running: map[*interp.Group]*group{}, longest: map[Class]champion{}}
}}

// NewReader returns one that Finish takes back. number gives a workgroup's number from its id.
func (s *Survey) NewReader(number func(id [3]uint32) uint64) *Reader {
	r := readers.Get().(*Reader)
	r.Index, r.survey, r.prices, r.number = tape.Index{Code: s.Code}, s, s.Prices, number
	r.writer.Use(s.Code)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers = append(s.readers, r)
	return r
}

func (r *Reader) release() {
	clear(r.longest)
	clear(r.held[:])
	*r = Reader{digester: digester{held: r.held}, writer: r.writer, running: r.running, spare: r.spare, longest: r.longest}
	readers.Put(r)
}

// Read takes a batch.
func (r *Reader) Read(b *interp.Batch) {
	if len(b.Events) == 0 && !b.Ended {
		return
	}
	g := r.running[b.Group]
	if g == nil {
		g = r.begin(b.Group)
	}
	most := r.survey.mostWords
	for i := range b.Events {
		e := &b.Events[i]
		t := &g.tapes[e.Wave.Index]
		if r.writer.Add(t, e); t.Words() > most && t.Whole() && e.Last().EndsEvent() {
			r.shorten(g, e.Wave.Index)
		}
	}
	if b.Ended {
		r.end(g)
		delete(r.running, b.Group)
		r.spare = append(r.spare, g)
	}
}

func (r *Reader) begin(guest *interp.Group) *group {
	g := &group{}
	if last := len(r.spare) - 1; last >= 0 {
		g, r.spare = r.spare[last], r.spare[:last]
	}
	n := len(guest.Waves)
	g.index, g.starts = int(r.number(guest.ID)-r.survey.First), nil
	g.tapes, g.sums, g.visits = resize(g.tapes, n), resize(g.sums, n), resize(g.visits, n)
	for i, w := range guest.Waves {
		g.tapes[i].Reset(w)
		g.sums[i], g.visits[i] = sums{}, g.visits[i][:0]
	}
	r.running[guest] = g
	return g
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (r *Reader) digestWave(g *group, wave int) {
	r.rank = r.survey.visitRank(g.index)
	g.visits[wave] = r.digest(&g.tapes[wave], &g.sums[wave], Visit{Group: uint32(g.index), Wave: uint8(wave)}, g.visits[wave])
}

// shorten digests what a wave has so far, and keeps it only if it is its beginning.
func (r *Reader) shorten(g *group, wave int) {
	r.digestWave(g, wave)
	if r.cut = true; g.starts == nil {
		g.starts = make([]tape.Wave, len(g.tapes))
	}
	t := &g.tapes[wave]
	if g.starts[wave].Blocks == nil {
		g.starts[wave], t.Blocks, t.Data = *t, nil, nil
	}
	t.Blocks, t.Data = t.Blocks[:0], t.Data[:0]
}

func (r *Reader) end(g *group) {
	s, visits, words := r.survey, 0, 0
	for wave := range g.tapes {
		r.digestWave(g, wave)
		if g.starts != nil && g.starts[wave].Blocks != nil {
			g.tapes[wave] = g.starts[wave]
		}
		const wordsOfItsOwn = 11
		visits, words = visits+len(g.visits[wave]), words+g.tapes[wave].Words()+wordsOfItsOwn
	}
	signature := &s.Signatures[g.index]
	*signature = r.sign(g.sums)

	const reportedAt = 1 << 16
	r.unreported.words[tapeRank(g.index)] += words
	r.unreported.visits[s.visitRank(g.index)] += visits
	if r.pending += words + visits; r.pending > reportedAt {
		r.dropBelow(s.report(&r.unreported))
		r.pending = 0
	}
	if s.visitRank(g.index) >= r.least.visits {
		r.keepVisits(g, visits)
	}
	r.keepTapes(g, signature)
}

func (r *Reader) keepVisits(g *group, visits int) {
	if cap(r.arena) < visits {
		const usual = 1 << 10
		r.arena = make([]Visit, 0, max(visits, usual))
	}
	for _, ofWave := range g.visits {
		r.arena = append(r.arena, ofWave...)
	}
	r.survey.visits[g.index], r.arena, r.watched = r.arena, r.arena[visits:], append(r.watched, g.index)
}

// keepTapes copies those of g if they may be wanted.
func (r *Reader) keepTapes(g *group, signature *Signature) {
	c := champion{group: g.index, length: signature.Length()}
	if tapeRank(g.index) >= r.least.tapes {
		c.tapes = tape.Clone(g.tapes)
		r.survey.Tapes[g.index], r.kept = c.tapes, append(r.kept, g.index)
	}
	if class := signature.Class(); c.beats(r.longest[class]) {
		if c.tapes == nil {
			c.tapes = tape.Clone(g.tapes)
		}
		r.longest[class] = c
	}
}

func (r *Reader) dropBelow(least cutoff) {
	if least != r.least {
		r.least = least
		r.kept = drop(r.kept, r.survey.Tapes, tapeRank, least.tapes)
		r.watched = drop(r.watched, r.survey.visits, r.survey.visitRank, least.visits)
	}
}

// drop clears what some workgroups left, if their rank is too low, and returns the others.
func drop[T any](groups []int, left [][]T, rankOf func(group int) int, least int) []int {
	return slices.DeleteFunc(groups, func(group int) bool {
		if rankOf(group) < least {
			left[group] = nil
		}
		return rankOf(group) < least
	})
}
