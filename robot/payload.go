package robot

import (
	"math"

	"pss_control/internal/geom"
)

// Payload is a rigid mass at the tip that may be picked up, put down or changed at any time.
type Payload struct {
	// Least and Most bound its mass, in kg.
	Least float64 `json:"least"`
	Most  float64 `json:"most"`
	// Reach bounds the distance of its mass from the tip link's origin, as a root mean square, in m.
	Reach float64 `json:"reach"`
}

// Twist is the motion of a body, as its spin and the velocity of one of its points.
type Twist struct{ Spin, Velocity geom.Vec }

// Plus adds s times another twist.
func (t Twist) Plus(s float64, other Twist) Twist {
	return Twist{t.Spin.Add(other.Spin.Scale(s)), t.Velocity.Add(other.Velocity.Scale(s))}
}

// Lever bounds the speed of the body's points within that distance of its own.
func (t Twist) Lever(reach float64) float64 { return t.Velocity.Norm() + reach*t.Spin.Norm() }

// Tip follows a link's origin. Its vectors are in the frame of the body that holds the link.
type Tip struct {
	// Joints holds its twist per unit speed of each joint.
	Joints []Twist
	// Force is what holds 1 kg at the origin on its path: its acceleration less gravity.
	Force geom.Vec

	body           int
	origin         geom.Vec
	spin, spinRate geom.Vec
}

// NewTip returns a workspace for a link that Model.Find finds.
func NewTip(m *Model, link string) *Tip {
	body, part, _ := m.Find(link)
	return &Tip{Joints: make([]Twist, len(m.Joints)), body: body, origin: part.Frame.Origin}
}

// Follow evaluates the tip at the position of the dynamics, with these joint velocities and accelerations.
func (t *Tip) Follow(d *Dynamics, v, a []float64) {
	d.move(v, a)
	s := &d.state[t.body]
	t.spin, t.spinRate = s.velocity.angular, s.acceleration.angular
	velocity := s.velocity.linear.Add(t.spin.Cross(t.origin))
	t.Force = s.acceleration.linear.Add(t.spinRate.Cross(t.origin)).Add(t.spin.Cross(velocity))
	clear(t.Joints)
	for top := t.body; top >= 0; top = d.Bodies[top].Parent {
		for b := top; b <= t.body; b++ {
			d.carry(top, b, false)
		}
		twist := Twist{s.axis.angular, s.axis.linear.Add(s.axis.angular.Cross(t.origin))}
		j := d.Bodies[top].Joint
		t.Joints[j] = t.Joints[j].Plus(1, twist)
	}
}

// Power is the power along a twist of the force that holds 1 kg on its path, and by how much that
// may differ if the mass lies within reach of the origin. Along a joint's twist, it is that joint's torque.
func (t *Tip) Power(along Twist, reach float64) (centre, spread float64) {
	// At an offset c, the velocity is v + ω×c and the force is Force + N·c.
	v, turn := along.Velocity, along.Spin
	linear := t.Force.Cross(turn).Add(v.Cross(t.spinRate)).Add(t.spin.Cross(t.spin.Cross(v)))
	return v.Dot(t.Force), reach*linear.Norm() + reach*reach*turn.Norm()*t.gradient()
}

// LargestForce bounds the force on 1 kg within reach of the origin.
func (t *Tip) LargestForce(reach float64) float64 { return t.Force.Norm() + reach*t.gradient() }

// gradient bounds N, the change of the force per metre from the origin.
func (t *Tip) gradient() float64 { return t.spinRate.Norm() + math.Pow(t.spin.Norm(), 2) }
