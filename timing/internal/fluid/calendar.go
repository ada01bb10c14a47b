package fluid

import (
	"math"
	"math/bits"
)

// calendar has one appointment for each agent. It is a tournament: the leaves are its second half, and every
// other node holds the earlier of its two children.
type calendar []appointment

type appointment struct {
	due   float64
	agent int
}

var never = math.Inf(1)

func newCalendar(agents int) calendar {
	c := make(calendar, 2<<bits.Len(uint(agents-1)))
	for i := range c {
		c[i].due = never
	}
	return c
}

// first returns the earliest appointment. Of equal ones it is that of the lowest agent.
func (c calendar) first() appointment { return c[1] }

func (c calendar) set(agent int, due float64) {
	node := len(c)/2 + agent
	c[node] = appointment{due, agent}
	for node /= 2; node > 0; node /= 2 {
		earlier := 2 * node
		if c[earlier+1].due < c[earlier].due {
			earlier++
		}
		c[node] = c[earlier]
	}
}
