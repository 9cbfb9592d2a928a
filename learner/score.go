package learner

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

// longestBlur is the most that a prediction is smoothed, in seconds either way, in each of its passes.
const longestBlur = 0.17

// Score is how well a model predicts each torque sample of a log. Arrays are per joint, and RMS.
type Score struct {
	Joints  []string  `json:"joints"`
	Samples int       `json:"samples"`
	Torque  []float64 `json:"rms_torque"`
	Error   []float64 `json:"rms_error"`
	// Sliding leaves out the samples at which friction may be holding the joint. It is zero if there are no others.
	Sliding []float64 `json:"rms_error_sliding"`
	// Smoothing is the width, in seconds, of the filter that the prediction passed.
	Smoothing []float64 `json:"smoothing"`
}

// tally sums one joint's squared errors under one smoothing.
type tally struct{ torque, all, sliding, samples, slidingSamples float64 }

// ScoreOn compares an estimator's torque with every raw sample. The prediction needs an acceleration, which is
// noisy, so it is smoothed without lag, as much as gives that joint the least error; exact data need none.
func ScoreOn(m *robot.Model, e *control.Estimator, data *trace.Data) (*Score, error) {
	if e.Kind != control.Structured {
		return nil, errors.New("the paper's estimator predicts no torque; only a structured one can be scored")
	}
	if data.Samples == 0 {
		return nil, fmt.Errorf("%w: no sample has a torque", ErrNotEnoughData)
	}
	period := data.Timing().Period
	tick, reaches := tickFor(period), []int{0}
	for reach := 1; float64(reach)*tick <= longestBlur; reach *= 2 {
		reaches = append(reaches, reach)
	}
	tallies := make([][]tally, len(m.Joints))
	for j := range tallies {
		tallies[j] = make([]tally, len(reaches))
	}
	batch := int(mostSeconds / period)
	for from := 0; from < data.Samples; from += batch {
		part := data.Between(from, from+batch)
		grid := newMotion(part.All(), part.Joints, tick).settle()
		for j, predicted := range grid.predict(m, e) {
			for i, reach := range reaches {
				grid.tally(&tallies[j][i], part, j, grid.blurred(predicted, reach), e.Latency())
			}
		}
	}
	score := &Score{Joints: m.Names(), Samples: int(tallies[0][0].samples)}
	if score.Samples == 0 {
		return nil, fmt.Errorf("%w: the motion is broken into pieces that are too short", ErrNotEnoughData)
	}
	for _, candidates := range tallies {
		best := 0
		for i, t := range candidates {
			if t.all < candidates[best].all {
				best = i
			}
		}
		t := candidates[best]
		score.Torque = append(score.Torque, math.Sqrt(t.torque/t.samples))
		score.Error = append(score.Error, math.Sqrt(t.all/t.samples))
		score.Sliding = append(score.Sliding, math.Sqrt(t.sliding/max(t.slidingSamples, 1)))
		score.Smoothing = append(score.Smoothing, 2*float64(reaches[best])*tick)
	}
	return score, nil
}

// predict returns each joint's torque from each tick to the next, with the terms as a controller evaluates them.
func (m *motion) predict(model *robot.Model, e *control.Estimator) [][]float64 {
	n, d := len(m.joints), robot.NewDynamics(model)
	predicted := make([][]float64, n)
	for j := range predicted {
		predicted[j] = make([]float64, len(m.sample))
	}
	q, v, a, torque := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	for _, s := range m.stretches {
		for k := s.from; k+1 < s.to; k++ {
			for j := range m.joints {
				t := &m.joints[j]
				q[j], v[j], a[j] = t.place[k], (t.velocity[k]+t.velocity[k+1])/2, (t.velocity[k+1]-t.velocity[k])/m.tick
			}
			d.Pose(q)
			d.Inverse(e.Parameters, v, a, torque)
			for j := range torque {
				predicted[j][k] = torque[j]
			}
		}
	}
	loads := make([][]float64, n)
	for j := range loads { // the size of a noisy load would be too large on average
		loads[j] = m.blurred(predicted[j], m.joints[j].reach)
	}
	for k := range m.sample {
		for j := range m.joints {
			t, drive := &m.joints[j], e.Drive(j)
			q[j] = t.place[k]
			at := robot.JointMotion{Position: q[j], Speed: t.speed[k], Load: loads[j][k]}
			at.PartnerSpeed = m.joints[j+drive.Partner].speed[k]
			friction := e.Parameters[model.Coulomb(j)] + drive.Sum(robot.Friction, at)
			torque[j] = e.Parameters[model.Viscous(j)]*at.Speed + drive.Sum(robot.Steady, at) + friction*t.slide[k]
		}
		if e.Residual != nil {
			e.Residual.Add(torque, q)
		}
		for j := range torque {
			predicted[j][k] += torque[j]
		}
	}
	return predicted
}

// blurred smooths by a bell, and then adds the same of what that took away, which leaves slow changes whole.
func (m *motion) blurred(values []float64, reach int) []float64 {
	if reach == 0 {
		return values
	}
	bell := func(x []float64) []float64 { return m.boxed(m.boxed(m.boxed(x, reach), reach), reach) }
	smooth := bell(values)
	floats.Add(smooth, bell(floats.SubTo(make([]float64, len(values)), values, smooth)))
	return smooth
}

// boxed is the moving average, within each stretch, of values that lie between the ticks.
func (m *motion) boxed(values []float64, reach int) []float64 {
	means, sums := make([]float64, len(values)), make([]float64, len(values)+1)
	floats.CumSum(sums[1:], values)
	for _, s := range m.stretches {
		for k := s.from; k+1 < s.to; k++ {
			within := min(reach, k-s.from, s.to-2-k) // the same either way, or a slope would be bent at the ends
			from, to := k-within, k+within+1
			means[k] = (sums[to] - sums[from]) / float64(to-from)
		}
	}
	return means
}

// tally compares joint j's samples with the prediction for the time at which they act.
// It leaves out a block at either end of a stretch, where the acceleration is not known well.
func (m *motion) tally(t *tally, data *trace.Data, j int, predicted []float64, latency float64) {
	segment, margin := 0, blockTicks(m.tick)
	for s := range data.All() {
		origin := m.origins[segment]
		within := m.stretches[origin.stretch]
		segment++
		for k := range s.Len() - 1 {
			at := float64(within.from) + (origin.time+(s.Time(k)+s.Time(k+1))/2+latency)/m.tick - 0.5
			tick := int(at)
			if tick < within.from+margin || tick+1 >= within.to-margin {
				continue
			}
			torque := s.Effort(k)[j]
			miss := between(predicted[tick], predicted[tick+1], at-float64(tick)) - torque
			t.torque, t.all, t.samples = t.torque+torque*torque, t.all+miss*miss, t.samples+1
			if m.joints[j].doubt[int(at+0.5)] == 0 {
				t.sliding, t.slidingSamples = t.sliding+miss*miss, t.slidingSamples+1
			}
		}
	}
}
