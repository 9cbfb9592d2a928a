package logcheck

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"pss_control/internal/geom"
	"pss_control/robot"
)

// One standard deviation of how a real robot differs from its URDF.
const (
	massSpread    = 0.2  // of a body as a whole
	centreSpread  = 0.12 // of its centre of mass, in radii of gyration about its joint
	inertiaSpread = 0.15 // of each entry of its inertia, in the largest
	toolShare     = 0.08 // of the robot's moving mass: a tool that only one of the two has
	toolReach     = 0.1  // of the robot's length: how far out that tool sits
	offsetShare   = 0.03 // of the effort limit, or of ten times the torque if that is less: a constant torque
	// A few URDFs are this many times further off, as when inertias were taken about the wrong point.
	badURDF = 5
)

// reading is one way to understand the log.
type reading struct {
	// Joint j is at scale[j]·(the log's position of motion[j]) + offset[j],
	// and the log's effort of effort[j] is gain[j] times its torque.
	motion, effort      []int
	scale, offset, gain []float64
	gravity             geom.Vec
	added               float64    // the share of the URDF's gravity torque that the log lacks
	load                [2]float64 // the times between which the tip bears another load
}

func asWritten(m *robot.Model) reading {
	n := len(m.Joints)
	r := reading{scale: slices.Repeat([]float64{1}, n), offset: make([]float64, n), gravity: m.Gravity}
	for j := range n {
		r.motion = append(r.motion, j)
	}
	r.effort, r.gain = slices.Clone(r.motion), slices.Clone(r.scale)
	return r
}

func (r reading) clone() reading {
	r.motion, r.effort = slices.Clone(r.motion), slices.Clone(r.effort)
	r.scale, r.offset, r.gain = slices.Clone(r.scale), slices.Clone(r.offset), slices.Clone(r.gain)
	return r
}

// change is one way in which a body may differ from the URDF's, by one standard deviation.
type change struct {
	body    int
	by      robot.Inertia
	changes bool // it is the load, which only acts between the reading's times
}

// judge says how probable the log is under a reading.
type judge struct {
	model   *robot.Model
	points  *points
	changes []change
	tip     int
	// By joint: the root mean square of its effort in the log, and its variance.
	size, variance []float64
}

func newJudge(m *robot.Model, p *points) *judge {
	j := &judge{model: m, points: p}
	for k := range m.Joints {
		var efforts []float64
		for _, at := range p.all {
			efforts = append(efforts, at.effort[k])
		}
		mean, variance := stat.MeanVariance(efforts, nil)
		j.size, j.variance = append(j.size, math.Sqrt(mean*mean+variance)), append(j.variance, variance)
	}
	j.tip, _, _ = m.Find("") // the outermost link is always found
	total, length := 0.0, 0.0
	for b := range m.Bodies {
		total += m.Nominal.Body(b).Mass()
	}
	for b := j.tip; m.Bodies[b].Parent >= 0; b = m.Bodies[b].Parent {
		length += m.Bodies[b].Rest.Origin.Norm()
	}
	for b := range m.Bodies {
		own := *m.Nominal.Body(b)
		inertia := (own[0] + own[3] + own[5]) / 2
		mass, moment, tensor := 0.0, centreSpread*math.Sqrt(math.Abs(inertia*own.Mass())), inertiaSpread*inertia
		if b == j.tip {
			const leastMass = 1e-9 // kg; keeps a massless tip's radius of gyration finite
			reach := toolReach * (length + math.Sqrt(math.Abs(inertia)/max(own.Mass(), leastMass)))
			mass = toolShare * total
			moment, tensor = math.Hypot(moment, mass*reach), math.Hypot(tensor, mass*reach*reach)
			for i, size := range []float64{reach, reach, reach, 1} { // a load may be as heavy as the arm
				load := change{body: b, changes: true}
				load.by[6+i] = total * size
				j.changes = append(j.changes, load)
			}
		}
		floats.Scale(massSpread, own[:])
		j.changes = append(j.changes, change{body: b, by: own})
		for i, size := range []float64{tensor, tensor, tensor, tensor, tensor, tensor, moment, moment, moment, mass} {
			single := change{body: b}
			single.by[i] = size
			j.changes = append(j.changes, single)
		}
	}
	return j
}

// depth says how much a judgement may change the URDF.
type depth int

const (
	// glance lets each joint's torque scale a little. It is quick, and ranks readings.
	glance depth = iota
	// full lets each body differ as a real one may.
	full
	// weighty is full, with leastGravity. It serves only to compare readings that have the same gravity.
	weighty
	// anyGain is full, and leaves each joint's gain free, to measure it.
	anyGain
	// lenient is full, for a bad URDF.
	lenient
)

// verdict is the fit of each joint that moves.
type verdict struct {
	cost        float64
	fits        []*fit
	regressions []*regression
	// By effort of the log: its cost, and whether the fit explains how it varies.
	costs     []float64
	explained []bool
}

// gainOver is by how much v is cheaper than another verdict. A torque that v does not explain either counts
// only against it: a reading that predicts next to nothing would otherwise win wherever something pushes the robot.
func (v verdict) gainOver(other verdict) (gain float64) {
	for k, cost := range v.costs {
		if v.explained[k] || cost > other.costs[k] {
			gain += other.costs[k] - cost
		}
	}
	return gain
}

// mostUnexplained is the share of a torque's variance that a fit may leave, and still explain it.
const mostUnexplained = 0.25

