// Code generated from msg/*.msg by go generate. DO NOT EDIT.

package msgs

// Bound is pss_control/msg/Bound.
//
// The certifier's verdict on one controller and reference.
type Bound struct {
	Run         string
	Number      uint32      // of the plan or motion that it follows; 0 for a deployment's check of the robot
	Last        bool        // the run's final verdict
	Status      BoundStatus // proved, validated, sampled, refused or withdrawn
	Reason      string
	Controller  string    // SHA-256
	Reference   string    // SHA-256
	MaxError    []float64 // per joint, rad or m; empty without a bound
	Certificate string    // the content of certificate.json
}

// Type implements Message.
func (*Bound) Type() string { return "pss_control/msg/Bound" }

// Fields implements Message.
func (m *Bound) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint32(&m.Number)
	c.Bool(&m.Last)
	c.String((*string)(&m.Status))
	c.String(&m.Reason)
	c.String(&m.Controller)
	c.String(&m.Reference)
	c.Float64s(&m.MaxError)
	c.String(&m.Certificate)
}

// EpisodePlan is pss_control/msg/EpisodePlan.
//
// What the learner asks the controller to run next.
type EpisodePlan struct {
	Run         string
	Number      uint32    // counts from 1
	Kind        RunKind   // episode, or on a real robot training, gains, rung and check; then baseline, nominal_qp, learned and done
	Estimator   string    // SHA-256 of the weights to run with; empty for none
	Trust       float64   // share of the QP's torque against the baseline's, 0 to 1
	Exploration float64   // share of the configured dither, 0 to 1
	Seed        uint64    // of the dither; for training, check and rung: which one, from 0
	Frequency   []float64 // sinusoids added to the reference, rad/s, joint after joint
	Amplitude   []float64 // rad or m
	Phase       []float64 // rad
}

// Type implements Message.
func (*EpisodePlan) Type() string { return "pss_control/msg/EpisodePlan" }

// Fields implements Message.
func (m *EpisodePlan) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint32(&m.Number)
	c.String((*string)(&m.Kind))
	c.String(&m.Estimator)
	c.Float64(&m.Trust)
	c.Float64(&m.Exploration)
	c.Uint64(&m.Seed)
	c.Float64s(&m.Frequency)
	c.Float64s(&m.Amplitude)
	c.Float64s(&m.Phase)
}

// Estimator is pss_control/msg/Estimator.
//
// Learned weights.
type Estimator struct {
	Version uint32 // the number of the episode that they follow
	SHA256  string // of json
	JSON    string // the content of estimator.json
}

// Type implements Message.
func (*Estimator) Type() string { return "pss_control/msg/Estimator" }

// Fields implements Message.
func (m *Estimator) Fields(c *Codec) {
	c.Uint32(&m.Version)
	c.String(&m.SHA256)
	c.String(&m.JSON)
}

// Fallback is pss_control/msg/Fallback.
//
// What a rig is to do if the commands end. Whoever commands keeps it up to date. Arrays are in the order of joints.
type Fallback struct {
	Joints      []string
	Resting     []float64 // holds the present pose without feedback, N·m
	Damping     []float64 // is added to resting, N·m·s/rad
	Stale       []float64 // the last command of all, N·m
	EffortLimit []float64 // N·m
	EffortRate  []float64 // the largest change, N·m/s; 0 or infinite: none
	Timeout     float64   // the commands have ended when none comes for this long, s
	RideThrough float64   // how long resting and damping precede stale, s
}

// Type implements Message.
func (*Fallback) Type() string { return "pss_control/msg/Fallback" }

// Fields implements Message.
func (m *Fallback) Fields(c *Codec) {
	c.Strings(&m.Joints)
	c.Float64s(&m.Resting)
	c.Float64s(&m.Damping)
	c.Float64s(&m.Stale)
	c.Float64s(&m.EffortLimit)
	c.Float64s(&m.EffortRate)
	c.Float64(&m.Timeout)
	c.Float64(&m.RideThrough)
}

// Funnel is pss_control/msg/Funnel.
//
// Each joint's Lyapunov function beside its certified level.
type Funnel struct {
	Time  float64   // on the reference, s
	Value []float64 // V
	Level []float64 // c(t)
	Valid bool      // false once the certificate is withdrawn
}

// Type implements Message.
func (*Funnel) Type() string { return "pss_control/msg/Funnel" }

// Fields implements Message.
func (m *Funnel) Fields(c *Codec) {
	c.Float64(&m.Time)
	c.Float64s(&m.Value)
	c.Float64s(&m.Level)
	c.Bool(&m.Valid)
}

// Ladder is pss_control/msg/Ladder.
//
// The gains that the robot has borne, the softest first. Each array holds one value per joint for each rung.
type Ladder struct {
	Run    string
	Kp     []float64
	Kd     []float64
	Filter []float64 // as control.velocity_filter
}

// Type implements Message.
func (*Ladder) Type() string { return "pss_control/msg/Ladder" }

// Fields implements Message.
func (m *Ladder) Fields(c *Codec) {
	c.String(&m.Run)
	c.Float64s(&m.Kp)
	c.Float64s(&m.Kd)
	c.Float64s(&m.Filter)
}

