// Package paper evaluates the paper's Proposition 1 and Theorem 2 at points.
package paper

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/internal/parallel"
	"pss_control/robot"
)

const (
	// The paper's Fig. 2 takes ten queries around each sample, with σ = 0.01.
	queriesPerSample, querySpread = 10, 0.01
	// mapBudget caps queries × samples × joints³, which is about the work.
	mapBudget = 1.5e8
	mapBins   = 40
	// huge stands for an infinite bound in JSON.
	huge = 1e30
)

// levelExtents are the position extents of the level sets on which Theorem 2 is tried.
var levelExtents = []float64{0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1}

// Problem is a controller on a reference.
type Problem struct {
	Model     *robot.Model
	Settings  *control.Settings
	Estimator *control.Estimator // nil for the URDF
	Reference *control.Reference
}

// Analysis is the paper's bound on the projected disturbance, evaluated at points. It is evidence, never a guarantee.
type Analysis struct {
	Constants Constants `json:"constants"`
	Samples   int       `json:"samples"`
	// Threshold is the μ of each map's Share: the median bound on the nominal map.
	Threshold float64 `json:"threshold,omitempty"`
	Nominal   *Bounds `json:"nominal_qp,omitempty"`
	Learned   Bounds  `json:"learned"`
	Levels    []Level `json:"theorem_2,omitempty"`
	// Position and Velocity are the first joint's ranges that the maps cover.
	Position [2]float64 `json:"map_position"`
	Velocity [2]float64 `json:"map_velocity"`
}

// Bounds is one controller's suprema.
type Bounds struct {
	// Mean and Worst are along its own trajectory. Worst is that set's μ in Corollary 2.
	Mean  float64 `json:"mean_on_trajectory"`
	Worst float64 `json:"worst_on_trajectory"`
	// Error is the position extent of the smallest level set in which that μ is not outweighed by the decay.
	Error float64 `json:"corollary_2_error"`
	// MapWorst is μ_E of (39) over the map's queries, and Share how many of them lie in E_μ of (38).
	MapWorst float64 `json:"worst_on_map,omitempty"`
	Share    float64 `json:"share_below_threshold,omitempty"`
	// Map holds rows of the largest bound in each bin, from the lowest velocity up; 0 where there was no query.
	Map [][]float64 `json:"map,omitempty"`
}

// Level is Theorem 2's condition (30) on the boundary of one level set.
type Level struct {
	Error float64 `json:"error"`
	// Ratio is the largest supremum over the decay. Holds also asks that the real controller's V̇ be negative.
	Ratio float64 `json:"ratio"`
	Holds bool    `json:"holds"`
}

type answer struct{ supremum, estimate, decay float64 }

// query answers at many states, in groups that start afresh, so that the results do not depend on the number of processors.
func query(shared *Uncertainty, states []control.Observation) []answer {
	const group = 64
	answers := make([]answer, len(states))
	parallel.Ranges((len(states)+group-1)/group, func(from, to int) {
		u := shared.fork()
		for i := from * group; i < min(to*group, len(states)); i++ {
			if i%group == 0 {
				u.lp.Reset()
			}
			a := &answers[i]
			a.supremum, a.estimate, a.decay = u.Query(states[i].Time, states[i].Position, states[i].Velocity)
			a.supremum = min(a.supremum, huge)
		}
	})
	return answers
}

func thin[T any](all []T, most int) (kept []T) {
	for i := 0; i < len(all); i += 1 + (len(all)-1)/most {
		kept = append(kept, all[i])
	}
	return kept
}

func (p *Problem) along(u *Uncertainty, trajectory []control.Observation) (b Bounds) {
	answers := query(u, thin(trajectory, 250))
	for _, a := range answers {
		b.Mean, b.Worst = b.Mean+a.supremum/float64(len(answers)), max(b.Worst, a.supremum)
	}
	for _, clf := range p.Settings.CLF {
		b.Error = max(b.Error, clf.Extent(1, 0)*math.Sqrt(b.Worst/clf.Rate))
	}
	b.Mean, b.Worst, b.Error = control.Round(b.Mean, 4), control.Round(b.Worst, 4), control.Round(b.Error, 4)
	return b
}

