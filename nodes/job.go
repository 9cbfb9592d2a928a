package nodes

import (
	"math"

	"pss_control/control"
	"pss_control/robot"
)

// source gives the controller its jobs: first contact, training or deployment. No method may block.
type source interface {
	// next returns the job to begin now, or nil. It is asked at each state while the robot is held.
	next() *job
	// ended says how a job from next ended. After a pilot's success, the source calls resume when it is ready.
	ended(j *job, outcome string)
	// arming is asked last before the controller arms, and may object.
	arming() *fault
	// disturbed says that the robot has left the place where it was held.
	disturbed()
	// exhausted reports that the next source may take over.
	exhausted() bool
}

// pilot is a procedure of package commission, which has the robot for a while. After
// its end it goes on holding the robot. Command comes in as the one in force.
type pilot interface {
	Step(t float64, q, v, command []float64) (done bool, err error)
}

// keeper is a pilot that works before the model can be trusted. After a fault it gives the safe command.
type keeper interface {
	Hold(t float64, q, v, command []float64)
	Resting() []float64
}

// outset is how a job gets the robot to its start.
type outset uint8

const (
	// byApproach waits until the robot is at rest, and moves it to the start of the reference.
	byApproach outset = iota
	// fromHere begins at once, wherever the robot is.
	fromHere
	// byPlacing begins at once, since the simulator has put the robot on the start. It
	// waits for every command, and shows no state between two jobs.
	byPlacing
)

// job is one run. All that is slow to make, such as its hash, was made away from the control loop.
type job struct {
	number uint32
	kind   string
	hash   string // of the controller
	outset outset
	// reference is what the law follows. Of a pilot's, only the start counts.
	reference *control.Reference
	// from is the time on the reference at which the job begins. It is 0, unless it goes on after an interruption.
	from float64

	pilot      pilot // or nil, for a job of the law
	unrecorded bool

	law     *control.Controller
	learned bool // the law uses the estimator
	trust   float64
	dither  control.Dither
	tether  *tether // or nil
	// observe, if not nil, sees the tracking error at each time on the reference, and may end the job.
	observe func(t float64, trackingError []float64)
}

// track is the reference being followed, with the stamp of its time zero.
type track struct {
	reference *control.Reference
	origin    int64
	// outside means that the robot was past a position fence when this motion began.
	outside bool
}

func (t *track) time(stamp int64) float64 { return float64(stamp-t.origin) / 1e9 }

// end is where the robot comes to rest, if the track is a hold.
func (t *track) end() control.Point {
	return control.Rest(t.reference.Point(t.reference.Duration()).Position)
}

// rounding is below any encoder's step, and above what evaluating a reference loses.
const rounding = 1e-9

func atRest(p control.Point) bool {
	for j, v := range p.Velocity {
		if math.Abs(v) > rounding || math.Abs(p.Acceleration[j]) > rounding {
			return false
		}
	}
	return true
}

// restsAt reports whether p is at rest at that position.
func restsAt(p control.Point, position []float64) bool {
	for j, q := range position {
		if math.Abs(p.Position[j]-q) > rounding {
			return false
		}
	}
	return atRest(p)
}

// lastRest is the latest time, up to that one, at which a reference has been at rest for control.LeadIn, or else 0.
func lastRest(r *control.Reference, until float64) float64 {
	for t := until; t > control.LeadIn; t -= control.LeadIn / 10 {
		if p := r.Point(t); atRest(p) && restsAt(r.Point(t-control.LeadIn), p.Position) {
			return t
		}
	}
	return 0
}

// approach leads from rest into a job's reference, and has joined it control.LeadIn before the job begins.
func (c *controller) approach(from control.Point, j *job) *control.Reference {
	r := j.reference
	joint, start := control.NewPoint(r.Joints()), r.Point(j.from)
	r.Continued(j.from-control.LeadIn, joint)
	leadIn := control.NewReference([]float64{0, control.LeadIn}, []control.Point{joint, start})
	if restsAt(joint, from.Position) {
		return leadIn
	}
	return affordable(c.settings, c.x.Model, c.theta, c.settings.Move(from, joint)).Then(leadIn)
}

// affordable slows a move until it leaves the feedback a share of the effort. Heavy rotors would saturate, and lag behind it.
func affordable(s *control.Settings, m *robot.Model, theta robot.Parameters, move *control.Reference) *control.Reference {
	const (
		share   = 0.8
		stretch = 1.5
		helps   = 0.9 // slowing must cut the effort to this share, or else it is mostly weight
	)
	dynamics, ends := robot.NewDynamics(m), []control.Point{move.Point(0), move.Point(move.Duration())}
	effort := s.Load(dynamics, theta, move.Duration(), move.At).Effort.Share
	for effort > share {
		slower := control.NewReference([]float64{0, math.Ceil(100*stretch*move.Duration()) / 100}, ends)
		load := s.Load(dynamics, theta, slower.Duration(), slower.At)
		if !(load.Effort.Share < helps*effort) || load.Position.Share > 1 {
			break
		}
		move, effort = slower, load.Effort.Share
	}
	return move
}
