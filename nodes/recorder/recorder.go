// Package recorder is the node that writes the bag and the result directory.
package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/recording"
	"pss_control/result"
	"pss_control/robot"
	"pss_control/trace"
)

// listedMotions is how many of a deployment's latest motions its summary lists. The bag has them all.
const listedMotions = 1000

// flushPeriod is how often a deployment's bag is written out. Each time adds to its index, which stays in memory.
const flushPeriod = 10 * time.Second

// Recorder writes the bag as the run goes, and the result directory at its end.
// It writes states and commands from the controller's samples, so their order is the true one.
type Recorder struct {
	nodes.Follower
	Directory string
	bag       *recording.Writer
	unwritten []func() error // messages from before the first sample, when the setup may still change
	clock     int64
	verdicts  []result.Verdict
	final     *msgs.Bound
	reports   []*msgs.MotionReport
	saves     int
	finished  bool
}

// New declares the recorder on its bus.
func New(n nodes.Base) (*Recorder, error) {
	if err := result.Writable(n.Parameters.Result.Directory); err != nil {
		return nil, err
	}
	r := &Recorder{Follower: nodes.Follower{Base: n}}
	r.Follow(r.begin, func(m *msgs.Estimator) { r.write(nodes.EstimatorTopic, m) })
	r.ReceiveSamples(false, r.onSamples)
	nodes.Receive(&r.Follower, nodes.PlanTopic, func(m *msgs.EpisodePlan) string { return m.Run },
		func(m *msgs.EpisodePlan) { r.write(nodes.PlanTopic, m) })
	nodes.Receive(&r.Follower, nodes.BoundTopic, func(m *msgs.Bound) string { return m.Run }, r.onBound)
	r.Serve("pss/save", r.save)
	nodes.Receive(&r.Follower, nodes.ReportTopic, func(m *msgs.MotionReport) string { return m.Run }, r.onReport)
	r.Amended = r.onAmendment
	ready := bus.Publish[*msgs.Bool](r, nodes.RecordingTopic)
	r.Every(nodes.StatusPeriod, func() {
		if !r.finished {
			ready(&msgs.Bool{Data: true})
		}
	})
	r.Every(flushPeriod, func() {
		if r.bag != nil && r.deployed() {
			r.flush()
		}
	})
	return r, nil
}

func (r *Recorder) flush() {
	if !r.finished {
		r.fail(r.bag.Flush())
	}
}

func (r *Recorder) onAmendment() {
	setup := r.Setup
	r.write(nodes.SetupTopic, &setup)
	if r.bag != nil && !r.finished {
		r.fail(result.WriteParameters(r.Directory, r.Experiment))
	}
}

// onReport keeps a deployment's summary up to date, so that it is whole whenever the deployment ends.
func (r *Recorder) onReport(m *msgs.MotionReport) {
	r.write(nodes.ReportTopic, m)
	if r.bag == nil && !r.finished {
		r.fail(r.open())
	}
	if r.finished {
		return
	}
	i, known := slices.BinarySearchFunc(r.reports, m.Number, func(report *msgs.MotionReport, number uint32) int {
		return cmp.Compare(report.Number, number)
	})
	if known {
		r.reports[i] = m
	} else {
		r.reports = slices.Insert(r.reports, i, m)
	}
	if len(r.reports) > listedMotions && !r.Venue.Repeatable { // pss deploy has an end, and lists them all
		r.reports = slices.Delete(r.reports, 0, 1)
	}
	r.fail(result.WriteMotions(r.Directory, r.Experiment, r.reports))
}

func (r *Recorder) deployed() bool { return r.Experiment.Config.Result.Deploy != "" }

func (r *Recorder) begin() {
	if r.bag != nil { // results are never mixed
		r.fail(fmt.Errorf("the controller was restarted, and %s holds the previous run's data; "+
			"launch again with a new directory", r.Directory))
		return
	}
	r.unwritten = nil
	setup := r.Setup
	r.write(nodes.SetupTopic, &setup)
}

func (r *Recorder) fail(err error) {
	if err != nil && !r.finished {
		r.finished = true
		r.Stop(err)
	}
}

func (r *Recorder) write(topic bus.Topic, m msgs.Message) {
	write := func() error { return r.bag.Write("/"+topic.Name, r.clock, m) }
	if r.bag == nil {
		r.unwritten = append(r.unwritten, write)
	} else if !r.finished {
		r.fail(write())
	}
}

func (r *Recorder) open() (err error) {
	r.Directory, err = result.Create(r.Parameters.Result.Directory, r.Experiment)
	if err != nil {
		return err
	}
	r.bag, err = recording.Create(filepath.Join(r.Directory, result.BagName))
	if err != nil {
		return err
	}
	if r.deployed() {
		err = result.BeginDeployment(r.Directory, r.Experiment)
	}
	for _, write := range r.unwritten {
		err = errors.Join(err, write())
	}
	return err
}

