package certifier

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/internal/parallel"
	"pss_control/robot"
)

const (
	longestCell, shortestCell = 2e-3, 2e-4 // s
	// inflation widens a guess that failed, so that the iteration ends strictly inside one.
	inflation     = 1.02
	maxInflations = 200
	// largestError is past any use, and keeps a continuous joint's error from wrapping.
	largestError = 1.0
	// batchBytes of cells are expanded at once.
	batchBytes = 24 << 20
)

// proof marches along the reference, cell by cell. On each it inflates a tube
// until the disturbance that it allows keeps the error strictly inside it.
type proof struct {
	*Problem
	n     int
	known *knowledge

	theta                robot.Parameters // the controller's
	network              *control.Network
	estimate, offset     []float64 // its base parameters, and the set's centre less them
	ownNorms, otherNorms *robot.Norms
	reversal             []float64 // bound on the friction error while a joint may stick or reverse
	witnesses            [][]witness

	cell  float64
	cells int
	// A command in force is at most age old, and was computed for a time within skew of now.
	// Every point of the reference that matters to a cell lies within horizon of its centre.
	age, skew, horizon float64
	rateLimited        bool
	responses          []*response
	startLevel         []float64

	// The history, by joint and cell.
	disturbance [][]float64
	byCause     [causes][][]float64
	size        [outputs][][]float64
	worst       []float64 // of the disturbance
	tip         float64
	limit       *Refusal // the worst breach of a limit
	breach      float64
}

func newProof(p *Problem, known *knowledge) *proof {
	s, a, m := p.Settings, &p.Assume, p.Model
	f := &proof{Problem: p, n: len(m.Joints), known: known, theta: p.Estimator.Theta(m), breach: 1}
	if p.Estimator != nil {
		f.network = p.Estimator.Residual
	}
	f.estimate = p.Base.Of(f.theta)
	f.offset = floats.SubTo(make([]float64, len(f.estimate)), known.centre, f.estimate)
	f.ownNorms, f.otherNorms = robot.NewNorms(m, f.theta), known.deviation(f.theta)
	f.cells = int(math.Ceil(p.Reference.Duration()/max(min(longestCell, 0.15/floats.Max(s.Kd)), shortestCell) - 1e-9))
	f.cell, f.age = p.Reference.Duration()/float64(f.cells), a.Period+a.Delay
	lead := s.Lead(p.Estimator)
	f.skew = max(f.age-lead, lead-a.DelayMin)
	f.horizon = f.cell/2 + max(f.skew, lead)
	if f.rateLimited = !math.IsInf(floats.Min(s.EffortRate), 1); f.rateLimited {
		f.horizon += a.Period
	}
	f.startLevel, f.worst = StartLevels(s, a), make([]float64, f.n)
	for j := range f.n {
		f.responses = append(f.responses, newResponse(&s.CLF[j], s.Kp[j], s.Kd[j], f.startLevel[j], f.cell, f.cells))
		coulomb, compensated := known.bounds[slices.Index(p.Base.Columns, m.Coulomb(j))], f.theta[m.Coulomb(j)]
		f.reversal = append(f.reversal, coulomb.size()+math.Abs(compensated)+coulomb.plus(around(-compensated, 0)).size())
	}
	f.disturbance = make([][]float64, f.n)
	for cause := range f.byCause {
		f.byCause[cause] = make([][]float64, f.n)
	}
	for o := range f.size {
		f.size[o] = make([][]float64, f.n)
	}
	f.gatherWitnesses()
	return f
}

