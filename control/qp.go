package control

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

// QP is problem (53) in the step x from the target torque:
//
//	minimise ½·xᵀHx + ½·Weight·δ²   such that   Gradient·x + Excess ≤ δ,   Low ≤ x ≤ High.
//
// H is positive definite and Low ≤ High, so there is always exactly one solution.
type QP struct {
	H, Gradient, Low, High []float64
	Excess, Weight         float64

	linear, factor, step []float64
	side                 []int8 // −1 or 1 where x is held at a limit
}

// NewQP returns a problem with n variables, which Solve handles without allocating.
func NewQP(n int) *QP {
	vector := func() []float64 { return make([]float64, n) }
	return &QP{
		H: make([]float64, n*n), Gradient: vector(), Low: vector(), High: vector(),
		linear: vector(), factor: make([]float64, n*n), step: vector(), side: make([]int8, n),
	}
}

// Inactive reports whether x = 0 is the solution, which needs neither H nor Gradient.
func (p *QP) Inactive() bool {
	for j, low := range p.Low {
		if low > 0 || p.High[j] < 0 {
			return false
		}
	}
	return p.Excess <= 0
}

// Solve writes x and returns the slack δ. It overwrites H.
func (p *QP) Solve(x []float64) (slack float64) {
	clear(p.linear)
	p.minimise(x)
	if p.Excess+floats.Dot(p.Gradient, x) <= 0 {
		return 0
	}
	// By convexity the constraint is then active at the solution, and δ can be eliminated.
	for i, g := range p.Gradient {
		floats.AddScaled(p.H[i*len(x):(i+1)*len(x)], p.Weight*g, p.Gradient)
		p.linear[i] = p.Weight * p.Excess * g
	}
	p.minimise(x)
	return max(p.Excess+floats.Dot(p.Gradient, x), 0)
}

// minimise solves the box-constrained problem ½·xᵀHx + linear·x by a primal
// active set method. Every iterate is inside the box, so stopping early is safe.
func (p *QP) minimise(x []float64) {
	const iterationsPerVariable = 10 // far more than it takes; this only bounds the time if rounding makes it cycle
	for j := range x {
		x[j], p.side[j] = min(max(0, p.Low[j]), p.High[j]), 0
	}
	for range iterationsPerVariable * (len(x) + 1) {
		found := p.findStep(x)
		if !found {
			return
		}
		blocked := p.advance(x)
		if blocked {
			continue
		}
		release := p.strongestPull(x)
		if release < 0 {
			return
		}
		p.side[release] = 0
	}
}

// slope is the objective's derivative by variable j.
func (p *QP) slope(j int, x []float64) float64 {
	return p.linear[j] + floats.Dot(p.H[j*len(x):(j+1)*len(x)], x)
}

// findStep sets the Newton step of the variables that are not held. It fails if rounding has left H indefinite.
func (p *QP) findStep(x []float64) bool {
	n := len(x)
	for i := range n {
		for j := range i + 1 {
			p.factor[i*n+j] = p.H[i*n+j]
			if i != j && (p.side[i] != 0 || p.side[j] != 0) {
				p.factor[i*n+j] = 0
			}
		}
		p.step[i] = 0
		if p.side[i] == 0 {
			p.step[i] = -p.slope(i, x)
		}
	}
	definite := robot.Factor(p.factor, n) < 0
	if definite {
		robot.Solve(p.factor, p.step)
	}
	return definite
}

// strongestPull returns the held variable that the objective pulls inward most, or −1.
func (p *QP) strongestPull(x []float64) int {
	pulled, strongest := -1, 0.0
	for j, side := range p.side {
		if pull := float64(side) * p.slope(j, x); pull > strongest && p.Low[j] < p.High[j] {
			pulled, strongest = j, pull
		}
	}
	return pulled
}

// advance moves along the step, and reports whether a limit stopped it.
func (p *QP) advance(x []float64) bool {
	length, blocking := 1.0, -1
	for j, step := range p.step {
		limit := p.High[j]
		if step < 0 {
			limit = p.Low[j]
		}
		if room := (limit - x[j]) / step; step != 0 && room < length {
			length, blocking = room, j
		}
	}
	for j, step := range p.step {
		x[j] = min(max(x[j]+length*step, p.Low[j]), p.High[j])
	}
	if blocking >= 0 {
		p.side[blocking] = int8(math.Copysign(1, p.step[blocking]))
	}
	return blocking >= 0
}
