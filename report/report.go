// Package report draws one self-contained HTML page about a result.
package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/certifier/paper"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/learner"
)

//go:embed report.html
var layout string

var page = template.Must(template.New("report").Funcs(template.FuncMap{
	"number":    number,
	"boundName": boundName,
	"percent":   func(part, whole float64) string { return fmt.Sprintf("%.1f", 100*part/max(whole, 1e-300)) },
}).Parse(layout))

func number(x float64) string {
	if x > 1e20 {
		return "unbounded"
	}
	return fmt.Sprintf("%.3g", x)
}

// boundName names a certificate's bound by its status.
func boundName(c *certifier.Certificate) string {
	if c.Status == certifier.Validated {
		return "Validated bound"
	}
	return "Proved bound"
}

// Content is what a report is about. Only the experiment is required.
type Content struct {
	*experiment.Experiment
	History     experiment.History
	Certificate *certifier.Certificate
	// Episodes holds the verdict after each training episode, by its number.
	Episodes   map[uint32]*certifier.Certificate
	Validation *control.Validation
	Fit        *learner.Fit
	Remarks    []string
}

// comparison is one of the three closing runs.
type comparison struct {
	Name, Class string
	*experiment.Run
	time                              []float64
	position, velocity, error, torque [][]float64 // by joint
}

type view struct {
	*Content
	Runs                                                   []*comparison
	Tracking, Funnels, Maps, Progress, Torque, Predictions []Chart
}

// HTML renders the report.
func (c *Content) HTML() ([]byte, error) {
	v := &view{Content: c}
	for _, run := range [][2]string{{"PD baseline", experiment.KindBaseline}, {"Nominal QP", experiment.KindNominal}, {"Learned", experiment.KindLearned}} {
		if last := c.History.Last(run[1]); last != nil && len(last.RMSError) == len(c.Model.Joints) {
			v.Runs = append(v.Runs, c.compare(run[0], last))
		}
	}
	for j := range c.Model.Joints {
		v.joint(j)
	}
	v.progress()
	if c.Certificate != nil {
		v.maps()
	}
	var out bytes.Buffer
	err := page.Execute(&out, v)
	return out.Bytes(), err
}

func (c *Content) compare(name string, run *experiment.Run) *comparison {
	n := len(c.Model.Joints)
	columns := func() [][]float64 { return make([][]float64, n) }
	r := &comparison{Name: name, Class: run.Kind, Run: run, position: columns(), velocity: columns(), error: columns(), torque: columns()}
	on, e, rate := control.NewPoint(n), make([]float64, n), make([]float64, n)
	for s := range c.History.Data.Between(run.From, run.To).All() {
		for k := range s.Len() {
			t := float64(s.Start-run.Origin)/1e9 + s.Time(k)
			c.Reference.At(t, on)
			control.TrackingError(c.Model, on, s.Position(k), s.Velocity(k), e, rate)
			r.time = append(r.time, t)
			for j := range n {
				r.position[j], r.velocity[j] = append(r.position[j], s.Position(k)[j]), append(r.velocity[j], s.Velocity(k)[j])
				r.error[j], r.torque[j] = append(r.error[j], e[j]), append(r.torque[j], s.Effort(k)[j])
			}
		}
	}
	return r
}

