package commission

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pss_control/control"
	"pss_control/internal/testkit/fixture"
	"pss_control/robot"
)

func label(name, changes string) string {
	return name + " " + strings.Replace(changes, directDrive, "direct", 1)
}

func TestContactMeasuresTheRobot(t *testing.T) {
	for _, c := range []struct{ name, changes string }{
		{"pendulum", ""}, {"two_link", ""}, {"arm6", ""},
		{"pendulum", "home=3.14 wrap=true"}, {"pendulum", "home=3.14 drive_gravity=true"},
		{"pendulum", "home=1.5 rate=200"}, {"pendulum", "encoder=0.0015 velocity_noise=0.06"},
		{"two_link", "drive_gravity=true serial=7"}, {"two_link", "loss=0.05 delay=4"},
		{"two_link", "rotor_inertia=[8,3] viscous=[4,2]"}, {"two_link", "stiffness=[4000,1500]"},
		{"two_link", "payload=0.6"}, {"two_link", "home=[2.99,-2.99]"},
		{"pendulum", directDrive + " home=0"}, {"pendulum", directDrive + " home=1.57"},
		{"pendulum", directDrive + " home=2 drive_gravity=true"},
		{"two_link", directDrive + " home=[1.5,0]"}, {"two_link", directDrive + " home=0 encoder=0 velocity_noise=0"},
		{"arm6", directDrive}, {"arm6", directDrive + " home=0"}, {"arm6", directDrive + " drive_gravity=true"},
	} {
		t.Run(label(c.name, c.changes), func(t *testing.T) {
			b := newBench(t, c.name, c.changes)
			f, spec, m := b.findings(), b.spec, b.rig.Model
			b.stayedWithin(0.25)
			delay := float64(spec.Delay)/spec.Rate + spec.Lag
			if f.DriveGravity != spec.DriveGravity || f.Period != 1/spec.Rate || math.Abs(f.Delay-delay) > 0.003 {
				t.Errorf("found %+v, with a true delay of %g", f, delay)
			}
			mass, n := massAt(m, m.Nominal, b.home), len(b.home)
			for j := 0; j < n && spec.Payload == 0; j++ {
				inertia, friction := mass[j*n+j]+spec.Rotor[j%len(spec.Rotor)], spec.Coulomb[j%len(spec.Coulomb)]
				if math.Abs(f.Inertia[j]/inertia-1) > 0.3 {
					t.Errorf("joint %d: found %.3g kg·m² for %.3g", j, f.Inertia[j], inertia)
				}
				if math.Abs(f.Friction[j]-friction) > 0.4*friction+0.002*m.Joints[j].Effort {
					t.Errorf("joint %d: found %.3g N·m for %.3g", j, f.Friction[j], friction)
				}
			}
			text, err := f.Estimator.JSON()
			fixture.Check(t, err)
			_, err = control.ParseEstimator(text, m)
			fixture.Check(t, err)
		})
	}
}

func TestContactDampsASwing(t *testing.T) {
	for _, c := range []struct{ name, changes string }{
		{"pendulum", "home=3.14 start_speed=6"}, {"pendulum", directDrive + " home=2.5 start_speed=-3"},
		{"pendulum", directDrive + " home=3 start_speed=0.25"},
		{"two_link", directDrive + " home=0 start_speed=[2,-4]"},
	} {
		b := newBench(t, c.name, c.changes)
		if f := b.findings(); f.DriveGravity || b.strayed > 0.8 {
			t.Errorf("%v: drive gravity %v, after a swing of %g", c, f.DriveGravity, b.strayed)
		}
	}
}

