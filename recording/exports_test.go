package recording

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pss_control/config"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/recording/mcap"
	"pss_control/trace"
)

const exportRows = 1500

// truth is the motion that every export below holds, 4 ms apart.
func truth(k int) (q, v, u [2]float64) {
	for j := range q {
		sin, cos := math.Sincos(0.004 * float64(k*(2+j)))
		q[j], v[j], u[j] = sin, float64(2+j)*cos, float64(j)+float64(k%7)
	}
	return q, v, u
}

func export(header string, row func(k int, q, v, u [2]float64) string) []byte {
	text := []byte(header)
	for k := range exportRows {
		q, v, u := truth(k)
		text = append(text, row(k, q, v, u)+"\n"...)
	}
	return text
}

func cells(values ...any) string {
	return strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(values...)), " ", ",")
}

// stated returns the options for two joints under those parameters.
func stated(t *testing.T, assignments ...string) Options {
	c, o := config.Default(), two
	for _, assignment := range assignments {
		fixture.Check(t, c.Override(assignment))
	}
	o.Log = c.Log
	return o
}

func isTruth(t *testing.T, name string, data *trace.Data, says string) {
	t.Helper()
	if data.Samples != exportRows || !strings.HasSuffix(says, "<nil>") {
		t.Fatalf("%s: %d samples; %s", name, data.Samples, says)
	}
	for s := range data.All() {
		for k := range s.Len() {
			q, v, u := truth(k)
			for j := range q {
				misfit := math.Abs(s.Position(k)[j]-q[j]) + math.Abs(s.Velocity(k)[j]-v[j]) + math.Abs(s.Effort(k)[j]-u[j])
				if misfit > 1e-9 || math.Abs(s.Time(k)-0.004*float64(k)) > 1e-9 {
					t.Fatalf("%s: row %d is %g, %v, %v, %v", name, k, s.Time(k), s.Position(k), s.Velocity(k), s.Effort(k))
				}
			}
		}
	}
}

func epochAt(k int) string { return fmt.Sprintf("%d.%03d", 1_750_000_000+k/250, k%250*4) }

