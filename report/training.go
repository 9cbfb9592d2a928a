package report

import (
	"fmt"
	"math"
	"slices"

	"pss_control/certifier"
	"pss_control/certifier/paper"
	"pss_control/experiment"
)

// Progress charts the bound after each episode, and apart from it the error while exploring, which no bound is about.
func (v *view) Progress() (charts []chart) {
	explored := series{Name: "RMS error while exploring", Class: string(experiment.KindBaseline), Dots: true}
	bounds := series{Name: "Bound", Class: "bound", Dots: true}
	sampled := series{Name: "The paper's estimate, no guarantee", Class: string(experiment.KindNominal), Dots: true}
	add := func(s *series, episode uint32, value float64) {
		const absurd = 1e6 // rad; the paper's estimate can be that large, and would flatten the rest
		if value > 0 && value < absurd {
			s.X, s.Y = append(s.X, float64(episode)), append(s.Y, 1e3*value)
		}
	}
	for _, run := range v.History.Runs {
		if run.Kind != experiment.KindEpisode || run.Outcome == experiment.Interrupted || len(run.RMSError) == 0 {
			continue
		}
		add(&explored, run.Number, slices.Max(run.RMSError))
		verdict := v.Episodes[run.Number]
		if verdict != nil && certifier.Bounded(verdict.Status) {
			add(&bounds, run.Number, slices.Max(verdict.MaxError))
		}
		if verdict != nil && verdict.Paper != nil {
			add(&sampled, run.Number, verdict.Paper.Learned.Error)
		}
	}
	for _, line := range []series{bounds, explored, sampled} {
		if len(line.X) > 0 {
			title := line.Name + ": worst joint, in mrad or mm"
			charts = append(charts, chart{Title: title, XLabel: "episode", Log: true, Series: []series{line}})
		}
	}
	return charts
}

// Maps are the paper's Figure 2: its bound on the projected disturbance, before and after learning.
func (v *view) Maps() (charts []chart) {
	if v.Certificate == nil || v.Certificate.Paper == nil || v.Certificate.Paper.Nominal == nil {
		return nil
	}
	analysis := v.Certificate.Paper
	low, high := math.Inf(1), 0.0
	for _, value := range slices.Concat(slices.Concat(analysis.Nominal.Map, analysis.Learned.Map)...) {
		if value > 0 && value < unbounded {
			low, high = min(low, value), max(high, value)
		}
	}
	byKind := map[experiment.Kind]*paper.Bounds{experiment.KindNominal: analysis.Nominal, experiment.KindLearned: &analysis.Learned}
	for _, run := range v.Runs {
		bounds := byKind[run.Kind]
		if bounds == nil || high == 0 {
			continue
		}
		charts = append(charts, chart{
			Title:  fmt.Sprintf("%s: velocity of %s; the mean on its path is %s", run.Name, v.Model.Joints[0].Name, number(bounds.Mean)),
			XLabel: "position",
			Heat:   &heat{Cells: bounds.Map, X: analysis.Position, Y: analysis.Velocity, Low: low, High: high},
			Series: []series{{Name: "The run's path", Class: "path", X: run.position[0], Y: run.velocity[0]}},
		})
	}
	return charts
}
