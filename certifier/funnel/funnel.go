// Package funnel bounds the tracking error along a reference: Lemmas 3 to 5, and the theorem, of docs/proof.md.
package funnel

import (
	"fmt"

	"pss_control/certifier/set"
	"pss_control/certifier/timing"
	"pss_control/certifier/witness"
	"pss_control/config"
	"pss_control/control"
	"pss_control/robot"
)

// Problem is a controller on a reference, and what the robot is taken to be: any of Set, or else Learned.
type Problem struct {
	Model     *robot.Model
	Base      *robot.Base
	Settings  *control.Settings
	Estimator *control.Estimator // nil for the URDF
	Reference *control.Reference
	Tip       string
	Fenced    bool
	// Load may be at the tip, and the law compensates its least mass.
	Load robot.Payload

	Assume     *config.Assume // its timing is not read
	Timing     timing.Timing
	StartLevel []float64 // each joint's c₀
	// Sag, if not nil, bounds how far from the reference the start set's centre may rest.
	Sag     []float64
	Set     *set.Set
	Learned *Learned
	// Overdue, if not nil, is a measured bound on the acceleration that each command misses while states are overdue.
	Overdue []timing.Missed
	// Harmonics, if not nil, are those of the estimator's parameters.
	Harmonics *robot.Harmonics

	Guide witness.FunnelGuide
}

// Cause is one source of the bound.
type Cause int

// The causes. Nonlinearity only ever amplifies the others, and so comes last.
const (
	StartSet Cause = iota
	EstimatorError
	Uncertainty
	ArbitraryTorque
	DriveGain
	Friction
	MeasurementError
	HoldAndDelay
	LostStates
	Payload
	Nonlinearity
	causes
)

func (c Cause) String() string {
	return [causes]string{
		"start set", "estimator error", "uncertainty left by the data", "arbitrary torque", "drive gain",
		"friction at reversals", "measurement error", "hold and delay", "lost states", "payload", "nonlinearity",
	}[c]
}

// Funnel is a finished proof.
type Funnel struct {
	Cell   float64 // s
	Joints []Joint
	Tip    float64 // bound on the tip's distance from its place on the reference
}

// Joint holds one joint's bounds. Entry m of each list holds from m·Cell to (m+1)·Cell.
type Joint struct {
	Error, Rate []float64 // |e| and |ė|
	Disturbance []float64 // |ë + kp·e + kd·ė|
	// Shares splits the largest error by cause.
	Shares [causes]float64
	// Lever bounds how far an error of the joint moves the tip, per unit, anywhere on the reference.
	Lever float64
	// Room is the reference's least distance from a fence, which it has at RoomTime.
	Room, RoomTime float64
}

// Kind is the way in which a proof failed.
type Kind int

// The failures.
const (
	Open            Kind = iota // the tube does not close
	Unstable                    // the nominal loop is
	Singular                    // the controller's mass matrix is
	EffortNeeded                // the reference itself needs more than the limit
	EffortLimit                 // a command inside the tube may reach it
	EffortRateLimit             // the same for the change between two commands
	Fence                       // the tube may reach one
)

// Failure is the error of a proof that does not go through.
type Failure struct {
	Kind  Kind
	Time  float64
	Joint int
	// Shares splits the joint's latest disturbance by cause, in units of its error.
	Shares [causes]float64
	// For a limit: what may be needed, the limit, and the torque on the reference.
	Need, Limit, Feedforward float64
}

func (f *Failure) Error() string {
	return fmt.Sprintf("the proof fails at %.2f s, at joint %d", f.Time, f.Joint)
}

// Dominant is the largest cause that is no mere amplifier.
func (f *Failure) Dominant() (dominant Cause) {
	for cause := range Nonlinearity {
		if f.Shares[cause] > f.Shares[dominant] {
			dominant = cause
		}
	}
	return dominant
}
