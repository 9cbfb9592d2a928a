package msgs

// FollowJointTrajectory is the name of the action's type. Those of its services and of its feedback derive from it.
const FollowJointTrajectory = "control_msgs/action/FollowJointTrajectory"

// GoalID is unique_identifier_msgs/UUID.
type GoalID [16]byte

// Type implements Message. A goal's id alone is the request for its result.
func (*GoalID) Type() string { return FollowJointTrajectory + "_GetResult_Request" }

// Fields implements Message.
func (id *GoalID) Fields(c *Codec) {
	for i := range id {
		c.Uint8(&id[i])
	}
}

// JointTolerance is control_msgs/JointTolerance.
type JointTolerance struct {
	Name                             string
	Position, Velocity, Acceleration float64
}

func (t *JointTolerance) fields(c *Codec) {
	c.String(&t.Name)
	c.Float64(&t.Position)
	c.Float64(&t.Velocity)
	c.Float64(&t.Acceleration)
}

// Goal is the request that sends a goal.
type Goal struct {
	ID                           GoalID
	Trajectory                   JointTrajectory
	PathTolerance, GoalTolerance []JointTolerance
	GoalTimeTolerance            int64
	// MultiDOF says that the goal has something for joints of several degrees of freedom. What follows that is not read.
	MultiDOF bool
}

// Type implements Message.
func (*Goal) Type() string { return FollowJointTrajectory + "_SendGoal_Request" }

// Fields implements Message.
func (m *Goal) Fields(c *Codec) {
	empty := func() bool {
		var count uint32
		c.Uint32(&count)
		m.MultiDOF = count > 0
		return count == 0
	}
	tolerances := func(list *[]JointTolerance) {
		Sequence(c, list, 28, func(c *Codec, t *JointTolerance) { t.fields(c) })
	}
	m.ID.Fields(c)
	m.Trajectory.Fields(c)
	new(Header).fields(c)
	c.Strings(new([]string))
	if !empty() {
		return
	}
	tolerances(&m.PathTolerance)
	if !empty() {
		return
	}
	tolerances(&m.GoalTolerance)
	if empty() {
		c.Time(&m.GoalTimeTolerance)
	}
}

// Acceptance is the response to a Goal.
type Acceptance struct {
	Accepted bool
	Stamp    int64
}

// Type implements Message.
func (*Acceptance) Type() string { return FollowJointTrajectory + "_SendGoal_Response" }

// Fields implements Message.
func (m *Acceptance) Fields(c *Codec) {
	c.Bool(&m.Accepted)
	c.Time(&m.Stamp)
}

// GoalState is the status of action_msgs/GoalStatus.
type GoalState uint8

// The states that a goal takes here.
const (
	GoalUnknown   GoalState = 0
	GoalExecuting GoalState = 2
	GoalCanceling GoalState = 3
	GoalSucceeded GoalState = 4
	GoalCanceled  GoalState = 5
	GoalAborted   GoalState = 6
)

// ResultCode is the error_code of the action's result.
type ResultCode int32

// The codes of control_msgs.
const (
	Successful ResultCode = -iota
	InvalidGoal
	InvalidJoints
	OldHeaderTimestamp
	PathToleranceViolated
	GoalToleranceViolated
)

// GoalResult is the response to a request for a goal's result.
type GoalResult struct {
	State GoalState
	Code  ResultCode
	Text  string
}

// Type implements Message.
func (*GoalResult) Type() string { return FollowJointTrajectory + "_GetResult_Response" }

// Fields implements Message.
func (m *GoalResult) Fields(c *Codec) {
	code := uint32(m.Code)
	c.Uint8((*uint8)(&m.State))
	c.Uint32(&code)
	m.Code = ResultCode(code)
	c.String(&m.Text)
}

// GoalInfo is action_msgs/GoalInfo, which alone is the request to cancel.
type GoalInfo struct {
	ID    GoalID
	Stamp int64
}

// Type implements Message.
func (*GoalInfo) Type() string { return "action_msgs/srv/CancelGoal_Request" }

// Fields implements Message.
func (m *GoalInfo) Fields(c *Codec) {
	m.ID.Fields(c)
	c.Time(&m.Stamp)
}

// The return codes of a Cancellation.
const (
	CancelAccepted uint8 = iota
	CancelRejected
	CancelUnknownGoal
	CancelGoalEnded
)

// Cancellation is the response to a request to cancel.
type Cancellation struct {
	Code  uint8
	Goals []GoalInfo
}

// Type implements Message.
func (*Cancellation) Type() string { return "action_msgs/srv/CancelGoal_Response" }

// Fields implements Message.
func (m *Cancellation) Fields(c *Codec) {
	c.Uint8(&m.Code)
	Sequence(c, &m.Goals, 24, func(c *Codec, goal *GoalInfo) { goal.Fields(c) })
}

// GoalStatus is action_msgs/GoalStatus.
type GoalStatus struct {
	GoalInfo
	State GoalState
}

// GoalStatusArray is action_msgs/GoalStatusArray.
type GoalStatusArray struct{ Goals []GoalStatus }

// Type implements Message.
func (*GoalStatusArray) Type() string { return "action_msgs/msg/GoalStatusArray" }

// Fields implements Message.
func (m *GoalStatusArray) Fields(c *Codec) {
	Sequence(c, &m.Goals, 25, func(c *Codec, goal *GoalStatus) {
		goal.Fields(c)
		c.Uint8((*uint8)(&goal.State))
	})
}

// Tracking is how both the action's feedback and the controller's state begin.
type Tracking struct {
	Header
	JointNames               []string
	Reference, Actual, Error TrajectoryPoint
}

func (m *Tracking) visit(c *Codec) {
	m.fields(c)
	c.Strings(&m.JointNames)
	m.Reference.fields(c)
	m.Actual.fields(c)
	m.Error.fields(c)
}

// The sizes of an empty sequence and of empty points, in words of four bytes.
const sequenceWords, pointWords, multiDOFPointWords = 1, 6, 5

// blank visits fields that are left empty.
func (c *Codec) blank(words int) {
	for range words {
		var zero uint32
		c.Uint32(&zero)
	}
}

// GoalFeedback is the action's feedback.
type GoalFeedback struct {
	ID GoalID
	Tracking
}

// Type implements Message.
func (*GoalFeedback) Type() string { return FollowJointTrajectory + "_FeedbackMessage" }

// Fields implements Message.
func (m *GoalFeedback) Fields(c *Codec) {
	m.ID.Fields(c)
	m.visit(c)
	c.blank(sequenceWords + 3*multiDOFPointWords)
}

// ControllerState is control_msgs/JointTrajectoryControllerState.
type ControllerState struct {
	Tracking
	Output TrajectoryPoint
}

// Type implements Message.
func (*ControllerState) Type() string { return "control_msgs/msg/JointTrajectoryControllerState" }

// Fields implements Message. The fields after the output differ between distributions.
// They are all left empty, and Humble's are the longest, so every reader finds its own.
func (m *ControllerState) Fields(c *Codec) {
	m.visit(c)
	m.Output.fields(c)
	c.blank(2*pointWords + sequenceWords + 6*multiDOFPointWords)
}

// Float64 is std_msgs/Float64.
type Float64 struct{ Data float64 }

// Type implements Message.
func (*Float64) Type() string { return "std_msgs/msg/Float64" }

// Fields implements Message.
func (m *Float64) Fields(c *Codec) { c.Float64(&m.Data) }
