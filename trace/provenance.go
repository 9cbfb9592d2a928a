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
}

// From records where samples of the store came from. Data of several origins are a log.
func (s *Store) From(p Provenance) {
	if s.source.Origin != "" && s.source.Origin != p.Origin {
		p.Origin = Log
	}
	s.source = Provenance{p.Origin, p.MeasuredEffort || s.source.MeasuredEffort}
}