// Analyse evaluates Proposition 1 along the controller's own trajectory. Given the nominal
// QP's trajectory too, it adds that controller's bounds, both maps and Theorem 2's condition.
func (p *Problem) Analyse(c Constants, data, learned, nominal []control.Observation) *Analysis {
	data = thin(data, 5000)
	withEstimator := NewUncertainty(p, p.Estimator, c, data)
	a := &Analysis{Constants: c, Samples: len(data), Learned: p.along(withEstimator, learned)}
	if len(nominal) == 0 || len(data) == 0 {
		return a
	}
	without := NewUncertainty(p, nil, c, data)
	plain := p.along(without, nominal)
	a.Nominal = &plain
	n, random := len(p.Model.Joints), rand.New(rand.NewPCG(2, 2))
	budget := int(mapBudget) / (len(data) * n * n * n)
	var states []control.Observation
	for _, o := range data {
		for range queriesPerSample {
			near := control.Observation{Time: o.Time, Position: slices.Clone(o.Position), Velocity: slices.Clone(o.Velocity)}
			for j := range n {
				near.Position[j] += querySpread * random.NormFloat64()
				near.Velocity[j] += querySpread * random.NormFloat64()
			}
			states = append(states, near)
		}
	}
	a.draw([2]*Uncertainty{without, withEstimator}, thin(states, max(budget, 100)))
	for _, extent := range levelExtents {
		level := Level{Error: extent, Holds: true}
		for _, at := range query(withEstimator, p.boundary(extent, min(max(budget/len(levelExtents), 20), 400), random)) {
			level.Ratio = max(level.Ratio, control.Round(min(at.supremum/at.decay, huge), 4))
			level.Holds = level.Holds && at.supremum < at.decay && at.estimate+at.supremum < 0
		}
		a.Levels = append(a.Levels, level)
	}
	return a
}

// boundary samples the level set with that position extent, along the reference.
func (p *Problem) boundary(extent float64, count int, random *rand.Rand) (states []control.Observation) {
	widest := 0.0
	for _, clf := range p.Settings.CLF {
		widest = max(widest, clf.Extent(1, 0))
	}
	for range count {
		t := p.Reference.Duration() * random.Float64()
		on, value := p.Reference.Point(t), 0.0
		e, rate := make([]float64, len(on.Position)), make([]float64, len(on.Position))
		for j, clf := range p.Settings.CLF {
			e[j], rate[j] = random.NormFloat64()*clf.Extent(1, 0), random.NormFloat64()*clf.Extent(0, 1)
			value += clf.Value(e[j], rate[j])
		}
		floats.AddScaled(on.Position, extent/widest/math.Sqrt(value), e)
		floats.AddScaled(on.Velocity, extent/widest/math.Sqrt(value), rate)
		states = append(states, control.Observation{Time: t, Position: on.Position, Velocity: on.Velocity})
	}
	return states
}

// draw bins both controllers' bounds by the first joint's state.
func (a *Analysis) draw(uncertainties [2]*Uncertainty, states []control.Observation) {
	a.Position, a.Velocity = [2]float64{huge, -huge}, [2]float64{huge, -huge}
	for _, s := range states {
		a.Position = [2]float64{min(a.Position[0], s.Position[0]), max(a.Position[1], s.Position[0])}
		a.Velocity = [2]float64{min(a.Velocity[0], s.Velocity[0]), max(a.Velocity[1], s.Velocity[0])}
	}
	bin := func(x float64, span [2]float64) int {
		return min(int(mapBins*(x-span[0])/(span[1]-span[0])), mapBins-1)
	}
	for i, b := range []*Bounds{a.Nominal, &a.Learned} {
		for range mapBins {
			b.Map = append(b.Map, make([]float64, mapBins))
		}
		var all []float64
		for k, at := range query(uncertainties[i], states) {
			cell := &b.Map[bin(states[k].Velocity[0], a.Velocity)][bin(states[k].Position[0], a.Position)]
			*cell, all = max(*cell, control.Round(at.supremum, 3)), append(all, at.supremum)
		}
		slices.Sort(all)
		if i == 0 {
			a.Threshold = control.Round(all[len(all)/2], 4)
		}
		below, _ := slices.BinarySearch(all, a.Threshold)
		b.MapWorst, b.Share = control.Round(all[len(all)-1], 4), control.Round(float64(below)/float64(len(all)), 3)
	}
}
