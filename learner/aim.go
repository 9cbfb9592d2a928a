package learner

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	wavesPerJoint = 2
	planPoints    = 60
	// The waves stay well below the feedback's bandwidth, so that the robot follows them.
	slowestWave, fastestWave = 0.5, 8.0
	// Shares of each limit that a planned motion may use. The rest is for tracking error and dither.
	positionShare, speedShare, effortShare = 0.7, 0.65, 0.5
	// Feedback that meets a rate limit oscillates, so it gets most of that.
	rateShare = 0.15
	// leastTorqueShare of the effort limit stands in where no unexplained torque is assumed, since rows are divided by that.
	leastTorqueShare = 1e-5
)

// aim plans one episode. A slab bounds row·θ to about the joint's unexplained
// torque, so the data confine θ to roughly {δθᵀ·G·δθ ≤ 1}, with G the mean of
// row·rowᵀ/torque². The certificate feels δθ through M⁻¹·Y on the reference,
// divided by kp. The plan makes the worst joints' share of that smallest.
type aim struct {
	*Learner
	reference *control.Reference
	theta     robot.Parameters
	d         *robot.Dynamics
	torque    []float64
	known     *mat.SymDense   // G of the earlier episodes, weighted by their share
	share     float64         // of the new episode
	felt      []*mat.SymDense // per joint, the mean square of M⁻¹·Y/kp
	allowed   control.Load
}

// Aim returns the detour from the reference that promises the smallest certified
// bound. Torque is what each joint's data leave unexplained, by assumption.
func (l *Learner) Aim(r *control.Reference, e *control.Estimator, data *trace.Data, torque []float64, episode int) []control.Wave {
	a := &aim{Learner: l, reference: r, theta: e.Theta(l.Model), d: robot.NewDynamics(l.Model)}
	a.torque, a.share = slices.Clone(torque), 1/float64(episode)
	for j := range torque {
		a.torque[j] = max(torque[j], leastTorqueShare*l.Settings.EffortLimit[j])
	}
	a.survey(data)
	random, n := l.random(-episode), len(l.Model.Joints)
	best, least := make([]control.Wave, n*wavesPerJoint), math.Inf(1)
	for trial := range min(40*n, 300) {
		waves := slices.Clone(best)
		for i := range waves {
			if trial < 10 || i == trial%len(waves) || random.IntN(2*len(waves)) == 0 {
				waves[i] = a.randomWave(i/wavesPerJoint, random)
			}
		}
		if cost := a.cost(waves); cost < least {
			best, least = waves, cost
		}
	}
	if math.IsInf(least, 1) {
		return nil
	}
	return best
}

// randomWave is as large as the joint's reach and speed allow, or somewhat smaller.
func (a *aim) randomWave(j int, random *rand.Rand) control.Wave {
	frequency := slowestWave * math.Pow(fastestWave/slowestWave, random.Float64())
	largest := min(a.Settings.Exploration.Reach[j]/wavesPerJoint, speedShare*a.Settings.Speed[j]/frequency/wavesPerJoint)
	return control.Wave{Frequency: frequency, Amplitude: largest * math.Sqrt(random.Float64()), Phase: 2 * math.Pi * random.Float64()}
}

func (a *aim) survey(data *trace.Data) {
	n, p := len(a.Model.Joints), len(a.Base.Columns)
	a.known = mat.NewSymDense(p, nil)
	for i, size := range a.sizes() {
		a.known.SetSym(i, i, 1/(size*size))
	}
	if data.Samples > 0 {
		w := a.windows(resample(data))
		for j, rows := range w.rigid {
			a.known.SymRankK(a.known, (1-a.share)/(a.torque[j]*a.torque[j]*float64(len(w.first))), rows.T())
		}
	}
	rows, inverse := make([]*mat.Dense, n), make([]float64, n*n)
	for j := range rows {
		rows[j] = mat.NewDense(planPoints, p, nil)
	}
	a.sweep(nil, 0, func(k int, y *mat.Dense) {
		a.d.InverseMass(a.theta, inverse)
		for j := range n {
			for i := range n {
				floats.AddScaled(rows[j].RawRowView(k), inverse[j*n+i]/a.Settings.Kp[j], y.RawRowView(i))
			}
		}
	})
	for _, felt := range rows {
		a.felt = append(a.felt, &mat.SymDense{})
		a.felt[len(a.felt)-1].SymOuterK(1.0/planPoints, felt.T())
	}
	a.allowed = a.Settings.Load(a.d, a.theta, a.reference.Duration(), a.reference.At)
}

// sweep visits the base regressor along a detour, with that share of the dither.
func (a *aim) sweep(waves []control.Wave, dither float64, visit func(k int, y *mat.Dense)) {
	n, width := len(a.Model.Joints), len(a.Model.Nominal)
	at, raw, y := control.NewPoint(n), make([]float64, n*width), mat.NewDense(n, len(a.Base.Columns), nil)
	random := a.random(0) // the same dither for every candidate
	for k := range planPoints {
		a.reference.DetourAt(a.reference.Duration()*(float64(k)+0.5)/planPoints, waves, at)
		for j := range n {
			at.Acceleration[j] += dither * a.Settings.DitherSize(j) * float64(2*random.IntN(2)-1)
		}
		a.d.Pose(at.Position)
		a.d.Regressor(at.Velocity, at.Acceleration, raw)
		for j, v := range at.Velocity {
			raw[j*width+a.Model.Coulomb(j)] = a.Settings.Slide(v)
			a.Base.Pick(y.RawRowView(j), raw[j*width:])
		}
		visit(k, y)
	}
}

// cost shrinks the waves into the limits, and returns the uncertainty that they would leave.
func (a *aim) cost(waves []control.Wave) (cost float64) {
	detour := func(t float64, p control.Point) { a.reference.DetourAt(t, waves, p) }
	for tries := 0; ; tries++ {
		load := a.Settings.Load(a.d, a.theta, a.reference.Duration(), detour)
		joint := -1
		switch {
		case load.Position.Share > max(positionShare, a.allowed.Position.Share):
			joint = load.Position.Joint
		case load.Speed.Share > max(speedShare, a.allowed.Speed.Share):
			joint = load.Speed.Joint
		case load.Effort.Share <= max(effortShare, a.allowed.Effort.Share) &&
			load.EffortRate.Share <= max(rateShare, a.allowed.EffortRate.Share):
			return a.uncertainty(waves)
		}
		if tries == 3*len(waves) {
			return math.Inf(1)
		}
		for i := range waves {
			if joint < 0 || i/wavesPerJoint == joint {
				waves[i].Amplitude *= 0.75
			}
		}
	}
}

func (a *aim) uncertainty(waves []control.Wave) (cost float64) {
	n, p := len(a.Model.Joints), len(a.Base.Columns)
	rows := mat.NewDense(planPoints*n, p, nil)
	a.sweep(waves, 1, func(k int, y *mat.Dense) {
		for j := range n {
			floats.ScaleTo(rows.RawRowView(k*n+j), 1/a.torque[j], y.RawRowView(j))
		}
	})
	var information, spread mat.SymDense
	var factor mat.Cholesky
	information.SymRankK(a.known, a.share/planPoints, rows.T())
	if !factor.Factorize(&information) {
		return math.Inf(1)
	}
	_ = factor.InverseTo(&spread) // a poor condition only makes the plan less good
	for _, felt := range a.felt {
		square := 0.0
		for r := range p {
			for c := r; c < p; c++ {
				square += float64(1+min(c-r, 1)) * felt.At(r, c) * spread.At(r, c)
			}
		}
		cost += square * square
	}
	return cost
}
