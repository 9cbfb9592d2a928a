package control

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

const (
	// clearResponse is several ticks of a 14-bit encoder.
	clearResponse = 0.002
	// maxDrift is how far a joint may wander during the check.
	maxDrift = 0.35
	// The other joints are held by PD control with these gains, on their smallest inertia.
	holdKp, holdKd = 300.0, 30.0
	// pausePhases of holding follow each probe.
	pausePhases = 6
)

// probe is two torque doublets of opposite sign. Each leaves the velocity as it
// was, and their difference cancels any steady acceleration from a wrong model.
var probe = [...]float64{1, -1, -1, 1, -1, 1, 1, -1}

// MotorCheck verifies, one joint after another and with little torque, that each
// motor turns its joint the way the URDF says. A joint's own entry of M⁻¹ is always
// positive, so the sign of its response does not depend on the other joints.
type MotorCheck struct {
	d             *robot.Dynamics
	theta         robot.Parameters
	share         float64
	limit         []float64
	home, inertia []float64
	locked        []float64 // each joint's inertia while the others are held
	feedback      []float64

	// The impulse that the motion shows, less the one commanded, singles out a runaway's cause.
	balance       *robot.Balance
	rows, impulse []float64
	previous      []float64
	time          float64

	joint       int
	size, phase float64 // of the probe: its torque, and the length of one pulse
	began       float64
	marks       []float64 // the joint's position at every second pulse
	period      float64
}

// NewMotorCheck starts at position q. All torque stays below that share of the effort limits.
func NewMotorCheck(m *robot.Model, s *Settings, theta robot.Parameters, share float64, q []float64) (*MotorCheck, error) {
	n := len(q)
	k := &MotorCheck{d: robot.NewDynamics(m), theta: theta, share: share, home: slices.Clone(q), feedback: make([]float64, n), period: s.Period, joint: -1}
	inverse, weight := make([]float64, n*n), make([]float64, n)
	k.d.Pose(q)
	k.d.Inverse(theta, nil, nil, weight)
	k.d.Mass(theta, inverse)
	for j := range n {
		k.locked = append(k.locked, inverse[j*n+j])
	}
	k.balance, k.rows, k.impulse, k.previous = robot.NewBalance(m), make([]float64, n*len(theta)), make([]float64, n), make([]float64, n)
	if !k.d.InverseMass(theta, inverse) {
		return nil, fmt.Errorf("the model's mass matrix is singular at %.3g; move the robot", q)
	}
	for j, joint := range m.Joints {
		k.limit, k.inertia = append(k.limit, share*s.EffortLimit[j]), append(k.inertia, 1/inverse[j*n+j])
		if math.Abs(weight[j]) > 0.9*k.limit[j] {
			return nil, fmt.Errorf("holding joint %q here takes %.0f%% of its effort limit, and the motor check may use %.0f%%; move the robot to a lighter pose, or raise safety.check_effort",
				joint.Name, 100*math.Abs(weight[j])/s.EffortLimit[j], 100*share)
		}
	}
	return k, nil
}

// Step writes the torque at time t since the start. It reports true once all joints have passed.
func (k *MotorCheck) Step(t float64, q, v, torque []float64) (passed bool, err error) {
	if k.balance.Step(t-k.time, q, v); k.joint < 0 {
		k.balance.AddRows(k.rows, -1)
	}
	floats.AddScaled(k.impulse, k.time-t, k.previous)
	k.time = t
	k.d.Pose(q)
	k.d.Inverse(k.theta, nil, nil, torque)
	pulse := int((t - k.began) / k.phase)
	if k.joint < 0 || pulse >= len(probe)+pausePhases {
		if k.size == 0 && k.joint+1 == len(q) {
			return true, nil
		}
		if k.began, k.marks, pulse = t, k.marks[:0], 0; k.size == 0 {
			k.next(torque[k.joint+1])
		}
	}
	j, probing := k.joint, pulse < len(probe)
	if len(k.marks) <= min(pulse, len(probe))/2 {
		if k.marks = append(k.marks, q[j]); len(k.marks) > len(probe)/2 {
			err = k.judge(torque[j])
		}
	}
	for i := range torque {
		if math.Abs(q[i]-k.home[i]) > maxDrift {
			return false, k.runaway()
		}
		if i != j || !probing { // feedback through a reversed motor would spoil the measurement
			k.feedback[i] = -k.inertia[i] * (holdKp*(q[i]-k.home[i]) + holdKd*v[i])
		} else {
			torque[i] += k.size * probe[pulse]
		}
		torque[i] = min(max(torque[i]+k.feedback[i], -k.limit[i]), k.limit[i])
	}
	copy(k.previous, torque)
	return false, err
}

// runaway names the joint whose motion fits its commands worst, which need not be the one that strayed.
func (k *MotorCheck) runaway() error {
	k.balance.AddRows(k.rows, 1)
	robot.MulAdd(k.impulse, 1, k.rows, k.theta)
	for j, excess := range k.impulse {
		k.impulse[j] = math.Abs(excess) / k.limit[j]
	}
	return fmt.Errorf("joint %q runs away against its motor: the motor is reversed or swapped with another, or the joint is too heavy for %.0f%% of its effort limit",
		k.d.Joints[floats.MaxIdx(k.impulse)].Name, 100*k.share)
}

// next turns to the next joint, with pulses long enough that the largest probe would move it clearly.
func (k *MotorCheck) next(weight float64) {
	k.joint++
	inertia, room := k.locked[k.joint], max(k.limit[k.joint]-math.Abs(weight), 0.05*k.limit[k.joint])
	k.phase = k.period * math.Ceil(max(0.02, 5*k.period, math.Sqrt(4*clearResponse*inertia/room))/k.period)
	k.size = min(1.5*clearResponse*k.inertia[k.joint]/(k.phase*k.phase), room)
}

// judge reads a finished probe. It sets size to zero on success, and doubles it if the joint hardly moved.
func (k *MotorCheck) judge(weight float64) error {
	m, j := k.marks, k.joint
	response, room := m[1]-(m[0]+m[2])/2-m[3]+(m[2]+m[4])/2, k.limit[j]-math.Abs(weight)
	switch name := k.d.Joints[j].Name; {
	case response > clearResponse:
		k.size = 0
	case response < -clearResponse:
		return fmt.Errorf("joint %q turns against its torque: the motor is reversed, or rig.command_order is wrong. Correct the drive's sign or the URDF's axis", name)
	case k.size >= 0.95*room:
		return fmt.Errorf("joint %q does not move at %.0f%% of its effort limit: it is jammed or braked, its drive is off, or rig.command_order is wrong", name, 100*k.share)
	default:
		k.size = min(2*k.size, room)
	}
	return nil
}
