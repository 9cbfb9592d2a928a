package control

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
)

func read(text string, continuous bool) (*Reference, error) {
	w, err := ReadWaypoints(strings.NewReader(text), "t.csv", []string{"hinge"})
	if err != nil {
		return nil, err
	}
	return w.Reference([]bool{continuous})
}

func cosine(header, format string, rate, columns int) string {
	var text strings.Builder
	text.WriteString(header)
	for k := range 5*rate + 1 {
		t := float64(k) / float64(rate)
		fmt.Fprintf(&text, format, []any{100 + t, math.Cos(2 * t), -2 * math.Sin(2*t), -4 * math.Cos(2*t)}[:columns]...)
	}
	return text.String()
}

// A file's rounding must not turn into acceleration, which the feedforward would command.
func TestTrajectoriesAsPeopleSaveThem(t *testing.T) {
	const full = "time,hinge.position,hinge.velocity,hinge.acceleration\n"
	for name, c := range map[string]struct {
		text                   string
		position, acceleration float64
	}{
		"exact":                {cosine(full, "%v,%v,%v,%v\n", 1000, 4), 1e-8, 1e-5},
		"six decimals":         {cosine(full, "%.6f,%.6f,%.6f,%.6f\n", 1000, 4), 3e-6, 2e-3},
		"positions":            {cosine("time,hinge.position\n", "%v,%v\n", 1000, 2), 1e-8, 1e-3},
		"rounded positions":    {cosine("Swing test\n\nTime;Hinge.Position\n", "%.3f;%.6f\r\n", 1000, 2), 3e-6, 0.02},
		"four decimals":        {cosine("time,position\n", "%.2f,%.4f\n", 100, 2), 3e-4, 0.2},
		"without acceleration": {cosine("time\thinge.position\thinge.velocity\n", "%.9g\t%.9g\t%.9g\n", 100, 3), 1e-7, 1e-3},
	} {
		r, err := read(c.text, true)
		fixture.Check(t, err)
		for at := 0.0; at <= 5; at += 0.0007 {
			p := r.Point(at)
			if math.Abs(p.Position[0]-math.Cos(2*at)) > c.position || math.Abs(p.Acceleration[0]+4*math.Cos(2*at)) > c.acceleration {
				t.Fatalf("%s at %g s: errors %g and %g", name, at, p.Position[0]-math.Cos(2*at), p.Acceleration[0]+4*math.Cos(2*at))
			}
		}
	}
}

func TestPosesAreVisitedFromRestToRest(t *testing.T) {
	r, err := read("time,hinge.position\n0,0\n1,1\n2,1\n4,-1\n", false)
	fixture.Check(t, err)
	for at := 0.0; at <= 4; at += 0.01 {
		if q := r.Point(at).Position[0]; math.Abs(q) > 1+1e-12 {
			t.Fatalf("overshoot to %g", q)
		}
	}
	if r.Point(0).Velocity[0] != 0 || math.Abs(r.Point(4).Velocity[0]) > 1e-12 || r.Point(1.5).Position[0] != 1 {
		t.Error("the motion does not rest where it should")
	}
}

func TestBadTrajectoriesNameTheCause(t *testing.T) {
	for text, words := range map[string][]string{
		"time,hinge.postion\n0,0\n1,1\n":                                    {"t.csv", `"hinge.position"`, `nearest is "hinge.postion"`},
		"time,hinge.position\n0,0\n0,1\n":                                   {"t.csv:3", "must increase"},
		"time,hinge.position\n0,0\n1,inf\n":                                 {"t.csv:3", "hinge.position"},
		"time,hinge.position\n0,0\n":                                        {"two rows"},
		"time,hinge.position\n0,0\n5000,1\n":                                {"seconds"},
		cosine("time,hinge.velocity,hinge.position\n", "%v,%v,%v\n", 50, 3): {"not the derivative"},
	} {
		_, err := read(text, false)
		fixture.Fails(t, err, words...)
	}
}

func TestReferencesAreSmoothAndStoredExactly(t *testing.T) {
	m, _, base := setUp(t, "two_link")
	r, random, jerk := base.Detour([]Wave{{7, 0.3, 1}, {3, 0.2, 2}}), rand.New(rand.NewPCG(1, 0)), make([]float64, 2)
	for range 2000 {
		const h = 1e-5
		at := 5.2*random.Float64() - 0.1
		before, now, after := NewPoint(2), NewPoint(2), NewPoint(2)
		r.Continued(at-h, before)
		r.Continued(at, now)
		r.Continued(at+h, after)
		r.Jerk(at-h, at+h, jerk)
		for j := range jerk {
			if math.Abs((after.Position[j]-before.Position[j])/(2*h)-now.Velocity[j]) > 1e-6 ||
				math.Abs((after.Velocity[j]-before.Velocity[j])/(2*h)-now.Acceleration[j]) > 1e-2 ||
				math.Abs(after.Acceleration[j]-before.Acceleration[j])/(2*h) > jerk[j]+1e-4 {
				t.Fatalf("the derivatives disagree at %g s", at)
			}
		}
	}
	back, err := ParseReference(r.CSV(m.Names()), "r.csv", m.Names())
	fixture.Check(t, err)
	if back.CSV(m.Names()) != r.CSV(m.Names()) || r.Point(0).Position[0] != base.Point(0).Position[0] || r.Point(0).Velocity[1] != 0 {
		t.Error("the reference changed when stored, or the detour does not start on it")
	}
}

func TestAReferenceStaysAtItsEnds(t *testing.T) {
	r, err := read("time,position,velocity,acceleration\n0,0,1,0\n1,0.5,0,-2\n", false)
	fixture.Check(t, err)
	before, after := r.Point(-3).knot(0), r.Point(4).knot(0)
	if before != (knot{}) || math.Abs(after.q-0.5) > 1e-12 || after.v != 0 || after.a != 0 {
		t.Errorf("%v before the start, and %v after the end", before, after)
	}
}

func TestThePendulumsReferenceIsCos2t(t *testing.T) {
	if _, _, r := setUp(t, "pendulum"); math.Abs(r.Point(1.234).Position[0]-math.Cos(2.468)) > 1e-12 {
		t.Error(r.Point(1.234))
	}
}
