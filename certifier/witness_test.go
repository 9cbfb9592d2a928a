package certifier_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/certifier/check"
	"pss_control/certifier/witness"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/trace"
)

// forger alters an honest witness, and holds what the checker then accepts against the truth.
type forger struct {
	problem certifier.Problem
	data    *trace.Data
	honest  *certifier.Certificate
}

func newForger(t testing.TB) *forger {
	o := scenario.Run(t, "rough", "learning.episodes:=2", "reference.duration:=2", "control.kp:=400", "control.kd:=32",
		"certificate.method:=sampled")
	f := &forger{problem: o.Problem(o.Initial), data: o.History.Data}
	f.problem.Witnessed = true
	var err error
	f.honest, _, err = f.problem.Certify(t.Context(), f.data)
	fixture.Check(t, err)
	if f.honest.Status != certifier.Proved {
		t.Fatal(f.honest.Reason)
	}
	return f
}

func (f *forger) rebuild(t testing.TB, alter func(w *witness.Witness)) (*check.Verdict, error) {
	w, err := witness.Parse(f.honest.Witness)
	fixture.Check(t, err)
	alter(w)
	return f.problem.Rebuild(t.Context(), f.data, w)
}

// holds requires that an altered witness gives no smaller bound. The honest one's programs are solved to the
// end and its tube is within 3% of the least, so nothing sound is much smaller; the campaigns hold it against true robots.
func (f *forger) holds(t testing.TB, alter func(w *witness.Witness)) (accepted bool) {
	const slack = 0.03
	verdict, err := f.rebuild(t, alter)
	if err != nil {
		return false
	}
	for k, bound := range verdict.Funnel.Error[0] {
		if honest := f.honest.Funnel.Error[0][k]; !(bound >= honest*(1-slack)) {
			t.Fatalf("an altered witness gives %g at entry %d, and the honest one %g", bound, k, honest)
		}
	}
	return true
}

func scaleWeights(c witness.Combination, factor float64) (scaled witness.Combination) {
	for index, weight := range c.All() {
		scaled = scaled.With(index, factor*weight)
	}
	return scaled
}

func scaleGuesses(w *witness.Witness, alter func(g *witness.Guess)) {
	var packed []byte
	for chunk := range slices.Chunk(w.Funnel.Guesses, witness.GuessBytes) {
		guess := witness.Unpack(chunk)
		alter(&guess)
		packed = guess.Pack(packed)
	}
	w.Funnel.Guesses = packed
}

// forgeries each change one kind of answer by a factor, throughout.
var forgeries = map[string]func(w *witness.Witness, factor float64){
	"shape": func(w *witness.Witness, factor float64) {
		for _, pass := range w.Set.Passes {
			floats.Scale(factor, pass.Ellipsoid.Shape)
		}
	},
	"shape and weights": func(w *witness.Witness, factor float64) {
		for _, pass := range w.Set.Passes {
			floats.Scale(factor, pass.Ellipsoid.Shape)
			pass.Ellipsoid.Weights = scaleWeights(pass.Ellipsoid.Weights, 1/(factor*factor))
		}
	},
	"centre": func(w *witness.Witness, factor float64) {
		floats.Scale(factor, w.Set.Passes[len(w.Set.Passes)-1].Ellipsoid.Centre)
	},
	"multipliers": func(w *witness.Witness, factor float64) {
		for _, series := range w.Funnel.Multipliers {
			for i := range series {
				series[i] = scaleWeights(series[i], factor)
			}
		}
	},
	"decay": func(w *witness.Witness, factor float64) { floats.Scale(factor, w.Funnel.DecayRates) },
	"push": func(w *witness.Witness, factor float64) {
		scaleGuesses(w, func(g *witness.Guess) { g.Push = g.Push.Scale(factor) })
	},
	"kick": func(w *witness.Witness, factor float64) {
		scaleGuesses(w, func(g *witness.Guess) { g.Kick *= factor })
	},
	"acceleration": func(w *witness.Witness, factor float64) {
		scaleGuesses(w, func(g *witness.Guess) { g.Acceleration *= factor })
	},
	"gap": func(w *witness.Witness, factor float64) { scaleGuesses(w, func(g *witness.Guess) { g.Gap *= factor }) },
	"load": func(w *witness.Witness, factor float64) {
		scaleGuesses(w, func(g *witness.Guess) { g.Load = g.Load.Scale(factor) })
	},
}

