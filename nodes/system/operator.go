package system

import (
	"context"
	"errors"
	"fmt"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/nodes"
	"pss_control/nodes/bus"
	"pss_control/nodes/internal/passage"
)

// ErrHalted wraps a fault at which the controller gave up, as opposed to a failure of the rig's program.
var ErrHalted = errors.New("the robot was stopped")

// operator hands a deployed controller one trajectory after another, as a user would on pss/reference.
type operator struct {
	*operation
	send         func(*msgs.JointTrajectory)
	trajectories []*msgs.JointTrajectory
	sent         int
	reported     uint32 // the number of the latest report
}

// Deploy makes the motions of those trajectory files in order, with the result that c.Result.Deploy names. It returns
// the directory that says what became of each, even with an error, unless the rig was never started.
func (r Rig) Deploy(ctx context.Context, c *config.Config, files []string) (directory string, err error) {
	o, err := r.start(ctx, c, "certifier")
	defer func() {
		err = errors.Join(err, o.close())
		if o.recorder != nil {
			directory = o.recorder.Directory
		}
	}()
	if err != nil {
		return "", err
	}
	if refusal := o.controller.FitsRig(); refusal != nil {
		return "", refusal
	}
	p := &operator{operation: o, send: bus.Publish[*msgs.JointTrajectory](o.wire, nodes.ReferenceTopic)}
	for _, file := range files {
		trajectory, err := readTrajectory(o.controller.Experiment, file)
		if err != nil {
			return "", err
		}
		p.trajectories = append(p.trajectories, trajectory)
	}
	bus.Receive(o.wire, nodes.ReportTopic, func(m *msgs.MotionReport) { p.reported = max(p.reported, m.Number) })
	o.verdict = p.judge
	err = o.operate(ctx)
	if err != nil && o.program != nil {
		p.refuseRest(err)
	}
	return "", err
}

func readTrajectory(x *experiment.Experiment, file string) (*msgs.JointTrajectory, error) {
	waypoints, err := experiment.ReadWaypoints(file, x.Model)
	if err != nil {
		return nil, err
	}
	trajectory, err := passage.Message(x.Model, waypoints)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return trajectory, nil
}

func (p *operator) judge() (done bool, err error) {
	switch {
	case !p.controller.Idle():
	case p.sent < len(p.trajectories):
		p.send(p.trajectories[p.sent])
		p.sent++
		p.Advance(0)
	case p.closeAt == 0:
		p.closeAt = p.wire.Steady() + closingHold
	}
	return p.operation.judge()
}

// refuseRest reports on the motions that the controller was never given.
func (p *operator) refuseRest(why error) {
	report, now := bus.Publish[*msgs.MotionReport](p.wire, nodes.ReportTopic), p.wire.Now()
	for range p.trajectories[p.sent:] {
		p.reported++
		report(&msgs.MotionReport{
			Run: p.controller.Run(), Number: p.reported, Status: certifier.Refused, Reason: why.Error(), Start: now, End: now,
		})
	}
}
