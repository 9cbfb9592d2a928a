package controller

import (
	"fmt"
	"slices"

	"pss_control/commission"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/units"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/fault"
	"pss_control/nodes/internal/feedback"
)

// firstContact is the first source on a real robot. Its one job finds out what the URDF leaves unsaid.
type firstContact struct {
	c       *Controller
	contact *commission.Contact
	offered bool // the job, to the controller
	taking  bool // its findings in
	done    bool
}

func (f *firstContact) arming() *fault.Fault {
	c := f.c
	if f.taking {
		return fault.Newf(fault.Motor, "the findings of first contact are still being taken in; try again")
	}
	contact, err := commission.NewContact(c.Experiment.Model, c.settings, c.Experiment.Config.Safety.CheckEffort, c.States.Q)
	if err != nil {
		return fault.Newf(fault.Motor, "%v", err)
	}
	f.contact, f.offered, c.home = contact, false, slices.Clone(c.States.Q)
	return nil
}

func (f *firstContact) next() *job {
	if f.offered {
		return nil
	}
	f.offered = true
	return &job{outset: fromHere, pilot: f.contact, unrecorded: true}
}

func (f *firstContact) ended(_ *job, outcome experiment.Outcome) {
	if outcome != experiment.Finished {
		return
	}
	c, found := f.c, f.contact.Findings()
	if c.Experiment.Config.Given("control.drive_gravity") && found.DriveGravity != c.Experiment.Settings.DriveGravity {
		c.Logf(bus.Warn, "control.drive_gravity is %t, but the robot shows the opposite, which counts", !found.DriveGravity)
	}
	var first *commission.Gains
	if c.Experiment.Commissions() {
		first = &found.Gains
	}
	f.taking = true
	c.amend(func(x *experiment.Experiment) (*experiment.Experiment, error) { return x.WithFindings(found) }, first, func() {
		f.taking, f.done = false, true
		drive := map[bool]string{true: "adds gravity itself", false: "adds no gravity"}[found.DriveGravity]
		c.Logf(bus.Info, "first contact: friction of up to %s, a delay of %.2g ms, and a drive that %s",
			c.largest(units.Torque, found.Friction), 1e3*found.Delay, drive)
	})
}

func (*firstContact) disturbed() {}

func (f *firstContact) exhausted() bool { return f.done }

// rateFinder is a source without jobs. It keeps the next one waiting until control.rate is that of the states.
type rateFinder struct {
	c            *Controller
	asked, found bool
}

func (r *rateFinder) next() *job {
	cadence := &r.c.States.Cadence
	if r.asked || cadence.Count < feedback.FineIntervals || cadence.Period() == 0 {
		return nil
	}
	r.asked = true
	period := cadence.Period()
	rate := control.Round(1/period, 3)
	r.c.amend(func(x *experiment.Experiment) (*experiment.Experiment, error) { return x.WithRate(rate) }, r.c.firstGains, func() {
		r.found = true
		r.c.Logf(bus.Info, "the joint states come at %g Hz", rate)
	})
	return nil
}

func (*rateFinder) ended(*job, experiment.Outcome) {}

func (*rateFinder) arming() *fault.Fault { return nil }

func (*rateFinder) disturbed() {}

func (r *rateFinder) exhausted() bool { return r.found }

func hertz(period float64) string { return fmt.Sprintf("%g Hz", control.Round(1/period, 2)) }