func TestExportsAndUnitsGiveTheSameSamples(t *testing.T) {
	const (
		own     = "time,joint1.position,joint2.position,joint1.velocity,joint2.velocity,joint1.effort,joint2.effort\n"
		plotted = "__time,/a/joint_states/joint1/position,/a/joint_states/joint2/position,/a/joint_states/joint1/velocity," +
			"/a/joint_states/joint2/velocity,/a/joint_states/joint1/effort,/a/joint_states/joint2/effort"
		degrees = 180 / math.Pi
	)
	for name, c := range map[string]struct {
		header     string
		row        func(k int, q, v, u [2]float64) string
		parameters []string
		measured   bool
	}{
		"PlotJuggler": {header: plotted + ",/desired/joint1/position\n", measured: true,
			row: func(k int, q, v, u [2]float64) string {
				return cells(epochAt(k), q[0], q[1], v[0], v[1], u[0], u[1]) + ",\n" + epochAt(k) + "7,,,,,,,0.25"
			}},
		"PlotJuggler with stamps and commands": {
			header: plotted + ",/a/joint_states/header/stamp,/effort_controller/commands/data[0],/effort_controller/commands/data[1]\n",
			row: func(k int, q, v, u [2]float64) string {
				return cells(fmt.Sprint(epochAt(k), k%5), q[0], q[1], v[0], v[1], 9, 9, epochAt(k)) + ",,\n" +
					epochAt(k) + "7,,,,,,,," + cells(u[0], u[1])
			},
		},
		"topic echo": {header: "WARNING: topic is not published yet\n", measured: true,
			row: func(k int, q, v, u [2]float64) string {
				stamp := cells(1_750_000_000+k/250, k%250*4*ms)
				return stamp + ",base,joint2,joint1," + cells(q[1], q[0], v[1], v[0], u[1], u[0]) + "\n" + stamp + ",,finger,0.1,,"
			}},
		"no header, no time": {
			parameters: []string{"log.rate:=250", "log.columns:=[position=1-2, velocity=3-4, joint1.effort=6, joint2.effort=5]"},
			row:        func(_ int, q, v, u [2]float64) string { return cells(q[0], q[1], v[0], v[1], u[1], u[0]) },
		},
		"nanoseconds, counts and rpm": {
			header: own,
			parameters: []string{
				"log.time_unit:=ns", "log.position_unit:=[count, deg]", "log.counts_per_turn:=4096", "log.velocity_unit:=rpm",
			},
			row: func(k int, q, v, u [2]float64) string {
				return cells(epoch+int64(k)*4*ms, q[0]*2048/math.Pi, q[1]*degrees, v[0]*30/math.Pi, v[1]*30/math.Pi, u[0], u[1])
			},
		},
		"units in the header": {
			header: "time (ms),joint1.position [deg],joint2.position [rad],joint1.velocity [deg/s],joint2.velocity,tau1 " +
				"(Nm),joint2.torque\n",
			parameters: []string{"log.columns:=joint1.effort=6"},
			row: func(k int, q, v, u [2]float64) string {
				return cells(4*k, q[0]*degrees, q[1], v[0]*degrees, v[1], u[0], u[1])
			},
		},
		"a row of units": {
			header: own + "[s],[deg],[rad],[rad/s],[rpm],[Nm],-\n",
			row: func(k int, q, v, u [2]float64) string {
				return cells(epochAt(k), q[0]*degrees, q[1], v[0], v[1]*30/math.Pi, u[0], u[1])
			},
		},
		// The second motor turns with both joints, so it also bears some of the first one's torque.
		"motors' currents": {
			header: own,
			parameters: []string{
				"log.gear_ratio:=[50, -80]", "log.coupling:=joint2 joint1 0.5", "log.torque_constant:=[0.1, 0.2]",
				"log.zero_offset:=[0, 1]", "log.effort_sign:=[1, -1]", "log.position_sign:=[-1, 1]",
			},
			row: func(k int, q, v, u [2]float64) string {
				return cells(epochAt(k), -50*q[0], -80*(q[1]-1+q[0]/2), -50*v[0], -80*(v[1]+v[0]/2), (u[0]-u[1]/2)/50/0.1,
					u[1]/80/0.2)
			},
		},
	} {
		path := save(t, "log.csv", export(c.header, c.row))
		data, says := load(path, stated(t, c.parameters...))
		isTruth(t, name, data, says)
		if data.Provenance.MeasuredEffort != c.measured {
			t.Errorf("%s: %+v", name, data.Provenance)
		}
		if c.parameters != nil {
			continue
		}
		if in := must(Inspect(path, Options{})); in.Joints["joint2"] == nil || in.Data == nil {
			t.Errorf("%s without a model: %v; %q", name, in.Joints, in.Missing)
		}
	}
}