func TestContactNamesTheReversedMotor(t *testing.T) {
	for name, joints := range map[string]int{"pendulum": 1, "two_link": 2, "arm6": 6} {
		for j := range joints {
			for _, changes := range []string{"", directDrive} {
				t.Run(label(fmt.Sprint(name, " ", j), changes), func(t *testing.T) {
					scale := slices.Repeat([]string{"1"}, joints)
					scale[j] = "-1"
					b := newBench(t, name, changes+" torque_scale=["+strings.Join(scale, ",")+"]")
					_, err := b.contact()
					fault := b.fault(err, Reversed)
					b.stayedWithin(0.3)
					for k, holdable := range fault.Holdable {
						if fault.Joint != j || holdable == (k == j) || b.command[j] != 0 {
							t.Fatalf("blamed %d, held %v, sent %v", fault.Joint, fault.Holdable, b.command)
						}
					}
				})
			}
		}
	}
}

func TestContactStopsWithTheTrueCause(t *testing.T) {
	for _, c := range []struct {
		name, changes, words string
		causes               []Cause
		canHold              bool
	}{
		{"two_link", "wiring=[1,0]", "swapped", []Cause{Swapped, Reversed}, false},
		{"two_link", "wiring=[1,0] home=0", "swapped", []Cause{Swapped}, false},
		{"arm6", "wiring=[0,2,1,3,4,5]", "swapped", []Cause{Swapped, Reversed}, false},
		{"arm6", "wiring=[0,1,2,5,4,3]", "swapped", []Cause{Swapped}, false},
		{"two_link", "coulomb=[0.9,50]", `"elbow"`, []Cause{Jammed}, false},
		{"pendulum", "home=3.14 torque_scale=0", "drive is off", []Cause{Jammed}, false},
		{"pendulum", "home=3.14 gravity=[0,0,9.81]", "robot.gravity", []Cause{Mounting}, true},
		{"two_link", "gravity=[0,0,9.81]", "robot.gravity", []Cause{Mounting}, true},
		{"arm6", "gravity=[9.81,0,0]", "[9.8, 0.0, 0.0]", []Cause{Mounting}, true},
		{"arm6", "gravity=[0,6.94,-6.94]", "robot.gravity", []Cause{Mounting}, true},
		{"arm6", directDrive + " gravity=[0,0,9.81]", "[0.0, 0.0, 9.8]", []Cause{Mounting}, true},
	} {
		t.Run(label(c.name, c.changes), func(t *testing.T) {
			b := newBench(t, c.name, c.changes)
			contact, err := b.contact()
			fault := b.fault(err, c.causes...)
			fixture.Mentions(t, fault.Message, c.words)
			if fault.CanHold() != c.canHold {
				t.Errorf("%v are held after: %v", fault.Holdable, fault)
			}
			if c.canHold {
				began := b.rig.Time()
				_, _ = b.run(func(t float64, q, v, command []float64) (bool, error) {
					contact.Hold(began+t, q, v, command)
					return false, nil
				}, 1)
			}
			b.stayedWithin(0.3)
		})
	}
}

func TestContactStopsASlowRunawayByItsDistance(t *testing.T) {
	b := newBench(t, "two_link", "rotor_inertia=[8,8] viscous=[4,12] coulomb=0.1 torque_scale=[1,-1]")
	_, err := b.contact()
	if fault := b.fault(err, Reversed); fault.Joint != 1 || b.speed > 0.2 {
		t.Errorf("at %.2g of the speed limit: %v", b.speed, fault)
	}
	b.stayedWithin(0.23)
}

func TestContactGivesUpOnARobotThatIsKeptMoving(t *testing.T) {
	b := newBench(t, "pendulum", "")
	c, err := NewContact(b.rig.Model, b.settings, 0.3, b.q)
	fixture.Check(t, err)
	for time := 0.0; time < 2*patience && err == nil; time += 0.002 {
		b.q[0], b.v[0] = b.home[0]+0.05*math.Sin(5*time), 0.25*math.Cos(5*time)
		_, err = c.Step(time, b.q, b.v, b.command)
	}
	if !b.fault(err, Unsettled).CanHold() {
		t.Error("it lets go of the robot")
	}
}

