package recording

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"pss_control/msgs"
	"pss_control/trace"
)

const ms = 1_000_000

// script writes down what a sink receives: milliseconds:effort, | for a break, ? for a bridge and ~ for a gap.
type script struct {
	text               string
	position, velocity []float64
	source             trace.Provenance
}

func (s *script) Add(stamp int64, position, velocity, effort []float64) {
	s.text += fmt.Sprintf(" %d:%g", stamp/ms, effort[0])
	s.position, s.velocity = append(s.position, position[0]), append(s.velocity, velocity[0])
}
func (s *script) Break()                  { s.text = strings.TrimSuffix(s.text, " |") + " |" }
func (s *script) Bridge()                 { s.text += " ?" }
func (s *script) From(p trace.Provenance) { s.source = p }
func (s *script) Gap(seconds float64)     { s.text += fmt.Sprint(" ~", seconds) }
func (s *script) String() string          { return strings.Trim(s.text, " |") }

func hinge(stamp int64, q, v, measured float64) *msgs.JointState {
	return &msgs.JointState{
		Header: msgs.Header{
			Stamp: stamp,
		},
		Name:     []string{"hinge"},
		Position: []float64{q},
		Velocity: []float64{v},
		Effort:   []float64{measured},
	}
}

func array(values ...float64) *msgs.Float64MultiArray { return &msgs.Float64MultiArray{Data: values} }

func pair(o Options, play func(*Pairer)) (*script, string) {
	if o.Joints == nil {
		o.Joints = []string{"hinge"}
	}
	s := &script{}
	p := NewPairer(o, s)
	play(p)
	notes, err := p.Close()
	return s, fmt.Sprint(notes, " error: ", err)
}

// Events are s<ms>[,position[,effort[,log ms]]] for a state at rest and c<effort>[,log ms] for a command.
func TestPairing(t *testing.T) {
	for _, c := range []struct{ events, want, says string }{
		{"s1 c1 s2 c2 s3 c3", "1:1 2:2 3:3", "[] error: <nil>"},
		{"s1,0,9 s2,0,9 c2 s3 s4 c4", "2:2 3:2 4:4", "stays in force"},
		{"s1 c1 s2 c2 s2,0.001 c3 s3 c4 s1 c5 s2", "1:1 2:2 | 2:3 3:4 | 1:5 2:5", "2 frozen"},
		{"s1 c1 s2 c1 s3 c1 s5 c5 s6", "1:1 2:1 3:2 ? 5:5 6:5", "bridged 1 holes"},
		{"s1 c1 s2 s3 s5 c5 s6", "1:1 2:1 ? 3:2 ? 5:5 6:5", "bridged 1 holes"},
		{"s2,0,1 c1,2 s2,0,2 c3,3 s4 c5,4 s6", "2:2 ? 4:5 6:5", "recorded twice"},
		{"s1 c1,1 s2 c1,2 s3 c2,3 c8,4 s5 c1,5 s6", "1:1 2:1 3:5 ? 5:1 6:1", "bridged 1 holes"},
		{"s1 c1 s2 c2 s3 s4 c4 s5 c5 s6 c6", "1:1 2:2 3:2 ? 4:4 5:5 6:6", "stays in force"},
		{"s1 c1 s1 c1 s2 c2 s2 c2 s3 c3", "1:1 2:2 3:3", "2 states that were recorded twice"},
		{"s1 c1 s2 c1 s3 c1 s53 c1 s54", "1:1 2:1 3:1 | ~0.05 53:1 54:1", "1 gaps"},
		{"s1 c1 s2 s3 s500 s501 c2 s502", "1:1 2:1 ? 3:1 | 501:2 502:2", "1 pauses"},
		{"s1 c1 s2 s3,1 s4,1", "1:1 2:1 | 3:1 4:1", "1 position jumps"},
		{"s1 c1 s2 s3,1 s4,1 s5 s6", "1:1 2:1 | 5:1 6:1", "1 stray"},
		{"s1 c1 s2 s3,NaN s4 s5 s6 cInf s7 s8 c2 s9", "1:1 2:1 | 4:1 5:1 | 8:2 9:2", "left out 3 states"},
		{"s4 c1,4 s8 c2,8 c6,11 s12 c1,12", "4:1 8:3 ? 12:1", "averaged by log time"},
		{"s1 c1 s2 c2 c6 s3,0,0,2 c3 s4", "1:1 2:2 | 3:3 4:3", "cannot weigh"},
		{"s1,0,7 s2,0,8 s3,0,8 s5,0,9 s6,0,9", "1:7 2:8 3:8.25 ? 5:9 6:9", "effort field"},
		{"s1 s2 s3", "", "torque is missing"},
		{"s1 cNaN s2 cNaN s3", "", "such as the torque of hinge"},
		{"s1,1 c1 s2,1 s3 s4,1 s5,1 s6 s7,1 s8,1 s9 s10,1", "", "second source"},
	} {
		got, says := pair(Options{}, func(p *Pairer) {
			var logged int64 // the latest state's log time
			for event := range strings.FieldsSeq(c.events) {
				var v [4]float64
				n, _ := fmt.Sscanf(event[1:], "%g,%g,%g,%g", &v[0], &v[1], &v[2], &v[3])
				switch {
				case event[0] == 's':
					logged = int64(cmp.Or(v[3], v[0])) * ms
					p.State(hinge(int64(v[0])*ms, v[1], 0, v[2]), logged)
				case n == 2:
					p.CommandAt(array(v[0]), int64(v[1])*ms)
				default:
					p.CommandAt(array(v[0]), logged)
				}
			}
		})
		if got.String() != c.want || !strings.Contains(says, c.says) {
			t.Errorf("%s: got %q, %s; want %q, %s", c.events, got, says, c.want, c.says)
		}
	}
}

