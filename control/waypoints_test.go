package control

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
)

// rowsOf returns waypoints of one joint.
func rowsOf(times []float64, columns ...[]float64) *Waypoints {
	w := &Waypoints{Names: []string{"hinge"}, Times: times, Joints: make([][3][]float64, 1)}
	copy(w.Joints[0][:], columns)
	return w
}

// extent is the range of the first joint's position between two times.
func extent(r *Reference, from, to float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for i := range 201 {
		q := r.Point(from + (to-from)*float64(i)/200).Position[0]
		low, high = min(low, q), max(high, q)
	}
	return low, high
}

func TestRandomUnevenRowsAreNeverLeft(t *testing.T) {
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 12))
		size, digits := math.Pow(10, -2*random.Float64()), []float64{1e2, 1e4, 1e15}[seed%3]
		times, positions := []float64{0}, []float64{0}
		for k := range 1 + random.IntN(25) {
			h := []float64{0.1, 0.1, 0.01 * math.Pow(400, random.Float64())}[random.IntN(3)]
			step := []float64{0, random.Float64(), random.NormFloat64(), random.Float64() / 50}[random.IntN(4)]
			times = append(times, times[k]+h)
			positions = append(positions, math.Round((positions[k]+size*step)*digits)/digits)
		}
		r, err := rowsOf(times, positions).Reference([]bool{false})
		fixture.Check(t, err)
		for k := range len(times) - 1 {
			allowed := min(4/digits, maxMisfit) + 1e-5*size
			if k > 0 && k+2 < len(times) && times[k+1]-times[k] < 0.25 {
				before, after := positions[k]-positions[k-1], positions[k+2]-positions[k+1]
				if before*after < 0 { // a peak may be rounded as a parabola through evenly spaced rows would
					allowed += max(math.Abs(before), math.Abs(after)) / 4
				}
			}
			low, high := extent(r, times[k], times[k+1])
			if low < min(positions[k], positions[k+1])-allowed || high > max(positions[k], positions[k+1])+allowed {
				t.Fatalf("seed %d: from %g to %g between the rows %v", seed, low, high, positions[k:k+2])
			}
		}
		last := len(times) - 1
		if r.Point(0).Position[0] != 0 || math.Abs(r.Point(times[last]).Position[0]-positions[last]) > 1e-9 {
			t.Fatalf("seed %d: the ends are not the rows'", seed)
		}
		deployed, lead, err := rowsOf(times, positions).RestToRest([]bool{false})
		fixture.Check(t, err)
		start, end := deployed.knots[0].knot(0), deployed.knots[len(deployed.knots)-1].knot(0)
		if start != (knot{}) || math.Abs(end.q-positions[last]) > 1e-9 || end.v != 0 || end.a != 0 || lead > easeTime {
			t.Fatalf("seed %d: deployed from %v to %v", seed, start, end)
		}
		for _, each := range []*Reference{r, deployed} {
			text := each.CSV([]string{"hinge"})
			back, err := ParseReference(text, "r.csv", []string{"hinge"})
			fixture.Check(t, err)
			if !slices.Equal(back.pieces, each.pieces) {
				t.Fatalf("seed %d: the reference changed when stored", seed)
			}
		}
	}
}

// pickAndPlace is a minimum-jerk move of that size from 0.4 to 0.9 s, and one back from 1.5 to 2 s, until 2.3 s.
func pickAndPlace(t, size float64) (k knot) {
	const duration = 0.5
	k.q = 0.7
	for start, way := range map[float64]float64{0.4: size, 1.5: -size} {
		x := min(max((t-start)/duration, 0), 1)
		k.q += way * x * x * x * (10 + x*(6*x-15))
		k.v += way * 30 * x * x * (1 - x) * (1 - x) / duration
		k.a += way * 60 * x * (1 - x) * (1 - 2*x) / (duration * duration)
	}
	return k
}

