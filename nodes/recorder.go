package nodes

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes/bus"
	"pss_control/recording"
	"pss_control/result"
	"pss_control/robot"
	"pss_control/trace"
)

// recorder writes the bag as the run goes, and the result directory at its end.
// It writes states and commands from the controller's samples, so their order is the true one.
type recorder struct {
	follower
	directory string
	bag       *recording.Writer
	unwritten []func() error // messages from before the first sample, when the setup may still change
	clock     int64
	verdicts  []result.Verdict
	final     *msgs.Bound
	saves     int
	finished  bool
}

func newRecorder(n node) (*recorder, error) {
	r := &recorder{follower: follower{node: n}}
	r.follow(r.begin, func(m *msgs.Estimator) { r.write(EstimatorTopic, m) })
	r.samples(false, r.onSamples)
	receive(&r.follower, PlanTopic, func(m *msgs.EpisodePlan) string { return m.Run }, func(m *msgs.EpisodePlan) { r.write(PlanTopic, m) })
	receive(&r.follower, BoundTopic, func(m *msgs.Bound) string { return m.Run }, r.onBound)
	r.Serve("pss/save", r.save)
	return r, result.Vacant(n.config.Result.Directory)
}

func (r *recorder) begin() {
	if r.bag != nil { // results are never mixed
		r.fail(errors.New("the controller was restarted, and " + r.directory + " holds the previous run's data; launch again with a new directory"))
		return
	}
	r.unwritten = nil
	setup := r.setup
	r.write(SetupTopic, &setup)
}

func (r *recorder) fail(err error) {
	if err != nil && !r.finished {
		r.finished = true
		r.Stop(err)
	}
}

func (r *recorder) write(topic bus.Topic, m msgs.Message) {
	write := func() error { return r.bag.Write("/"+topic.Name, r.clock, m) }
	if r.bag == nil {
		r.unwritten = append(r.unwritten, write)
	} else if !r.finished {
		r.fail(write())
	}
}

func (r *recorder) open() (err error) {
	if r.directory, err = result.Create(r.config.Result.Directory, r.x); err != nil {
		return err
	}
	if r.bag, err = recording.Create(filepath.Join(r.directory, result.BagName)); err != nil {
		return err
	}
	for _, write := range r.unwritten {
		err = errors.Join(err, write())
	}
	return err
}

func (r *recorder) onSamples(m *msgs.Samples) {
	fresh, ended := true, m.Outcome != "" && len(m.Stamp) > 0
	if m.Kind != experiment.KindMotion { // a deployment goes on for ever, so only its bag grows
		fresh, ended = r.record(m)
	}
	n := len(r.x.Model.Joints)
	if r.finished || !ended && (!fresh || len(m.Stamp) == 0) || min(len(m.Position), len(m.Velocity), len(m.Effort)) != n*len(m.Stamp) {
		return
	}
	if r.bag == nil {
		if len(m.Stamp) > 0 {
			r.clock = m.Stamp[0]
		}
		r.fail(r.open())
	}
	state, command := msgs.JointState{Name: r.x.Model.Names()}, msgs.Float64MultiArray{Data: make([]float64, n)}
	if provenance, _ := recording.ProvenanceOf(m); provenance.Origin == trace.Simulator {
		state.FrameID = msgs.SimulatorFrame
	}
	drive, torque := robot.NewDynamics(r.x.Model), make([]float64, n)
	for k := 0; k < len(m.Stamp) && !r.finished; k++ {
		state.Stamp, state.Position, state.Velocity = m.Stamp[k], m.Position[k*n:(k+1)*n], m.Velocity[k*n:(k+1)*n]
		if clear(torque); r.x.Settings.DriveGravity {
			drive.Pose(state.Position)
			drive.Inverse(drive.Nominal, nil, nil, torque)
		}
		floats.SubTo(torque, m.Effort[k*n:(k+1)*n], torque)
		for i, j := range r.x.Order {
			command.Data[i] = torque[j]
		}
		r.clock = max(r.clock, state.Stamp)
		r.fail(errors.Join(r.bag.Write("/joint_states", r.clock, &state), r.bag.Write("/effort_controller/commands", r.clock, &command)))
	}
	if r.write(SamplesTopic, m); ended && !r.finished {
		r.fail(r.bag.Flush())
		r.conclude()
	}
}

func (r *recorder) onBound(m *msgs.Bound) {
	r.write(BoundTopic, m)
	certificate, err := certifier.Parse(m.Certificate)
	if err != nil || r.x.Config.Result.Deploy != "" { // a withdrawal has none
		return
	}
	r.verdicts = append(slices.DeleteFunc(r.verdicts, func(v result.Verdict) bool { return v.Number >= m.Number }), result.Verdict{Number: m.Number, Certificate: certificate})
	if m.Last {
		r.final = m
		r.conclude()
	}
}

func (r *recorder) result() *result.Result {
	return &result.Result{Experiment: r.x, Estimator: r.weights.estimator, History: r.log.History, Verdicts: r.verdicts}
}

// conclude writes the result once the final verdict and the samples that it is about are both here.
func (r *recorder) conclude() {
	if last := r.log.Last(); r.finished || r.final == nil || last == nil || last.Number < r.final.Number {
		return
	}
	err := r.bag.Close()
	if err == nil {
		err = r.result().Write(r.directory)
	}
	if r.fail(err); err != nil {
		return
	}
	r.finished = true
	r.Log(bus.Info, "the result is in "+r.directory)
	if r.config.Result.Exit {
		r.Stop(nil)
	}
}

// save writes what there is so far into a directory of its own, beside the bag.
func (r *recorder) save() (string, error) {
	switch {
	case r.bag == nil:
		return "", errors.New("nothing has run yet")
	case r.finished:
		return r.directory, nil
	}
	r.saves++
	directory, err := result.Create(filepath.Join(r.directory, fmt.Sprint("saved-", r.saves)), r.x)
	if err != nil {
		return "", err
	}
	return directory, errors.Join(r.bag.Flush(), r.result().Write(directory))
}

// Set can change the directory until the first sample.
func (r *recorder) Set(name string, value any) error {
	if r.bag != nil {
		return r.node.Set(name, value)
	}
	changed := r.config.Clone()
	err := changed.Set(name, value)
	if err = errors.Join(err, result.Vacant(changed.Result.Directory)); err == nil {
		r.config = changed
	}
	return err
}

// Close leaves a readable bag.
func (r *recorder) Close() error {
	if r.cancel(); r.bag == nil {
		return nil
	}
	if !r.finished && r.x.Config.Result.Deploy == "" {
		r.logf(bus.Warn, "ended early: %s has the bag so far, which pss learn and pss certify read, and no result", r.directory)
	}
	return r.bag.Close()
}
