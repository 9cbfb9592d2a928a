package funnel

import (
	"context"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"pss_control/certifier/timing"
	"pss_control/control"
	"pss_control/internal/parallel"
	"pss_control/robot"
)

const (
	// A cell is cellShare/kd long, but from shortestCell to longestCell seconds. Under measured allowances a robot
	// waits for the verdict, so the share is twice that, which costs under a tenth of the bound.
	cellShare, shortestCell, longestCell = 0.15, 2e-4, 2e-3
	// About batchBytes of cells are expanded at once.
	batchBytes = 24 << 20
	// dampingPoses of the reference set the nominal loop's damping.
	dampingPoses = 16
)

// proof marches along the reference, cell by cell.
type proof struct {
	*Problem
	joints int
	robots robots

	theta   robot.Parameters // the controller's
	network *control.Network
	norms   *robot.Norms
	tipBody int
	tipPart robot.Part

	cell  float64
	cells int
	// Lateness apart, a command in force was computed for a time within skew of now. Every point
	// of the reference that matters to a cell lies from back before its centre to ahead after it.
	skew, back, ahead float64
	rateLimited       bool
	// memory is the number of earlier cells from which a command, or the error of its hold, may still act.
	memory int
	hold   hold

	loops   []loop
	sensing []sensing
	start   [][outputs]float64 // the outputs' extents before time zero
	history []history
	result  Funnel
	breach  *Failure // the worst of a limit
}

// Prove returns the funnel, or a *Failure, an error of the guide's, or the context's.
func (problem *Problem) Prove(ctx context.Context) (*Funnel, error) {
	p := newProof(problem)
	if failure := p.closeLoops(); failure != nil {
		return nil, failure
	}
	if err := p.march(ctx); err != nil {
		return nil, err
	}
	for j := range p.history {
		p.result.Joints = append(p.result.Joints, p.history[j].Joint)
	}
	return &p.result, nil
}

func newProof(problem *Problem) *proof {
	s, t := problem.Settings, &problem.Timing
	p := &proof{Problem: problem, joints: len(problem.Model.Joints), theta: problem.Estimator.Theta(problem.Model)}
	if p.Estimator != nil {
		p.network = p.Estimator.Residual
	}
	p.norms = robot.NewNorms(p.Model, p.theta)
	p.tipBody, p.tipPart, _ = p.Model.Find(p.Tip) // the experiment has checked the name

	const rounding = 1e-9
	length := cellShare / floats.Max(s.Kd)
	if p.Learned != nil {
		length *= 2
	}
	p.cells = int(math.Ceil(p.Reference.Duration()/max(min(longestCell, length), shortestCell) - rounding))
	p.cell = p.Reference.Duration() / float64(p.cells)
	p.result.Cell = p.cell
	lead := s.Lead(p.Estimator)
	p.skew = max(t.Age()-lead, lead-t.DelayMin)
	p.rateLimited = !math.IsInf(floats.Min(s.EffortRate), 1)
	late := p.unmeasuredGap()
	if p.Load.Least > 0 || p.rateLimited { // no allowance covers an overdue compensation of the load, nor the step after it
		late = t.Gap
	}
	p.back, p.ahead = p.cell/2+max(t.Age()+late-lead, 0), p.cell/2+lead
	p.memory, p.hold = int(math.Ceil((t.Age()+t.Period+t.Gap)/p.cell)), newHold(t)
	if p.Set != nil {
		p.robots = newStated(p)
	} else {
		p.robots = newLearned(p)
	}
	return p
}

// unmeasuredGap is the lateness whose effect on a command no measured allowance covers.
func (p *proof) unmeasuredGap() float64 {
	if p.Overdue != nil {
		return 0
	}
	return p.Timing.Gap
}

