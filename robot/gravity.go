package robot

// GravityChange bounds how the URDF's gravity torque changes between two poses.
type GravityChange struct {
	majorant *Majorant
	norms    *Norms
	spans    []Span
	jets     []Jet
}

// NewGravityChange returns one for a model. It is not safe for concurrent use.
func NewGravityChange(m *Model) *GravityChange {
	n := len(m.Joints)
	return &GravityChange{NewMajorant(m), NewNorms(m, m.Nominal), make([]Span, 3*n), make([]Jet, n)}
}

// Bound writes the bounds for poses of at most those sizes, which are at most that step apart.
func (g *GravityChange) Bound(out, size, step []float64) {
	n := len(out)
	for j := range out {
		g.spans[j] = Span{Size: size[j], Narrow: step[j]}
	}
	g.majorant.Region(g.spans[:n], g.spans[n:2*n], g.spans[2*n:])
	g.majorant.Inverse(g.norms, g.jets)
	for j, jet := range g.jets {
		out[j] = jet.Y
	}
}
