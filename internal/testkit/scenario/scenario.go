// Package scenario runs whole simulations for tests.
package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/nodes/bus"
	"pss_control/nodes/system"
	"pss_control/result"
	"pss_control/urdf"
)

// Slow skips a test that takes minutes, unless PSS_SLOW is set.
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv("PSS_SLOW") == "" {
		t.Skip("SKIPPED: takes minutes; set PSS_SLOW=1")
	}
}

// Config applies scenario names and name:=value overrides to a simulation's defaults.
func Config(t testing.TB, settings ...string) *config.Config {
	t.Helper()
	c := config.Default()
	c.Safety.Simulated, c.Result.Directory = true, filepath.Join(t.TempDir(), "result")
	for _, setting := range settings {
		if strings.Contains(setting, ":=") {
			fixture.Check(t, c.Override(setting))
		} else {
			fixture.Check(t, c.Load(setting, ""))
		}
	}
	return c
}

// Experiment builds the experiment of a configuration.
func Experiment(t testing.TB, c *config.Config) *experiment.Experiment {
	t.Helper()
	description, err := urdf.Load(c.Robot.URDF)
	fixture.Check(t, err)
	x, err := experiment.New(c, description, nil)
	fixture.Check(t, err)
	return x
}

// Outcome is a finished simulation, read back from its directory. The experiment's Initial is what was learned.
type Outcome struct {
	*experiment.Experiment
	Given       *config.Config
	Directory   string
	Summary     *result.Summary
	Certificate *certifier.Certificate
	History     experiment.History
}

// Run simulates a configuration.
func Run(t testing.TB, settings ...string) *Outcome {
	t.Helper()
	given := Config(t, settings...)
	directory, err := system.Simulate(t.Context(), given, func(*bus.Local) {})
	fixture.Check(t, err)
	o := Read(t, directory)
	o.Given = given
	return o
}

// Read opens a run directory.
func Read(t testing.TB, directory string) *Outcome {
	t.Helper()
	o, c := &Outcome{Directory: directory}, config.Default()
	fixture.Check(t, result.LoadParameters(directory, c))
	description, err := urdf.Load(c.Robot.URDF)
	fixture.Check(t, err)
	o.Experiment, err = experiment.New(c, description, result.Reference(directory))
	fixture.Check(t, err)
	o.Summary, err = result.ReadSummary(directory)
	fixture.Check(t, err)
	o.Certificate, err = result.ReadCertificate(directory)
	fixture.Check(t, err)
	o.History, err = result.ReadHistory(directory, len(o.Model.Joints))
	fixture.Check(t, err)
	return o
}

// Error is the worst joint's RMS error in one of the three closing runs.
func (o *Outcome) Error(kind experiment.Kind) (worst float64) {
	for _, e := range o.Summary.Runs[kind].RMSError {
		worst = max(worst, e)
	}
	return worst
}

// Proves requires a proof of at most that bound on every joint, which the learned run respected.
func (o *Outcome) Proves(t testing.TB, limit float64) {
	t.Helper()
	if o.Certificate.Status != certifier.Proved {
		t.Fatalf("%s: %s", o.Certificate.Status, o.Certificate.Reason)
	}
	for j, bound := range o.Certificate.MaxError {
		if seen := o.Summary.Runs[experiment.KindLearned].MaxError[j]; bound > limit || seen > bound+o.Config.Assume.PositionError[j] {
			t.Errorf("joint %d: bound %g, wanted at most %g; the run reached %g", j, bound, limit, seen)
		}
	}
}
