package report

import (
	"fmt"
	"math"
	"slices"

	"pss_control/certifier"
	"pss_control/certifier/paper"
	"pss_control/experiment"
)

// byEpisode charts a value of each episode and its verdict, which may be nil. A value of zero is none, and without any there is no chart.
func (v *view) byEpisode(name, class string, value func(experiment.Run, *certifier.Certificate) float64) []chart {
	const absurd = 1e6 // rad; the paper's estimate can be that large, and would flatten the rest
	line := series{Name: name, Class: class, Dots: true}
	for _, run := range v.History.Runs {
		if run.Kind != experiment.KindEpisode || run.Outcome == experiment.Interrupted || len(run.RMSError) == 0 {
			continue
		}
		if y := value(run, v.Episodes[run.Number]); y > 0 && y < absurd {
			line.X, line.Y = append(line.X, float64(run.Number)), append(line.Y, 1e3*y)
		}
	}
	if len(line.X) == 0 {
		return nil
	}
	return []chart{{Title: name + ": worst joint, in mrad or mm", XLabel: "episode", Log: true, Series: []series{line}}}
}

// Progress charts the bound after each episode, and apart from it the error while exploring, which no bound is about.
func (v *view) Progress() []chart {
	bounds := v.byEpisode("Bound", "bound", func(_ experiment.Run, verdict *certifier.Certificate) float64 {
		if verdict == nil || !certifier.Bounded(verdict.Status) {
			return 0
		}
		return slices.Max(verdict.MaxError)
	})
	explored := v.byEpisode("RMS error while exploring", "baseline", func(run experiment.Run, _ *certifier.Certificate) float64 {
		return slices.Max(run.RMSError)
	})
	return append(bounds, explored...)
}

// PaperProgress charts the error that follows from the paper's bound, by its Corollary 2.
func (v *view) PaperProgress() []chart {
	return v.byEpisode("The error that it would allow", "nominal_qp", func(_ experiment.Run, verdict *certifier.Certificate) float64 {
		if verdict == nil || verdict.Paper == nil {
			return 0
		}
		return verdict.Paper.Learned.Error
	})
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
