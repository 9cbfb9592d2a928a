package ros

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
)

// discovery is how many seconds the command line looks for a node. Fast DDS announces one every 3 s.
const discovery = "4"

func TestLaunchSimulationLearnsThroughKillsAndAnswersTheTools(t *testing.T) {
	o, out := observe(t, nil), filepath.Join(t.TempDir(), "out")
	p := launch(t, "simulation", "out:="+out, "start:=false")
	o.reach(t, "disarmed", 0)
	for _, node := range []string{"controller", "learner", "certifier", "recorder", "simulator", "watchdog"} {
		ros2(t, []string{"param", "dump", "--no-daemon", "--spin-time", discovery, "/" + node}, "use_sim_time")
	}
	ros2(t, []string{"param", "set", "--no-daemon", "--spin-time", discovery, "/controller", "seed", "7"}, "successful")
	call(t, "start")
	o.reach(t, "running", 2)
	for _, node := range []string{"learner", "certifier"} {
		fixture.Check(t, syscall.Kill(p.child(t, node), syscall.SIGKILL))
	}
	o.until(t, "the end of episode 2", func() bool { return o.ended.Number == 2 })
	latchedKinds := map[string]string{
		"setup": "Setup", "plan": "EpisodePlan", "samples": "Samples", "estimator": "Estimator", "bound": "Bound", "status": "Status",
	}
	echo := strings.Fields("topic echo --once --no-daemon --qos-durability transient_local --qos-reliability reliable")
	for topic, kind := range latchedKinds {
		kind = "pss_control/msg/" + kind
		ros2(t, append(echo, "/pss/"+topic, kind), "---")
		ros2(t, []string{"interface", "show", kind}, "# ")
	}
	ros2(t, []string{"topic", "echo", "--once", "--no-daemon", "/diagnostics", "diagnostic_msgs/msg/DiagnosticArray"}, "pss_control: ")
	// The tool waits for the first subscriber alone, which need not be the controller.
	publish := []string{"topic", "pub", "--once", "--keep-alive", discovery, "--qos-durability", "transient_local"}
	ros2(t, append(publish, "/pss/estimator", "pss_control/msg/Estimator", "{version: 99, json: junk}"))
	call(t, "save", "saved-1")
	o.reach(t, "running", 7)
	ros2(t, []string{"topic", "echo", "--once", "--no-daemon", "/pss/funnel", "pss_control/msg/Funnel"}, "level:")
	finished(t, out, 0.005)
	p.wait(t)
	mustContain(t, p.output(), "is corrupt")
	if s := scenario.Read(t, out); s.Config.Seed != 7 || len(s.Summary.Episodes) != 5 {
		t.Errorf("seed %d, %d episodes", s.Config.Seed, len(s.Summary.Episodes))
	}
}

func TestLaunchTwoRobotsInTwoNamespaces(t *testing.T) {
	config, out := parameters(t, append(brief, "control.rate: 250.0")...), t.TempDir()
	var reporting sync.Map
	observe(t, func(b bus.Bus) {
		bus.Receive(
			b,
			bus.Topic{Name: "/diagnostics", QoS: bus.QoS{Depth: 10}},
			func(m *msgs.DiagnosticArray) { reporting.Store(m.Status[0].Name, true) },
		)
	})
	launch(t, "simulation", "namespace:=left", "out:="+out+"/left", "config:=pendulum,"+config)
	launch(t, "simulation", "namespace:=right", "out:="+out+"/right", "config:=two_link,"+config)
	if left, right := finished(t, out+"/left", 0.005), finished(t, out+"/right", 0.005); len(left.Joints) != 1 || len(right.Joints) != 2 {
		t.Error("the robots mixed")
	}
	for _, name := range []string{"pss_control: /left/controller", "pss_control: /right/controller"} {
		if _, heard := reporting.Load(name); !heard {
			t.Errorf("no diagnostics from %q", name)
		}
	}
}

