package nodes

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"pss_control/experiment"
	"pss_control/internal/atomicfile"
	"pss_control/msgs"
	"pss_control/nodes/bus"
)

// discovery is how long a respawned watchdog listens for a controller before it takes charge.
const discovery = time.Second

// watchdog sends the safe command when a controller that was commanding falls
// silent, since a forward command controller would hold its last torque for ever.
type watchdog struct {
	follower
	drive    *drive
	takeover func(*msgs.Bool)
	heard    time.Duration
	checked  time.Duration
	excused  bool // a stall since the latest heartbeat
	watching bool
	overdue  int
	inCharge bool
	noted    memoKey
}

// memo is what a watchdog leaves for its successor, who may find no controller to ask. It says that the robot is armed.
type memo struct {
	Setup   msgs.Setup
	Trusted bool
}

// memoKey tells whether a memo is up to date.
type memoKey struct {
	x       *experiment.Experiment
	weights string
	trusted bool
}

func newWatchdog(n node) (*watchdog, error) {
	w := &watchdog{follower: follower{node: n}}
	w.drive, w.takeover = newDrive(&w.node), bus.Publish[*msgs.Bool](w, takeoverTopic)
	w.amended = func() {
		if w.drive.states.model == w.x.Model {
			w.drive.retune(w.x, w.x.Settings, w.weights.estimator)
		}
	}
	w.follow(func() {
		if !w.watching { // a restarted controller's setup must not interrupt the safe command
			w.drive.prepare(w.x)
		}
	}, func(*msgs.Estimator) { w.amended() })
	bus.Receive(w, stateTopic(n.config), w.onState)
	bus.Receive(w, heartbeatTopic, w.onHeartbeat)
	w.Every(beat, w.check)
	w.diagnostics(func() (bus.Level, string, []msgs.KeyValue) {
		if w.inCharge {
			return bus.Error, "the controller is silent; sending the safe command", nil
		}
		return bus.Info, "the controller is not overdue", nil
	})
	return w, w.recall()
}

func (w *watchdog) onState(m *msgs.JointState) {
	if w.drive.x == nil {
		return
	}
	usable, _ := w.drive.states.accept(m)
	if usable && w.inCharge {
		for j := range w.drive.states.sensors {
			if w.drive.states.sensors[j].frozen() {
				w.drive.doubt(j)
				w.drive.brake(true)
			}
		}
		w.drive.safe()
	}
}

func (w *watchdog) onHeartbeat(m *msgs.Float64MultiArray) {
	if len(m.Data) == 0 {
		w.standDown()
		return
	}
	if w.x != nil && w.drive.x != w.x {
		w.drive.prepare(w.x)
		w.drive.use(w.weights.estimator)
	}
	if w.drive.x == nil || !w.drive.takePulse(m) {
		return
	}
	clear(w.drive.doubted)
	w.drive.brake(false)
	w.heard, w.overdue, w.inCharge, w.watching = w.Steady(), 0, false, true
	w.excused = false
	w.note()
}

// excuseStall does not count a stall of this process as the controller's silence, once:
// when the whole host stood still, the controller rides through the gap by itself.
func (w *watchdog) excuseStall() {
	now := w.Steady()
	stall := now - max(w.checked, w.heard) - beat
	w.checked = now
	if stall > w.drive.states.timeout/2 && !w.excused && !w.inCharge {
		w.heard, w.excused = w.heard+stall, true
	}
}

func (w *watchdog) check() {
	if w.watching {
		w.excuseStall()
	}
	if !w.watching || w.Steady()-w.heard <= w.drive.states.timeout {
		return
	}
	w.overdue++
	switch {
	case w.overdue == 1: // one more tick lets a heartbeat in that a stall of this process held up
	case !w.inCharge:
		w.take()
	case !w.drive.states.fresh():
		w.drive.safe()
	}
	if w.inCharge {
		w.drive.announce()
	}
}

func (w *watchdog) take() {
	d := w.drive
	if !d.trusted { // the motors, the feedback or the drive's own gravity torque are in doubt
		for j := range d.doubted {
			d.doubt(j)
		}
		d.brake(true)
	}
	d.safe()
	w.inCharge = true
	w.takeover(&msgs.Bool{Data: true})
	w.Log(bus.Warn, "the controller has ended or stalls; sending the safe command")
}

// standDown stops watching a controller that was disarmed.
func (w *watchdog) standDown() {
	file := w.config.Rig.WatchdogFile
	if w.watching && file != "" {
		w.Background(func() { _ = os.Remove(file) }, func() {}) // a memo that stays errs on the safe side
	}
	w.watching, w.inCharge, w.noted = false, false, memoKey{}
}

// note keeps the memo up to date.
func (w *watchdog) note() {
	file, key := w.config.Rig.WatchdogFile, memoKey{w.x, w.weights.hash, w.drive.trusted}
	if file == "" || w.x == nil || key == w.noted {
		return
	}
	w.noted = key
	m, estimator := memo{w.setup, key.trusted}, w.weights.estimator
	var err error
	w.Background(func() {
		m.Setup.Estimator, _ = estimator.JSON() // it was read from JSON
		text, _ := json.Marshal(m)              // strings and a boolean
		err = atomicfile.Write(file, text)
	}, func() {
		if err != nil {
			w.logf(bus.Warn, "a respawned watchdog would not know that the robot is armed: %v", err)
		}
	})
}

// recall watches at once if an earlier watchdog left a memo.
func (w *watchdog) recall() error {
	if w.config.Rig.WatchdogFile == "" {
		return nil
	}
	text, err := os.ReadFile(w.config.Rig.WatchdogFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var m memo
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil {
		return errors.Join(errors.New("cannot read rig.watchdog_file"), err)
	}
	x, err := experiment.FromSetup(&m.Setup)
	if err != nil {
		return err
	}
	w.drive.prepare(x)
	w.drive.trusted, w.watching, w.heard = m.Trusted, true, w.Steady()+discovery
	return nil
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
