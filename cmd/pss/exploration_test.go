package main

import (
	"fmt"
	"math"
	"path"
	"slices"
	"sort"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/trace"
)

// Each comparison is the median of exploredSeeds robots, which explore for three episodes of 5 s.
const exploredSeeds, exploredSeconds = 5, 15

// explored returns the bound that one robot's first seconds prove, under the paper's exploration and under aimed.
func explored(t *testing.T, settings []string, seed int) (paper, aimed func(seconds float64) float64) {
	under := func(mode string) func(seconds float64) float64 {
		const noProofs = "certificate.method:=sampled" // after each episode, where nothing would read them
		own := []string{fmt.Sprint("seed:=", seed), "learning.episodes:=3", "exploration.mode:=" + mode, noProofs}
		run, bounds := scenario.Run(t, slices.Concat(settings, own)...), map[float64]float64{}
		return func(seconds float64) float64 {
			if bounds[seconds] == 0 {
				bounds[seconds] = boundAfter(t, run, seconds)
			}
			return bounds[seconds]
		}
	}
	return under("paper"), under("aimed")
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

// After a few seconds of either exploration, a bound is within 1% of what the assumptions alone leave, and the sooner
// the fewer parameters the arm has. So aiming gains much at first and little later, and saves more time on a larger arm.
func TestAimedExplorationGainsInTheFirstSeconds(t *testing.T) {
	scenario.Slow(t)
	const early = 1.5 // s
	times := []float64{1, early, 2, 2.5, 3, 4, 5, 7, 10, exploredSeconds}
	// Share is the most of the paper's time that aimed may take to come within 1% of the paper's last bound.
	// Where that is more than half, aimed must prove an early bound that is smaller by a gain.
	wanted := map[string]struct{ share, gain float64 }{"two_link": {1.25, 5}, "ur5": {0.9, 5}, "panda": {share: 0.5}}
	arms(t, func(t *testing.T, settings []string, _ []float64) {
		var earlyGains, lastGains, shares []float64
		for seed := 1; seed <= exploredSeeds; seed++ {
			paper, aimed := explored(t, settings, seed)
			target := min(1.01*paper(exploredSeconds), 0.02)
			needs := func(bound func(seconds float64) float64) float64 {
				return times[sort.Search(len(times)-1, func(i int) bool { return bound(times[i]) <= target })]
			}
			shares = append(shares, needs(aimed)/needs(paper))
			earlyGains = append(earlyGains, paper(early)/aimed(early))
			lastGains = append(lastGains, paper(exploredSeconds)/aimed(exploredSeconds))
			t.Logf("seed %d: %.3g rad takes %g s of the paper's exploration, and %g s of aimed; after %g s, they prove %.3g and %.3g",
				seed, target, needs(paper), needs(aimed), early, paper(early), aimed(early))
		}
		t.Logf("aimed takes %.2g of the time; its bounds are %.2g times smaller early, and %.4g at last", shares, earlyGains, lastGains)
		want := wanted[path.Base(t.Name())]
		gainsEarly := want.gain == 0 || median(earlyGains) >= want.gain
		if !(median(shares) <= want.share && gainsEarly && median(lastGains) > 1) {
			t.Errorf("wanted %+v in the median, and a smaller bound at last", want)
		}
	})
}
