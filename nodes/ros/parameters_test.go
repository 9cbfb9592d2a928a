package ros

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pss_control/nodes/bus"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "parameters.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestCommandLineTools(t *testing.T) {
	var events tap
	local(t, func(b bus.Bus) {
		events.listen(b, bus.Topic{Name: "/parameter_events", QoS: bus.QoS{Depth: 100}}, "rcl_interfaces/msg/ParameterEvent")
	})
	spawn(t, "-p", "control.kp:=[1, 2.5]")
	param := func(verb string, args ...string) []string {
		return append([]string{"param", verb, "--no-daemon", "--spin-time", discovery, "/controller"}, args...)
	}
	call := func(args ...string) []string {
		return append([]string{"service", "call"}, each(args, strings.NewReplacer("\t", " ").Replace)...) // YAML has no tabs
	}

	ros2(t, call("/controller/start", "std_srvs/srv/Trigger"), "success=True, message='started'")
	ros2(t, call("/controller/refuse", "std_srvs/srv/Trigger"), "success=False, message='not now'")
	if listed := ros2(t, param("list"), "control.kp", "use_sim_time"); strings.Contains(listed, "plant.") {
		t.Errorf("the controller lists the simulator's parameters:\n%s", listed)
	}
	ros2(t, param("get", "control.kp"), "[1.0, 2.5]")
	ros2(
		t,
		param("describe", "control.rate", "learning.episodes", "control.law"),
		"Unit: Hz",
		"Max value: 10000.0",
		"Max value: 1000\n",
		"one of tracking, min_norm",
	)
	ros2(t, param("set", "robot.tip", "fingertip"), "successful")
	events.await(t, "fingertip")
	ros2(t, call("/controller/set_parameters", "rcl_interfaces/srv/SetParameters", `{parameters: [
		{name: control.kd, value: {type: 7, integer_array_value: [3, 4]}},
		{name: safety.damping, value: {type: 3, double_value: -1}},
		{name: plant.delay, value: {type: 2, integer_value: 1}},
		{name: use_sim_time, value: {type: 1, bool_value: true}}]}`),
		"successful=True", "must be from 0 to 1000", "set it on the simulator", "only be set when the node starts")
	ros2(t, call("/controller/set_parameters_atomically", "rcl_interfaces/srv/SetParametersAtomically", `{parameters: [
		{name: seed, value: {type: 2, integer_value: 9}}, {name: control.rate, value: {type: 2, integer_value: 500}}]}`),
		"successful=False, reason='the rate is fixed'")

	dump := ros2(t, param("dump"), "seed: 1\n", "tip: fingertip")
	dump = dump[strings.Index(dump, "/controller:"):]
	c, _, err := arguments{files: []string{writeFile(t, dump)}}.configure("controller", "/controller")
	if err != nil || !slices.Equal(c.Control.Kd, []float64{3, 4}) {
		t.Errorf("the dump does not load back: %v\n%s", err, dump)
	}
}

func TestFilesThenOverrides(t *testing.T) {
	file := writeFile(t, `
/left/controller:
  ros__parameters:
    use_sim_time: true
    qos_overrides:
      /left/joint_states: {subscription: {depth: 5}}
/left/learner:
  ros__parameters:
    qos_overrides./left/joint_states.subscription.depth: 6
/**:
  ros__parameters:
    use_sim_time: false
    seed: 3
    learning.episodes: 2
`)
	given, err := splitArguments(
		[]string{"--ros-args", "-p", "controller:seed:=4", "-p", "other:seed:=5", "-r", "a:=b", "--params-file", file},
	)
	if err != nil || !slices.Equal(given.forRCL, []string{"--ros-args", "-r", "a:=b"}) {
		t.Fatalf("rcl gets %v: %v", given.forRCL, err)
	}
	c, s, err := given.configure("controller", "/left/controller")
	if err != nil {
		t.Fatal(err)
	}
	depth := s["qos_overrides./left/joint_states.subscription.depth"].value
	if c.Seed != 4 || c.Learning.Episodes != 2 || s[simTime].value != true || depth != 5 {
		t.Errorf("seed %d, episodes %d, use_sim_time %v, depth %v", c.Seed, c.Learning.Episodes, s[simTime].value, depth)
	}
}

func TestUsageErrors(t *testing.T) {
	for line, want := range map[string]string{
		"seed:=1":                           "follow --ros-args",
		"--ros-args -p":                     "needs a value",
		"--ros-args -p seed":                "name:=value",
		"--ros-args -p sead:=1":             `did you mean "seed"`,
		"--ros-args -p use_sim_time:=maybe": "true or false",
		"--ros-args --params-file nowhere":  "neither a file",
	} {
		given, err := splitArguments(strings.Fields(line))
		if err == nil {
			_, _, err = given.configure("controller", "/controller")
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestFilterNames(t *testing.T) {
	names := []string{"seed", "control.kp", "controller.x", "control.qp.slack"}
	for _, test := range []struct {
		prefixes []string
		depth    uint64
		want     string
	}{
		{nil, 1, "seed"},
		{[]string{"control"}, 0, "control.kp control.qp.slack"},
		{[]string{"control", "seed"}, 1, "seed control.kp"},
	} {
		if listed, _ := filterNames(names, test.prefixes, test.depth); strings.Join(listed, " ") != test.want {
			t.Errorf("%v at depth %d lists %v", test.prefixes, test.depth, listed)
		}
	}
}
