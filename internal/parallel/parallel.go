// Package parallel spreads independent work over the processors.
package parallel

import (
	"runtime"
	"sync"
)

// Ranges splits [0, n) into one contiguous range per processor, and waits for work on each.
func Ranges(n int, work func(from, to int)) {
	var group sync.WaitGroup
	workers := min(runtime.GOMAXPROCS(0), n)
	for w := range workers {
		group.Go(func() { work(w*n/workers, (w+1)*n/workers) })
	}
	group.Wait()
}
