package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pss_control/internal/textfile"
	"pss_control/robot"
)

const (
	// EstimatorVersion is the version of estimator.json. Version 1 is the same without Drives and Lag.
	EstimatorVersion  = 2
	maxEstimatorBytes = 64 << 20
	maxDelay          = 1.0 // s
)

// The kinds of estimator.
const (
	Structured = "structured"
	Paper      = "paper"
)

// ErrOtherRobot means that an estimator was made for other joints or another geometry.
var ErrOtherRobot = errors.New("the estimator was made for another robot")

// Estimator is what was learned. Either kind defines the â and b̂ of (52); see Controller.Project.
type Estimator struct {
	Version    int      `json:"version"`
	Kind       string   `json:"kind"`
	Joints     []string `json:"joints"`
	Kinematics string   `json:"kinematics"`

	// Structured: corrected parameters, the commands' delay in seconds, and a network from position to torque.
	Parameters robot.Parameters `json:"parameters,omitempty"`
	Delay      float64          `json:"delay,omitempty"`
	Residual   *Network         `json:"residual,omitempty"`
	// Drives holds each joint's further terms, or nothing. Lag is the time constant with which torque follows a command.
	Drives []robot.Drive `json:"drives,omitempty"`
	Lag    float64       `json:"lag,omitempty"`

	// Paper: networks from (q, q̇, s) to â and to b̂.
	A *Network `json:"a,omitempty"`
	B *Network `json:"b,omitempty"`

	Validation *Validation `json:"validation,omitempty"`
	Identified *Identified `json:"identified,omitempty"`
}

// Validation is the torque prediction error on data that training did not see, per joint.
type Validation struct {
	Nominal []float64 `json:"nominal_rms"`
	Learned []float64 `json:"learned_rms"`
}

// NewEstimator returns the estimator that has learned nothing: the URDF as it is.
func NewEstimator(m *robot.Model) *Estimator {
	return &Estimator{
		Version: EstimatorVersion, Kind: Structured, Joints: m.Names(), Kinematics: m.KinematicsHash(), Parameters: slices.Clone(m.Nominal),
		Drives: slices.Clone(m.Drives), Delay: m.Delay, Lag: m.Lag,
	}
}

// JSON is the content of estimator.json.
func (e *Estimator) JSON() (string, error) {
	text, err := json.Marshal(e)
	return string(text) + "\n", err
}

// LoadEstimator reads and checks an estimator.json.
func LoadEstimator(file string, m *robot.Model) (*Estimator, error) {
	text, err := textfile.Read(file, maxEstimatorBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the estimator: %w", err)
	}
	e, err := ParseEstimator(string(text), m)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return e, nil
}

// ParseEstimator accepts only an estimator that is whole, finite and made for the model.
func ParseEstimator(text string, m *robot.Model) (*Estimator, error) {
	var e Estimator
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return nil, fmt.Errorf("not a whole estimator.json: %w", err)
	}
	switch {
	case e.Kind == "":
		return nil, errors.New("not an estimator; give the estimator.json of a result directory")
	case e.Version < 1 || e.Version > EstimatorVersion:
		return nil, fmt.Errorf("estimator version %d is unknown to this release, which reads up to version %d", e.Version, EstimatorVersion)
	case !slices.Equal(e.Joints, m.Names()):
		its, ours := strings.Join(e.Joints, ", "), strings.Join(m.Names(), ", ")
		return nil, fmt.Errorf("%w: its joints are %s, and not %s", ErrOtherRobot, its, ours)
	case e.Kinematics != m.KinematicsHash():
		return nil, fmt.Errorf("%w: its joints have other axes or origins than those of %s", ErrOtherRobot, m.Description.File)
	}
	return &e, e.check(m)
}

func (e *Estimator) check(m *robot.Model) error {
	n := len(m.Joints)
	switch {
	case e.Kind == Paper && e.Parameters == nil && e.Residual == nil && e.Drives == nil && e.Identified == nil && e.Latency() == 0:
		return errors.Join(e.A.check(3*n, n, false), e.B.check(3*n, 1, false))
	case e.Kind != Structured || e.A != nil || e.B != nil:
		return fmt.Errorf("the estimator's content does not fit its kind %q", e.Kind)
	case len(e.Parameters) != len(m.Nominal) || !moderate(e.Parameters) || min(e.Delay, e.Lag) < 0 || e.Latency() > maxDelay:
		return errors.New("the estimator's parameters are missing, out of range or not finite")
	case len(e.Drives) != 0 && len(e.Drives) != n:
		return errors.New("the estimator's drives do not fit its joints")
	case e.Identified != nil && len(e.Identified.Joints) != n:
		return errors.New("the estimator's identified quantities do not fit its joints")
	}
	if err := e.checkDrives(); err != nil {
		return err
	}
	d := robot.NewDynamics(m)
	for q := range m.Poses() {
		d.Pose(q)
		if !d.InverseMass(e.Parameters, make([]float64, n*n)) {
			return errors.New("the estimator's mass matrix is not positive definite")
		}
	}
	if e.Residual != nil {
		return e.Residual.check(n, n, true)
	}
	return nil
}

func (e *Estimator) checkDrives() error {
	for j := range e.Drives {
		if partner := j + e.Drives[j].Partner; partner < 0 || partner >= len(e.Joints) {
			return fmt.Errorf("the estimator couples joint %q to one that does not exist", e.Joints[j])
		}
		if err := e.Drives[j].Check(); err != nil {
			return fmt.Errorf("the estimator's joint %q: %w", e.Joints[j], err)
		}
	}
	return nil
}

// Describe returns the URDF with the estimator's values, or "" if it has a network, which no URDF can hold.
func (e *Estimator) Describe(m *robot.Model) string {
	if e == nil || e.Kind == Paper || e.Residual != nil {
		return ""
	}
	return m.Describe(robot.Values{Theta: e.Parameters, Drives: e.Drives, Delay: e.Delay, Lag: e.Lag})
}

// Theta returns the parameters that a controller with this estimator uses. A nil estimator is the URDF.
func (e *Estimator) Theta(m *robot.Model) robot.Parameters {
	if e == nil || e.Kind == Paper {
		return m.Nominal
	}
	return e.Parameters
}

// Latency is how late a command acts on average, in seconds. A nil estimator knows of none.
func (e *Estimator) Latency() float64 {
	if e == nil {
		return 0
	}
	return e.Delay + e.Lag
}

// Drive returns a joint's further terms. Without any, all its weights are zero.
func (e *Estimator) Drive(j int) *robot.Drive {
	if e == nil || len(e.Drives) == 0 {
		return &plainDrive
	}
	return &e.Drives[j]
}

var plainDrive robot.Drive
