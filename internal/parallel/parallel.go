// Package parallel spreads independent work over the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// processors is fixed at the start, so that those which a control loop adds later stay free for it.
var processors = runtime.GOMAXPROCS(0)

// Ranges splits [0, n) into one contiguous range per processor, and waits for work on each.
func Ranges(n int, work func(from, to int)) {
	var group sync.WaitGroup
	workers := min(processors, n)
	for w := range workers {
		group.Go(func() { work(w*n/workers, (w+1)*n/workers) })
	}
	group.Wait()
}

// Each runs work on 0, 1, … n−1, which may take unequally long, and waits.
func Each(n int, work func(i int)) {
	var next atomic.Int64
	Ranges(n, func(int, int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	})
}
