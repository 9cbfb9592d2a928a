package logcheck

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"pss_control/robot"
)

// This file holds the suspects whose size is measured, and the test of the positions against the joints' limits.

const (
	// A torque scale is named where it is beyond this factor, and this many standard deviations from one.
	wrongScale  = 2.0
	scaleSpread = 3.0
	// smallestScale is below any torque constant's inverse; less is no torque of the URDF's at all.
	smallestScale = 0.004
)

// scaled returns the reading with the torque scale of each joint that clearly has one, or nil.
func (j *judge) scaled(present reading) *suspect {
	s := &suspect{Finding: Finding{Cause: Scale}, reading: present.clone()}
	var joints []int
	var sizes []string
	for k, f := range j.weigh(present, anyGain).fits {
		if f == nil || math.Abs(present.gain[k]) != 1 {
			continue
		}
		scale := 1 + anyGain.gainSize()*f.weights[gainColumn]
		certain := math.Abs(f.weights[gainColumn]) > scaleSpread*f.gainSpread
		if certain && (scale > wrongScale || scale < 1/wrongScale && scale > smallestScale) {
			s.reading.gain[k] *= scale
			joints, sizes = append(joints, k), append(sizes, fmt.Sprintf("%.2g", 1/scale))
		}
	}
	if joints == nil {
		return nil
	}
	s.Joints = j.names(joints)
	s.Advice = fmt.Sprintf("the torque scale seems wrong, as with currents or a motor's torque: "+
		"the URDF needs about %s times "+
		"what was recorded; state each joint's log.torque_constant, or log.gear_ratio", strings.Join(sizes, ", "))
	return s
}

// loaded returns the reading with another load during the time that the misfit most looks like one, or nil.
func (j *judge) loaded(present reading, v verdict) *suspect {
	if present.load[1] > 0 {
		return nil
	}
	all := j.points.all
	match, shows := j.loadSignal(present, v)
	totalMatch, totalShows := floats.Sum(match), floats.Sum(shows)
	s := &suspect{Finding: Finding{Cause: Load}, reading: present.clone(), rarity: loadRarity}
	best := 0.0
	for from := range all {
		var matched, shown float64
		for to := from; to < len(all); to++ {
			matched, shown = matched+match[to], shown+shows[to]
			share := shown / totalShows
			excess := matched - share*totalMatch // over a load that is always there
			score := excess * excess / (share * (1 - share))
			if share > leastLoadShare && share < 1-leastLoadShare && score > best {
				best, s.reading.load = score, [2]float64{all[from].time, math.Nextafter(all[to].time, math.Inf(1))}
			}
		}
	}
	if best == 0 {
		return nil
	}
	s.Advice = fmt.Sprintf("the load seems to change: from about %.3g to %.3g s of the data, "+
		"the tip bears another than in the rest; "+
		"learn from logs of one load", s.reading.load[0], s.reading.load[1])
	return s
}

const (
	// loadRarity is high, since friction that drifts also makes one part of a log differ from another.
	loadRarity = 15
	// leastLoadShare of the data must have each load; less may be a bump.
	leastLoadShare = 0.1
)

// loadSignal says for each point how well a heavier tip matches the misfit, and how much that would show.
func (j *judge) loadSignal(r reading, v verdict) (match, shows []float64) {
	m := *j.model
	m.Gravity = r.gravity
	tip := make(robot.Parameters, len(m.Nominal))
	*tip.Body(j.tip) = *m.Nominal.Body(j.tip)
	n := len(m.Joints)
	d, q, torque, rows := robot.NewDynamics(&m), make([]float64, n), make([]float64, n), make([]int, n)
	match, shows = make([]float64, len(j.points.all)), make([]float64, len(j.points.all))
	for i, at := range j.points.all {
		for k, source := range r.motion {
			q[k] = r.scale[k]*at.q[source] + r.offset[k]
		}
		d.Pose(q)
		d.Inverse(tip, nil, nil, torque)
		for k, f := range v.fits {
			if f != nil && at.sliding[r.motion[k]] {
				regression, effort := v.regressions[k], r.gain[k]*torque[k]
				misfit := regression.target[rows[k]] - floats.Dot(regression.columns.RawRowView(rows[k]), f.weights)
				match[i] += effort * misfit / f.variance
				shows[i] += effort * effort / f.variance
				rows[k]++
			}
		}
	}
	return match, shows
}

// beyondLimits returns the joints that, under a reading, go or move several times as far or as fast as they can.
func (j *judge) beyondLimits(r reading) (joints []int) {
	const (
		factor = 3
		// fastest is far above any arm's joint, rad/s. A lower limit in a URDF may be a placeholder.
		fastest = 30
		// farthest is more than a joint winds up by whose limits are placeholders, rad.
		farthest = 60
	)
	for k, joint := range j.model.Joints {
		size := math.Abs(r.scale[k])
		span := 2 * size * j.points.reach[r.motion[k]]
		tooFar := span > factor*(joint.Upper-joint.Lower) && (joint.Prismatic || span > farthest)
		tooFast := size*j.points.topSpeed(r.motion[k]) > max(factor*joint.Speed, fastest)
		if tooFar || tooFast {
			joints = append(joints, k)
		}
	}
	return joints
}
