package trace

// Origin is what produced the data.
type Origin string

// The origins. Data that nobody vouched for are a log.
const (
	Simulator Origin = "simulator" // the package's own
	Rig       Origin = "rig"       // a robot under the package's controller
	Log       Origin = "log"
)

// Provenance says where data came from. It travels with them, and no parameter sets it.
type Provenance struct {
	Origin Origin `json:"origin"`
	// MeasuredEffort means that the torques were measured, and are not the commands.
	MeasuredEffort bool `json:"measured_effort"`
	// UnstatedEffort means that a CSV log did not say which its torques are. The format defines them as
	// commands, each held until the next row. Only data that fit a proof's assumptions bear that out, so
	// a bound on measured allowances must take them as measured.
	UnstatedEffort bool `json:"unstated_effort,omitempty"`
}

// From records where samples of the store came from. Data of several origins are a log.
func (s *Store) From(p Provenance) {
	if s.source.Origin != "" && s.source.Origin != p.Origin {
		p.Origin = Log
	}
	p.MeasuredEffort = p.MeasuredEffort || s.source.MeasuredEffort
	p.UnstatedEffort = p.UnstatedEffort || s.source.UnstatedEffort
	s.source = p
}