// MotionReport is pss_control/msg/MotionReport.
//
// What became of a reference that a deployed controller was given. A later report with the same number replaces this one.
type MotionReport struct {
	Run      string
	Number   uint32      // rises from 1
	Status   BoundStatus // proved or validated if it was made within its bound; refused if it never began; withdrawn; uncertified for a stop without a bound
	Reason   string
	Start    int64     // stamp of the trajectory's time zero, ns; of a refusal, its time
	End      int64     // stamp of its last point
	Bound    []float64 // per joint, rad or m
	MaxError []float64 // measured from start to end
}

// Type implements Message.
func (*MotionReport) Type() string { return "pss_control/msg/MotionReport" }

// Fields implements Message.
func (m *MotionReport) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint32(&m.Number)
	c.String((*string)(&m.Status))
	c.String(&m.Reason)
	c.Int64(&m.Start)
	c.Int64(&m.End)
	c.Float64s(&m.Bound)
	c.Float64s(&m.MaxError)
}

// MotionRequest is pss_control/msg/MotionRequest.
//
// A move that a deployed controller wants certified before it makes it.
type MotionRequest struct {
	Run       string
	Number    uint32
	Reference string  // a trajectory CSV file, from rest to rest
	LeastLoad float64 // the mass at the tip lies between these, kg
	MostLoad  float64
}

// Type implements Message.
func (*MotionRequest) Type() string { return "pss_control/msg/MotionRequest" }

// Fields implements Message.
func (m *MotionRequest) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint32(&m.Number)
	c.String(&m.Reference)
	c.Float64(&m.LeastLoad)
	c.Float64(&m.MostLoad)
}

// Samples is pss_control/msg/Samples.
//
// Consecutive control steps. Each array holds one value per joint for each stamp.
type Samples struct {
	Run        string  // the experiment, then @ and the source: simulator, rig or log, with +measured_effort if these are no commands
	Sequence   uint64  // counts samples from 0, so that a loss shows
	Number     uint32  // of the plan or motion
	Kind       RunKind // the plan's kind, or motion, recheck or recording
	Controller string  // SHA-256 of the control law and its weights
	Origin     int64   // stamp of reference time zero, ns
	First      bool    // these samples do not continue the previous ones
	Gap        float64 // length of the hole before them in a recording, s
	Outcome    Outcome // empty while running, then finished, interrupted or fence
	Stamp      []int64 // ns
	Position   []float64
	Velocity   []float64
	Effort     []float64 // after limiting, with the gravity torque that the drive adds itself
	RMSError   []float64 // with an outcome: each joint's tracking error over the whole run
	MaxError   []float64
}

// Type implements Message.
func (*Samples) Type() string { return "pss_control/msg/Samples" }

// Fields implements Message.
func (m *Samples) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint64(&m.Sequence)
	c.Uint32(&m.Number)
	c.String((*string)(&m.Kind))
	c.String(&m.Controller)
	c.Int64(&m.Origin)
	c.Bool(&m.First)
	c.Float64(&m.Gap)
	c.String((*string)(&m.Outcome))
	Sequence(c, &m.Stamp, 8, (*Codec).Int64)
	c.Float64s(&m.Position)
	c.Float64s(&m.Velocity)
	c.Float64s(&m.Effort)
	c.Float64s(&m.RMSError)
	c.Float64s(&m.MaxError)
}

// Setup is pss_control/msg/Setup.
//
// The experiment. Every other node takes its model, reference and parameters from here.
// It comes again, with the same run, when the rate, the gains or more have been found on the robot.
type Setup struct {
	Run        string // identifies the experiment in every other message
	URDF       string // the robot description
	Parameters string // a ROS 2 parameter file
	Reference  string // a trajectory CSV file
	Estimator  string // the estimator.json to start from, or empty
}

// Type implements Message.
func (*Setup) Type() string { return "pss_control/msg/Setup" }

// Fields implements Message.
func (m *Setup) Fields(c *Codec) {
	c.String(&m.Run)
	c.String(&m.URDF)
	c.String(&m.Parameters)
	c.String(&m.Reference)
	c.String(&m.Estimator)
}

// Status is pss_control/msg/Status.
//
// The controller's state.
type Status struct {
	State     string  // waiting, disarmed, checking, holding, approaching, running, safe or stopped
	Code      string  // a stable name for the latest fault or refusal; empty if there is none
	Message   string  // its cause and what to do
	Number    uint32  // of the current plan or motion
	Estimator string  // SHA-256 of the weights in use
	Slack     float64 // largest CLF slack since the previous status
	Rate      float64 // of the joint states, Hz
	Delay     float64 // largest age of a joint state on arrival since the previous status, s
}

// Type implements Message.
func (*Status) Type() string { return "pss_control/msg/Status" }

// Fields implements Message.
func (m *Status) Fields(c *Codec) {
	c.String(&m.State)
	c.String(&m.Code)
	c.String(&m.Message)
	c.Uint32(&m.Number)
	c.String(&m.Estimator)
	c.Float64(&m.Slack)
	c.Float64(&m.Rate)
	c.Float64(&m.Delay)
}
