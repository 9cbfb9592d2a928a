package ros

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/result"
)

const (
	runPatience = 150 * time.Second // bounds a launch of a few episodes
	jobPatience = 6 * time.Minute   // bounds the commissioning of a rig
	mostArmings = 8
)

var effortTopic = bus.Topic{Name: "effort_controller/commands", QoS: bus.QoS{Depth: 1}}

// installed returns a package's prefix, and skips the test without it.
func installed(t *testing.T, name string) string {
	t.Helper()
	for _, prefix := range filepath.SplitList(os.Getenv("AMENT_PREFIX_PATH")) {
		if _, err := os.Stat(filepath.Join(prefix, "share", name, "package.xml")); err == nil {
			return prefix
		}
	}
	t.Skipf("SKIPPED: %s is not in a sourced workspace", name)
	return ""
}

func executable(t *testing.T, name string) string {
	return filepath.Join(installed(t, "pss_control"), "lib", "pss_control", name)
}

// program is a process with its children, which ends with the test.
type program struct {
	*exec.Cmd
	log   string
	ended chan struct{}
}

func background(t *testing.T, line ...string) *program {
	t.Helper()
	return backgroundOn(t, nil, line...)
}

// backgroundOn also gives the program an input.
func backgroundOn(t *testing.T, input io.Reader, line ...string) *program {
	t.Helper()
	p := &program{Cmd: exec.Command(line[0], line[1:]...), log: filepath.Join(t.TempDir(), "log"), ended: make(chan struct{})}
	log, err := os.Create(p.log)
	fixture.Check(t, err)
	p.Stdout, p.Stderr, p.Dir, p.SysProcAttr = log, log, filepath.Dir(p.log), &syscall.SysProcAttr{Setpgid: true}
	p.Stdin = input
	p.Env = append(os.Environ(), "ROS_LOG_DIR="+p.Dir, "PYTHONUNBUFFERED=1")
	fixture.Check(t, p.Start())
	go func() { _ = p.Wait(); close(p.ended) }() // the log and the results say more than the status
	t.Cleanup(func() {
		p.interrupt()
		if t.Failed() {
			t.Log(p.output())
		}
	})
	return p
}

func (p *program) output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// signalGroup signals the program and its children, as a terminal does.
func (p *program) signalGroup(signal syscall.Signal) {
	_ = syscall.Kill(-p.Process.Pid, signal) // it may have ended
}

// interrupt is Ctrl-C.
func (p *program) interrupt() {
	p.signalGroup(syscall.SIGINT)
	p.signalGroup(syscall.SIGCONT)
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.signalGroup(syscall.SIGKILL)
	}
}

// says waits for a text in the program's output.
func (p *program) says(t *testing.T, text string) {
	t.Helper()
	eventually(t, "the words "+text, func() bool { return strings.Contains(p.output(), text) })
}

func (p *program) wait(t *testing.T) {
	t.Helper()
	select {
	case <-p.ended:
	case <-time.After(runPatience):
		t.Fatal("it never ended")
	}
}

// children returns the ids of the program's processes that pgrep's arguments select.
func (p *program) children(selection ...string) (ids []int) {
	out, _ := exec.Command("pgrep", append([]string{"-P", fmt.Sprint(p.Process.Pid)}, selection...)...).Output() // none is an error
	for field := range strings.FieldsSeq(string(out)) {
		id, _ := strconv.Atoi(field)
		ids = append(ids, id)
	}
	return ids
}

// child returns the process id of a launched node.
func (p *program) child(t *testing.T, name string) int {
	t.Helper()
	const longestName = 15 // the kernel keeps no more
	ids := p.children("-x", name[:min(len(name), longestName)])
	if len(ids) != 1 {
		t.Fatalf("%d processes are called %s", len(ids), name)
	}
	return ids[0]
}

// alive is false for a zombie too, since a container may have nobody to reap it.
func alive(id int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", id))
	return err == nil && !strings.Contains(string(status), "(zombie)")
}

func launch(t *testing.T, file string, args ...string) *program {
	installed(t, "pss_control")
	return background(t, append([]string{"ros2", "launch", "pss_control", file + ".launch.py"}, args...)...)
}

func runNode(t *testing.T, name, config string, args ...string) *program {
	return background(t, append([]string{executable(t, name), "--ros-args", "--params-file", config}, args...)...)
}

