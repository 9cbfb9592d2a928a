package ros

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
	"pss_control/result"
)

// standInGo makes a program that answers as that version of Go would. It fetches the one under root, if that is not empty.
func standInGo(t *testing.T, directory, version, root string) string {
	script := fmt.Sprintf(`#!/bin/sh
[ "$1" = version ] && echo go version go%s linux/amd64 && exit
[ -n "%[2]s" ] && echo %[2]s && exit
echo no network >&2; exit 1
`, version, root)
	file := filepath.Join(directory, "bin", "go")
	fixture.Check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	fixture.Check(t, os.WriteFile(file, []byte(script), 0o755))
	return file
}

func TestTheBuildPicksANewEnoughGoOrSaysHowToGetOne(t *testing.T) {
	const future = "1.99.0"
	fetched := t.TempDir()
	standInGo(t, fetched, future, "")
	for name, c := range map[string]struct {
		onPath, fetches, inHome, environment string
		want                                 []string
	}{
		"new enough":      {onPath: future, want: []string{"Building with", "path/bin/go"}},
		"Ubuntu 22.04":    {onPath: "1.18.1", want: []string{"path/bin/go is 1.18.1", "curl -fL https://go.dev/dl/go1."}},
		"as it then says": {onPath: "1.18.1", inHome: future, want: []string{"Building with", "sdk/go1/bin/go"}},
		"Ubuntu 24.04":    {onPath: "1.22.2", fetches: fetched, want: []string{"Building with " + fetched}},
		"offline":         {onPath: "1.22.2", want: []string{"could not fetch it: no network", "curl"}},
		"told not to":     {onPath: "1.22.2", fetches: fetched, environment: "GOTOOLCHAIN=local", want: []string{"curl"}},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			path := filepath.Dir(standInGo(t, home+"/path", c.onPath, c.fetches))
			if c.inHome != "" {
				standInGo(t, home+"/sdk/go1", c.inHome, "")
			}
			search := exec.Command("cmake", "-DGO_DIRECTORIES=", "-P", "find_go.cmake")
			search.Args[0] = search.Path // CMake finds its modules by that
			search.Env = append(strings.Fields(c.environment), "HOME="+home, "PATH="+path)
			output, err := search.CombinedOutput()
			mustContain(t, string(output), c.want...)
			if failed := err != nil; failed == strings.HasPrefix(c.want[0], "Building") {
				t.Errorf("it ended with %v", err)
			}
		})
	}
}

func TestThePackageDependsOnAllThatTheLaunchFilesUse(t *testing.T) {
	manifest, err := os.ReadFile(filepath.Join(fixture.Root(), "package.xml"))
	fixture.Check(t, err)
	files, err := filepath.Glob(filepath.Join(fixture.Root(), "launch", "*.py"))
	fixture.Check(t, err)
	standard, err := exec.Command("python3", "-c", "import sys; print('', *sys.stdlib_module_names, '')").Output()
	fixture.Check(t, err)
	keys := map[string]string{"yaml": "python3-yaml", "pss_launch": "pss_control"}
	uses := regexp.MustCompile(`(?m)(?:^from |^import |\.node\(")(\w+)`)
	for _, file := range files {
		text, err := os.ReadFile(file)
		fixture.Check(t, err)
		for _, use := range uses.FindAllStringSubmatch(string(text), -1) {
			name := use[1]
			listed := strings.Contains(string(manifest), ">"+cmp.Or(keys[name], name)+"<")
			if !listed && !strings.Contains(string(standard), " "+name+" ") {
				t.Errorf("%s uses %s", filepath.Base(file), name)
			}
		}
	}
}

func TestPssIsOnThePath(t *testing.T) {
	prefix := installed(t, "pss_control")
	found, err := exec.LookPath("pss")
	if err != nil || found != filepath.Join(prefix, "bin", "pss") {
		t.Fatalf("found %q: %v", found, err)
	}
	shell(t, "pss --version")
}

func TestLaunchExpandsXacro(t *testing.T) {
	model, err := os.ReadFile(filepath.Join(fixture.Root(), "urdf", "pendulum.urdf"))
	fixture.Check(t, err)
	text := regexp.MustCompile(`<robot [^>]*>`).ReplaceAllLiteralString(string(model),
		`<robot name="p" xmlns:xacro="http://www.ros.org/wiki/xacro">`)
	file := fixture.Write(t, "p.urdf.xacro", strings.Replace(text, `"hinge"`, `"$(arg joint)"`, 1))
	out := filepath.Join(t.TempDir(), "out")
	quick := parameters(t, "learning.episodes: 0", "reference.duration: 1.0")
	launch(t, "simulation", "urdf:="+file, "xacro_args:=joint:='left knee'", "config:="+quick, "out:="+out).wait(t)
	summary, err := result.ReadSummary(out)
	fixture.Check(t, err)
	if summary.Joints[0] != "left knee" {
		t.Errorf("the joints are %q", summary.Joints)
	}
	for want, args := range map[string][]string{
		"cannot expand " + file:       {"urdf:=" + file},
		"name:=value, not joint=knee": {"urdf:=" + file, "xacro_args:=joint=knee"},
		"no model is a xacro file":    {"urdf:=pendulum", "xacro_args:=joint:=knee"},
	} {
		p := launch(t, "simulation", args...)
		p.wait(t)
		mustContain(t, p.output(), want)
	}
}