func (r *Recorder) onSamples(m *msgs.Samples) {
	fresh, ended := true, m.Outcome != "" && len(m.Stamp) > 0
	if !r.deployed() { // a deployment goes on for ever, so only its bag grows
		fresh, ended = r.Record(m)
	}
	if r.finished || !ended && (!fresh || len(m.Stamp) == 0) || !nodes.Whole(m, len(r.Experiment.Model.Joints)) {
		return
	}
	if r.bag == nil {
		if len(m.Stamp) > 0 {
			r.clock = m.Stamp[0]
		}
		r.fail(r.open())
	}
	r.writeSteps(m)
	r.write(nodes.SamplesTopic, m)
	if ended && (!r.deployed() || m.Outcome != experiment.Finished) {
		r.flush()
		r.conclude()
	}
}

// writeSteps writes each sample as the state and the command that it was.
func (r *Recorder) writeSteps(m *msgs.Samples) {
	n := len(r.Experiment.Model.Joints)
	state, command := msgs.JointState{Name: r.Experiment.Model.Names()}, msgs.Float64MultiArray{Data: make([]float64, n)}
	if provenance, _ := recording.ProvenanceOf(m); provenance.Origin == trace.Simulator {
		state.FrameID = msgs.SimulatorFrame
	}
	drive, torque := robot.NewDynamics(r.Experiment.Model), make([]float64, n)
	for k := 0; k < len(m.Stamp) && !r.finished; k++ {
		state.Stamp, state.Position, state.Velocity = m.Stamp[k], m.Position[k*n:(k+1)*n], m.Velocity[k*n:(k+1)*n]
		clear(torque)
		if r.Experiment.Settings.DriveGravity {
			drive.Pose(state.Position)
			drive.Inverse(drive.Nominal, nil, nil, torque)
		}
		floats.SubTo(torque, m.Effort[k*n:(k+1)*n], torque)
		for i, j := range r.Experiment.Order {
			command.Data[i] = torque[j]
		}
		r.clock = max(r.clock, state.Stamp)
		r.fail(r.bag.Write("/joint_states", r.clock, &state))
		r.fail(r.bag.Write("/effort_controller/commands", r.clock, &command))
	}
}

func (r *Recorder) onBound(m *msgs.Bound) {
	r.write(nodes.BoundTopic, m)
	certificate, err := certifier.Parse(m.Certificate)
	if err != nil || r.deployed() { // a withdrawal has none
		return
	}
	r.verdicts = slices.DeleteFunc(r.verdicts, func(v result.Verdict) bool { return v.Number >= m.Number })
	r.verdicts = append(r.verdicts, result.Verdict{Number: m.Number, Certificate: certificate})
	if m.Last {
		r.final = m
		r.conclude()
	}
}

func (r *Recorder) result() *result.Result {
	return &result.Result{Experiment: r.Experiment, Estimator: r.Weights.Estimator, History: r.Recorded.History, Verdicts: r.verdicts}
}

// conclude writes the result once the final verdict and the samples that it is about are both here.
func (r *Recorder) conclude() {
	if last := r.Recorded.Last(); r.finished || r.final == nil || last == nil || last.Number < r.final.Number {
		return
	}
	err := r.bag.Close()
	if err == nil {
		err = r.result().Write(r.Directory)
	}
	if err != nil {
		r.fail(err)
		return
	}
	r.finished = true
	r.Log(bus.Info, "the result is in "+r.Directory)
	if r.Parameters.Result.Exit {
		r.Stop(nil)
	}
}

// save writes what there is so far into a directory of its own, beside the bag.
func (r *Recorder) save() (string, error) {
	switch {
	case r.bag == nil:
		return "", errors.New("nothing has run yet")
	case r.finished:
		return r.Directory, nil
	}
	r.saves++
	directory, err := result.Create(filepath.Join(r.Directory, fmt.Sprint("saved-", r.saves)), r.Experiment)
	if err != nil {
		return "", err
	}
	return directory, errors.Join(r.bag.Flush(), r.result().Write(directory))
}

// Set can change the directory until the first sample.
func (r *Recorder) Set(name string, value any) error {
	if r.bag != nil {
		return r.Base.Set(name, value)
	}
	changed := r.Parameters.Clone()
	err := changed.Set(name, value)
	err = errors.Join(err, result.Writable(changed.Result.Directory))
	if err == nil {
		r.Parameters = changed
	}
	return err
}

// Close leaves a readable bag.
func (r *Recorder) Close() error {
	if r.bag == nil {
		return r.Base.Close()
	}
	if !r.finished && !r.deployed() {
		r.Logf(bus.Warn, "ended early: %s has the bag so far, which pss learn and pss certify read, and no result", r.Directory)
	}
	return errors.Join(r.Base.Close(), r.bag.Close())
}

// Finished reports whether the result is written, or cannot be.
func (r *Recorder) Finished() bool { return r.finished }