// march proves the funnel, or returns a *Refusal or the context's error.
func (f *proof) march(ctx context.Context) error {
	batch := make([]*cell, min(max(batchBytes/(72*f.n*f.n*f.n+4*f.n*f.n*len(f.estimate)+1000), 8), f.cells))
	for i := range batch {
		batch[i] = newCell(f.n, len(f.Model.Bodies))
	}
	t, solvers := f.newTube(), make([][2]*LP, f.n*(f.n+3)/2)
	var open *Refusal
	for first := 0; first < f.cells && ctx.Err() == nil && open == nil; first += len(batch) {
		batch = batch[:min(len(batch), f.cells-first)]
		parallel.Ranges(len(batch), func(from, to int) {
			e := f.newExpander()
			for i := from; i < to; i++ {
				e.expand((float64(first+i)+0.5)*f.cell, batch[i])
			}
		})
		if err := f.sharpen(batch, solvers); err != nil {
			return err
		}
		for _, c := range batch {
			for j, needed := range c.needed {
				if needed >= f.Settings.EffortLimit[j] {
					return refuse(CodeEffort, "the effort limit is too low for this reference: at %.2f s, joint %q needs at least %.3g and has %.3g. Slow the reference or raise the limit",
						c.time, f.Model.Joints[j].Name, needed, f.Settings.EffortLimit[j])
				}
			}
			if open == nil {
				open = f.close(t, c)
			}
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case open != nil:
		return open
	case f.limit != nil:
		return f.limit
	}
	return nil
}

// recent is the largest of the values on the cells from which a command may still act, or be followed by one that does.
func (f *proof) recent(history []float64, beforeStart float64) float64 {
	count := int(math.Ceil((f.age + f.Assume.Period) / f.cell))
	if len(history) >= count {
		beforeStart = 0
	}
	for _, x := range history[max(len(history)-count, 0):] {
		beforeStart = max(beforeStart, x)
	}
	return beforeStart
}

// close finds a tube for one cell, and records its bounds.
func (f *proof) close(t *tube, c *cell) *Refusal {
	if c.singular {
		return refuse(CodeGain, "the estimator's mass matrix is singular at %.2f s; learn again, or avoid that pose", c.time)
	}
	var past [outputs][robot.MaxJoints]float64
	var guess [robot.MaxJoints]float64
	m := len(f.disturbance[0])
	for j, r := range f.responses {
		if m > 0 {
			guess[j] = f.disturbance[j][m-1] * inflation
		}
		f.disturbance[j], t.gap[j] = append(f.disturbance[j], 0), t.nextGap[j]*inflation
		for o := range past {
			past[o][j] = r.free[o][m] + r.forced(o, f.disturbance[j], f.worst[j])
		}
	}
	for round, inside := 0, false; !inside; round++ {
		for j, r := range f.responses {
			t.disturbance[j] = max(guess[j], f.recent(f.disturbance[j][:m], 0))
			for o := range past {
				t.size[o][j] = max((past[o][j]+r.own(o)*guess[j])*(1+1e-6)+1e-15, f.recent(f.size[o][j], r.start[o]))
			}
		}
		t.evaluate(c)
		if round == 0 && m == 0 {
			f.note(t) // so that a refusal in the first cell can name its cause
		}
		inside = true
		for j := range f.n {
			if round == maxInflations || !(t.size[outError][j] < largestError && t.total(j) < 1e9) {
				return f.blame(c.time)
			}
			inside = inside && t.total(j) < guess[j] && t.nextGap[j] < t.gap[j]
		}
		for j := 0; j < f.n && !inside; j++ {
			guess[j], t.gap[j] = max(guess[j], t.total(j)*inflation+1e-12), max(t.gap[j], t.nextGap[j]*inflation+1e-12)
		}
	}
	errors := guess[:f.n]
	for j, r := range f.responses {
		d := t.total(j)
		f.disturbance[j][m], f.worst[j] = d, max(f.worst[j], d)
		for o := range past {
			f.size[o][j] = append(f.size[o][j], (past[o][j]+r.own(o)*d)*(1+1e-9))
		}
		for cause := range f.byCause {
			f.byCause[cause][j] = f.byCause[cause][j][:m]
		}
		errors[j] = f.size[outError][j][m]
	}
	f.note(t)
	f.tip = max(f.tip, t.tipError(c, errors))
	f.checkLimits(t, c)
	return nil
}

func (f *proof) note(t *tube) {
	for cause, values := range t.next {
		for j, x := range values {
			f.byCause[cause][j] = append(f.byCause[cause][j], x)
		}
	}
}

// checkLimits notes where the QP's limits or a fence might act, which the disturbance does not cover.
func (f *proof) checkLimits(t *tube, c *cell) {
	s := f.Settings
	breach := func(share float64, code, format string, j int, args ...any) {
		if share >= f.breach {
			f.breach, f.limit = share, refuse(code, "at %.2f s, joint %q %s", c.time, f.Model.Joints[j].Name, fmt.Sprintf(format, args...))
		}
	}
	for j := range f.n {
		if torque := t.torque(c, j); torque >= s.EffortLimit[j] {
			breach(torque/s.EffortLimit[j], CodeEffort, "may need %.3g inside the funnel, and its effort limit is %.3g. The reference takes %.3g of that and the rest is feedback, mostly against %s. Slow the reference or raise the limit",
				j, torque, s.EffortLimit[j], c.torque[j], causeNames[f.dominant(j)])
		}
		if place := around(c.at[j], t.wide[j]); f.Fenced && (place.low <= s.Lower[j] || place.high >= s.Upper[j] || math.Abs(c.at[f.n+j])+t.wide[f.n+j] >= s.Speed[j]) {
			breach(1, CodeFence, "may reach a position or speed fence inside the funnel; keep the reference further from it", j)
		}
	}
	if f.rateLimited {
		t.steps(c, t.work)
		for j, step := range t.work {
			breach(step/(s.EffortRate[j]*s.Period), CodeEffort, "may need its torque to change at %.3g per second, and its effort-rate limit is %.3g. Raise that, or lower the gains or the noise",
				j, step/s.Period, s.EffortRate[j])
		}
	}
}

// dominant is the largest cause of a joint's latest disturbance. Nonlinearity only ever amplifies another.
func (f *proof) dominant(j int) (cause int) {
	last := len(f.byCause[0][j]) - 1
	for other := range causeCurvature {
		if f.byCause[other][j][last] > f.byCause[cause][j][last] {
			cause = other
		}
	}
	return cause
}

// blame explains a funnel that does not close.
func (f *proof) blame(time float64) *Refusal {
	joint, largest := 0, 0.0
	for j := range f.n {
		history := f.byCause[f.dominant(j)][j]
		if share := history[len(history)-1] / f.Settings.Kp[j]; share > largest {
			joint, largest = j, share
		}
	}
	where := fmt.Sprintf("the funnel does not close at %.2f s, where joint %q is at %.3g", time, f.Model.Joints[joint].Name, f.Reference.Point(time).Position[joint])
	// No data pin the robot down much below the arbitrary torque, or help where that alone makes a wide funnel.
	cause, last := f.dominant(joint), len(f.byCause[0][joint])-1
	if torque := f.byCause[causeTorque][joint][last]; cause == causeUncertainty && (f.byCause[cause][joint][last] < 3*torque || torque/f.Settings.Kp[joint] > largestError/10) {
		cause = causeTorque
	}
	switch {
	case cause == causeUncertainty || len(f.known.slabs) == 0:
		return refuse(CodeData, "too little data: %s. Record more motion around there, with varied torque and in both directions, or keep away from poses where joint axes line up", where)
	case cause == causeEstimate:
		return refuse(CodeGain, "too little gain for this estimator's error: %s. Learn an estimator from this robot's data, or raise control.kp and control.kd", where)
	case cause == causeHold:
		return refuse(CodeGain, "too little gain can be had at a period of %.3g ms and a delay of %.3g ms: %s. Run the loop faster, or lower control.kd", 1e3*f.Assume.Period, 1e3*f.Assume.Delay, where)
	default:
		return refuse(CodeGain, "too little gain against the %s: %s. Raise control.kp and control.kd, or narrow that assumption if it is wider than the robot needs", causeNames[cause], where)
	}
}
