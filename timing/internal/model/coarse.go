package model

import (
	"container/heap"
	"math"
	"slices"
)

// coarse is a model of whole workgroups, which shows how uneven ones pack onto processors. The
// workgroups of a processor advance equally, each at full speed until there are enough to saturate it.
type coarse struct {
	resident   int
	saturation float64
}

// server is a processor of that model.
type server struct {
	left []float64 // the weight that each of its workgroups has to go, least first
	next float64   // when the first will end
}

type servers []*server

func (s servers) Len() int           { return len(s) }
func (s servers) Less(i, j int) bool { return s[i].next < s[j].next }
func (s servers) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *servers) Push(x any)        { *s = append(*s, x.(*server)) }
func (s *servers) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}

// slowdown rounds the knee off, as random overlaps do.
func (c coarse) slowdown(groups int) float64 {
	load := float64(groups) / c.saturation
	return math.Sqrt(math.Sqrt(1 + load*load*load*load))
}

// makespan returns when the last workgroup ends, in units of weight.
func (c coarse) makespan(weights []int64, processors, dies int) (end float64) {
	for die := range dies {
		var queue []float64
		for i := die; i < len(weights); i += dies {
			queue = append(queue, float64(weights[i]))
		}
		end = max(end, c.runDie(queue, (processors-die+dies-1)/dies))
	}
	return end
}

func (c coarse) runDie(queue []float64, processors int) (now float64) {
	busy := make(servers, min(processors, len(queue)))
	for i := range busy {
		s := &server{}
		for j := i; j < min(len(queue), processors*c.resident); j += processors {
			s.left = append(s.left, queue[j])
		}
		slices.Sort(s.left)
		s.next, busy[i] = s.left[0]*c.slowdown(len(s.left)), s
	}
	queue = queue[min(len(queue), processors*c.resident):]
	heap.Init(&busy)
	for len(busy) > 0 {
		s := busy[0]
		now = s.next
		done := s.left[0]
		s.left = slices.Delete(s.left, 0, 1)
		for i := range s.left {
			s.left[i] -= done
		}
		if len(queue) > 0 {
			at, _ := slices.BinarySearch(s.left, queue[0])
			s.left, queue = slices.Insert(s.left, at, queue[0]), queue[1:]
		}
		if len(s.left) == 0 {
			heap.Pop(&busy)
			continue
		}
		s.next = now + s.left[0]*c.slowdown(len(s.left))
		heap.Fix(&busy, 0)
	}
	return now
}
