package nodes

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/robot"
)

// settleTime is how long a certified motion waits for the robot to be measured inside the start set.
const settleTime = 3 * time.Second

// deployment is the controller's part in certifying each motion before it is made.
type deployment struct {
	publish func(*msgs.Motion)
	number  uint32
	asked   *job // waits for its verdict
	// reference is the hash of asked's, and provedAt when its proof arrived.
	reference string
	provedAt  time.Duration
	problem   certifier.Problem
	unsettled int64 // the latest stamp at which the start condition was not met
}

// interpolate turns a trajectory message into a reference. If its first point lies
// in the future, the motion starts at rest from the given position.
func interpolate(m *robot.Model, trajectory *msgs.JointTrajectory, from []float64) (*control.Reference, error) {
	points := trajectory.Points
	w := &control.Waypoints{Names: m.Names(), Joints: make([][3][]float64, len(m.Joints))}
	prepend := from != nil && len(points) > 0 && points[0].TimeFromStart > 0
	if prepend {
		w.Times = []float64{0}
	}
	for _, point := range points {
		w.Times = append(w.Times, float64(point.TimeFromStart)/1e9)
	}
	for j, name := range w.Names {
		i := slices.Index(trajectory.JointNames, name)
		if i < 0 {
			return nil, fmt.Errorf("the trajectory lacks joint %q", name)
		}
		for _, point := range points {
			for f, values := range [][]float64{point.Positions, point.Velocities, point.Accelerations} {
				if len(values) != len(trajectory.JointNames) {
					continue
				}
				if prepend && w.Joints[j][f] == nil {
					w.Joints[j][f] = []float64{[]float64{from[j], 0, 0}[f]}
				}
				w.Joints[j][f] = append(w.Joints[j][f], values[i])
			}
		}
	}
	return w.Reference(m.Continuous())
}

func (c *controller) onReference(m *msgs.JointTrajectory) {
	trajectory := &msgs.JointTrajectory{}
	var codec msgs.Codec
	err := codec.Decode(slices.Clone(codec.Encode(m)), trajectory) // a deep copy
	switch {
	case err != nil:
	case c.config.Result.Deploy != "":
		err = c.request(trajectory)
	case c.commanding:
		err = errors.New("the reference of an experiment is fixed once the controller has been armed; deploy its result to follow others")
	default:
		previous := c.trajectory
		c.trajectory = trajectory
		if err = c.build(c.config); err != nil {
			c.trajectory = previous
		}
	}
	if err != nil {
		c.reject(err)
	}
}

func (c *controller) reject(err error) {
	c.fault = fault{} // the same refusal twice is news
	c.complain(faultf(codeReference, "reference rejected: %v", err))
	c.report()
}

// request asks the certifier about the whole motion: from where the robot is held, along the trajectory, to rest.
func (c *controller) request(trajectory *msgs.JointTrajectory) error {
	d, x := &c.deployed, c.x
	if c.state != holding || c.next != nil {
		return fmt.Errorf("the controller is %s; it takes a reference while it holds its position", c.state)
	}
	d.number++
	j := &job{number: d.number, kind: experiment.KindMotion, trust: 1, learned: true}
	held := control.Rest(c.track.reference.Point(c.track.reference.Duration()).Position)
	var text string
	var err error
	d.asked, d.reference = j, ""
	c.Background(func() {
		if j.reference, err = restToRest(x, held, trajectory); err == nil {
			text, j.hash = j.reference.CSV(x.Model.Names()), x.Settings.Hash(x.Model, x.Initial)
		}
	}, func() {
		if d.asked != j {
			return
		}
		if err != nil {
			d.asked = nil
			c.reject(err)
			return
		}
		d.reference, c.fault = control.Hash(text), fault{}
		d.publish(&msgs.Motion{Run: c.run, Number: j.number, Reference: text})
	})
	return nil
}

func restToRest(x *experiment.Experiment, held control.Point, trajectory *msgs.JointTrajectory) (*control.Reference, error) {
	r, err := interpolate(x.Model, trajectory, held.Position)
	if err != nil {
		return nil, err
	}
	still := func(p control.Point) bool { return floats.Norm(p.Velocity, 1)+floats.Norm(p.Acceleration, 1) == 0 }
	if start := r.Point(0); !still(start) || !floats.Equal(start.Position, held.Position) {
		r = x.Settings.Move(held, start).Then(r)
	}
	// The pause makes the hold's last commands, which look ahead, those of this motion too.
	pause := control.NewReference([]float64{0, control.LeadIn + x.Settings.Lead(x.Initial)}, []control.Point{held, held})
	r = pause.Then(r).Then(control.Stop(r.Point(math.Nextafter(r.Duration(), math.Inf(1)))))
	if r.Duration() > control.MaxDuration {
		return nil, fmt.Errorf("the motion would last longer than the limit of %g s", control.MaxDuration)
	}
	return r, x.Settings.CheckFences(x.Model, r)
}

func (c *controller) onBound(m *msgs.Bound) {
	d := &c.deployed
	switch {
	case m.Run != c.run:
	case m.Status == certifier.Withdrawn:
		c.complain(faultf(codeWithdrawn, "the certificate was withdrawn: %s", m.Reason))
		if c.dropMotion(); c.state == running {
			now := c.track.reference.Point(c.track.time(c.states.stamp))
			c.finish(experiment.Interrupted)
			c.hold(now)
		}
	case d.asked == nil || m.Number != d.asked.number:
	case m.Status != certifier.Proved:
		d.asked = nil
		c.reject(errors.New(m.Reason))
	case m.Reference != d.reference || m.Controller != d.asked.hash:
		d.asked = nil
		c.reject(errors.New("the proof is about another controller or reference"))
	default:
		c.logf(bus.Info, "motion %d is proved to stay within %.3g", m.Number, m.MaxError)
		c.next, d.asked, d.provedAt, d.problem, d.unsettled = d.asked, nil, c.Steady(), c.x.Problem(c.x.Initial), c.states.stamp
	}
}

// startMotion begins the proved motion once assumption A8 is seen to hold: for as long as a command
// can last, the measured error has put the true one in the start set, and no limit has acted.
func (c *controller) startMotion() {
	s, d, m := c.states, &c.deployed, c.mover
	control.TrackingError(c.x.Model, c.next.reference.Point(0), s.q, s.v, m.Error, m.ErrorRate)
	if m.Constrained || !certifier.Started(&d.problem, m.Error, m.ErrorRate) {
		d.unsettled = s.stamp
	}
	if time.Duration(s.stamp-d.unsettled) > seconds(control.LeadIn) {
		c.begin(s.stamp)
	} else if c.Steady()-d.provedAt > settleTime {
		c.next = nil
		c.reject(fmt.Errorf("the robot, %.2g from its held position, is not measured steadily inside the start set; widen assume.start_error", m.Error))
	}
}

// dropMotion forgets a motion that has not begun: it was planned from a hold that has ended.
func (c *controller) dropMotion() {
	if c.deployed.asked = nil; c.next != nil && c.next != c.current && c.next.kind == experiment.KindMotion {
		c.next = nil
	}
}
