package msgs

// Setup is described in msg/Setup.msg.
type Setup struct {
	Run        string
	URDF       string
	Parameters string
	Reference  string
	Estimator  string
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

// EpisodePlan is described in msg/EpisodePlan.msg.
type EpisodePlan struct {
	Run         string
	Number      uint32
	Kind        string
	Estimator   string
	Trust       float64
	Exploration float64
	Seed        uint64
	Frequency   []float64
	Amplitude   []float64
	Phase       []float64
}

// Type implements Message.
func (*EpisodePlan) Type() string { return "pss_control/msg/EpisodePlan" }

// Fields implements Message.
func (m *EpisodePlan) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint32(&m.Number)
	c.String(&m.Kind)
	c.String(&m.Estimator)
	c.Float64(&m.Trust)
	c.Float64(&m.Exploration)
	c.Uint64(&m.Seed)
	c.Float64s(&m.Frequency)
	c.Float64s(&m.Amplitude)
	c.Float64s(&m.Phase)
}

// Samples is described in msg/Samples.msg.
type Samples struct {
	Run        string
	Sequence   uint64
	Number     uint32
	Kind       string
	Controller string
	Origin     int64
	First      bool
	Gap        float64
	Outcome    string
	Stamp      []int64
	Position   []float64
	Velocity   []float64
	Effort     []float64
	RMSError   []float64
	MaxError   []float64
}

// Type implements Message.
func (*Samples) Type() string { return "pss_control/msg/Samples" }

// Fields implements Message.
func (m *Samples) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint64(&m.Sequence)
	c.Uint32(&m.Number)
	c.String(&m.Kind)
	c.String(&m.Controller)
	c.Int64(&m.Origin)
	c.Bool(&m.First)
	c.Float64(&m.Gap)
	c.String(&m.Outcome)
	Sequence(c, &m.Stamp, 8, (*Codec).Int64)
	c.Float64s(&m.Position)
	c.Float64s(&m.Velocity)
	c.Float64s(&m.Effort)
	c.Float64s(&m.RMSError)
	c.Float64s(&m.MaxError)
}

// Estimator is described in msg/Estimator.msg.
type Estimator struct {
	Version uint32
	SHA256  string
	JSON    string
}

// Type implements Message.
func (*Estimator) Type() string { return "pss_control/msg/Estimator" }

// Fields implements Message.
func (m *Estimator) Fields(c *Codec) {
	c.Uint32(&m.Version)
	c.String(&m.SHA256)
	c.String(&m.JSON)
}

// Motion is described in msg/Motion.msg.
type Motion struct {
	Run       string
	Number    uint32
	Reference string
}

// Type implements Message.
func (*Motion) Type() string { return "pss_control/msg/Motion" }

// Fields implements Message.
func (m *Motion) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint32(&m.Number)
	c.String(&m.Reference)
}

// Bound is described in msg/Bound.msg.
type Bound struct {
	Run         string
	Number      uint32
	Last        bool
	Status      string
	Reason      string
	Controller  string
	Reference   string
	MaxError    []float64
	Certificate string
}

// Type implements Message.
func (*Bound) Type() string { return "pss_control/msg/Bound" }

// Fields implements Message.
func (m *Bound) Fields(c *Codec) {
	c.String(&m.Run)
	c.Uint32(&m.Number)
	c.Bool(&m.Last)
	c.String(&m.Status)
	c.String(&m.Reason)
	c.String(&m.Controller)
	c.String(&m.Reference)
	c.Float64s(&m.MaxError)
	c.String(&m.Certificate)
}

// Funnel is described in msg/Funnel.msg.
type Funnel struct {
	Time  float64
	Value []float64
	Level []float64
	Valid bool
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

// Status is described in msg/Status.msg.
type Status struct {
	State     string
	Code      string
	Message   string
	Number    uint32
	Estimator string
	Slack     float64
	Rate      float64
	Delay     float64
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