func TestTheCheckerRebuildsTheVerdictAndNoForgeryLowersIt(t *testing.T) {
	f := newForger(t)
	fixture.Check(t, f.problem.Verify(t.Context(), f.data, &f.honest.Verdict, f.honest.Witness, func(*check.Verdict) {}))
	for _, forge := range forgeries {
		for _, factor := range []float64{-1, 0, 0.01, 0.5, 0.9, 1.1, 3, 1e9, math.NaN(), math.Inf(1)} {
			f.holds(t, func(w *witness.Witness) { forge(w, factor) })
		}
	}
	for _, name := range []string{"push", "kick", "acceleration", "gap", "load"} {
		if f.holds(t, func(w *witness.Witness) { forgeries[name](w, 0.5) }) {
			t.Errorf("a tube was accepted with half of its %s", name)
		}
	}
	for name, alter := range map[string]func(w *witness.Witness){
		"a member outside the set": func(w *witness.Witness) { floats.Scale(1.5, w.Set.Member) },
		"too quick a decay":        func(w *witness.Witness) { forgeries["decay"](w, 3) },
		"a cell left out":          func(w *witness.Witness) { w.Funnel.Guesses = w.Funnel.Guesses[witness.GuessBytes:] },
		"no set":                   func(w *witness.Witness) { w.Set = nil },
		"a pass left out":          func(w *witness.Witness) { w.Set.Passes = w.Set.Passes[:1] },
		"no multipliers":           func(w *witness.Witness) { w.Funnel.Multipliers = nil },
	} {
		if f.holds(t, alter) {
			t.Errorf("a witness was accepted with %s", name)
		}
	}
}

// One forgery is applied, and the noise overwrites random places of the witness's binary answers.
func FuzzNoAlteredWitnessLowersTheBound(f *testing.F) {
	forger := newForger(f)
	names := slices.Sorted(maps.Keys(forgeries))
	f.Add(uint8(0), 1.0, uint64(1), []byte{0})
	f.Add(uint8(5), 0.99, uint64(2), []byte{0x80, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, kind uint8, factor float64, seed uint64, noise []byte) {
		random := rand.New(rand.NewPCG(seed, 1))
		forger.holds(t, func(w *witness.Witness) {
			forgeries[names[int(kind)%len(names)]](w, factor)
			answers := []witness.Combination{w.Funnel.Guesses}
			for _, pass := range w.Set.Passes {
				answers = append(append(answers, pass.Ellipsoid.Weights), pass.Multipliers...)
			}
			answers = append(answers, slices.Concat(w.Funnel.Multipliers...)...)
			for _, b := range noise {
				if answer := answers[random.IntN(len(answers))]; len(answer) > 0 {
					answer[random.IntN(len(answer))] = b
				}
			}
		})
	})
}

func TestNoWitnessSetsStatedAssumptionsAside(t *testing.T) {
	f := newForger(t)
	log := *f.data
	log.Provenance.Origin = trace.Log
	f.problem.Assume.PositionError, f.problem.Assume.VelocityError = []float64{0}, []float64{0}
	validated, _, err := f.problem.Certify(t.Context(), &log)
	fixture.Check(t, err)
	w, err := witness.Parse(validated.Witness)
	fixture.Check(t, err)
	_, err = f.problem.Rebuild(t.Context(), &log, w)
	fixture.Check(t, err)
	f.problem.Stated = func(name string) bool { return name == "assume.delay" }
	_, err = f.problem.Rebuild(t.Context(), &log, w)
	fixture.Fails(t, err, "stated assumptions aside")
}

func TestDefaultsProveNothingOfNoisyDataWhateverTheWitness(t *testing.T) {
	f := newForger(t)
	unstated := *f.data
	unstated.Provenance.Origin = trace.Log
	var w witness.Witness
	fixture.Check(t, json.Unmarshal([]byte(f.honest.Witness), &w))
	f.problem.Assume.PositionError, f.problem.Assume.VelocityError = []float64{0}, []float64{0}
	_, err := f.problem.Rebuild(t.Context(), &unstated, &w)
	fixture.Fails(t, err, "nothing was stated")
}