// closeLoops finds each joint's nominal loop and its responses.
func (p *proof) closeLoops() *Failure {
	s, t, damping := p.Settings, p.Timing, p.viscousDamping()
	if p.Overdue != nil { // which covers noise that is held for longer
		t.Late = timing.Bucket{}
	}
	for j := range p.joints {
		l := loop{kp: s.Kp[j], kd: s.Kd[j], filter: s.Filter[j], delay: (t.Age() + t.DelayMin) / 2, damping: damping[j]}
		clf, root := &s.CLF[j], math.Sqrt(p.StartLevel[j])
		start := [outputs]float64{root * clf.Extent(1, 0), root * clf.Extent(0, 1), root * clf.Extent(l.kp, l.kd)}
		if l.filter > 0 {
			start[outFeedback] = l.kp*start[outError] + l.kd*start[outRate]
		}
		p.loops, p.start = append(p.loops, l), append(p.start, start)
		p.sensing = append(p.sensing, measurementError(l, &t, p.Assume.PositionError[j], p.Assume.VelocityError[j]))
	}
	p.history = make([]history, p.joints)
	parallel.Each(p.joints, func(j int) {
		decayRate := func(system *mat.Dense) float64 { return p.Guide.DecayRate(j, system) }
		p.history[j].response = newResponse(p.loops[j], decayRate, &s.CLF[j], p.StartLevel[j], p.sag(j), p.cell, p.cells)
	})
	for j := range p.history {
		if p.history[j].response == nil {
			return &Failure{Kind: Unstable, Joint: j}
		}
	}
	return nil
}

func (p *proof) sag(j int) float64 { return entry(p.Sag, j, 0) }

// resting bounds a joint's outputs while it rests at its sag.
func (p *proof) resting(j int) [outputs]float64 {
	return [outputs]float64{outError: p.sag(j), outFeedback: p.loops[j].kp * p.sag(j)}
}

// viscous is the controller's viscous friction at a joint.
func (p *proof) viscous(j int) float64 { return p.theta[p.Model.Viscous(j)] }

// feedforward is a joint's torque on the reference, dry friction and drive terms apart.
func (p *proof) feedforward(c *cell, j int) float64 {
	return c.torque[j] + c.network[j] + p.viscous(j)*c.at[p.joints+j]
}

// viscousDamping is the mean of each joint's viscous friction over its inertia. Any value would be valid.
func (p *proof) viscousDamping() []float64 {
	n, dynamics := p.joints, robot.NewDynamics(p.Model)
	damping, inverse := make([]float64, n), make([]float64, n*n)
	for k := range dampingPoses {
		dynamics.Pose(p.Reference.Point(p.Reference.Duration() * float64(k) / dampingPoses).Position)
		if !dynamics.InverseMass(p.theta, inverse) {
			continue
		}
		for j := range n {
			damping[j] += inverse[j*n+j] * p.viscous(j) / dampingPoses
		}
	}
	return damping
}

// march closes the cells in order. While it closes one batch, the next is expanded.
func (p *proof) march(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var expanding sync.WaitGroup
	defer expanding.Wait()
	defer cancel()
	buffers, t := [2][]*cell{p.newBatch(), p.newBatch()}, p.newTube()
	var next []*cell
	var err error
	prepare := func(first int) {
		buffer := buffers[first/len(buffers[0])%2]
		next = buffer[:min(len(buffer), p.cells-first)]
		err = p.expand(ctx, first, next)
	}
	prepare(0)
	for closed := 0; closed < p.cells; expanding.Wait() {
		if err != nil {
			return err
		}
		batch := next
		closed += len(batch)
		if closed < p.cells {
			expanding.Go(func() { prepare(closed) })
		}
		for _, c := range batch {
			if failure := t.close(c); failure != nil {
				return failure
			}
		}
	}
	if p.breach != nil {
		return p.breach
	}
	return nil
}

func (p *proof) newBatch() []*cell {
	const floatBytes, leastBatch = 8, 8
	n := p.joints
	cellBytes := floatBytes * n * n * (9*n + 2*len(p.Base.Columns) + 20)
	batch := make([]*cell, min(max(batchBytes/cellBytes, leastBatch), p.cells))
	for i := range batch {
		batch[i] = newCell(n, len(p.Model.Bodies))
	}
	return batch
}

// expand fills a batch of cells, from the one with that number on.
func (p *proof) expand(ctx context.Context, first int, batch []*cell) error {
	parallel.Ranges(len(batch), func(from, to int) {
		e := p.newExpander()
		describe := p.robots.describer(e)
		for i := from; i < to && ctx.Err() == nil; i++ {
			e.expand((float64(first+i)+0.5)*p.cell, batch[i])
			if !batch[i].singular {
				describe(batch[i])
			}
		}
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, c := range batch {
		if c.singular {
			return &Failure{Kind: Singular, Time: c.time}
		}
		for j, needed := range c.needed {
			if limit := p.Settings.EffortLimit[j]; needed >= limit {
				return &Failure{Kind: EffortNeeded, Time: c.time, Joint: j, Need: needed, Limit: limit}
			}
		}
	}
	return p.robots.sharpen(batch)
}