func TestFilesSideBySide(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string][]byte{
		"q.csv":     export("Joint2,Joint1\n", func(_ int, q, _, _ [2]float64) string { return cells(q[1], q[0]) }),
		"v.txt":     export("", func(_ int, _, v, _ [2]float64) string { return fmt.Sprint(v[0], "\n", v[1]) }),
		"u.csv":     export("a,b\n", func(_ int, _, _, u [2]float64) string { return cells(u[0], u[1]) }),
		"t.txt":     export("", func(k int, _, _, _ [2]float64) string { return epochAt(k) }),
		"short.csv": []byte("a,b\n1,2\n"),
	} {
		check(os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	o := stated(t, "log.time_file:=t.txt", "log.velocity_file:=v.txt", "log.effort_file:=u.csv")
	data, says := load(filepath.Join(dir, "q.csv"), o)
	isTruth(t, "side by side", data, says)
	o.Log.EffortFile = "short.csv"
	_, says = load(filepath.Join(dir, "q.csv"), o)
	fixture.Mentions(t, says, "short.csv ends", "same rows")
}

func TestErrorsNameTheParameter(t *testing.T) {
	const header = "time,pos1,pos2,vel1,vel2,tau1,tau2\n"
	scaled := func(time, position, velocity float64) []byte {
		return export(header, func(k int, q, v, u [2]float64) string {
			return cells(time*0.004*float64(k), position*q[0], position*q[1], velocity*v[0], velocity*v[1], u[0], u[1])
		})
	}
	for _, c := range []struct {
		text            []byte
		parameter, want string
	}{
		{scaled(1, 180/math.Pi, 1), "seed:=1", "log.position_unit to deg"},
		{scaled(1, 1, 30/math.Pi), "seed:=1", "log.velocity_unit to rpm"},
		{scaled(1, 652, 1), "seed:=1", "652 times as far"},
		{scaled(1, 1, -1), "seed:=1", "opposite signs"},
		{scaled(1e3, 1, 1), "seed:=1", "log.time_unit to ms"},
		{scaled(1e12, 1, 1), "seed:=1", "log.time_unit"},
		{[]byte("1,2,3,4\n1,2,3,4\n"), "seed:=1", "log.rate"},
		{scaled(1, 1, 1), "log.columns:=position=2-4", "must give 2 columns"},
		{scaled(1, 1, 1), "log.gear_ratio:=[1, 0]", "log.gear_ratio"},
		{scaled(1, 1, 1), "log.gear_ratio:=[1, 2, 3]", "has 3 values"},
		{scaled(1, 1, 1), "log.effort_sign:=0.5", "1 or -1"},
		{scaled(1, 1, 1), "log.position_unit:=count", "log.counts_per_turn"},
		{scaled(1, 1, 1), "log.coupling:=joint1 joint3 1", `"joint3"`},
	} {
		_, says := load(save(t, "log.csv", c.text), stated(t, c.parameter))
		fixture.Mentions(t, says, c.want)
	}
}

func TestABagIsConvertedAndItsTopicsAreFoundByRelativeNames(t *testing.T) {
	dir := t.TempDir()
	w := must(Create(dir))
	for k := range exportRows {
		q, v, u := truth(k)
		stamp := epoch + int64(k)*4*ms
		for _, space := range []string{"/left/", "/right/"} {
			check(w.Write(space+"states", stamp, &msgs.JointState{
				Header: msgs.Header{Stamp: stamp}, Name: two.Joints, Position: []float64{1e3 * q[0],
					q[1]}, Velocity: []float64{1e3 * v[0], v[1]},
			}))
		}
		check(w.Write("/cell/left/currents", stamp, array(u[0]/4, u[1]/4)))
	}
	check(w.Close())
	o := stated(t, "log.position_unit:=[mm, rad]", "log.torque_constant:=4")
	o.StateTopic, o.CommandTopic = "states", "currents"
	_, says := load(dir, o)
	fixture.Mentions(t, says, "/left/states, /right/states", "rig.state_topic")
	o.StateTopic = "left/states"
	data, says := load(dir, o)
	isTruth(t, "a bag", data, says)
}

func TestXCDR2IsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.db3")
	database(t, path, "", func(insert func(int, int64, []byte)) {
		triangles(0, 10)(func(topic int, logTime int64, data []byte) {
			insert(topic, logTime, append([]byte{0, 7}, data[2:]...))
		})
	})
	_, says := load(path, two)
	fixture.Mentions(t, says, "XCDR version 2")
	fixture.Mentions(t, fmt.Sprint(must(Inspect(path, Options{})).Missing), "XCDR version 2")
}

func TestASummaryWithChannelsAndNoSchemas(t *testing.T) {
	const schemaRecord, privateRecord, prefix = 0x03, 0x80, 9
	file, le := smallBag(t), binary.LittleEndian
	hidden := 0
	for at := len(mcap.Magic); at < len(file)-len(mcap.Magic); at += prefix + int(le.Uint64(file[at+1:])) {
		if file[at] == schemaRecord { // those in the chunks are not at this level
			file[at] = privateRecord
			hidden++
		}
	}
	crc := len(file) - len(mcap.Magic) - 4
	copy(file[crc:], bytes.Repeat([]byte{0}, 4))
	if data, says := load(save(t, bagFile, file), two); hidden == 0 || data.Hash != triangleHash(5) {
		t.Errorf("%d schemas hidden, %d samples; %s", hidden, data.Samples, says)
	}
}
