package msgs

// Header is std_msgs/Header, with the stamp in nanoseconds.
type Header struct {
	Stamp   int64
	FrameID string
}

func (h *Header) fields(c *Codec) {
	c.Time(&h.Stamp)
	c.String(&h.FrameID)
}

// JointState is sensor_msgs/JointState.
type JointState struct {
	Header
	Name                       []string
	Position, Velocity, Effort []float64
}

// Type implements Message.
func (*JointState) Type() string { return "sensor_msgs/msg/JointState" }

// Fields implements Message.
func (m *JointState) Fields(c *Codec) {
	m.fields(c)
	c.Strings(&m.Name)
	c.Float64s(&m.Position)
	c.Float64s(&m.Velocity)
	c.Float64s(&m.Effort)
}

// Dimension is std_msgs/MultiArrayDimension.
type Dimension struct {
	Label        string
	Size, Stride uint32
}

// Float64MultiArray is std_msgs/Float64MultiArray.
type Float64MultiArray struct {
	Dim    []Dimension
	Offset uint32
	Data   []float64
}

// Type implements Message.
func (*Float64MultiArray) Type() string { return "std_msgs/msg/Float64MultiArray" }

// Fields implements Message.
func (m *Float64MultiArray) Fields(c *Codec) {
	Sequence(c, &m.Dim, 12, func(c *Codec, d *Dimension) {
		c.String(&d.Label)
		c.Uint32(&d.Size)
		c.Uint32(&d.Stride)
	})
	c.Uint32(&m.Offset)
	c.Float64s(&m.Data)
}

// TrajectoryPoint is trajectory_msgs/JointTrajectoryPoint.
type TrajectoryPoint struct {
	Positions, Velocities, Accelerations, Effort []float64
	TimeFromStart                                int64
}

// JointTrajectory is trajectory_msgs/JointTrajectory.
type JointTrajectory struct {
	Header
	JointNames []string
	Points     []TrajectoryPoint
}

// Type implements Message.
func (*JointTrajectory) Type() string { return "trajectory_msgs/msg/JointTrajectory" }

// Fields implements Message.
func (m *JointTrajectory) Fields(c *Codec) {
	m.fields(c)
	c.Strings(&m.JointNames)
	Sequence(c, &m.Points, 24, func(c *Codec, p *TrajectoryPoint) { p.fields(c) })
}

func (p *TrajectoryPoint) fields(c *Codec) {
	c.Float64s(&p.Positions)
	c.Float64s(&p.Velocities)
	c.Float64s(&p.Accelerations)
	c.Float64s(&p.Effort)
	c.Time(&p.TimeFromStart)
}

// KeyValue is diagnostic_msgs/KeyValue.
type KeyValue struct{ Key, Value string }

// DiagnosticStatus is diagnostic_msgs/DiagnosticStatus. Level is 0 for OK, 1 for a warning and 2 for an error.
type DiagnosticStatus struct {
	Level                     uint8
	Name, Message, HardwareID string
	Values                    []KeyValue
}

// DiagnosticArray is diagnostic_msgs/DiagnosticArray.
type DiagnosticArray struct {
	Header
	Status []DiagnosticStatus
}

// Type implements Message.
func (*DiagnosticArray) Type() string { return "diagnostic_msgs/msg/DiagnosticArray" }

// Fields implements Message.
func (m *DiagnosticArray) Fields(c *Codec) {
	m.fields(c)
	Sequence(c, &m.Status, 17, func(c *Codec, s *DiagnosticStatus) {
		c.Uint8(&s.Level)
		c.String(&s.Name)
		c.String(&s.Message)
		c.String(&s.HardwareID)
		Sequence(c, &s.Values, 8, func(c *Codec, pair *KeyValue) {
			c.String(&pair.Key)
			c.String(&pair.Value)
		})
	})
}

// String is std_msgs/String.
type String struct{ Data string }

// Type implements Message.
func (*String) Type() string { return "std_msgs/msg/String" }

// Fields implements Message.
func (m *String) Fields(c *Codec) { c.String(&m.Data) }

// Bool is std_msgs/Bool.
type Bool struct{ Data bool }

// Type implements Message.
func (*Bool) Type() string { return "std_msgs/msg/Bool" }

// Fields implements Message.
func (m *Bool) Fields(c *Codec) { c.Bool(&m.Data) }

// Clock is rosgraph_msgs/Clock, in nanoseconds.
type Clock struct{ Clock int64 }

// Type implements Message.
func (*Clock) Type() string { return "rosgraph_msgs/msg/Clock" }

// Fields implements Message.
func (m *Clock) Fields(c *Codec) { c.Time(&m.Clock) }
