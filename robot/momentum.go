package robot

// AddMomentum adds s times the rows, one per joint, whose product with θ is the generalised momentum M·v.
func (d *Dynamics) AddMomentum(rows, v []float64, s float64) {
	d.move(v, d.zero)
	width := len(d.Nominal)
	for top := range d.Bodies {
		row := Parameters(rows[d.Bodies[top].Joint*width:])
		for b := top; b < len(d.Bodies) && d.carry(top, b, false); b++ {
			row.Body(b).addForm(s, &d.state[b].axis, &d.state[b].velocity)
		}
	}
	for j := range d.Joints {
		rows[j*width+d.Rotor(j)] += s * v[j]
	}
}
