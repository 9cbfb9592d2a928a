package ros

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// controlPriority is just below ros2_control's 50, so that the hardware's own loop comes first.
	controlPriority = 45
	// helperNice is for the control process's other threads: the best that an ordinary thread can have.
	helperNice = -20
	// helperSlice is the shortest that Linux grants. From 6.12 on, a thread with a short slice wakes ahead of others.
	helperSlice = 100 * time.Microsecond
	// leastProcessors leaves the loop a free Go processor beside the worker, the log and the services.
	leastProcessors = 4
)

// sharpenTimers removes the 50 µs by which the kernel may delay this thread's timers.
func sharpenTimers() error { return unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0) }

// enterRealTime prepares the process for a control loop on the calling thread,
// as far as it is allowed to. The error says what is missing.
func enterRealTime() error {
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), leastProcessors))
	favourHelpers()
	priority, memory := raisePriority(), lockMemory()
	switch {
	case priority != nil && memory != nil:
		return fmt.Errorf(
			"no real-time priority (%w) and no locked memory (%w); allow rtprio %d and unlimited memlock",
			priority,
			memory,
			controlPriority,
		)
	case priority != nil:
		return fmt.Errorf("no real-time priority (%w); allow rtprio %d", priority, controlPriority)
	case memory != nil:
		return fmt.Errorf("no locked memory (%w); allow unlimited memlock", memory)
	}
	return nil
}

// favourHelpers does what is allowed for the threads on which the loop depends: a state reaches it through the
// middleware's, and Go's scheduler uses the runtime's. They must stay ordinary, since the runtime spins while it
// waits for another of its threads, and real-time threads that spin can keep that one from ever running.
func favourHelpers() {
	threads, _ := os.ReadDir("/proc/self/task") // without /proc, they stay as they are
	for _, entry := range threads {
		thread, _ := strconv.Atoi(entry.Name())
		wish := unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: helperNice, Runtime: uint64(helperSlice)}
		if unix.SchedSetAttr(thread, &wish, 0) != nil {
			wish.Nice = 0
			_ = unix.SchedSetAttr(thread, &wish, 0) // a refusal only costs latency
		}
	}
}

// raisePriority makes the calling thread a real-time one, and none that it starts.
func raisePriority() error {
	wish := unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: controlPriority, Flags: unix.SCHED_FLAG_RESET_ON_FORK}
	err := unix.SchedSetAttr(0, &wish, 0)
	var limit unix.Rlimit
	if err != nil && unix.Getrlimit(unix.RLIMIT_RTPRIO, &limit) == nil && limit.Cur > 0 {
		wish.Priority = uint32(min(limit.Cur, controlPriority))
		return unix.SchedSetAttr(0, &wish, 0)
	}
	return err
}

// leaveRealTime binds the calling goroutine, for good, to a thread with no favours.
func leaveRealTime() {
	runtime.LockOSThread()
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL}, 0) // refused only if it is lower already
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
