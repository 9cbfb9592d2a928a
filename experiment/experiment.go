// Package experiment turns parameters and files into the model, reference and
// settings that every node and command then shares, and keeps the log of what ran.
package experiment

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"pss_control/certifier"
	"pss_control/certifier/check"
	"pss_control/config"
	"pss_control/control"
	"pss_control/internal/suggest"
	"pss_control/learner"
	"pss_control/msgs"
	"pss_control/robot"
	"pss_control/urdf"
)

// Experiment is immutable.
type Experiment struct {
	// Config has every derived gain and assumption filled in, so that it means the same in any release.
	Config    *config.Config
	Model     *robot.Model
	Base      *robot.Base
	Settings  *control.Settings
	Reference *control.Reference
	Initial   *control.Estimator // nil for none
	// Order holds the joint of each entry of an array command.
	Order []int
}

// New builds an experiment, reading the trajectory and estimator files that the parameters name.
// The reference, if not nil, replaces the file. With control.ErrOtherRobot, the experiment is returned too.
func New(c *config.Config, description *urdf.Robot, reference func(*robot.Model) (*control.Reference, error)) (*Experiment, error) {
	if len(c.Robot.Passive) > 0 {
		return nil, fmt.Errorf("joint %q is passive, but underactuated robots are not supported; "+
			"if it is merely not ours, such as a finger, name it in robot.locked", c.Robot.Passive[0])
	}
	m, err := robot.New(description, c.Robot.Locked)
	if err != nil {
		return nil, err
	}
	m.Mount(c.Robot.Gravity)
	x := &Experiment{Config: c.Clone(), Model: m, Base: robot.NewBase(m)}
	if err := x.resolve(); err != nil {
		return nil, err
	}
	switch {
	case reference != nil:
		x.Reference, err = reference(m)
	case c.Reference.File != "":
		x.Reference, err = readReference(c.Reference.File, m)
	default:
		x.Reference = x.Settings.DeriveReference(m, c.Reference.Duration)
	}
	if err == nil && x.Fenced() {
		err = x.Settings.CheckFences(m, x.Reference)
	}
	if err != nil {
		return nil, err
	}
	if c.Learning.Initial != "" {
		x.Initial, err = control.LoadEstimator(c.Learning.Initial, m)
	} else if m.Drives != nil || m.Delay+m.Lag > 0 { // a corrected URDF
		x.Initial = control.NewEstimator(m)
	}
	return x, err
}

func (x *Experiment) resolve() (err error) {
	c, m := x.Config, x.Model
	_, _, noTip := m.Find(c.Robot.Tip)
	x.Order, err = CommandOrder(m, c)
	err = errors.Join(err, noTip, c.CheckJoints("controller", len(m.Joints)))
	if err != nil {
		return err
	}
	x.completeGains(len(m.Joints))
	x.Settings, err = control.NewSettings(m, c)
	if err != nil {
		return err
	}
	s := x.Settings
	if len(s.Unstated) > 0 && !c.Safety.Simulated && !c.Safety.DryRun {
		return fmt.Errorf("%s states no effort limit for joint %q, and a real robot is never commanded without one; "+
			"add <limit effort=…> or set control.effort_limit",
			m.Description.File, s.Unstated[0])
	}
	c.Control.Kp, c.Control.Kd, c.Baseline.Kp, c.Baseline.Kd = s.Kp, s.Kd, s.BaselineKp, s.BaselineKd
	c.Control.Filter, c.Control.FrictionSpeed = s.Filter, s.FrictionSpeed
	c.Assume, err = certifier.Resolve(m, s, c.Assume)
	return err
}

// CommandOrder returns the joint of each entry of an array command.
func CommandOrder(m *robot.Model, c *config.Config) (order []int, err error) {
	names := c.Rig.CommandOrder
	if len(names) == 0 {
		names = m.Names()
	}
	for _, name := range names {
		j := slices.Index(m.Names(), name)
		if j < 0 {
			return nil, fmt.Errorf("rig.command_order names %q, which is not a controlled joint; did you mean %q?",
				name, suggest.Nearest(name, m.Names()))
		}
		if !slices.Contains(order, j) {
			order = append(order, j)
		}
	}
	if len(order) != len(m.Joints) || len(names) != len(order) {
		return nil, fmt.Errorf("rig.command_order must name each of %s once", strings.Join(m.Names(), ", "))
	}
	return order, nil
}

// ReadWaypoints reads a trajectory file.
func ReadWaypoints(path string, m *robot.Model) (*control.Waypoints, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the trajectory: %w", err)
	}
	defer file.Close()
	return control.ReadWaypoints(file, path, m.Names())
}

