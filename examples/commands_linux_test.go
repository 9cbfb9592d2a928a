package examples

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
)

// notRun matches the commands that need ROS, a robot's own software or packages from the network, and those that run these tests.
var notRun = regexp.MustCompile(`^(\w+=\S+ )*(ros2|colcon|rosdep|source|xacro|sudo|micromamba|go test|\.ci/)`)

// shell runs commands as a user would, in a directory that holds only the examples.
type shell struct {
	*testing.T
	directory, programs string
}

func newShell(t *testing.T, programs string) shell {
	s := shell{t, t.TempDir(), programs}
	fixture.Check(t, os.Symlink(filepath.Join(fixture.Root(), "examples"), filepath.Join(s.directory, "examples")))
	return s
}

var expectedStatus = regexp.MustCompile(`# exits (\d+)`)

// run requires the exit status that the command's comment names, or 0, and returns its output.
func (s shell) run(line string) string {
	s.Helper()
	command := exec.CommandContext(s.Context(), "sh", "-c", line)
	command.Dir = s.directory
	command.Env = append(os.Environ(), "GOBIN="+s.programs, "PATH="+s.programs+":"+os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1")
	if strings.HasPrefix(line, "go ") {
		command.Dir = fixture.Root()
	}
	if strings.Contains(line, "$PORT") {
		port := newPort(s.T)
		defer simulateBoard(s.T, port)()
		command.Env = append(command.Env, "PORT="+port.device)
	}
	want := 0
	if match := expectedStatus.FindStringSubmatch(line); match != nil {
		want, _ = strconv.Atoi(match[1]) // they are digits
	}
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		fixture.Check(s.T, err)
	}
	if got := command.ProcessState.ExitCode(); got != want {
		s.Fatalf("%s\nexits %d, want %d:\n%s", line, got, want, output)
	}
	return string(output)
}

// runAll runs each command of a block, and returns what they printed.
func (s shell) runAll(block string) (output string) {
	s.Helper()
	for _, line := range commands(block) {
		if notRun.MatchString(line) {
			s.Log("not run:", line)
			continue
		}
		output += s.run(line)
	}
	return output
}

// commands splits a block at the ends of lines, but not after a backslash or inside single quotes.
func commands(block string) (all []string) {
	pending := ""
	for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
		pending += line
		code, _, _ := strings.Cut(pending, "# ")
		if strings.Count(code, "'")%2 == 1 {
			continue
		}
		if strings.TrimSpace(code) != "" {
			all = append(all, strings.TrimSpace(pending))
		}
		pending = ""
	}
	return all
}

var number = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]\d+)?`)

// shape is a text without its numbers and alignment.
func shape(text string) string {
	return strings.Join(strings.Fields(number.ReplaceAllString(text, "0")), " ")
}

// requireShown holds the output that a page shows against the real one.
func requireShown(t *testing.T, shown, output string) {
	t.Helper()
	for _, piece := range strings.FieldsFunc(shown, func(r rune) bool { return r == '\n' || r == '…' }) {
		if !strings.Contains(shape(output), shape(piece)) {
			t.Errorf("the page shows %q, and the commands printed:\n%s", piece, output)
		}
	}
}

func TestBlocksAreSplitAsAShellWould(t *testing.T) {
	got := commands("a \\\n  b\n\n# it's a comment\nc '{d,\n e}'  # the robot's\nf\n")
	if want := []string{"a   b", "c '{d,\n e}'  # the robot's", "f"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryCommandWorksAsWritten(t *testing.T) {
	if os.Getenv("PSS_SLOW") == "" {
		t.Skip("SKIPPED: set PSS_SLOW=1 to run the manual's commands")
	}
	all, programs := pages(t), t.TempDir()
	// The README comes first, since only its commands install the programs.
	order := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(page string) bool { return page == "README.md" })
	newShell(t, programs).runPage(all["README.md"])
	for _, page := range order {
		t.Run(page, func(t *testing.T) { newShell(t, programs).runPage(all[page]) })
	}
	t.Run("pss help", func(t *testing.T) { newShell(t, programs).runHelp() })
}

func (s shell) runPage(text string) {
	output := ""
	for _, block := range fenced.FindAllStringSubmatch(text, -1) {
		switch block[1] {
		case "sh":
			output = s.runAll(block[2])
		case "text":
			requireShown(s.T, block[2], output)
		}
	}
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	helpExample   = regexp.MustCompile(`(?s)\nExamples:\n(.*?)\n\n`)
)

// runHelp runs the example of each command that pss help lists, in that order.
func (s shell) runHelp() {
	listed := listedCommand.FindAllStringSubmatch(s.run("pss help"), -1)
	if len(listed) == 0 {
		s.Fatal("pss help lists no commands")
	}
	for _, command := range listed {
		example := helpExample.FindStringSubmatch(s.run("pss help " + command[1]))
		if example != nil {
			s.runAll(example[1])
		} else if command[1] != "help" {
			s.Errorf("pss help %s has no example", command[1])
		}
	}
}
