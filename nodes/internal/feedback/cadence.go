package feedback

import "slices"

// Cadence measures the period of the joint states, whatever share of them is lost. It does not allocate.
type Cadence struct {
	Recent, sorted [32]float64
	Count          int
	Median         float64
	// sum is of those intervals, and regular their number, that lay near the median.
	sum     float64
	regular int
}

// Intervals that it takes to know the period: roughly, and to three digits in spite of jitter.
const roughIntervals, FineIntervals = 4, 500

func (c *Cadence) add(interval float64) {
	c.Recent[c.Count%len(c.Recent)] = interval
	c.Count++
	if c.Count%roughIntervals == 0 {
		known := c.sorted[:min(c.Count, len(c.Recent))]
		copy(known, c.Recent[:])
		slices.Sort(known)
		c.Median = known[(len(known)-1)/2]
	}
	if interval > c.Median/2 && interval < 1.5*c.Median {
		c.sum, c.regular = c.sum+interval, c.regular+1
	}
}

// Period is the mean interval that lost no state, or 0 while that is not known.
func (c *Cadence) Period() float64 {
	if c.regular == 0 {
		return 0
	}
	return c.sum / float64(c.regular)
}
