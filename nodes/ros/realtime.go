package ros

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// controlPriority is just below ros2_control's 50, so that the hardware's own loop comes first.
	controlPriority = 45
	// leastProcessors leaves the loop a free Go processor beside the worker, the log and the services.
	leastProcessors = 4
)

// sharpenTimers removes the 50 µs by which the kernel may delay this thread's timers.
func sharpenTimers() error { return unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0) }

// enterRealTime prepares the process for a control loop on the calling thread,
// as far as it is allowed to. The error says what is missing.
func enterRealTime() error {
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), leastProcessors))
	priority, memory := raisePriority(), lockMemory()
	switch {
	case priority != nil && memory != nil:
		return fmt.Errorf("no real-time priority (%w) and no locked memory (%w); allow rtprio %d and unlimited memlock", priority, memory, controlPriority)
	case priority != nil:
		return fmt.Errorf("no real-time priority (%w); allow rtprio %d", priority, controlPriority)
	case memory != nil:
		return fmt.Errorf("no locked memory (%w); allow unlimited memlock", memory)
	}
	return nil
}

func schedule(thread int, policy, priority uint32) error {
	return unix.SchedSetAttr(thread, &unix.SchedAttr{Policy: policy, Priority: priority}, 0)
}

// raisePriority puts the calling thread first and all others just behind it. A
// state reaches the loop through the middleware's threads, and Go's scheduler
// and collector use the runtime's, so any that stayed ordinary could hold it up.
func raisePriority() error {
	priority := uint32(controlPriority)
	err := schedule(0, unix.SCHED_FIFO, priority)
	var limit unix.Rlimit
	if err != nil && unix.Getrlimit(unix.RLIMIT_RTPRIO, &limit) == nil && limit.Cur > 0 {
		priority = uint32(min(limit.Cur, controlPriority))
		err = schedule(0, unix.SCHED_FIFO, priority)
	}
	if err != nil {
		return err
	}
	// Go spins on some of its locks. On one core, the holder runs only if it has the same priority.
	if runtime.NumCPU() > 1 {
		priority = max(priority-1, 1)
	}
	threads, err := os.ReadDir("/proc/self/task")
	for _, entry := range threads {
		if thread, _ := strconv.Atoi(entry.Name()); thread != unix.Gettid() {
			if refused := schedule(thread, unix.SCHED_FIFO, priority); refused != nil && !errors.Is(refused, unix.ESRCH) {
				err = refused
			}
		}
	}
	return err
}

// leaveRealTime binds the calling goroutine, for good, to a thread of ordinary priority.
func leaveRealTime() {
	runtime.LockOSThread()
	if now, err := unix.SchedGetAttr(0, 0); err == nil && now.Policy == unix.SCHED_FIFO {
		_ = schedule(0, unix.SCHED_NORMAL, 0) // lowering a priority needs no permission
	}
}

// lockMemory keeps each page in memory from its first use. Under a finite limit
// it locks nothing, since the first allocation beyond it would end the process.
func lockMemory() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil {
		return err
	}
	if limit.Cur != unix.RLIM_INFINITY && !mayLockBeyond(limit.Cur) {
		return fmt.Errorf("the limit is %d kB", limit.Cur>>10)
	}
	return unix.Mlockall(unix.MCL_CURRENT | unix.MCL_FUTURE | unix.MCL_ONFAULT)
}

// mayLockBeyond tries it on address space with no memory behind it. The
// capability bits would mislead in a container, where they need not count.
func mayLockBeyond(limit uint64) bool {
	region, err := unix.Mmap(-1, 0, int(limit)+os.Getpagesize(), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_LOCKED)
	return err == nil && unix.Munmap(region) == nil
}