// weigh fits each joint under a reading.
func (j *judge) weigh(r reading, how depth) verdict {
	n := len(j.model.Joints)
	v := verdict{fits: make([]*fit, n), regressions: make([]*regression, n)}
	v.costs, v.explained = make([]float64, n), make([]bool, n)
	rows, targets, noise := j.tabulate(r, how)
	shares := make([][]float64, n)
	if how == weighty {
		shares = j.gravityShares(r)
	}
	for k, target := range targets {
		size := j.size[r.effort[k]]
		if !j.points.moves(r.motion[k]) || size == 0 {
			continue
		}
		columns := mat.NewDense(len(target), len(rows[k])/len(target), rows[k])
		for c := range offsetColumn {
			column := columns.ColView(c).(*mat.VecDense)
			if norm := column.Norm(2); norm > 0 {
				column.ScaleVec(free*size*math.Sqrt(float64(len(target)))/norm, column)
			}
		}
		stray := j.stray(r.effort[k])
		floor := leastMisfit*leastMisfit*size*size + stray*stray
		regression := &regression{target: target, floor: floor, noise: noiseMargin * noise[k] / float64(len(target))}
		regression.columns, regression.gravity = withoutZeros(columns, shares[k])
		v.regressions[k] = regression
		f := v.regressions[k].solve()
		v.fits[k], v.cost = &f, v.cost+f.cost
		v.costs[r.effort[k]] = f.cost
		v.explained[r.effort[k]] = f.variance-floor < mostUnexplained*j.variance[r.effort[k]]
	}
	return v
}

// stray is the size of what no model explains in an effort of the log.
func (j *judge) stray(effort int) float64 {
	limit := j.model.Joints[effort].Effort
	if math.IsInf(limit, 0) {
		return 0
	}
	return min(strayShare*limit, j.size[effort]/3)
}

// withoutZeros drops the bodies' columns that a joint does not feel, and the same entries of shares, which may be nil.
func withoutZeros(columns *mat.Dense, shares []float64) (*mat.Dense, []float64) {
	count, width := columns.Dims()
	kept := fixedColumns
	for c := fixedColumns; c < width; c++ {
		column := columns.ColView(c).(*mat.VecDense)
		if column.Norm(2) > 0 {
			columns.ColView(kept).(*mat.VecDense).CopyVec(column)
			if shares != nil {
				shares[kept] = shares[c]
			}
			kept++
		}
	}
	return columns.Slice(0, count, 0, kept).(*mat.Dense), shares[:min(kept, len(shares))]
}

// gainSize is the scale of gainColumn, in the URDF's torque.
func (how depth) gainSize() float64 {
	return [...]float64{glance: massSpread, full: 0, weighty: 0, anyGain: free, lenient: 0}[how]
}

// tabulate returns each joint's rows and targets, and the summed variance that noise in the accelerations causes.
func (j *judge) tabulate(r reading, how depth) (rows, targets [][]float64, noise []float64) {
	m := *j.model
	m.Gravity = r.gravity
	n, width := len(m.Joints), len(m.Nominal)
	d, vector := robot.NewDynamics(&m), func() []float64 { return make([]float64, n) }
	q, v, a, torque, gravity := vector(), vector(), vector(), vector(), vector()
	regressor, mass := make([]float64, n*width), make([]float64, n*n)
	rows, targets, noise = make([][]float64, n), make([][]float64, n), vector()
	for _, at := range j.points.all {
		for k, source := range r.motion {
			q[k], v[k], a[k] = r.scale[k]*at.q[source]+r.offset[k], r.scale[k]*at.v[source], r.scale[k]*at.a[source]
		}
		d.Pose(q)
		d.Inverse(m.Nominal, v, a, torque)
		if r.added != 0 {
			d.Inverse(m.Nominal, nil, nil, gravity)
		}
		if how != glance {
			d.Regressor(v, a, regressor)
			d.Mass(m.Nominal, mass)
		}
		for k, gain := range r.gain {
			if !at.sliding[r.motion[k]] {
				continue
			}
			way, rigid := math.Copysign(1, gain), gain*torque[k]
			offset := offsetShare * min(math.Abs(gain)*m.Joints[k].Effort, 10*j.size[r.effort[k]])
			spring := j.stray(r.effort[k]) * j.points.swing(at, r.motion[k])
			rows[k] = append(rows[k], way*a[k], way*v[k], way*math.Copysign(1, v[k]), offset, spring, how.gainSize()*rigid)
			targets[k] = append(targets[k], at.effort[r.effort[k]]-rigid+gain*r.added*gravity[k])
			if how == glance {
				continue
			}
			rows[k] = j.appendChanges(rows[k], regressor[k*width:], gain, r.loaded(at.time), how)
			if how != anyGain { // there, the gain that would scale the noise is not known
				noise[k] += gain * gain * j.jitter(r, mass[k*n:])
			}
		}
	}
	return rows, targets, noise
}

// loaded reports whether the load that comes and goes is on the tip at that time.
func (r reading) loaded(time float64) bool { return time >= r.load[0] && time < r.load[1] }

// appendChanges appends the torque that each change of a body adds to a joint, from that joint's row of the regressor.
func (j *judge) appendChanges(row, regressor []float64, gain float64, loaded bool, how depth) []float64 {
	for _, c := range j.changes {
		value := gain * floats.Dot(regressor[len(c.by)*c.body:][:len(c.by)], c.by[:])
		if c.changes && !loaded {
			value = 0
		}
		if how == lenient && !c.changes {
			value *= badURDF
		}
		row = append(row, value)
	}
	return row
}

// jitter is the variance that noise in the accelerations gives a joint's torque, from its row of the mass matrix.
func (j *judge) jitter(r reading, mass []float64) (variance float64) {
	for i, source := range r.motion {
		deviation := mass[i] * r.scale[i] * j.points.noise[source]
		variance += deviation * deviation
	}
	return variance
}