func readReference(path string, m *robot.Model) (*control.Reference, error) {
	waypoints, err := ReadWaypoints(path, m)
	if err != nil {
		return nil, err
	}
	reference, err := waypoints.Reference(m.Continuous())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return reference, nil
}

// Stored returns a reader, for New, of a reference that Reference.CSV wrote.
func Stored(text, name string) func(*robot.Model) (*control.Reference, error) {
	return func(m *robot.Model) (*control.Reference, error) { return control.ParseReference(text, name, m.Names()) }
}

// Parameters is the experiment's parameter file, without the names of other files.
func (x *Experiment) Parameters() string {
	return x.Config.Record(func(p *config.Parameter) bool {
		elsewhere := []string{"robot.urdf", "reference.file", "reference.from_topic", "learning.initial"}
		return slices.Contains(p.Nodes, "controller") && !slices.Contains(elsewhere, p.Name)
	})
}

// Setup is the message from which FromSetup builds the same experiment.
func (x *Experiment) Setup(run string) *msgs.Setup {
	setup := &msgs.Setup{
		Run: run, URDF: x.Model.Description.Text, Parameters: x.Parameters(), Reference: x.Reference.CSV(x.Model.Names()),
	}
	if x.Initial != nil {
		setup.Estimator, _ = x.Initial.JSON() // it was read from JSON
	}
	return setup
}

// FromSetup builds the controller's experiment in another node.
func FromSetup(setup *msgs.Setup) (*Experiment, error) {
	c := config.Default()
	description, err := urdf.Parse(setup.URDF, "the controller's URDF")
	err = errors.Join(err, c.Parse(setup.Parameters, "the controller's parameters"))
	if err != nil {
		return nil, err
	}
	x, err := New(c, description, Stored(setup.Reference, "the controller's reference"))
	if err == nil && setup.Estimator != "" {
		x.Initial, err = control.ParseEstimator(setup.Estimator, x.Model)
	}
	return x, err
}

// Fenced reports whether the controller stops at its fences.
func (x *Experiment) Fenced() bool { return !x.Config.Safety.Simulated && !x.Config.Safety.DryRun }

// Timeout is how long a joint state stays fresh, in seconds.
func (x *Experiment) Timeout() float64 { return x.TimeoutAt(x.Settings.Period) }

// TimeoutAt is Timeout for states that come with that period.
func (x *Experiment) TimeoutAt(period float64) float64 {
	periods := 2.5
	if x.Fenced() && !x.Config.Given("safety.state_timeout") {
		periods = 6.5 // a link that loses a twentieth of its states loses six in a row once in days
	}
	return max(x.Config.Safety.StateTimeout, periods*period)
}

// Learner returns the experiment's learner.
func (x *Experiment) Learner() *learner.Learner {
	return &learner.Learner{Model: x.Model, Base: x.Base, Settings: x.Settings, Config: x.Config.Learning, Seed: uint64(x.Config.Seed)}
}

// Problem is the claim to be certified for an estimator.
func (x *Experiment) Problem(e *control.Estimator) certifier.Problem {
	return certifier.Problem{Problem: check.Problem{
		Model: x.Model, Base: x.Base, Settings: x.Settings, Estimator: e, Reference: x.Reference,
		Assume: x.Config.Assume, Tip: x.Config.Robot.Tip, Fenced: x.Fenced(), Timeout: x.Timeout(),
		Load: robot.Payload{Most: x.Config.Deploy.Payload, Reach: x.Config.Deploy.PayloadReach},
	}}
}

// Start is the estimator before any training: the given one, or else the URDF.
func (x *Experiment) Start() *control.Estimator {
	if x.Initial != nil {
		return x.Initial
	}
	return control.NewEstimator(x.Model)
}

// Notes are things about the experiment that its user should know.
func (x *Experiment) Notes() (notes []string) {
	s, m := x.Settings, x.Model
	notes = slices.Concat(m.Notes(), x.Reference.Notes())
	var derived []string
	for _, name := range s.Unstated {
		derived = append(derived, fmt.Sprintf("%g for %q", s.EffortLimit[slices.Index(m.Names(), name)], name))
	}
	if derived != nil {
		notes = append(notes, fmt.Sprintf("%s states no effort limit; using %s. A real robot is never commanded without one",
			m.Description.File, strings.Join(derived, ", ")))
	}
	if err := s.CheckFences(m, x.Reference); err != nil {
		notes = append(notes, err.Error()+"; a real robot would not be commanded to")
	}
	return notes
}
