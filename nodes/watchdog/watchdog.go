// Package watchdog is the node that sends the safe command when the controller falls silent.
package watchdog

import (
	"os"
	"time"

	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/drive"
)

// Watchdog sends the safe command when a controller that was commanding falls
// silent, since a forward command controller would hold its last torque for ever.
type Watchdog struct {
	nodes.Follower
	drive    *drive.Drive
	takeover func(*msgs.Bool)
	heard    time.Duration
	checked  time.Duration
	excused  bool // a stall since the latest heartbeat
	watching bool
	overdue  int
	inCharge bool
	noted    memoKey
}

// New declares the watchdog on its bus.
func New(n nodes.Base) (*Watchdog, error) {
	w := &Watchdog{Follower: nodes.Follower{Base: n}}
	w.drive, w.takeover = drive.New(&w.Base), bus.Publish[*msgs.Bool](w, nodes.TakeoverTopic)
	w.Amended = func() {
		if w.drive.States.Model == w.Experiment.Model {
			w.drive.Retune(w.Experiment, w.Experiment.Settings, w.Weights.Estimator)
		}
	}
	w.Follow(func() {
		if !w.watching { // a restarted controller's setup must not interrupt the safe command
			w.drive.Prepare(w.Experiment)
		}
	}, func(*msgs.Estimator) { w.Amended() })
	bus.Receive(w, nodes.StateTopic(n.Parameters), w.onState)
	bus.Receive(w, nodes.HeartbeatTopic, w.onHeartbeat)
	w.Every(drive.Beat, w.check)
	w.Diagnose(func() (bus.Level, string, []msgs.KeyValue) {
		if w.inCharge {
			return bus.Error, "the controller is silent; sending the safe command", nil
		}
		return bus.Info, "the controller is not overdue", nil
	})
	return w, w.recall()
}

func (w *Watchdog) onState(m *msgs.JointState) {
	if w.drive.Experiment == nil {
		return
	}
	usable, _ := w.drive.States.Accept(m)
	if usable && w.inCharge {
		for j := range w.drive.States.Sensors {
			if w.drive.States.Sensors[j].Frozen() {
				w.drive.Doubt(j)
				w.drive.Brake(true)
			}
		}
		w.drive.SendSafe()
	}
}

func (w *Watchdog) onHeartbeat(m *msgs.Float64MultiArray) {
	if len(m.Data) == 0 {
		w.standDown()
		return
	}
	if w.Experiment != nil && w.drive.Experiment != w.Experiment {
		w.drive.Prepare(w.Experiment)
		w.drive.Use(w.Weights.Estimator)
	}
	if w.drive.Experiment == nil || !w.drive.TakePulse(m) {
		return
	}
	clear(w.drive.Doubted)
	w.drive.Brake(false)
	w.heard, w.overdue, w.inCharge, w.watching = w.Steady(), 0, false, true
	w.excused = false
	w.note()
}

// excuseStall does not count a stall of this process as the controller's silence, once:
// when the whole host stood still, the controller rides through the gap by itself.
func (w *Watchdog) excuseStall() {
	now := w.Steady()
	stall := now - max(w.checked, w.heard) - drive.Beat
	w.checked = now
	if stall > w.drive.States.Timeout/2 && !w.excused && !w.inCharge {
		w.heard, w.excused = w.heard+stall, true
	}
}

func (w *Watchdog) check() {
	if w.watching {
		w.excuseStall()
	}
	if !w.watching || w.Steady()-w.heard <= w.drive.States.Timeout {
		return
	}
	w.overdue++
	switch {
	case w.overdue == 1: // one more tick lets a heartbeat in that a stall of this process held up
	case !w.inCharge:
		w.take()
	case !w.drive.States.Fresh():
		w.drive.SendSafe()
	}
	if w.inCharge {
		w.drive.Announce()
	}
}

func (w *Watchdog) take() {
	d := w.drive
	if !d.Trusted { // the motors, the feedback or the drive's own gravity torque are in doubt
		for j := range d.Doubted {
			d.Doubt(j)
		}
		d.Brake(true)
	}
	d.SendSafe()
	w.inCharge = true
	w.takeover(&msgs.Bool{Data: true})
	w.Log(bus.Warn, "the controller has ended or stalls; sending the safe command")
}

// standDown stops watching a controller that was disarmed.
func (w *Watchdog) standDown() {
	file := w.Parameters.Rig.WatchdogFile
	if w.watching && file != "" {
		w.Background(func() { _ = os.Remove(file) }, func() {}) // a memo that stays errs on the safe side
	}
	w.watching, w.inCharge, w.noted = false, false, memoKey{}
}

// Linger keeps the watchdog alive after a signal, to damp the robot if the controller ends too.
func (*Watchdog) Linger() time.Duration { return time.Second }

// Close ends with the stale command if the watchdog is in charge, since nobody will refresh the torque any more.
func (w *Watchdog) Close() error {
	if w.inCharge {
		w.drive.Release()
	}
	return w.Base.Close()
}