// The times are logged for docs/figures.md. The in-process tests hold the deadline.
func TestLaunchTheSafeCommandFollowsAKillOrSilence(t *testing.T) {
	var waiting atomic.Bool
	var killed, answered atomic.Int64
	o := observe(t, func(b bus.Bus) {
		var last int64
		b.Subscribe(
			bus.Topic{Name: "effort_controller/commands", QoS: bus.QoS{Depth: 100}},
			"std_msgs/msg/Float64MultiArray",
			func(_ []byte, sent int64) {
				if sent-last > 15e6 && sent > killed.Load() && waiting.CompareAndSwap(true, false) { // the first command after the silence
					answered.Store(sent)
				}
				last = sent
			},
		)
	})
	config := parameters(t, "robot.urdf: pendulum", "plant.urdf: pendulum_true", "plant.free_running: true")
	rig, p := runNode(t, "simulator", config), launch(t, "hardware", "config:="+config)
	o.reach(t, "disarmed", 0)
	measure := func(what string, id int, signal syscall.Signal) {
		call(t, "start")
		o.reach(t, "running", 0)
		killed.Store(time.Now().UnixNano())
		waiting.Store(true)
		fixture.Check(t, syscall.Kill(id, signal))
		eventually(t, "the safe command", func() bool { return answered.Load() > killed.Load() })
		t.Logf("%s: the safe command after %v", what, time.Duration(answered.Load()-killed.Load()))
	}
	measure("joint states stopped", rig.Process.Pid, syscall.SIGSTOP)
	o.reach(t, "safe", 0)
	fixture.Check(t, syscall.Kill(rig.Process.Pid, syscall.SIGCONT))
	ros2(t, []string{"topic", "pub", "--once", "/pss/emergency_stop", "std_msgs/msg/Bool", "{data: true}"})
	o.reach(t, "stopped", 0)
	ros2(t, []string{"topic", "pub", "--once", "/pss/emergency_stop", "std_msgs/msg/Bool", "{data: false}"})
	call(t, "stop")
	measure("controller killed", p.child(t, "controller"), syscall.SIGKILL)
	eventually(t, "the watchdog's word", func() bool { return strings.Contains(p.output(), "sending the safe command") })
}

