package nodes

import (
	"time"

	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// watchdog sends the safe command when a controller that was commanding falls
// silent, since a forward command controller would hold its last torque for ever.
type watchdog struct {
	follower
	drive    *drive
	takeover func(*msgs.Bool)
	heard    time.Duration
	watching bool
	overdue  int
	inCharge bool
}

func newWatchdog(n node) *watchdog {
	w := &watchdog{follower: follower{node: n}}
	w.drive, w.takeover = newDrive(&w.node), bus.Publish[*msgs.Bool](w, takeoverTopic)
	w.follow(func() {
		if !w.inCharge { // a restarted controller's setup must not interrupt the safe command
			w.drive.prepare(w.x)
		}
	}, func(*msgs.Estimator) {
		if w.drive.x == w.x {
			w.drive.use(w.weights.estimator)
		}
	})
	bus.Receive(w, stateTopic(n.config), func(m *msgs.JointState) {
		if w.x == nil {
			return
		}
		if usable, _ := w.drive.states.accept(m); usable && w.inCharge {
			w.drive.safe(true)
		}
	})
	bus.Receive(w, heartbeatTopic, w.onHeartbeat)
	w.Every(beat, w.check)
	w.diagnostics(func() (bus.Level, string, []msgs.KeyValue) {
		if w.inCharge {
			return bus.Error, "the controller is silent; sending the safe command", nil
		}
		return bus.Info, "the controller is not overdue", nil
	})
	return w
}

// onHeartbeat takes the controller's latest command. An empty one means that its motors are in doubt and get no torque.
func (w *watchdog) onHeartbeat(m *msgs.Float64MultiArray) {
	if w.x == nil {
		return
	}
	if w.drive.x != w.x {
		w.drive.prepare(w.x)
	}
	copy(w.drive.command, m.Data)
	w.heard, w.overdue, w.inCharge, w.watching = w.Steady(), 0, false, len(m.Data) > 0
}

func (w *watchdog) check() {
	if !w.watching || w.Steady()-w.heard <= w.drive.states.timeout {
		return
	}
	// One more tick lets a heartbeat in that a stall of this process held up.
	if w.overdue++; w.overdue > 1 && (!w.inCharge || !w.drive.states.fresh()) {
		w.take()
	}
}

func (w *watchdog) take() {
	if w.drive.safe(true); !w.inCharge {
		w.inCharge = true
		w.takeover(&msgs.Bool{Data: true})
		w.Log(bus.Warn, "the controller has ended or stalls; sending the safe command")
	}
}

// Linger keeps the watchdog alive after a signal, to damp the robot if the controller ends too.
func (*watchdog) Linger() time.Duration { return time.Second }

// Close ends with the stale command if the watchdog is in charge, since nobody will refresh the torque any more.
func (w *watchdog) Close() error {
	if w.inCharge {
		w.drive.release()
	}
	return w.node.Close()
}
