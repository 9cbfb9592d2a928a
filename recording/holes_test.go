package recording

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"pss_control/config"
	"pss_control/trace"
)

var hingeOnly = Options{Joints: []string{"hinge"}}

// sineLog writes rows 4 ms apart. For each, reading says which row's measurements it has, or −1 if it is lost.
func sineLog(t *testing.T, header string, reading func(row int) int) string {
	log := []byte(header + "\n")
	for k := range 5000 {
		if at := 0.004 * float64(reading(k)); at >= 0 {
			log = fmt.Appendf(log, "%.3f,%v,%v,%v\n", 0.004*float64(k), math.Sin(3*at), 3*math.Cos(3*at), at)
		}
	}
	return save(t, "log.csv", log)
}

func TestLostAndStaleRowsLeaveOneSegmentWithTheRightImpulse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, reading := range map[string]func(int) int{
		"lossy": func(k int) int {
			if k%8 != 0 && random.Float64() < 0.4 {
				return -1
			}
			return k
		},
		"slow sensor": func(k int) int { return k - k%5 },
		"stale now and then": func(k int) int {
			if k%20 == 7 {
				return k - 1
			}
			return k
		},
	} {
		data, says := load(sineLog(t, "time,position,velocity,torque", reading), hingeOnly)
		stale := 0
		for s := range data.All() {
			if s.Offset > 0 || data.Timing().Longest < 0.008 {
				t.Fatalf("%s: %+v; %s", name, data.Timing(), says)
			}
			for k := range s.Len() - 5 {
				from, to := s.Time(k), s.Time(k+1)
				if math.Abs(s.Position(k)[0]-math.Sin(3*from)) > 1e-9 {
					stale++
				}
				if mean := (from + to - 0.004) / 2; stale == 0 && math.Abs(s.Effort(k)[0]-mean) > 1e-9 {
					t.Fatalf("%s: the torque from %g to %g s is %g, not %g", name, from, to, s.Effort(k)[0], mean)
				}
				if s.Held(k) != (to-from < 0.005) {
					t.Fatalf("%s: the step from %g to %g s counts as held: %t", name, from, to, s.Held(k))
				}
			}
		}
		if stale > 5 { // at a turning point, a repeat is as good as a fresh reading
			t.Errorf("%s: %d stale rows were kept", name, stale)
		}
		certain := must(data.Certain())
		for s := range certain.All() {
			if math.Abs(s.Time(s.Len()-1)-0.004*float64(s.Len()-1)) > 1e-9 {
				t.Fatalf("%s: certain data span a hole", name)
			}
		}
		if certain.Hash != data.Hash || certain.Timing().Longest != data.Timing().Longest {
			t.Errorf("%s: %+v", name, certain.Timing())
		}
	}
}

func TestFrozenStatesAreLeftOut(t *testing.T) {
	frozen := func(k int) int {
		if k > 1500 && k < 2500 {
			return 1500
		}
		return min(k, 4900)
	}
	data, says := load(sineLog(t, "time,position,velocity,torque", frozen), hingeOnly)
	for s := range data.All() {
		for k := range s.Len() {
			if at := seconds(s.Stamp(k)); math.Abs(s.Position(k)[0]-math.Sin(3*at)) > 1e-9 {
				t.Fatalf("kept a frozen state at %g s; %s", at, says)
			}
		}
	}
	if data.Samples < 3900 {
		t.Errorf("%d samples; %s", data.Samples, says)
	}
}

func TestProvenanceComesFromTheRecording(t *testing.T) {
	commanded := trace.Provenance{Origin: trace.Log}
	measured := trace.Provenance{Origin: trace.Log, MeasuredEffort: true}
	for _, c := range []struct {
		column, stated string
		want           trace.Provenance
	}{
		{"torque", "", trace.Provenance{Origin: trace.Log, UnstatedEffort: true}},
		{"torque", config.EffortCommand, commanded},
		{"torque", config.EffortMeasured, measured},
		{"tau_meas", "", measured},
		{"tau_con", "", commanded},
	} {
		o := hingeOnly
		o.Columns, o.Log.Effort = "hinge.effort="+c.column, c.stated
		o.Adjust = func(_, effort []float64) { effort[0] = -1 }
		data, says := load(sineLog(t, "time,position,velocity,"+c.column, func(k int) int { return k }), o)
		for s := range data.All() {
			if data.Provenance != c.want || (s.Effort(1)[0] == -1) == c.want.MeasuredEffort {
				t.Errorf("%+v: got %+v and the torque %v; %s", c, data.Provenance, s.Effort(1), says)
			}
		}
	}
	dir := filepath.Join(t.TempDir(), "bag")
	check(record(dir, 10, two.Joints, "/effort").Close())
	if data, says := load(dir, two); data.Provenance != commanded {
		t.Errorf("a bag with commands: %+v; %s", data.Provenance, says)
	}
	got, says := pair(Options{Adjust: func(_, _ []float64) { t.Error("a measured torque was adjusted") }},
		func(p *Pairer) {
			for k := range int64(5) {
				p.State(hinge(k*ms, 0, 0, 9), k*ms)
			}
		})
	if got.source != measured {
		t.Errorf("states alone: %+v; %s", got.source, says)
	}
}
