package nodes

import "time"

const (
	// mostInFlight of our own messages can be on their way back to us.
	mostInFlight = 8
	// Foreign messages are a rival once there have been rivalCount of them, over rivalTime: the watchdog's
	// answer to a short stall is none. A rival has gone after rivalMemory of silence.
	rivalCount, rivalTime, rivalMemory = 3, 150 * time.Millisecond, time.Second
)

// echoes notices another publisher on a topic of ours: more messages come back than we sent.
type echoes struct {
	expected      int
	foreign       int
	first, latest time.Duration
}

func (e *echoes) expect() { e.expected = min(e.expected+1, mostInFlight) }

func (e *echoes) hear(now time.Duration) {
	if e.expected > 0 {
		e.expected--
		return
	}
	if !e.any(now) {
		e.foreign, e.first = 0, now
	}
	e.foreign, e.latest = e.foreign+1, now
}

// any reports whether a foreign message has come lately.
func (e *echoes) any(now time.Duration) bool { return e.foreign > 0 && now-e.latest < rivalMemory }

// persistent reports whether foreign messages keep coming.
func (e *echoes) persistent(now time.Duration) bool {
	return e.any(now) && e.foreign >= rivalCount && e.latest-e.first >= rivalTime
}
