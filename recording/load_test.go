package recording

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pss_control/msgs"
	"pss_control/trace"
)

const epoch = 1_700_000_000_123_456_789

var two = Options{Joints: []string{"joint1", "joint2"}}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// triangle is the motion that testdata/peer.py records.
func triangle(k int, joints []string) (*msgs.JointState, *msgs.Float64MultiArray) {
	state, command := &msgs.JointState{Header: msgs.Header{Stamp: epoch + int64(k)*ms}, Name: joints}, array()
	for j := range joints {
		phase := float64(k%2048 - 1024)
		state.Position = append(state.Position, float64(j)/8+math.Abs(phase)/1024)
		state.Velocity = append(state.Velocity, math.Copysign(1000.0/1024, phase))
		command.Data = append(command.Data, float64(j)/8+float64(k%17))
	}
	return state, command
}

func record(dir string, states int, joints []string, commandTopics ...string) *Writer {
	w := must(Create(dir))
	for k := range states {
		state, command := triangle(k, joints)
		check(w.Write("joint_states", state.Stamp, state))
		for _, topic := range commandTopics {
			check(w.Write(topic, state.Stamp, command))
		}
	}
	return w
}

func load(path string, o Options) (*trace.Data, string) {
	store := trace.NewStore(len(o.Joints))
	notes, err := Load(path, o, store)
	return must(store.Snapshot()), fmt.Sprint(notes, " error: ", err)
}

func triangleHash(states int) string {
	store := trace.NewStore(2)
	for k := range states {
		state, command := triangle(k, two.Joints)
		store.Add(state.Stamp, state.Position, state.Velocity, command.Data)
	}
	return must(store.Snapshot()).Hash
}

func save(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	check(os.WriteFile(path, content, 0o600))
	return path
}

func TestBagAndLogHoldTheSameSamples(t *testing.T) {
	const states = 9000
	run, log := t.TempDir(), []byte("time,pos1,pos2,vel1,vel2,tau1,tau2\n")
	check(record(filepath.Join(run, "bag"), states, two.Joints, "/effort").Close())
	for k := range states {
		s, c := triangle(k, two.Joints)
		log = fmt.Appendf(log, "%d.%09d,%g,%g,%g,%g,%g,%g\n", s.Stamp/1e9, s.Stamp%1e9,
			s.Position[0], s.Position[1], s.Velocity[0], s.Velocity[1], c.Data[0], c.Data[1])
	}
	whole, cut := save(t, "log.csv", log), save(t, "cut.csv", append(log, "17,0."...))
	for _, path := range []string{run, filepath.Join(run, "bag", bagFile), whole, cut} {
		if data, says := load(path, two); data.Hash != triangleHash(states) {
			t.Errorf("%s: %d samples; %s", path, data.Samples, says)
		}
		in := must(Inspect(path, Options{}))
		if joint := in.Joints["joint2"]; in.Data == nil || in.Data.Hash != triangleHash(states) || in.StateRate != 1000 ||
			*joint != (JointSummary{states, [2]float64{0.125, 1.125}}) {
			t.Errorf("%s: %s", path, must(json.Marshal(in)))
		}
	}
}

func TestEpochTimes(t *testing.T) {
	for _, text := range []string{"1700000000.001", "1700000000,001000000", "1.700000000000999928e+09", "1700000000.000999927521"} {
		if got := nanoseconds([]byte(text), 1700000000.001, 9); got != 1700000000001000000 {
			t.Errorf("%s: %d", text, got)
		}
	}
}

func TestColumns(t *testing.T) {
	for _, c := range []struct{ header, mapping, want string }{
		{"time,position,velocity,torque", "", "[] error: <nil>"},
		{"Time (s),hinge.position,x,hinge.effort", "", "central differences"},
		{"when,a,b,c", "time=when, hinge.position=a,hinge.velocity=b,hinge.effort=c", "[] error: <nil>"},
		{"time,pos_meas1,tau_con1,tau_meas1", "", "--columns 'hinge.effort=tau_con1'"},
		{"time,pos_des1,vel1,tau1", "", "no column for hinge.position"},
		{"time,pos1,pos2,tau1", "", "The header is: time, pos1, pos2, tau1"},
		{"time,position (deg),velocity,torque", "", "[] error: <nil>"},
		{"time,position,velocity,torque", "hing.effort=torque", "none of"},
		{"time,position,velocity,torque", "hinge.effort=position", "cannot be both"},
	} {
		path := save(t, "log.csv", []byte(c.header+"\n0,0,0,1\n0.01,0,0,1\n0.02,0,0,1\n0.03,0,0,1\n"))
		if _, says := load(path, Options{Joints: []string{"hinge"}, Columns: c.mapping}); !strings.Contains(says, c.want) {
			t.Errorf("%s: got %s, want %s", c.header, says, c.want)
		}
	}
}

