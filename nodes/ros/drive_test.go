package ros

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pss_control/internal/testkit/fixture"
)

// deadline is how soon the hardware must have the safe command, s. It is counted in the hardware's own cycles,
// which a busy machine holds up along with everything else.
const (
	deadline  = 0.05
	driveRate = 500 // config/ros2_control/pendulum.yaml
)

// drive is the pendulum of testdata/drive, a ros2_control hardware plugin that logs what is written to it.
type drive struct {
	urdf, log string
}

type write struct{ time, position, velocity, torque float64 }

func newDrive(t *testing.T) drive {
	installed(t, "controller_manager")
	build := filepath.Join(os.Getenv(buildsVariable), "drive")
	source := filepath.Join(fixture.Root(), "nodes/ros/testdata/drive")
	shell(t, fmt.Sprintf(`test -d %[2]s/install && exit
cmake -S %[1]s -B %[2]s -DCMAKE_INSTALL_PREFIX=%[2]s/install; cmake --build %[2]s --target install`, source, build))
	text, err := os.ReadFile(filepath.Join(fixture.Root(), "urdf/ros2_control/pendulum.urdf"))
	fixture.Check(t, err)
	model := strings.Replace(string(text), "your_package/YourDrive", "pss_test_drive/Drive", 1)
	d := drive{urdf: fixture.Write(t, "rig.urdf", model), log: filepath.Join(t.TempDir(), "writes")}
	t.Setenv("AMENT_PREFIX_PATH", build+"/install:"+os.Getenv("AMENT_PREFIX_PATH"))
	t.Setenv("PSS_TEST_WRITES", d.log)
	return d
}

// arguments are those of hardware.launch.py that start the drive.
func (d drive) arguments(more ...string) []string {
	return append([]string{"controllers:=pendulum", "urdf:=" + d.urdf}, more...)
}

func parseWrites(text string) (writes []write) {
	for line := range strings.Lines(text) {
		var w write
		_, err := fmt.Sscan(line, &w.time, &w.position, &w.velocity, &w.torque)
		if err == nil && strings.HasSuffix(line, "\n") {
			writes = append(writes, w)
		}
	}
	return writes
}

// since returns the writes from that time on.
func (d drive) since(start time.Time) []write {
	text, _ := os.ReadFile(d.log) // it may not have started
	return slices.DeleteFunc(parseWrites(string(text)), func(w write) bool { return w.time < epochSeconds(start) })
}

// latest returns the write that is in force.
func (d drive) latest() write {
	const tail = 200 // bytes, which hold at least two lines
	text, _ := os.ReadFile(d.log)
	writes := parseWrites(string(text[max(len(text)-tail, 0):]))
	if len(writes) == 0 {
		return write{torque: math.NaN()}
	}
	return writes[len(writes)-1]
}

// settlesOn waits until the torque has had that value for a while, whether or not the manager still runs.
func (d drive) settlesOn(t *testing.T, torque float64) {
	t.Helper()
	const while = 200 * time.Millisecond
	changed := time.Now()
	eventually(t, fmt.Sprint("a lasting torque of ", torque), func() bool {
		if d.latest().torque != torque {
			changed = time.Now()
		}
		return time.Since(changed) > while
	})
}

// safeSince requires that all writes from the deadline on are safe.
func (d drive) safeSince(t *testing.T, fault time.Time, safe func(write) bool) {
	t.Helper()
	writes, unsafe := d.since(fault), 0
	for i, w := range writes {
		if !safe(w) {
			unsafe = i + 1
		}
	}
	if unsafe == len(writes) || unsafe > deadline*driveRate {
		around := writes[max(unsafe-1, 0):min(unsafe+1, len(writes))]
		t.Fatalf("of %d writes, number %d is not safe: %+v", len(writes), unsafe, around)
	}
	t.Logf("the safe command after %.0f ms", 1000*(writes[unsafe].time-epochSeconds(fault)))
}

func epochSeconds(t time.Time) float64 { return float64(t.UnixNano()) / 1e9 }
