package config

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"pss_control/internal/testkit/fixture"
)

func load(t *testing.T, text, namespace string) (*Config, error) {
	c := Default()
	return c, c.Load(fixture.Write(t, "p.yaml", text), namespace)
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	for name, text := range map[string]string{
		"wildcard":       "/**:\n  ros__parameters:\n    control.kp: 2\n",
		"nested":         "controller:\n  ros__parameters:\n    control:\n      kp: [2.0]\n    use_sim_time: true\n",
		"namespace":      "arm:\n  learner:\n    ros__parameters: {control.kp: 2e0}\n",
		"specific wins":  "/arm/controller:\n  ros__parameters: {control.kp: 2}\n/**:\n  ros__parameters: {control.kp: 3}\n",
		"other packages": "controller_manager:\n  ros__parameters: {update_rate: 5}\n/**/controller:\n  ros__parameters: {control.kp: 2}\n",
		"windows":        "\ufeff# gains\r\n---\r\n/**:\r\n  ros__parameters:\r\n\r\n    control.kp: 2 # soft\r\n",
	} {
		if c, err := load(t, text, ""); err != nil || !reflect.DeepEqual(c.Control.Kp, []float64{2}) {
			t.Errorf("%s: %v, %v", name, c.Control.Kp, err)
		}
	}
}

func TestMistakesNameTheNearestMatch(t *testing.T) {
	for text, words := range map[string][]string{
		"/**:\n  ros__parameters:\n    kp: 2\n":                        {"p.yaml:3", `"control.kp"`},
		"/**:\n  ros__parameters:\n    assume.tolerence: 2\n":          {`"assume.tolerance"`},
		"/**:\n  ros__parameters:\n    control.rate: 0\n":              {"from 20"},
		"/**:\n  ros__parameters:\n    control.rate: .nan\n":           {"from 20"},
		"/**:\n  ros__parameters:\n    control.rate:\n":                {"a number"},
		"/**:\n  ros__parameters:\n    assume.torque: 0,5\n":           {"a number", "0,5"},
		"/**:\n  ros__parameters:\n    control.law: pid\n":             {"tracking, min_norm"},
		"/**:\n  ros__parameters:\n    seed: 1\n    seed: 2\n":         {"p.yaml:4", "twice"},
		"/**:\n\tros__parameters:\n":                                   {"p.yaml", "spaces"},
		"control.kp: 2\n":                                              {"ros__parameters"},
		"controler:\n  ros__parameters: {seed: 2}\n":                   {`"controller"`},
		"/left/controller:\n  ros__parameters: {seed: 2}\n":            {`"/right"`, `"/left/controller"`},
		"/**:\n  ros__parameters: {seed: 2}\n---\n/**:\n  other: {}\n": {"one YAML document"},
	} {
		_, err := load(t, text, "/right")
		fixture.Fails(t, err, words...)
	}
}

func TestNoKeyIsDropped(t *testing.T) {
	const start = "/**:\n  ros__parameters:\n    seed: 1\n"
	for rest, words := range map[string][]string{
		"  assume.torque: [0.05]\n":                               {"p.yaml:4", "assume.torque", "indent"},
		"  assume:\n    torque: 0.05\n":                           {"p.yaml:5", "torque", "indent"},
		"assume.torque: [0.05]\n":                                 {"p.yaml:4", "assume.torque", "indent"},
		"controller:\n  ros_parameters:\n    seed: 2\n":           {"p.yaml:6", "ros__parameters"},
		"pss_controler:\n  ros__parameters:\n    control.kp: 2\n": {"p.yaml:4", "control.kp", `"controller"`},
		"mine:\n  ros__parameters:\n    assume: {torqe: 2}\n":     {"p.yaml:4", "assume.torqe"},
		"---\n---\n/**:\n  ros__parameters: {seed: 2}\n":          {"one YAML document"},
		"---\nseed: [\n":                                          {"one YAML document"},

		"/a/learner:\n  ros__parameters: {seed: 2}\n/b/learner:\n  ros__parameters: {seed: 3}\n": {`"/b/learner"`, "namespace"},
	} {
		_, err := load(t, start+rest, "")
		fixture.Fails(t, err, words...)
	}
}

func TestEveryScenarioSurvivesWritingAndReading(t *testing.T) {
	for _, name := range Scenarios() {
		c, back := Default(), Default()
		fixture.Check(t, c.Load(name, ""))
		fixture.Check(t, c.Override("robot.locked:=['a: b', '#']"))
		fixture.Check(t, c.Override("assume.jerk:=1e11"))
		fixture.Check(t, back.Parse(c.YAML(func(*Parameter) bool { return true }), name))
		for i := range Parameters {
			if p := &Parameters[i]; Format(c.Get(p)) != Format(back.Get(p)) || p.Description == "" {
				t.Errorf("%s: %s became %v", name, p.Name, back.Get(p))
			}
		}
	}
}

func TestFileNamesAreLookedUpBesideTheFile(t *testing.T) {
	file := fixture.Write(t, "p.yaml", "/**:\n  ros__parameters: {robot.urdf: arm.urdf}\n")
	beside, c := filepath.Join(filepath.Dir(file), "arm.urdf"), Default()
	fixture.Check(t, os.WriteFile(beside, nil, 0o600))
	fixture.Check(t, c.Load(file, ""))
	if c.Robot.URDF != beside {
		t.Error(c.Robot.URDF)
	}
}
