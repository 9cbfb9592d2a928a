package paper

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/search/lp"
	"pss_control/control"
	"pss_control/robot"
)

// unbounded is the box that stands in for infinity in Proposition 1's LP, in units of a typical ε.
const unbounded = 1e5

// Constants are Proposition 1's: the Lipschitz constants of A and b, and their bounds.
type Constants struct {
	LA    float64 `json:"lipschitz_a"`
	LB    float64 `json:"lipschitz_b"`
	NormA float64 `json:"bound_a"`
	NormB float64 `json:"bound_b"`
}

// Fill replaces negative constants by estimates. They are exact for a point-mass
// pendulum within the tolerance, and a guess for any other robot.
func (c Constants) Fill(m *robot.Model, tolerance float64) Constants {
	n, d := len(m.Joints), robot.NewDynamics(m)
	inverse, rest, fall := make([]float64, n*n), make([]float64, n), make([]float64, n)
	var mobility, gravity float64
	for q := range m.Poses() {
		d.Pose(q)
		if d.InverseMass(m.Nominal, inverse) && d.Forward(m.Nominal, nil, rest, fall) {
			mobility, gravity = max(mobility, floats.Norm(inverse, 2)), max(gravity, floats.Norm(fall, 2))
		}
	}
	shortest := max(1-tolerance, 0.1)
	normA, normB := mobility*(math.Pow(shortest, -3)-1), gravity*(1/shortest-1)
	for constant, estimate := range map[*float64]float64{&c.NormA: normA, &c.NormB: normB, &c.LB: normB,
		&c.LA: normA * float64(min(n-1, 2))} {
		if *constant < 0 {
			*constant = control.RoundUp(estimate, 3)
		}
	}
	return c
}

// Uncertainty is the function Δ of Proposition 1, as printed, for one estimator.
// It is not safe for concurrent use.
type Uncertainty struct {
	n                int
	problem          *Problem
	estimator        *control.Estimator
	reference        *control.Reference
	nominal, learned *control.Controller
	plain, with      control.Projection
	records          []record
	joints, query    []jointRecord // n per record, and the query's, with â(x) for effort
	lp               *lp.LP
	objective        []float64
}

// record is what ε needs of one observation (x′, u′).
type record struct {
	norm, loss, estimate float64 // ‖∇V(x′)‖, ℓ, and â(x′)·u′ + b̂(x′)
	lipschitz, bounded   float64 // L_A·‖u′‖ + L_b, and ‖A‖·‖u′‖ + ‖b‖
}

type jointRecord struct{ position, velocity, byError, byRate, effort float64 }

// appendJoints appends the latest projection.
func (u *Uncertainty) appendJoints(to []jointRecord, effort []float64) []jointRecord {
	for j, value := range effort {
		to = append(to, jointRecord{u.with.Input[j], u.with.Input[u.n+j], u.with.Gradient[2*j], u.with.Gradient[2*j+1], value})
	}
	return to
}

// NewUncertainty prepares Δ from a dataset. A nil estimator gives the form (24), any other (25).
func NewUncertainty(p *Problem, e *control.Estimator, c Constants, data []control.Observation) *Uncertainty {
	u := p.withoutData(e)
	var rows []float64
	for _, o := range data {
		u.project(o.Time, o.Position, o.Velocity)
		estimate, size := floats.Dot(u.with.A, o.Effort)+u.with.B, floats.Norm(o.Effort, 2)
		u.joints = u.appendJoints(u.joints, o.Effort)
		u.records = append(u.records, record{
			norm: floats.Norm(u.with.Gradient, 2), loss: math.Abs(o.Derivative - estimate),
			estimate: floats.Dot(u.plain.A, o.Effort) + u.plain.B, lipschitz: c.LA*size + c.LB, bounded: c.NormA*size + c.NormB,
		})
		rows = append(append(rows, o.Effort...), 1)
	}
	typical := 1.0
	for _, r := range u.records {
		typical += (r.loss + r.norm*r.bounded) / float64(len(data))
	}
	u.lp = lp.New(rows, u.n+1, unbounded*typical)
	return u
}

func (p *Problem) withoutData(e *control.Estimator) *Uncertainty {
	u := &Uncertainty{
		n: len(p.Model.Joints), problem: p, estimator: e, reference: p.Reference,
		nominal: control.NewController(p.Model, p.Settings), learned: control.NewController(p.Model, p.Settings),
	}
	u.learned.Use(e)
	return u
}

// fork returns the same function for another goroutine.
func (u *Uncertainty) fork() *Uncertainty {
	other := u.problem.withoutData(u.estimator)
	other.records, other.joints, other.lp = u.records, u.joints, u.lp.Fork()
	other.lp.Low, other.lp.High = slices.Clone(u.lp.Low), slices.Clone(u.lp.High)
	return other
}

// project leaves the estimated derivative in u.with, and (â, b̂) in u.plain.
func (u *Uncertainty) project(t float64, q, v []float64) {
	u.nominal.Project(u.reference, t, q, v, &u.plain)
	u.learned.Project(u.reference, t, q, v, &u.with)
	floats.SubTo(u.plain.A, u.with.A, u.plain.A)
	u.plain.B = u.with.B - u.plain.B
}

// At builds Δ(x), the polyhedron (41) with ε from (49) and (50), and returns the CLF there.
func (u *Uncertainty) At(t float64, q, v []float64) *control.Projection {
	u.project(t, q, v)
	u.query = u.appendJoints(u.query[:0], u.plain.A)
	norm, b, query, joints := floats.Norm(u.with.Gradient, 2), u.plain.B, u.query, u.joints
	low, high := u.lp.Low[:len(u.records)], u.lp.High[:len(u.records)]
	for i := range u.records {
		r, distance, turn := &u.records[i], 0.0, 0.0
		change := b - r.estimate
		for j := range query {
			x, other := &query[j], &joints[i*len(query)+j]
			dq, dv, de, dr := x.position-other.position, x.velocity-other.velocity, x.byError-other.byError, x.byRate-other.byRate
			distance, turn, change = distance+dq*dq+dv*dv, turn+de*de+dr*dr, change+x.effort*other.effort
		}
		// Numbers that are not negative are ordered as their bits, whose minimum is one instruction.
		smaller := math.Float64frombits(min(math.Float64bits(norm), math.Float64bits(r.norm)))
		epsilon := r.loss + math.Sqrt(distance)*smaller*r.lipschitz + math.Sqrt(turn)*r.bounded + math.Abs(change)
		low[i], high[i] = -epsilon, epsilon
	}
	return &u.with
}

// Supremum is the largest a·torque + b over the latest Δ(x), the LP of Remark 2. It is infinite where the inputs were not diverse enough.
func (u *Uncertainty) Supremum(torque []float64) float64 {
	u.objective = append(append(u.objective[:0], torque...), 1)
	bound, err := u.lp.Maximise(u.objective)
	if err != nil || u.lp.LeansOnBox() { // Δ holds the origin, so only rounding can make it look empty
		return math.Inf(1)
	}
	return bound
}

// Query returns the supremum of (26) for the controller's own torque at a state, with the estimated V̇ and the decay that the QP demands.
func (u *Uncertainty) Query(t float64, q, v []float64) (supremum, estimate, decay float64) {
	var buffer [robot.MaxJoints]float64
	torque := buffer[:u.n]
	u.learned.Follow(nil)
	u.learned.Step(u.reference, t, q, v, 1, control.Dither{}, torque)
	p := u.At(t, q, v)
	return u.Supremum(torque), floats.Dot(p.A, torque) + p.B, p.Decay
}