// joint adds one joint's charts.
func (v *view) joint(j int) {
	name, unit, effort := v.Model.Joints[j].Name, "rad", "N·m"
	if v.Model.Joints[j].Prismatic {
		unit, effort = "m", "N"
	}
	chart := func(quantity, unit string) Chart {
		return Chart{Title: fmt.Sprintf("%s: %s, %s", name, quantity, unit), XLabel: "time, s"}
	}
	tracking, funnel, torque, reference := chart(
		"position",
		unit,
	), chart(
		"error",
		unit,
	), chart(
		"torque",
		effort,
	), Series{
		Name:  "Reference",
		Class: "reference",
	}
	for k := range 301 {
		t := v.Reference.Duration() * float64(k) / 300
		reference.X, reference.Y = append(reference.X, t), append(reference.Y, v.Reference.Point(t).Position[j])
	}
	if v.Certificate != nil && certifier.Bounded(v.Certificate.Status) {
		funnel.Series = append(funnel.Series, v.band(j))
	}
	for _, run := range v.Runs {
		line := func(values [][]float64) Series {
			return Series{Name: run.Name, Class: run.Class, X: run.time, Y: values[j]}
		}
		tracking.Series, torque.Series = append(tracking.Series, line(run.position)), append(torque.Series, line(run.torque))
		if run.Kind == experiment.KindLearned {
			funnel.Series = append(funnel.Series, line(run.error))
		}
	}
	if len(v.Runs) > 0 {
		tracking.Series = append(tracking.Series, reference)
		v.Tracking, v.Torque = append(v.Tracking, tracking), append(v.Torque, torque)
	}
	if len(funnel.Series) > 0 {
		v.Funnels = append(v.Funnels, funnel)
	}
	if v.Fit != nil {
		predicted := chart("torque", effort)
		for i, windows := range [][][]float64{v.Fit.Nominal, v.Fit.Measured, v.Fit.Learned} {
			line := Series{
				Name:  []string{"URDF", "Measured", "Learned"}[i],
				Class: []string{"nominal_qp", "measured", "learned"}[i],
				X:     v.Fit.Time,
			}
			for _, window := range windows {
				line.Y = append(line.Y, window[j])
			}
			predicted.Series = append(predicted.Series, line)
		}
		v.Predictions = append(v.Predictions, predicted)
	}
}

// band is a joint's bound in time. A validated one is constant.
func (v *view) band(j int) Series {
	c := v.Certificate
	band := Series{Name: boundName(c), Class: "bound", Band: true}
	if c.Funnel == nil {
		band.X, band.Y = []float64{0, v.Reference.Duration()}, []float64{c.MaxError[j], c.MaxError[j]}
		return band
	}
	band.Y = c.Funnel.Error[j]
	for k := range band.Y {
		band.X = append(band.X, c.Funnel.Step*(float64(k)+0.5))
	}
	return band
}

func (v *view) progress() {
	observed, proved := Series{
		Name:  "RMS error while exploring",
		Class: "baseline",
		Dots:  true,
	}, Series{
		Name:  "Proved bound",
		Class: "learned",
		Dots:  true,
	}
	sampled := Series{Name: "Proposition 1 through Corollary 2 (not proved)", Class: "nominal_qp", Dots: true}
	add := func(s *Series, number uint32, value float64) {
		if value > 0 && value < 1e6 {
			s.X, s.Y = append(s.X, float64(number)), append(s.Y, value)
		}
	}
	for _, run := range v.History.Runs {
		if run.Kind != experiment.KindEpisode || run.Outcome == experiment.Interrupted || len(run.RMSError) == 0 {
			continue
		}
		add(&observed, run.Number, floats.Max(run.RMSError))
		if c := v.Episodes[run.Number]; c != nil {
			if c.Status == certifier.Proved {
				add(&proved, run.Number, floats.Max(c.MaxError))
			}
			if c.Paper != nil {
				add(&sampled, run.Number, c.Paper.Learned.Error)
			}
		}
	}
	if lines := slices.DeleteFunc([]Series{sampled, observed, proved}, func(s Series) bool { return len(s.X) == 0 }); len(lines) > 0 {
		v.Progress = []Chart{{Title: "Worst joint, rad", XLabel: "episode", Log: true, Series: lines}}
	}
}

func (v *view) maps() {
	a := v.Certificate.Paper
	if a == nil || a.Nominal == nil {
		return
	}
	low, high := math.Inf(1), 0.0
	for _, value := range slices.Concat(slices.Concat(a.Nominal.Map, a.Learned.Map)...) {
		if value > 0 && value < 1e20 {
			low, high = min(low, value), max(high, value)
		}
	}
	for _, run := range v.Runs {
		if bounds := map[string]*paper.Bounds{experiment.KindNominal: a.Nominal, experiment.KindLearned: &a.Learned}[run.Kind]; bounds != nil &&
			high > 0 {
			v.Maps = append(v.Maps, Chart{
				Title: fmt.Sprintf(
					"%s: velocity against position of %s; mean bound on its path %s",
					run.Name,
					v.Model.Joints[0].Name,
					number(bounds.Mean),
				),
				XLabel: "position",
				Heat:   &Heat{Cells: bounds.Map, X: a.Position, Y: a.Velocity, Low: low, High: high},
				Series: []Series{{Name: "Observed", Class: "path", X: run.position[0], Y: run.velocity[0]}},
			})
		}
	}
}
