package msgs

// MotionReport is described in msg/MotionReport.msg.
type MotionReport struct {
	Run             string
	Number          uint32
	Status, Reason  string
	Start, End      int64
	Bound, MaxError []float64
}

// Type implements Message.
func (*MotionReport) Type() string { return "pss_control/msg/MotionReport" }

// Fields implements Message.
func (m *MotionReport) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint32(&m.Number)
	c.String(&m.Status)
	c.String(&m.Reason)
	c.Int64(&m.Start)
	c.Int64(&m.End)
	c.Float64s(&m.Bound)
	c.Float64s(&m.MaxError)
}

// Ladder is described in msg/Ladder.msg.
type Ladder struct {
	Run            string
	Kp, Kd, Filter []float64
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

// Fallback is described in msg/Fallback.msg.
type Fallback struct {
	Joints                  []string
	Resting, Damping, Stale []float64
	EffortLimit, EffortRate []float64
	Timeout, RideThrough    float64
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