func TestJointsAreMatchedByName(t *testing.T) {
	got, says := pair(Options{Joints: []string{"a", "b"}, CommandOrder: []string{"b", "finger", "a"}}, func(p *Pairer) {
		state := func(k int64, names string, positions ...float64) {
			p.State(&msgs.JointState{
				Header: msgs.Header{
					Stamp: k * ms,
				},
				Name:     strings.Fields(names),
				Position: positions,
				Velocity: make([]float64, len(positions)),
			}, k*ms)
		}
		state(1, "a b", 1, 2)
		state(1, "finger", 5)
		p.CommandAt(array(20, 0, 10), ms)
		state(2, "b finger a", 2, 5, 1)
		p.NamedCommandAt(&msgs.JointState{Name: []string{"b", "a"}, Effort: []float64{21, 11}}, 2*ms)
		state(3, "a b finger", 1, 2)
	})
	if got.String() != "1:10 2:11" || fmt.Sprint(got.position) != "[1 1]" {
		t.Errorf("got %s at %v; %s", got, got.position, says)
	}
}

// swing plays a wrapping motion over several blocks, after an edit of each state.
func swing(edit func(k int, m *msgs.JointState)) (*script, string) {
	return pair(Options{Continuous: []bool{true}}, func(p *Pairer) {
		for k := range 3 * lookahead {
			time := float64(k) / 1000
			m := hinge(int64(k)*ms, math.Remainder(5*math.Sin(time), 2*math.Pi)-8*math.Pi, 5*math.Cos(time), 3)
			edit(k, m)
			p.State(m, int64(k)*ms)
			if k > 0 {
				p.CommandAt(array(1), int64(k)*ms)
			}
		}
	})
}

func TestMotionIsRecovered(t *testing.T) {
	for want, edit := range map[string]func(int, *msgs.JointState){
		"error: <nil>":        func(int, *msgs.JointState) {},
		"central differences": func(_ int, m *msgs.JointState) { m.Velocity = nil },
		"always zero":         func(_ int, m *msgs.JointState) { m.Velocity[0] = 0 },
		"log times":           func(_ int, m *msgs.JointState) { m.Stamp = 0 },
	} {
		got, says := swing(edit)
		if !strings.Contains(says, want) || strings.Contains(got.String(), "|") || len(got.position) < 3*lookahead-3 {
			t.Fatalf("%s: %d samples; %s", want, len(got.position), says)
		}
		first := (3*lookahead - len(got.position) + 1) / 2
		for k, q := range got.position {
			if time := float64(first+k) / 1000; math.Abs(q-5*math.Sin(time)) > 1e-12 || math.Abs(got.velocity[k]-5*math.Cos(time)) > 1e-6 {
				t.Fatalf("%s: sample %d is %g, %g", want, k, q, got.velocity[k])
			}
		}
	}
}

func TestFalseMotionIsRefused(t *testing.T) {
	for want, edit := range map[string]func(int, *msgs.JointState){
		"does not match": func(_ int, m *msgs.JointState) { m.Velocity[0] *= 180 / math.Pi },
		"second source": func(k int, m *msgs.JointState) {
			if k%100 == 0 {
				m.Position[0], m.Velocity = 0, nil
			}
		},
		"two sources or clocks": func(k int, m *msgs.JointState) {
			if k < 2*lookahead {
				m.Stamp = 0
			}
		},
	} {
		if _, says := swing(edit); !strings.Contains(strings.Split(says, "error: ")[1], want) {
			t.Errorf("got %s, want %s", says, want)
		}
	}
}

func TestLateCommandsOverruleMeasuredEffort(t *testing.T) {
	got, says := pair(Options{Adjust: func(_, effort []float64) { effort[0] *= 2 }}, func(p *Pairer) {
		for k := range int64(5002) {
			p.State(hinge(k*ms, 0, 0, 9), k*ms)
			if k == 5000 {
				p.CommandAt(array(1), k*ms)
			}
		}
	})
	if got.String() != "5000:2 5001:2" {
		t.Errorf("got %.60s; %s", got, says)
	}
}

func batch(sequence uint64, count int, m msgs.Samples) *msgs.Samples {
	m.Sequence, m.Position, m.Velocity, m.Effort = sequence, make([]float64, count), make([]float64, count), make([]float64, count)
	for k := range count {
		m.Stamp = append(m.Stamp, (int64(sequence)+int64(k))*ms)
	}
	return &m
}

func TestFeed(t *testing.T) {
	got, plain, second := &script{}, msgs.Samples{}, msgs.Samples{Number: 2}
	feed, fresh := NewFeed(1, got), ""
	broken, short := batch(8, 1, second), batch(8, 1, second)
	broken.Effort[0], short.Velocity = math.NaN(), nil
	for _, m := range []*msgs.Samples{
		batch(0, 2, msgs.Samples{First: true}), batch(0, 2, plain), batch(1, 2, msgs.Samples{First: true}), batch(5, 1, plain),
		batch(6, 0, msgs.Samples{Outcome: "finished"}), batch(6, 0, msgs.Samples{Outcome: "finished"}), batch(6, 1, plain),
		batch(7, 1, second), broken, short, batch(8, 1, msgs.Samples{Number: 2, First: true, Gap: 0.02}),
	} {
		isFresh, err := feed.Add(m)
		fresh += map[[2]bool]string{{true, false}: "y", {false, false}: "n", {false, true}: "e"}[[2]bool{isFresh, err != nil}]
	}
	if got.String() != "0:0 1:0 2:0 | 5:0 | 6:0 | 7:0 ~0.02 8:0" || fresh != "ynyyynyyeey" || feed.Lost != 2 {
		t.Errorf("got %s, %s, %d lost", got, fresh, feed.Lost)
	}
}
