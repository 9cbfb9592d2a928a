package drive

import "time"

const (
	// mostInFlight of our own messages can be on their way back to us.
	mostInFlight = 8
	// Foreign messages are a rival once there have been rivalCount of them, over rivalTime: the watchdog's
	// answer to a short stall is none. A rival has gone after rivalMemory of silence.
	rivalCount, rivalTime, rivalMemory = 3, 150 * time.Millisecond, time.Second
)

// Echoes notices another publisher on a topic of ours: more messages come back than we sent.
type Echoes struct {
	expected      int
	foreign       int
	first, latest time.Duration
}

// Expect notes a message that we sent.
func (e *Echoes) Expect() { e.expected = min(e.expected+1, mostInFlight) }

// Hear notes a message that came.
func (e *Echoes) Hear(now time.Duration) {
	if e.expected > 0 {
		e.expected--
		return
	}
	if !e.Any(now) {
		e.foreign, e.first = 0, now
	}
	e.foreign, e.latest = e.foreign+1, now
}

// Any reports whether a foreign message has come lately.
func (e *Echoes) Any(now time.Duration) bool { return e.foreign > 0 && now-e.latest < rivalMemory }

// Persistent reports whether foreign messages keep coming.
func (e *Echoes) Persistent(now time.Duration) bool {
	return e.Any(now) && e.foreign >= rivalCount && e.latest-e.first >= rivalTime
}
