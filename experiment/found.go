package experiment

import (
	"errors"
	"math"

	"pss_control/commission"
	"pss_control/config"
	"pss_control/control"
	"pss_control/msgs"
)

// MakesContact reports whether the controller begins with first contact.
func (x *Experiment) MakesContact() bool { return x.Fenced() && x.Config.Safety.CheckEffort > 0 }

// Commissions reports whether the whole job for a real robot follows: its training
// motions, gains tried on the robot, and check motions. Else training is plain episodes.
func (x *Experiment) Commissions() bool {
	c := x.Config
	return x.MakesContact() && c.Learning.Estimator == control.Structured && c.Control.Law != "min_norm"
}

// FindsGains reports whether the gains are to be found on the robot.
func (x *Experiment) FindsGains() bool {
	c := x.Config
	return x.Commissions() && c.Result.Deploy == "" && !c.Given("control.kp") && !c.Given("control.kd")
}

// completeGains derives, for a real robot, those of kp, kd and the velocity filter that the user left out.
func (x *Experiment) completeGains(joints int) {
	const damping, filter = 1.6, 0.15 // kd/ω and ω times the filter's time constant, as on the gain ladder
	c := &x.Config.Control
	if !x.Commissions() || len(c.Kp)+len(c.Kd) == 0 {
		return
	}
	kp, kd := config.PerJoint(c.Kp, joints, nil), config.PerJoint(c.Kd, joints, nil)
	frequency := func(j int) float64 {
		if kp[j] == 0 {
			return kd[j] / damping
		}
		return math.Sqrt(kp[j])
	}
	c.Kp = config.PerJoint(c.Kp, joints, func(j int) float64 { return control.Round(frequency(j)*frequency(j), 3) })
	c.Kd = config.PerJoint(c.Kd, joints, func(j int) float64 { return control.Round(damping*frequency(j), 3) })
	c.Filter = config.PerJoint(c.Filter, joints, func(j int) float64 { return control.Round(filter/frequency(j), 3) })
}

// Corridor is how far, per joint, a real robot may leave the reference under a law that goes by the URDF.
func (x *Experiment) Corridor() []float64 {
	const narrowest = 0.02 // rad
	corridor := make([]float64, len(x.Model.Joints))
	for j, reach := range x.Settings.Exploration.Reach {
		corridor[j] = max(reach/2, narrowest)
	}
	return corridor
}

// with returns the experiment with changed parameters. What it changes does not count as stated.
func (x *Experiment) with(change func(*config.Config)) (*Experiment, error) {
	changed := *x
	changed.Config = x.Config.Clone()
	change(changed.Config)
	return &changed, changed.resolve()
}

// WithRate returns the experiment at the rate that was measured.
func (x *Experiment) WithRate(rate float64) (*Experiment, error) {
	return x.with(func(c *config.Config) { c.Control.Rate = rate })
}

// WithFindings returns the experiment after first contact. An estimator that the user gave stays.
func (x *Experiment) WithFindings(found *commission.Findings) (*Experiment, error) {
	changed, err := x.with(func(c *config.Config) {
		if c.Control.DriveGravity != found.DriveGravity {
			c.Reset("control.drive_gravity")
			c.Control.DriveGravity = found.DriveGravity
		}
	})
	if x.Commissions() && (x.Initial == nil || x.Initial.Kind != control.Structured) {
		changed.Initial = found.Estimator
	}
	return changed, err
}

// WithGains returns the experiment with gains from the ladder, and with a baseline to match unless that was stated.
func (x *Experiment) WithGains(g commission.Gains) (*Experiment, error) {
	return x.with(func(c *config.Config) {
		c.Reset("control.velocity_filter") // the gains were tried with their own
		c.Control.Kp, c.Control.Kd, c.Control.Filter = g.Kp, g.Kd, g.Filter
		for _, name := range []string{"baseline.kp", "baseline.kd"} {
			if !c.Given(name) {
				c.Reset(name)
			}
		}
	})
}

// Amended is FromSetup for a later setup of the same run, which has the same model and reference.
func (x *Experiment) Amended(setup *msgs.Setup) (*Experiment, error) {
	changed := *x
	changed.Config = config.Default()
	err := changed.Config.Parse(setup.Parameters, "the controller's parameters")
	if err != nil {
		return nil, err
	}
	if setup.Estimator != "" {
		changed.Initial, err = control.ParseEstimator(setup.Estimator, x.Model)
	}
	return &changed, errors.Join(err, changed.resolve())
}
