package model

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// The coarse model has only whole workgroups, and shows how uneven ones pack onto processors. Those
// of a processor advance equally, each at full speed until together they saturate it.

// slowdown rounds the knee off, as random overlaps do.
func slowdown(load float64) float64 { return math.Sqrt(math.Sqrt(1 + load*load*load*load)) }

// evenSpan returns the time of that many equal workgroups.
func evenSpan(n need, groups float64, processors, resident int) float64 {
	each := max(1, groups/float64(processors))
	together := min(each, float64(resident))
	return each / together * n.alone * slowdown(together*n.load())
}

// task is a resident workgroup.
type task struct{ left, load float64 }

// server is a processor.
type server struct {
	tasks []task  // the one with least left comes first
	next  float64 // when that will end
}

func (s *server) add(n need) {
	at, _ := slices.BinarySearchFunc(s.tasks, n.alone, func(t task, left float64) int { return cmp.Compare(t.left, left) })
	s.tasks = slices.Insert(s.tasks, at, task{n.alone, n.load()})
}

func (s *server) plan(now float64) {
	load := 0.0
	for _, t := range s.tasks {
		load += t.load
	}
	const turn = 1e-3 // processors whose workgroups end together take new ones by turns
	s.next = now + turn + s.tasks[0].left*slowdown(load)
}

type servers []*server

func (s *servers) Len() int           { return len(*s) }
func (s *servers) Less(i, j int) bool { return (*s)[i].next < (*s)[j].next }
func (s *servers) Swap(i, j int)      { (*s)[i], (*s)[j] = (*s)[j], (*s)[i] }
func (s *servers) Push(x any)         { *s = append(*s, x.(*server)) }
func (s *servers) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}

// makespan returns when the last workgroup ends.
func makespan(l *law, weights []int64, processors, dies, resident int) (end float64) {
	for die := range dies {
		var queue []need
		for i := die; i < len(weights); i += dies {
			queue = append(queue, l.at(float64(weights[i])))
		}
		end = max(end, runDie(queue, (processors-die+dies-1)/dies, resident))
	}
	return end
}

func runDie(queue []need, processors, resident int) (now float64) {
	busy, first := make(servers, min(processors, len(queue))), min(len(queue), processors*resident)
	for i := range busy {
		busy[i] = &server{}
		for j := i; j < first; j += processors {
			busy[i].add(queue[j])
		}
		busy[i].plan(0)
	}
	queue = queue[first:]
	for heap.Init(&busy); len(busy) > 0; {
		s := busy[0]
		now = s.next
		done := s.tasks[0].left
		s.tasks = slices.Delete(s.tasks, 0, 1)
		for i := range s.tasks {
			s.tasks[i].left -= done
		}
		if len(queue) > 0 {
			s.add(queue[0])
			queue = queue[1:]
		}
		if len(s.tasks) == 0 {
			heap.Pop(&busy)
			continue
		}
		s.plan(now)
		heap.Fix(&busy, 0)
	}
	return now
}
