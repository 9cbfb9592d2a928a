package controller

import (
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/nodes/internal/fault"
)

// source gives the controller its jobs: first contact, training or deployment. No method may block.
type source interface {
	// next returns the job to begin now, or nil. It is asked at each state while the robot is held.
	next() *job
	// ended says how a job from next ended. After a pilot's success, the source calls resume when it is ready.
	ended(j *job, outcome experiment.Outcome)
	// arming is asked last before the controller arms, and may object.
	arming() *fault.Fault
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
	kind   experiment.Kind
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
	// checkError is the worst error of the check motions under this law, or nil.
	checkError []float64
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