func TestDwellsAreExactlyAtRestAndMovesAreSmooth(t *testing.T) {
	for _, size := range []float64{0.002, 1} {
		for _, rate := range []int{20, 100, 1000} {
			for _, format := range []string{",%.6f", ",%.9g", ",%v"} {
				for columns := 1; columns <= 3; columns++ {
					text := "time," + strings.Join(fields[:columns], ",")
					for row := range 23*rate/10 + 1 {
						at := float64(row) / float64(rate)
						k := pickAndPlace(at, size)
						text += fmt.Sprint("\n", at) + fmt.Sprintf(strings.Repeat(format, columns), []any{k.q, k.v, k.a}[:columns]...)
					}
					r, err := read(text, false)
					fixture.Check(t, err)
					for at := 0.0003; at < 2.3; at += 0.0007 {
						got, want := r.Point(at).knot(0), pickAndPlace(at, size)
						peak := 23.1 * size // six decimals hide the first 2 ms of a move, and 5% of this with them
						if math.Abs(got.q-want.q) > 3e-6+1e-5*size || math.Abs(got.a-want.a) > 0.02+0.05*peak ||
							want.v == 0 && (got.v != 0 || got.a != 0) || got.v*want.v < 0 {
							t.Errorf("%g rad at %d Hz, %d columns of %s: %v at %.4f s, not %v", size, rate, columns, format, got, at, want)
							break
						}
					}
				}
			}
		}
	}
}

func TestSampledSinesKeepTheirPeaks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 200 {
		h := []float64{0.1, 0.05, 0.01, 0.002}[trial%4]
		frequency, phase := 0.5+3*random.Float64(), 7*random.Float64()
		var times, positions, velocities []float64
		for k := range int(4/h) + 1 {
			at := h * float64(k)
			times = append(times, at)
			positions = append(positions, math.Round(1e6*math.Sin(frequency*at+phase))/1e6)
			velocities = append(velocities, frequency*math.Cos(frequency*at+phase))
		}
		for _, given := range [][]float64{nil, velocities} {
			r, err := rowsOf(times, positions, given).Reference([]bool{false})
			fixture.Check(t, err)
			for at := 0.3; at < 3.7; at += 0.003 {
				got, want := r.Point(at).knot(0), math.Sin(frequency*at+phase)
				if math.Abs(got.q-want) > 2e-5 || math.Abs(got.a+frequency*frequency*want) > 0.05 {
					t.Fatalf("trial %d, %g s apart: %v at %g s, not %g", trial, h, got, at, want)
				}
			}
		}
	}
}

func TestStatedVelocitiesAreFollowedOrRefused(t *testing.T) {
	const header = "time,position,velocity\n"
	for _, rows := range []string{"0,0,0\n1,0.1,0.1\n2,0.2,0", "0,0,0\n1,1,0\n5,1.01,0", "0,0,1\n1,0,-1",
		"0,0,0\n1,1,0.5\n1.1,1.05,0.5\n3,0,0"} {
		w, err := ReadWaypoints(strings.NewReader(header+rows), "t.csv", []string{"hinge"})
		fixture.Check(t, err)
		r, err := w.Reference([]bool{false})
		fixture.Check(t, err)
		for k, at := range w.Times {
			got := r.Point(at).knot(0)
			if math.Abs(got.q-w.Joints[0][0][k])+math.Abs(got.v-w.Joints[0][1][k]) > 1e-9 {
				t.Errorf("%q: %v at %g s", rows, got, at)
			}
		}
	}
	for _, text := range []string{
		header + "0,0,0\n1,0.1,5.7\n2,0.2,0",
		header + "0,0,0\n1,0.001,0.057\n2,0.002,0",
		header + "0,0,0\n1,0.1,-0.1\n2,0.2,0",
		header + "0,0,1\n0.1,0.1,1\n0.2,0.2,57\n0.3,0.3,1",
		header + "0,0,0\n0.1,0.1,0\n0.2,0.2,0\n0.3,0.3,0",
		header + "0,0,1.3\n0.1,0.1,1.3\n0.2,0.2,1.3\n0.3,0.3,1.3",
		"time,position,velocity,acceleration\n0,0,0,34\n1,0.1,0,-34",
	} {
		_, err := read(text, false)
		fixture.Fails(t, err, "disagree")
	}
}