func TestContactRefusesWhatItCannotDo(t *testing.T) {
	b := newBench(t, "pendulum", "home=1.5")
	_, err := NewContact(b.rig.Model, b.settings, 0, b.q)
	fixture.Fails(t, err, "safety.check_effort")
	b.settings.EffortLimit[0] = 1
	_, err = NewContact(b.rig.Model, b.settings, 0.3, b.q)
	fixture.Fails(t, err, "hinge", "lighter pose")
}

func TestContactTakesAStatedMountingAndARateLimit(t *testing.T) {
	b := newBench(t, "two_link", "gravity=[9.81,0,0]")
	b.rig.Model.Mount([]float64{robot.Gravity, 0, 0})
	b.settings.Period, b.settings.EffortRate = 0.002, []float64{400, 150}
	c, err := NewContact(b.rig.Model, b.settings, 0.3, b.q)
	fixture.Check(t, err)
	done, err := b.run(func(time float64, q, v, command []float64) (bool, error) {
		before := command[1]
		done, err := c.Step(time, q, v, command)
		if math.Abs(command[1]-before) > 150*0.002+1e-9 {
			t.Fatalf("the command went from %g to %g", before, command[1])
		}
		return done, err
	}, 20)
	if !done {
		t.Errorf("it ended with %v", err)
	}
}

func TestContactSoftensForALateDrive(t *testing.T) {
	b := newBench(t, "pendulum", directDrive+" delay=15")
	if f := b.findings(); f.Gains.Frequency(0) > 6 || math.Abs(f.Delay-0.0315) > 0.008 {
		t.Errorf("found a delay of %g, and the gains %v", f.Delay, f.Gains)
	}
}

func TestRecheckTellsAnotherRobotFromAnotherDay(t *testing.T) {
	first := newBench(t, "two_link", "")
	known := first.findings().Estimator
	for _, c := range []struct {
		changes string
		cause   Cause
	}{
		{"day_to_day=0.15 home=[0.6,0.5]", ""}, {"payload=1", Changed},
		{"coulomb=[2,0.35]", Changed}, {"rotor_inertia=[0.4,0.5]", Changed}, {"drive_gravity=true", Changed},
		{"torque_scale=[1,-1]", Reversed}, {"coulomb=[0.9,50]", Jammed},
	} {
		t.Run(c.changes, func(t *testing.T) {
			b := newBench(t, "two_link", c.changes)
			recheck, err := NewRecheck(b.rig.Model, first.settings, known, robot.Payload{}, 0.3, b.q)
			fixture.Check(t, err)
			done, err := b.run(recheck.Step, 4)
			if c.cause != "" {
				_ = b.fault(err, c.cause)
			} else if !done {
				t.Errorf("it ended with %v", err)
			}
			b.stayedWithin(0.3)
		})
	}
}

func TestASweepKnocksOnARobotThatHasFrozenAtRest(t *testing.T) {
	first := newBench(t, "two_link", "")
	known := first.findings().Estimator
	b := newBench(t, "two_link", "velocity_noise=0 freeze_at=0.001")
	recheck, err := NewRecheck(b.rig.Model, first.settings, known, robot.Payload{}, 0.3, b.q)
	fixture.Check(t, err)
	_, err = b.run(recheck.Step, 0.4)
	if b.fault(err, Silent).CanHold() {
		t.Error("it asks for no brakes")
	}
	b.stayedWithin(0.05)
}

func TestRecheckAllowsForAPayloadAndNoMore(t *testing.T) {
	first := newBench(t, "two_link", "")
	known := first.findings().Estimator
	for changes, passes := range map[string]bool{"payload=0": true, "payload=1": true, "payload=4": false} {
		b := newBench(t, "two_link", changes)
		recheck, err := NewRecheck(b.rig.Model, first.settings, known, robot.Payload{Most: 1, Reach: 0.1}, 0.3, b.q)
		fixture.Check(t, err)
		if done, err := b.run(recheck.Step, 5); done != passes {
			t.Errorf("%s: %v", changes, err)
		}
	}
}
