package timing

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pss_control/config"
	"pss_control/internal/testkit/fixture"
	"pss_control/trace"
)

// lossy returns states at 1 kHz, of which a share is lost.
func lossy(t *testing.T, seed uint64, count int, share float64) *trace.Data {
	random, store, zero := rand.New(rand.NewPCG(seed, 0)), trace.NewStore(1), []float64{0}
	for k := range count {
		if random.Float64() >= share {
			store.Add(int64(k)*1e6, zero, zero, zero)
		}
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	return data
}

func TestMeasuredBucketsHoldEveryIntervalAndAreReached(t *testing.T) {
	data := lossy(t, 1, 2000, 0.1)
	measured, steps := Regular(data).WithLateness(data, 1, 0), slices.Collect(Steps(data))
	var burst, squaredBurst float64
	for from := range steps {
		var time, late, squared float64
		for _, step := range steps[from:] {
			lateness := max(step-0.001, 0)
			late, squared, time = late+lateness, squared+lateness*lateness, time+step
			between := time - steps[from] // from the first lateness to the last
			burst, squaredBurst = max(burst, late-measured.Late.Rate*between), max(squaredBurst, squared-measured.LateSquared.Rate*between)
		}
	}
	for _, ratio := range []float64{burst / measured.Late.Burst, squaredBurst / measured.LateSquared.Burst, measured.Late.Rate / 0.1} {
		if ratio > 1.15 || ratio < 0.85 {
			t.Errorf("%+v, where the data have bursts of %g and %g", measured, burst, squaredBurst)
		}
	}
	if burst > measured.Late.Burst*1.001 || squaredBurst > measured.LateSquared.Burst*1.001 {
		t.Errorf("bursts of %g and %g exceed %+v", burst, squaredBurst, measured)
	}
}

func TestDoubledLatenessHoldsOnOtherDays(t *testing.T) {
	data := lossy(t, 0, 100_000, 0.05)
	measured := Regular(data).WithLateness(data, 2, 30)
	for day := range uint64(10) {
		fixture.Check(t, measured.Check(lossy(t, 1+day, 50_000, 0.05)))
	}
}

func TestASpellOfLatenessIsNotChargedAsOneGap(t *testing.T) {
	store, zero := trace.NewStore(1), []float64{0}
	for k := range 100_000 {
		if k > 2000 || k%4 > 0 { // half a second is lost in all
			store.Add(int64(k)*1e6, zero, zero, zero)
		}
	}
	data, err := store.Snapshot()
	fixture.Check(t, err)
	measured := Regular(data).WithLateness(data, 2, 30)
	fixture.Check(t, measured.Check(data))
	if measured.Late.Cost(30) > 0.5 {
		t.Errorf("%+v", measured.Late)
	}
}

func TestEachWayOfBeingLateIsNamed(t *testing.T) {
	for words, c := range map[string]struct {
		assume config.Assume
		steps  []float64
	}{
		"assume.period allows 1 ms": {config.Assume{Period: 0.001}, []float64{0.001, 0.0004, 0.002}},
		"assume.gap allows 4 ms":    {config.Assume{Period: 0.001, Loss: 0.5, Gap: 0.003}, []float64{0.004, 0.001, 0.001, 0.005}},
		"beyond the share":          {config.Assume{Period: 0.001, Loss: 0.1, Gap: 0.003}, []float64{0.002, 0.002, 0.002, 0.002}},
	} {
		watch := Watch{Timing: Stated(&c.assume, 0.001, false)}
		for _, step := range c.steps[:len(c.steps)-1] {
			fixture.Check(t, watch.Step(step))
		}
		fixture.Fails(t, watch.Step(c.steps[len(c.steps)-1]), words)
	}
}
