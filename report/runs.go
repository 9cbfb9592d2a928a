package report

import (
	"fmt"
	"slices"

	"pss_control/control"
	"pss_control/experiment"
	"pss_control/robot"
)

// closingRun is one of the three runs without exploration.
type closingRun struct {
	*experiment.Run
	Name                              string
	time                              []float64
	position, velocity, error, torque [][]float64 // by joint
	toolError                         float64     // the largest, by the URDF's geometry
}

var runNames = map[experiment.Kind]string{
	experiment.KindBaseline: "PD control", experiment.KindNominal: "URDF's model", experiment.KindLearned: "Learned model",
}

// replay holds a run's samples against the reference.
func (c *Content) replay(run *experiment.Run) *closingRun {
	n := len(c.Model.Joints)
	columns := func() [][]float64 { return make([][]float64, n) }
	r := &closingRun{Run: run, Name: runNames[run.Kind]}
	r.position, r.velocity, r.error, r.torque = columns(), columns(), columns(), columns()
	on, e, rate := control.NewPoint(n), make([]float64, n), make([]float64, n)
	apart := c.toolDistance()
	for s := range c.History.Data.Between(run.From, run.To).All() {
		for k := range s.Len() {
			t := float64(s.Start-run.Origin)/1e9 + s.Time(k)
			c.Reference.At(t, on)
			control.TrackingError(c.Model, on, s.Position(k), s.Velocity(k), e, rate)
			r.time = append(r.time, t)
			for j := range n {
				r.position[j] = append(r.position[j], s.Position(k)[j])
				r.velocity[j] = append(r.velocity[j], s.Velocity(k)[j])
				r.error[j] = append(r.error[j], e[j])
				r.torque[j] = append(r.torque[j], s.Effort(k)[j])
			}
			if run.Kind == experiment.KindLearned {
				r.toolError = max(r.toolError, apart(s.Position(k), on.Position))
			}
		}
	}
	return r
}

// toolDistance returns a measure of how far apart the tool is at two joint positions.
func (c *Content) toolDistance() func(a, b []float64) float64 {
	body, part, _ := c.Model.Find(c.Config.Robot.Tip) // the experiment has checked the name
	pose := robot.NewDynamics(c.Model)
	return func(a, b []float64) float64 {
		pose.Pose(a)
		first := pose.Frame(body).Point(part.Frame.Origin)
		pose.Pose(b)
		return pose.Frame(body).Point(part.Frame.Origin).Sub(first).Norm()
	}
}

// perJoint makes a chart in time for each joint. The unit is a revolute joint's.
func (v *view) perJoint(quantity, unit string, lines func(j int) []series) (charts []chart) {
	for j, joint := range v.Model.Joints {
		title := fmt.Sprintf("%s: %s in %s", joint.Name, quantity, joint.Unit(unit))
		charts = append(charts, chart{Title: title, XLabel: "time in s", Series: lines(j)})
	}
	return charts
}

func (v *view) ofRuns(values func(run *closingRun) []float64) (lines []series) {
	for _, run := range v.Runs {
		lines = append(lines, series{Name: run.Name, Class: string(run.Kind), X: run.time, Y: values(run)})
	}
	return lines
}

// Errors charts the size of each run's error, and the bound.
func (v *view) Errors() []chart {
	charts := v.perJoint("size of the error", "mrad", func(j int) (lines []series) {
		for _, line := range v.ofRuns(func(run *closingRun) []float64 { return run.error[j] }) {
			lines = append(lines, envelope(line))
		}
		if v.Bounded() {
			lines = slices.Insert(lines, 0, v.boundInTime(j))
		}
		return lines
	})
	for i := range charts {
		charts[i].Log = true
	}
	return charts
}

// envelope is the largest size of an error in each short stretch, in thousandths. Unlike the error, it seldom dips to zero.
func envelope(errors series) series {
	const mostStretches = 250
	line := series{Name: errors.Name, Class: errors.Class}
	stretches := min(mostStretches, len(errors.Y))
	for k := range stretches {
		from, to := k*len(errors.Y)/stretches, (k+1)*len(errors.Y)/stretches
		part := errors.Y[from:to]
		line.X = append(line.X, errors.X[k*(len(errors.X)-1)/max(stretches-1, 1)])
		line.Y = append(line.Y, 1e3*max(slices.Max(part), -slices.Min(part)))
	}
	return line
}

// boundInTime is a joint's bound, in thousandths. A validated one is constant.
func (v *view) boundInTime(j int) series {
	c := v.Certificate
	area := series{Name: "Bound, for the learned model only", Class: "bound", Area: true}
	if c.Funnel == nil {
		area.X = []float64{0, v.Reference.Duration()}
		area.Y = []float64{1e3 * c.MaxError[j], 1e3 * c.MaxError[j]}
		return area
	}
	for k, bound := range c.Funnel.Error[j] {
		area.X = append(area.X, min(c.Funnel.Step*(float64(k)+0.5), v.Reference.Duration()))
		area.Y = append(area.Y, 1e3*bound)
	}
	return area
}

// Positions charts the reference, and each run along it.
func (v *view) Positions() []chart {
	return v.perJoint("position", "rad", func(j int) []series {
		reference := series{Name: "The motion asked for", Class: "reference"}
		for k := range maxPoints {
			t := v.Reference.Duration() * float64(k) / (maxPoints - 1)
			reference.X = append(reference.X, t)
			reference.Y = append(reference.Y, v.Reference.Point(t).Position[j])
		}
		return append(v.ofRuns(func(run *closingRun) []float64 { return run.position[j] }), reference)
	})
}

// Torques charts the commands.
func (v *view) Torques() []chart {
	return v.perJoint("command", "N·m", func(j int) []series {
		return v.ofRuns(func(run *closingRun) []float64 { return run.torque[j] })
	})
}

// Predictions charts the torque of the data that the fit did not see, beside both models' of it.
func (v *view) Predictions() []chart {
	if v.Fit == nil {
		return nil
	}
	return v.perJoint("torque", "N·m", func(j int) []series {
		line := func(name, class string, windows [][]float64) series {
			s := series{Name: name, Class: class, X: v.Fit.Time}
			for _, window := range windows {
				s.Y = append(s.Y, window[j])
			}
			return s
		}
		return []series{
			line("URDF's model", string(experiment.KindNominal), v.Fit.Nominal),
			line("Recorded", "measured", v.Fit.Measured),
			line("Learned model", string(experiment.KindLearned), v.Fit.Learned),
		}
	})
}