// parameters writes a parameter file from lines of the form name: value.
func parameters(t *testing.T, lines ...string) string {
	return fixture.Write(t, "parameters.yaml", "/**:\n  ros__parameters:\n    "+strings.Join(lines, "\n    ")+"\n")
}

// brief makes a run short.
var brief = []string{"learning.episodes: 2", "reference.duration: 3.0"}

// finished waits for a result, and requires that RMS error of it.
func finished(t *testing.T, directory string, limit float64) (s *result.Summary) {
	t.Helper()
	var err error
	for deadline := time.Now().Add(runPatience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		s, err = result.ReadSummary(directory)
		if err == nil {
			break
		}
	}
	fixture.Check(t, err)
	t.Logf(
		"nominal QP %.3g, learned %.3g, %d samples lost; %+v",
		s.Runs["nominal_qp"].RMSError,
		s.Runs["learned"].RMSError,
		s.LostSamples,
		*s.Certificate,
	)
	if learned := s.Runs["learned"].RMSError; len(learned) > 0 && slices.Max(learned) > limit {
		t.Errorf("the learned controller's error is above %g", limit)
	}
	return s
}

// observer keeps the latest of what the nodes say.
type observer struct {
	sync.Mutex
	status msgs.Status
	bound  msgs.Bound
	ended  msgs.Samples

	bus     *rosBus
	armings int
}

func observe(t *testing.T, more func(bus.Bus)) *observer {
	installed(t, "pss_control")
	o := &observer{}
	keep := func(copy func()) {
		o.Lock()
		defer o.Unlock()
		copy()
	}
	o.bus = local(t, func(b bus.Bus) {
		bus.Receive(b, nodes.StatusTopic, func(m *msgs.Status) { keep(func() { o.status = *m }) })
		bus.Receive(b, nodes.BoundTopic, func(m *msgs.Bound) { keep(func() { o.bound, m.MaxError = *m, nil }) })
		bus.Receive(b, nodes.SamplesTopic, func(m *msgs.Samples) {
			if m.Outcome != "" {
				keep(func() { o.ended, m.MaxError = *m, nil })
			}
		})
		if more != nil {
			more(b)
		}
	}, "-r", "__node:=observer")
	return o
}

func (o *observer) until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(runPatience); ; time.Sleep(5 * time.Millisecond) {
		o.Lock()
		done, status := holds(), o.status
		o.Unlock()
		if done {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("never happened: %s; the controller says %+v", what, status)
		}
	}
}

func (o *observer) reach(t *testing.T, state string, number uint32) {
	t.Helper()
	o.until(t, state, func() bool { return o.status.State == state && o.status.Number >= number && o.status.Rate > 0 })
}

func call(t *testing.T, service string, wanted ...string) {
	t.Helper()
	ros2(t, []string{"service", "call", "/pss/" + service, "std_srvs/srv/Trigger"}, append(wanted, "success=True")...)
}

// arm arms the controller until the goal holds, as a user would whose busy machine holds the joint states up.
func arm(t *testing.T, o *observer, goal func() bool) {
	t.Helper()
	armWithin(t, o, 2*patience, goal)
}

func armWithin(t *testing.T, o *observer, limit time.Duration, goal func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		o.Lock()
		status, reached := o.status, goal()
		o.Unlock()
		if reached {
			return
		}
		if (status.State == "disarmed" || status.State == "safe") && status.Rate > 0 {
			answer := ros2(t, []string{"service", "call", "/pss/start", "std_srvs/srv/Trigger"})
			_, response, _ := strings.Cut(answer, "Trigger_Response")
			t.Logf("arming, after %q: %s", status.Message, strings.TrimSpace(response))
			if !strings.Contains(response, "already armed") { // it rides through a short gap by itself
				o.armings++
			}
			if o.armings > mostArmings {
				t.Fatal("it does not stay armed")
			}
			time.Sleep(300 * time.Millisecond) // for the status to follow
		}
	}
	t.Fatalf("the goal was never reached; the controller says %+v", o.status)
}

func armUntilDone(t *testing.T, o *observer, out string) {
	t.Helper()
	armWithin(t, o, jobPatience, func() bool {
		_, err := os.Stat(filepath.Join(out, "summary.json"))
		return err == nil
	})
}
