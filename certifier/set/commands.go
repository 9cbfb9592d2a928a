package set

import (
	"math"

	"pss_control/config"
	"pss_control/trace"
)

// commands integrates a segment's commands, whose delays are known only to lie in a range.
type commands struct {
	segment *trace.Segment
	assume  *config.Assume
	// changes sums the sizes of the first k changes of command, and impulses the commands up to sample k.
	changes, impulses []float64
}

func newCommands(s *trace.Segment, a *config.Assume) *commands {
	n := s.Joints
	c := &commands{segment: s, assume: a, changes: make([]float64, n*s.Len()), impulses: make([]float64, n*s.Len())}
	var impulse trace.Impulse
	impulse.Reset(s)
	for k := 1; k < s.Len(); k++ {
		impulse.Add(c.impulses[k*n:(k+1)*n], 1, k, (a.Delay+a.DelayMin)/2)
		for j, u := range s.Effort(k) {
			c.changes[k*n+j] = c.changes[(k-1)*n+j] + math.Abs(u-s.Effort(k - 1)[j])
		}
	}
	return c
}

// timing bounds the error of the commands' integral up to sample k, counting the changes that
// act by then at that delay. Each change may act half the range of delays off the mean.
func (c *commands) timing(k, j int, delay float64) float64 {
	doubt := (c.assume.Delay - c.assume.DelayMin) / 2
	return doubt * c.changes[c.segment.InForce(k, delay)*c.segment.Joints+j]
}

// totals fills in what depends on the commands alone.
func (c *commands) totals(k, j int) totals {
	s, a := c.segment, c.assume
	return totals{
		time: s.Time(k), impulse: c.impulses[k*s.Joints+j],
		earlyTiming: c.timing(k, j, a.DelayMin), lateTiming: c.timing(k, j, a.Delay),
	}
}

// variation sums the changes of command that may act strictly within step k.
func (c *commands) variation(k, j int) float64 {
	first, last := switches(c.segment, c.assume, k)
	return c.changes[last*c.segment.Joints+j] - c.changes[first*c.segment.Joints+j]
}

// switches returns the first and the last command that may be in force during step k.
func switches(s *trace.Segment, a *config.Assume, k int) (first, last int) {
	const justBefore = 1e-9 // s
	first = s.InForce(k, a.Delay)
	return first, max(s.InForce(k+1, a.DelayMin+justBefore), first)
}
