package commission

import "slices"

// Cause is the stable name of a reason to stop.
type Cause string

// The causes.
const (
	Reversed  Cause = "reversed"  // a motor turns against its command
	Swapped   Cause = "swapped"   // a command drives another joint
	Jammed    Cause = "jammed"    // a joint does not move
	Silent    Cause = "silent"    // a reading does not change at all
	Mounting  Cause = "mounting"  // the joints' loads are not those of the URDF under robot.gravity
	Unsettled Cause = "unsettled" // the robot does not come to rest
	Shaking   Cause = "shaking"   // the robot does not bear the gains
	Changed   Cause = "changed"   // the robot is not the one that was learned
)

// Fault is why first contact or the ladder stopped.
type Fault struct {
	Cause Cause
	Joint int
	// Holdable says which joints feedback can still hold. The others get no torque.
	Holdable []bool
	Message  string
}

func (f *Fault) Error() string { return f.Message }

// CanHold reports whether every joint is still held. If not, the brakes belong on at once.
func (f *Fault) CanHold() bool { return !slices.Contains(f.Holdable, false) }

// newFault returns a fault that leaves all joints holdable.
func newFault(cause Cause, joint, joints int, message string) *Fault {
	return &Fault{Cause: cause, Joint: joint, Holdable: slices.Repeat([]bool{true}, joints), Message: message}
}
