package control

import (
	"math"
	"math/rand/v2"
	"testing"
)

func wavy(random *rand.Rand) *Reference {
	frequency := 1 + 2*random.Float64()
	return Sample(1, 4, func(t float64, p Point) {
		sin, cos := math.Sincos(frequency * t)
		p.set(0, knot{sin, frequency * cos, -frequency * frequency * sin})
	})
}

func apart(a, b Point) float64 {
	return max(math.Abs(a.Position[0]-b.Position[0]), math.Abs(a.Velocity[0]-b.Velocity[0]), math.Abs(a.Acceleration[0]-b.Acceleration[0]))
}

func TestAHaltKeepsThePastAndThePath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		r := wavy(random)
		at := r.Cut(0.1 + 2.9*random.Float64())
		halted := r.Halted(at)
		for when := 0.0; when <= at; when += 0.0037 {
			if d := apart(r.Point(when), halted.Point(when)); d > 1e-7 {
				t.Fatalf("a halt at %g changes the motion at %g by %g", at, when, d)
			}
		}
		end, jerk := halted.Point(halted.Duration()), []float64{0}
		halted.Jerk(0, halted.Duration(), jerk)
		if d := apart(end, Rest(r.Point((at+halted.Duration())/2).Position)); d > 1e-7 || jerk[0] > 300 {
			t.Fatalf("a halt at %g ends %g from rest on the path, with a jerk of %g", at, d, jerk[0])
		}
	}
}

func TestAJoinBeginsAtItsPointAndFadesOut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		r, from := wavy(random), wavy(random).Point(random.Float64())
		r = r.From(r.Cut(0.5 * random.Float64()))
		joined := r.Joined(from)
		end := joined.Duration()
		if apart(joined.Point(0), from) > 1e-9 || apart(joined.Point(end), r.Point(end)) > 1e-7 {
			t.Fatalf("it goes from %v to %v", joined.Point(0), joined.Point(end))
		}
	}
}