func shell(t *testing.T, script string) {
	t.Helper()
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func TestLaunchLearnerAndCertifierOnALossySecondHost(t *testing.T) {
	installed(t, "pss_control")
	if _, err := exec.LookPath("nft"); err != nil {
		t.Skip("SKIPPED: needs nftables")
	}
	host := background(t, "unshare", "-nm", "sh", "-c", "mount -t tmpfs tmpfs /dev/shm && echo ready && exec sleep 900")
	eventually(t, "the second host", func() bool { return strings.Contains(host.output(), "ready") })
	enter := fmt.Sprint("nsenter -n -m -t ", host.Process.Pid, " ")
	shell(t, fmt.Sprintf(`ip link add near type veth peer name far netns %d; ip addr add 10.77.0.1/24 dev near; ip link set near up
%[2]s sh -ec 'ip link set lo up; ip addr add 10.77.0.2/24 dev far; ip link set far up'
%[2]s nft 'add table ip loss; add chain ip loss in { type filter hook input priority 0; }'
%[2]s nft 'add chain ip loss out { type filter hook output priority 0; }'
%[2]s nft 'add rule ip loss in iifname far numgen random mod 10 0 drop'
%[2]s nft 'add rule ip loss out oifname far numgen random mod 10 0 drop'`, host.Process.Pid, enter))
	t.Cleanup(func() { shell(t, "ip link delete near") })
	out := filepath.Join(t.TempDir(), "out")
	config := parameters(
		t,
		append(brief, "robot.urdf: pendulum", "plant.urdf: pendulum_true", "safety.simulated: true", "safety.auto_start: true",
			"rig.lossy_samples: true", "result.directory: "+out)...)
	var far []*program
	for _, node := range []string{"learner", "certifier"} {
		far = append(far, background(t, append(strings.Fields(enter), executable(t, node), "--ros-args", "--params-file", config)...))
	}
	for _, node := range []string{"simulator", "recorder", "controller"} {
		runNode(t, node, config)
	}
	finished(t, out, 0.005)
	for _, p := range far {
		mustContain(t, p.output(), "samples were lost")
	}
}

func TestLaunchReplayGivesTheBoundOfTheCommandLine(t *testing.T) {
	installed(t, "ros2bag")
	out, pss := t.TempDir(), executable(t, "pss")
	shell(t, fmt.Sprintf("%s run --episodes 1 -p reference.duration:=3 --out %s/run", pss, out))
	ros2(t, []string{"bag", "info", out + "/run/bag"}, "/joint_states", "Count: 12004", "pss_control/msg/Samples")
	var commanded atomic.Bool
	observe(t, func(b bus.Bus) {
		bus.Receive(
			b,
			bus.Topic{Name: "effort_controller/commands", QoS: bus.QoS{BestEffort: true, Depth: 1}},
			func(*msgs.Float64MultiArray) { commanded.Store(true) },
		)
	})
	launch(t, "replay", "bag:="+out+"/run/bag", "urdf:=pendulum", "out:="+out+"/replayed").wait(t)
	shell(t, fmt.Sprintf("%s certify %s/run/bag --urdf pendulum --estimator %[2]s/replayed/estimator.json --out %[2]s/certified", pss, out))
	live, offline := finished(t, out+"/replayed", 0), finished(t, out+"/certified", 0)
	if live.Certificate.Status != certifier.Proved || live.Certificate.MaxError[0] != offline.Certificate.MaxError[0] || commanded.Load() {
		t.Error("the bounds differ, or the robot's topic was commanded")
	}
}

func TestLaunchABagFromROS2BagRecordCertifies(t *testing.T) {
	installed(t, "ros2bag")
	out := t.TempDir()
	record := background(t, "ros2", "bag", "record", "-o", out+"/bag", "/joint_states", "/effort_controller/commands")
	launch(t, "simulation", "out:="+out+"/run", "config:="+parameters(t, "learning.episodes: 1", "reference.duration: 3.0")).wait(t)
	record.interrupt()
	// The second try has the proposed assumptions, for a recorder that lost messages.
	shell(t, fmt.Sprintf(`cd %s; %s learn bag --urdf pendulum --out learned
certify() { %[2]s certify bag --urdf pendulum --estimator learned/estimator.json "$@"; }
certify --out first || certify --config first/assumptions.yaml --out second`, out, executable(t, "pss")))
	finished(t, out+"/first", 0)
}

// The simulator is held up, as on a busy host. The controller then sends commands that answer no state.
func TestLaunchGazebo(t *testing.T) {
	if _, err := exec.LookPath("gz"); err != nil {
		t.Skip("SKIPPED: needs Gazebo")
	}
	o, out := observe(t, nil), filepath.Join(t.TempDir(), "out")
	p := launch(t, "gazebo", "out:="+out, "config:="+parameters(t, brief...))
	for number := range uint32(3) {
		o.reach(t, "running", number+2)
		simulator := p.child(t, "simulator")
		fixture.Check(t, syscall.Kill(simulator, syscall.SIGSTOP))
		time.Sleep(100 * time.Millisecond)
		fixture.Check(t, syscall.Kill(simulator, syscall.SIGCONT))
	}
	p.wait(t)
	finished(t, out, 0.002)
	scenario.Read(t, out).Proves(t, 0.02)
}

// Here the stamps are the manager's, with its jitter, and the rate is found on the rig.
func TestLaunchOnROS2Control(t *testing.T) {
	d, out := newDrive(t), cmp.Or(os.Getenv("PSS_KEEP"), t.TempDir())
	dry := launch(t, "hardware", d.arguments("dry_run:=3", "config:="+parameters(t, plain...), "out:="+out+"/dry")...)
	dry.wait(t)
	mustContain(t, dry.output(), "all joints are present", "assume.velocity_error")
	o := observe(t, nil)
	launch(t, "hardware", d.arguments("out:="+out+"/run")...)
	armUntilDone(t, o, out+"/run")
	s := finished(t, out+"/run", 0.001)
	if s.Certificate.Status != certifier.Validated || s.Runs["learned"].MaxError[0] > s.Certificate.MaxError[0] {
		t.Error("no validated bound that the last run kept")
	}
}

func TestLaunchOnARoughRigThenDeploy(t *testing.T) {
	out := t.TempDir()
	file := parameters(t, append(plain, "learning.episodes: 3", "rig.command_type: joint_state", "control.kd: 10.0",
		"plant.free_running: true", "plant.jitter: 0.2", "plant.drop: 0.01",
		"assume.period: 0.01", "assume.delay: 0.006", "assume.start_error: 0.02")...)
	o := observe(t, nil)
	rig := runNode(t, "simulator", "rough", "--params-file", file)
	learning := launch(t, "hardware", "config:=rough,"+file, "out:="+out+"/run")
	armUntilDone(t, o, out+"/run")
	s := finished(t, out+"/run", 0.01)
	if s.Runs["learned"].RMSError[0] > s.Runs["nominal_qp"].RMSError[0]/5 || s.Certificate.Status != certifier.Proved {
		t.Fatal("too little gain from learning, or no proof")
	}
	learning.interrupt()
	rig.interrupt()

	runNode(t, "simulator", "rough", "--params-file", file)
	launch(t, "hardware", "deploy:="+out+"/run", "command_type:=joint_state", "out:="+out+"/deployed")
	o.reach(t, "disarmed", 0)
	call(t, "start")
	o.reach(t, "holding", 0)
	send := func(position, seconds string) {
		ros2(t, []string{"topic", "pub", "--once", "/" + nodes.ReferenceTopic.Name, "trajectory_msgs/msg/JointTrajectory",
			"{joint_names: [hinge], points: [{positions: [" + position + "], time_from_start: {" + seconds + "}}]}"})
	}
	send("0.8", "sec: 2")
	o.until(t, "the motion's end", func() bool { return o.ended.Kind == "motion" && o.status.State == "holding" })
	o.Lock()
	bound, motion := o.bound, o.ended
	o.Unlock()
	t.Logf("%s to %v; the error reached %v", bound.Status, bound.MaxError, motion.MaxError)
	if bound.Status != certifier.Proved || motion.MaxError[0] > bound.MaxError[0] {
		t.Fatal("the motion did not keep to a bound:", bound.Reason)
	}
	send("-0.8", "nanosec: 300000000")
	o.until(t, "a rejection", func() bool {
		return strings.Contains(o.status.Message, "effort limit") && o.status.State == "holding" && o.status.Number == 1
	})
}

func TestLaunchMemoryStaysFlat(t *testing.T) {
	scenario.Slow(t)
	o := observe(t, nil)
	p := launch(t, "simulation", "episodes:=1000")
	o.reach(t, "running", 1)
	resident := func(node string) (pages int) {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.child(t, node)))
		fixture.Check(t, err)
		_, err = fmt.Sscan(string(text), new(int), &pages)
		fixture.Check(t, err)
		return pages * os.Getpagesize() >> 20
	}
	megabytes := map[string][]int{}
	for range 10 {
		time.Sleep(time.Minute)
		for _, node := range []string{"controller", "watchdog", "simulator", "learner", "certifier", "recorder"} {
			megabytes[node] = append(megabytes[node], resident(node))
		}
	}
	t.Log("MB by minute:", megabytes)
	// The controller's history of samples is full after five minutes. The other three nodes keep the data, as they must.
	for _, node := range []string{"controller", "watchdog", "simulator"} {
		if megabytes[node][9] > megabytes[node][5]+3 {
			t.Errorf("the %s grows", node)
		}
	}
}
