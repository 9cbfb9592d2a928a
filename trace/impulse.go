package trace

import (
	"slices"
	"sort"
)

// Impulse is the exact integral of a segment's held commands.
type Impulse struct {
	segment *Segment
	sums    []float64 // up to each sample
}

// Reset integrates another segment.
func (i *Impulse) Reset(s *Segment) {
	i.segment, i.sums = s, append(slices.Grow(i.sums[:0], s.Len()*s.Joints), make([]float64, s.Joints)...)
	for k := range s.Len() - 1 {
		for j, u := range s.Effort(k) {
			i.sums = append(i.sums, i.sums[k*s.Joints+j]+u*(s.Time(k+1)-s.Time(k)))
		}
	}
}

// Add adds scale times the integral from the segment's start to delay seconds before sample k.
func (i *Impulse) Add(sum []float64, scale float64, k int, delay float64) {
	s := i.segment
	t := s.Time(k) - delay
	k = s.InForce(k, delay)
	for j, u := range s.Effort(k) {
		sum[j] += scale * (i.sums[k*s.Joints+j] + u*(t-s.Time(k)))
	}
}

// timeSlack absorbs the rounding of times, which are whole nanoseconds.
const timeSlack = 1e-10

// InForce is the index of the command that acts just after sample k, if commands are that late.
func (s *Segment) InForce(k int, delay float64) int {
	t := s.Time(k) - delay + timeSlack
	for k > 0 && s.Time(k) > t {
		k--
	}
	return k
}

// After is the index of the first sample at or after time t.
func (s *Segment) After(t float64) int {
	return sort.Search(s.Len(), func(k int) bool { return s.Time(k) >= t-timeSlack })
}
