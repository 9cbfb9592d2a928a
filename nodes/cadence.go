package nodes

import "slices"

// cadence measures the period of the joint states, whatever share of them is lost. It does not allocate.
type cadence struct {
	recent, sorted [32]float64
	count          int
	median         float64
	// sum is of those intervals, and regular their number, that lay near the median.
	sum     float64
	regular int
}

// Intervals that it takes to know the period: roughly, and to three digits in spite of jitter.
const roughIntervals, fineIntervals = 4, 500

func (c *cadence) add(interval float64) {
	c.recent[c.count%len(c.recent)] = interval
	c.count++
	if c.count%roughIntervals == 0 {
		known := c.sorted[:min(c.count, len(c.recent))]
		copy(known, c.recent[:])
		slices.Sort(known)
		c.median = known[(len(known)-1)/2]
	}
	if interval > c.median/2 && interval < 1.5*c.median {
		c.sum, c.regular = c.sum+interval, c.regular+1
	}
}

// period is the mean interval that lost no state, or 0 while that is not known.
func (c *cadence) period() float64 {
	if c.regular == 0 {
		return 0
	}
	return c.sum / float64(c.regular)
}
