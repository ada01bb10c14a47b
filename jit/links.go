package jit

import (
	"unsafe"

	"github.com/wavejit/wavejit/interp"
	"github.com/wavejit/wavejit/jit/internal/frame"
	"github.com/wavejit/wavejit/jit/internal/lower"
)

// links is an engine's own view of a generation: its frame, and what it has linked there. An engine
// takes the generation's lock only to meet a new place or new code.
type links struct {
	generation *generation
	words      []uint64 // the frame
	header     *frame.Header
	copied     int // bytes of the layout's image

	// The parts of the generation that the frame has caught up with.
	frame.Contents
	counters []lower.Counter

	visits  []*visit // by link
	byPlace map[place]int32
	last    place // the last one looked up
	lastAt  int32
	linked  []*visit // those with versions
}

// visit is what an engine knows of an entry.
type visit struct {
	*entry
	chain   []candidate // in the order in which they are tried
	misses  int64       // since the chain last grew
	doubted *version    // unlinked, with those after it, until a wave has been recorded in its place

	bets     bets
	standsIn int32 // the link of the entry whose retreat this is, while that makes no bets

	insts       []interp.Inst // the block there
	interpreted interp.Stretch
	after       *visit // where the interpreter last came out
}

type candidate struct {
	*version
	hits uint64 // with the older ones counting for less
	runs uint64 // all of them
}

func (e *engine) adopt(g *generation) {
	e.links = links{generation: g, byPlace: map[place]int32{}}
	e.resize(0)
	h := e.header
	h.Leave, h.Suspend, h.Dynamic = e.stubs.Leave, e.stubs.Suspend, e.stubs.Leave
}

// resize makes room for an image of that size. The allocator aligns anything so large to a page.
func (e *engine) resize(image int) {
	if need := (int(frame.HeaderBytes) + image + 7) / 8; need > len(e.words) {
		words := make([]uint64, need+max(image/8, 1024))
		e.cache.aside.Add(int64(8 * (len(words) - len(e.words))))
		copy(words, e.words)
		e.words, e.header = words, (*frame.Header)(unsafe.Pointer(&words[0]))
	}
}

func (e *engine) word(offset int32) *uint64 { return &e.words[offset/8] }

func (e *engine) site(offset int32) *frame.Site { return (*frame.Site)(unsafe.Pointer(e.word(offset))) }

// catchUp copies what has been added to the layout. It may move the frame.
func (e *engine) catchUp() {
	g := e.generation
	g.mu.Lock()
	e.counters = g.counters
	g.mu.Unlock()
	e.Contents = g.layout.Contents() // which has the words of those counters
	e.resize(len(e.Image))
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(e.header)), 8*len(e.words))
	e.copied += copy(bytes[int(frame.HeaderBytes)+e.copied:], e.Image[e.copied:])
}

// placeOf returns where w goes on.
func (e *engine) placeOf(w *interp.Wave) place {
	return place{pc: w.PC, mode: w.Mode, flavour: e.flavour}
}

func (e *engine) linkTo(at place) int32 {
	if at == e.last && e.lastAt != 0 {
		return e.lastAt
	}
	link, known := e.byPlace[at]
	if !known {
		link = e.generation.entry(at).link
		e.catchUp()
		e.byPlace[at] = link
	}
	e.last, e.lastAt = at, link
	return link
}

func (e *engine) visit(link int32) *visit {
	i := int(link-frame.HeaderBytes) / 8
	if i >= len(e.visits) {
		e.visits = append(e.visits, make([]*visit, i+1-len(e.visits))...)
	}
	if e.visits[i] == nil {
		e.visits[i] = &visit{entry: e.generation.entryAt(link)}
	}
	return e.visits[i]
}
