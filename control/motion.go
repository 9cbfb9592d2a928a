package control

import (
	"fmt"
	"math"

	"pss_control/robot"
)

// Wave is a sinusoid, Amplitude·sin(Frequency·t + Phase).
type Wave struct{ Frequency, Amplitude, Phase float64 }

// Detour returns the reference plus equally many waves per joint, faded in and
// out so that it starts and ends as the reference does.
func (r *Reference) Detour(waves []Wave) *Reference {
	if len(waves) == 0 {
		return r
	}
	return Sample(r.Joints(), r.Duration(), func(t float64, p Point) { r.DetourAt(t, waves, p) })
}

// DetourAt writes the point of Detour at time t.
func (r *Reference) DetourAt(t float64, waves []Wave, p Point) {
	r.At(t, p)
	fade := min(0.8, r.Duration()/2)
	x, direction := t/fade, 1/fade
	if t > r.Duration()/2 {
		x, direction = (r.Duration()-t)/fade, -1/fade
	}
	x = min(x, 1)
	size, rate, curve := x*x*x*(10+x*(6*x-15)), 30*x*x*(1-x)*(1-x)*direction, 60*x*(1-x)*(1-2*x)*direction*direction
	for i, wave := range waves {
		j := i * r.Joints() / len(waves)
		sin, cos := math.Sincos(wave.Frequency*t + wave.Phase)
		q, v := wave.Amplitude*sin, wave.Amplitude*wave.Frequency*cos
		p.Position[j] += size * q
		p.Velocity[j] += size*v + rate*q
		p.Acceleration[j] += 2*rate*v + (curve-size*wave.Frequency*wave.Frequency)*q
	}
}

// Move returns a gentle motion between two points.
func (s *Settings) Move(from, to Point) *Reference {
	const (
		shortest = 0.5   // s
		peak     = 1.875 // top speed of a rest-to-rest quintic, over its mean speed
		topSpeed = 1.0
	)
	duration := shortest
	for j, q := range to.Position {
		duration = max(duration, peak*math.Abs(q-from.Position[j])/min(topSpeed, s.Speed[j]/3))
	}
	return NewReference([]float64{0, math.Ceil(100*duration) / 100}, []Point{from, to}) // so that it ends on a sample
}

// Stop returns a motion that comes to rest from a point.
func Stop(from Point) *Reference {
	const duration = 0.3
	to := Rest(from.Position)
	for j, v := range from.Velocity {
		to.Position[j] += v*duration/2 + from.Acceleration[j]*duration*duration/12
	}
	return NewReference([]float64{0, duration}, []Point{from, to})
}

// Load is how much of each kind of limit a motion uses: 1 is at the limit.
type Load struct {
	Position, Speed, Effort, EffortRate Use
}

// Use is the largest share of a limit, and where it occurs.
type Use struct {
	Share, Time float64
	Joint       int
}

func (u *Use) raise(share, t float64, j int) {
	if share > u.Share {
		*u = Use{share, t, j}
	}
}

// Load samples a motion every 20 ms, for the robot with those parameters.
func (s *Settings) Load(d *robot.Dynamics, theta robot.Parameters, duration float64, at func(t float64, p Point)) (load Load) {
	p, torque, previous := NewPoint(len(d.Joints)), make([]float64, len(d.Joints)), make([]float64, len(d.Joints))
	for k := 0.0; k*knotSpacing < duration+knotSpacing; k++ {
		t := min(k*knotSpacing, duration)
		at(t, p)
		d.Pose(p.Position)
		d.Inverse(theta, p.Velocity, p.Acceleration, torque)
		for j, q := range p.Position {
			friction := theta[d.Viscous(j)]*math.Abs(p.Velocity[j]) + theta[d.Coulomb(j)]
			load.Position.raise(1-s.clearance(j, q), t, j)
			load.Speed.raise(math.Abs(p.Velocity[j])/s.Speed[j], t, j)
			load.Effort.raise((math.Abs(torque[j])+friction)/s.EffortLimit[j], t, j)
			if k > 0 {
				load.EffortRate.raise(math.Abs(torque[j]-previous[j])/knotSpacing/s.EffortRate[j], t, j)
			}
		}
		copy(previous, torque)
	}
	return load
}

// clearance is the distance to the nearer position fence, in units of half the range or at most 1 rad.
func (s *Settings) clearance(j int, q float64) float64 {
	return min(q-s.Lower[j], s.Upper[j]-q) / min((s.Upper[j]-s.Lower[j])/2, 1)
}

// CheckFences names the first fence that a reference crosses.
func (s *Settings) CheckFences(m *robot.Model, r *Reference) error {
	load := s.Load(robot.NewDynamics(m), m.Nominal, r.Duration(), r.At)
	if at := load.Position; at.Share > 1 {
		return fmt.Errorf("the reference takes joint %q to %.4g at %.2f s, outside its range of %.4g to %.4g",
			m.Joints[at.Joint].Name, r.Point(at.Time).Position[at.Joint], at.Time, s.Lower[at.Joint], s.Upper[at.Joint])
	}
	if at := load.Speed; at.Share > 1 {
		return fmt.Errorf("the reference moves joint %q at %.4g per second at %.2f s, above its limit of %.4g",
			m.Joints[at.Joint].Name, at.Share*s.Speed[at.Joint], at.Time, s.Speed[at.Joint])
	}
	return nil
}