// A planner's motion ends at full deceleration, and the next begins after a pause without rows.
func TestAPlannedMotionComesToRestAtItsGoal(t *testing.T) {
	const text = "time,position,velocity,acceleration\n0,0,0,2\n0.1,0.01,0.2,2\n0.2,0.04,0.4,-2\n0.3,0.07,0.2,-2\n" +
		"0.4,0.08,0,-2\n3.4,0.08,0,-2\n3.5,0.07,-0.2,-2\n3.6,0.04,-0.4,2\n3.7,0.01,-0.2,2\n3.8,0,0,2\n"
	w, err := ReadWaypoints(strings.NewReader(text), "t.csv", []string{"hinge"})
	fixture.Check(t, err)
	r, lead, err := w.RestToRest([]bool{false})
	fixture.Check(t, err)
	low, high := extent(r, 0, 3.8)
	if lead != 0 || low < -1e-12 || high > 0.08+1e-12 || r.Point(2).knot(0) != (knot{q: 0.08}) ||
		math.Abs(r.Point(3.8).Acceleration[0]) > 1e-9 {
		t.Errorf("from %g to %g, ending at %v", low, high, r.Point(3.8))
	}
}

func TestARampIsEasedAlongItsPath(t *testing.T) {
	ramp := []float64{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1}
	r, lead, err := rowsOf(ramp, ramp).RestToRest([]bool{false})
	fixture.Check(t, err)
	for at := 0.0; at < r.Duration(); at += 0.001 {
		k := r.Point(at).knot(0)
		onTime := at < 2*lead || at > 1 || math.Abs(k.q-(at-lead)) < 1e-9
		if k.q < 0 || k.q > 1+1e-12 || k.v < -1e-9 || math.Abs(k.a) > 5.01 || !onTime {
			t.Fatalf("%v at %g s", k, at)
		}
	}
}

func TestAContinuousJointTakesTheShortWayAndSaysSo(t *testing.T) {
	for text, want := range map[string]float64{
		"time,position\n0,3\n3,-3":                   2*math.Pi - 3,
		"time,position\n0,0\n3,3.1416":               3.1416,
		"time,position,velocity\n0,0,2\n3,6,2":       6,
		"time,position,velocity\n0,3,0.1\n3,-3,0.1":  2*math.Pi - 3,
		"time,position\n0,3\n1,-3\n2,-1\n3,-1\n4,20": 20 - 4*math.Pi,
	} {
		r, err := read(text, true)
		fixture.Check(t, err)
		got := r.Point(r.Duration()).Position[0]
		asWritten := want == 6 || want == 3.1416
		if math.Abs(got-want) > 1e-9 || (len(r.Notes()) == 0) != asWritten {
			t.Errorf("%q ends at %g, not %g; %q", text, got, want, r.Notes())
		}
	}
}

func TestNoColumnIsDropped(t *testing.T) {
	for header, words := range map[string][]string{
		"time,hinge.position,hinge.vel":          {`"hinge.vel"`, `"hinge.velocity"`},
		"time,hinge.position,finger.position":    {`"finger.position"`, "joints hinge"},
		"time,hinge.position,position":           {`"position"`},
		"time,hinge.position,hinge.acceleration": {"no velocities"},
	} {
		_, err := read(header+"\n0,0,0\n1,1,1\n", false)
		fixture.Fails(t, err, words...)
	}
}

func TestAReferenceOfVersion1KeepsItsHash(t *testing.T) {
	const stored = "time,=a.position,=a.velocity,=a.acceleration," +
		`"-b c.position","-b c.velocity","-b c.acceleration"` + "\n0,0,0,0,0,0,0\n1,0.5,0,0,-1,0,0\n"
	names := []string{"=a", "-b c"}
	reference, err := ParseReference(stored, "reference.csv", names)
	fixture.Check(t, err)
	if reference.Hash(names) != Hash(stored) {
		t.Errorf("the hash is not that of the stored file; it is now written as %s", reference.CSV(names))
	}
}

func TestOddJointNamesSurviveAndStayText(t *testing.T) {
	names := []string{`a"b`, "=1+1", "'=x", "-c, d", "'e"}
	rest := Rest(make([]float64, len(names)))
	text := NewReference([]float64{0, 1}, []Point{rest, rest}).CSV(names)
	_, err := ParseReference(text, "r.csv", names)
	fixture.Check(t, err)
	if strings.Contains(text, ",=") || strings.Contains(text, `,"-`) {
		t.Errorf("a spreadsheet would evaluate %s", text)
	}
}
