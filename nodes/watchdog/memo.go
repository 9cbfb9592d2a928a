package watchdog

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

// note keeps the memo up to date.
func (w *Watchdog) note() {
	file, key := w.Parameters.Rig.WatchdogFile, memoKey{w.Experiment, w.Weights.Hash, w.drive.Trusted}
	if file == "" || w.Experiment == nil || key == w.noted {
		return
	}
	w.noted = key
	m, estimator := memo{w.Setup, key.trusted}, w.Weights.Estimator
	var err error
	w.Background(func() {
		m.Setup.Estimator, _ = estimator.JSON() // it was read from JSON
		text, _ := json.Marshal(m)              // strings and a boolean
		err = atomicfile.Write(file, text)
	}, func() {
		if err != nil {
			w.Logf(bus.Warn, "a respawned watchdog would not know that the robot is armed: %v", err)
		}
	})
}

// recall watches at once if an earlier watchdog left a memo.
func (w *Watchdog) recall() error {
	if w.Parameters.Rig.WatchdogFile == "" {
		return nil
	}
	text, err := os.ReadFile(w.Parameters.Rig.WatchdogFile)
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
	w.drive.Prepare(x)
	w.drive.Trusted, w.watching, w.heard = m.Trusted, true, w.Steady()+discovery
	return nil
}
