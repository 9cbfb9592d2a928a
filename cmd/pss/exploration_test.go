package main

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/trace"
)

// Each comparison is on exploredSeeds robots, which explore for three episodes of 5 s.
const exploredSeeds, exploredSeconds = 5, 15

// explored returns the runs of one robot under the paper's exploration and under aimed, without a proof after each episode.
func explored(t *testing.T, settings []string, seed int) (paper, aimed *scenario.Outcome) {
	common := slices.Concat(settings, []string{fmt.Sprint("seed:=", seed), "learning.episodes:=3", "certificate.method:=sampled"})
	paper = scenario.Run(t, append(common, "exploration.mode:=paper")...)
	aimed = scenario.Run(t, append(common, "exploration.mode:=aimed")...)
	return paper, aimed
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// boundAfter learns and certifies from the first seconds of a run's data.
func boundAfter(t *testing.T, o *scenario.Outcome, seconds float64) float64 {
	store := trace.NewStore(len(o.Model.Joints))
	store.From(o.History.Data.Provenance)
	for s := range o.History.Data.All() {
		for k := 0; k < s.Len() && float64(s.Offset+k)*o.Settings.Period < seconds; k++ {
			store.Add(s.Start+int64(math.Round(s.Time(k)*1e9)), s.Position(k), s.Velocity(k), s.Effort(k))
		}
		store.Break()
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	fit, err := o.Learner().FitStructured(t.Context(), data, 0)
	fixture.Check(t, err)
	c, _, err := o.Problem(fit.Estimator).Certify(t.Context(), data)
	fixture.Check(t, err)
	if c.Status != certifier.Proved {
		t.Logf("no proof from %g s: %s", seconds, c.Reason)
		return math.Inf(1)
	}
	return floats.Max(c.MaxError)
}

// The bound to reach is within 1% of what the paper's exploration proves in three episodes.
func TestAimedExplorationNeedsHalfTheTimeOnLargeArms(t *testing.T) {
	times := []float64{1, 1.5, 2, 2.5, 3, 4, 5, 7, 10, exploredSeconds}
	arms(t, func(t *testing.T, settings []string, _ []float64) {
		if settings[0] == "two_link" {
			return // see the next test
		}
		var shares []float64
		for seed := 1; seed <= exploredSeeds; seed++ {
			paper, aimed := explored(t, settings, seed)
			target := min(1.01*boundAfter(t, paper, exploredSeconds), 0.02)
			needs := func(o *scenario.Outcome) float64 {
				return times[sort.Search(len(times)-1, func(i int) bool { return boundAfter(t, o, times[i]) <= target })]
			}
			theirs, ours := needs(paper), needs(aimed)
			t.Logf("seed %d: %.3g rad takes %g s of the paper's exploration, and %g s of aimed", seed, target, theirs, ours)
			shares = append(shares, ours/theirs)
		}
		if median(shares) > 0.5 {
			t.Errorf("aimed exploration took %.2g of the time", shares)
		}
	})
}

// Two joints have so few parameters that 3 s of either exploration leave little but what the assumptions cost.
// Aiming gains much before that, and little after it.
func TestAimedExplorationOnTwoLinksGainsOnlyInTheFirstSeconds(t *testing.T) {
	scenario.Slow(t)
	for seed := 1; seed <= exploredSeeds; seed++ {
		paper, aimed := explored(t, []string{"two_link"}, seed)
		gain := func(seconds float64) float64 { return boundAfter(t, paper, seconds) / boundAfter(t, aimed, seconds) }
		early, late := gain(1.5), gain(exploredSeconds)
		left := boundAfter(t, paper, 3) / boundAfter(t, aimed, exploredSeconds)
		t.Logf("seed %d: aimed proves a bound %.2g times smaller after 1.5 s, and %.4g times after 15 s", seed, early, late)
		if !(early > 5 && late > 1 && left < 1.02) {
			t.Errorf("seed %d: wanted gains of 5 and 1, and 3 s of the paper's within 2%% of the best, not %.4g times it", seed, left)
		}
	}
}