func TestTopicChoice(t *testing.T) {
	for topics, want := range map[string]string{
		"/left/commands /right/commands":                 "/left/commands, /right/commands; name one",
		"/position_controller/commands":                  "torque is missing",
		"/position_controller/commands /debug /x/effort": "[] error: <nil>",
		"/u": "took /u for torque",
	} {
		dir := t.TempDir()
		check(record(dir, 10, two.Joints, strings.Fields(topics)...).Close())
		if _, says := load(dir, two); !strings.Contains(says, want) {
			t.Errorf("%s: got %s, want %s", topics, says, want)
		}
	}
}

func TestOwnSamplesComeFirst(t *testing.T) {
	dir, o := t.TempDir(), Options{Joints: []string{"hinge"}, Adjust: func(_, _ []float64) { t.Error("adjusted") }}
	w := record(dir, 10, o.Joints, "/effort")
	check(w.Write("/pss/samples", epoch, batch(0, 3, msgs.Samples{})))
	check(w.Write("/pss/samples", epoch, batch(4, 2, msgs.Samples{})))
	check(w.Close())
	if data, says := load(dir, o); data.Samples != 5 || !strings.Contains(says, "1 samples on /pss/samples were lost") {
		t.Errorf("%d samples; %s", data.Samples, says)
	}
	if _, says := load(dir, Options{Joints: []string{"other"}}); !strings.Contains(says, "the run moved the joints") {
		t.Error(says)
	}
	count := 0
	check(ReadSamples(dir, func(m *msgs.Samples) error { count += len(m.Stamp); return nil }))
	if count != 5 {
		t.Errorf("visited %d samples", count)
	}
}

func TestFlushedBagReadsAndOutputIsDeterministic(t *testing.T) {
	var files [][]byte
	for _, dir := range []string{t.TempDir(), t.TempDir()} {
		w := record(dir, 100, two.Joints, "/effort")
		check(w.Flush())
		if data, says := load(dir, two); data.Hash != triangleHash(100) || !strings.Contains(says, "cut short; 200 whole messages") {
			t.Errorf("%d samples; %s", data.Samples, says)
		}
		check(w.Close())
		files = append(
			files,
			append(must(os.ReadFile(filepath.Join(dir, bagFile))), must(os.ReadFile(filepath.Join(dir, "metadata.yaml")))...),
		)
		if _, err := Create(dir); err == nil {
			t.Error("overwrote a bag")
		}
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("equal runs gave different files")
	}
}

// smallBag has several chunks, with a state and its command parted between them.
func smallBag(t testing.TB) []byte {
	dir := t.TempDir()
	w := record(dir, 2, two.Joints, "/effort")
	for k := 2; k < 5; k++ {
		state, command := triangle(k, two.Joints)
		check(w.Write("joint_states", state.Stamp, state))
		check(w.Flush())
		check(w.Write("/effort", state.Stamp, command))
	}
	check(w.Close())
	return must(os.ReadFile(filepath.Join(dir, bagFile)))
}

func TestDamageIsNeverData(t *testing.T) {
	whole, path := smallBag(t), save(t, bagFile, nil)
	for at := 0; at < len(whole); at += 3 {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		for _, content := range [][]byte{whole[:at], flipped} {
			check(os.WriteFile(path, content, 0o600))
			data, says := load(path, two)
			if strings.HasSuffix(says, "<nil>") &&
				(data.Hash != triangleHash(data.Samples) || data.Samples < 5 && !strings.Contains(says, "cut short")) {
				t.Fatalf("damage at byte %d of %d gave %d samples; %s", at, len(content), data.Samples, says)
			}
		}
	}
}

// BenchmarkLoad loads the bag that PSS_BENCH_BAG names, or else 100 s of six joints at 1 kHz.
func BenchmarkLoad(b *testing.B) {
	path := cmp.Or(os.Getenv("PSS_BENCH_BAG"), b.TempDir())
	if os.Getenv("PSS_BENCH_BAG") == "" {
		check(record(path, 100_000, strings.Fields("a b c d e f"), "/effort").Close())
	}
	in := must(Inspect(path, Options{}))
	if in.Data == nil {
		b.Fatal(in.Missing)
	}
	o, states := Options{Joints: in.JointNames}, in.Data.Samples
	for b.Loop() {
		must(Load(path, o, trace.NewStore(len(o.Joints))))
	}
	b.ReportMetric(float64(states*b.N)/b.Elapsed().Seconds(), "samples/s")
}
