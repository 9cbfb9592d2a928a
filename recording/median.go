package recording

import "math"

// median estimates the median of positive intervals to 1%, in fixed memory.
type median struct {
	count   int
	buckets [64 << 7]struct {
		count   int
		largest int64
	}
}

func (m *median) add(ns int64) {
	if ns > 0 {
		b := &m.buckets[(math.Float64bits(float64(ns))-math.Float64bits(1))>>45] // the exponent and 7 bits
		b.count, b.largest, m.count = b.count+1, max(b.largest, ns), m.count+1
	}
}

// value is the lower median, or 0 of nothing.
func (m *median) value() int64 {
	below := 0
	for i := range m.buckets {
		below += m.buckets[i].count
		if 2*below >= m.count {
			return m.buckets[i].largest
		}
	}
	return 0
}
