package funnel

import (
	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/interval"
	"pss_control/certifier/witness"
	"pss_control/robot"
)

// robots is what the proof takes the true robot to be.
type robots interface {
	// describer returns what adds to an expanded cell, for one goroutine. Sharpen then sees the cells in order.
	describer(e *expander) func(*cell)
	sharpen(batch []*cell) error
	// A cell begins, is evaluated for one guess after another, and ends with the last.
	begin(c *cell)
	end(t *tube, c *cell)
	// boundFeedbackTorque fills in the tube's.
	boundFeedbackTorque(t *tube, c *cell)
	// disturb adds the terms by which the robot differs from the controller's model.
	disturb(t *tube, c *cell)
}

// stated is every robot of a set.
type stated struct {
	*proof
	offset    []float64 // the set's centre less the controller's base parameters
	deviation *robot.Norms
	pins      [][]pin
	solvers   []witness.Solver // the lower and the upper side's, for each unknown of a cell
	previous  []float64        // the previous cell's coupling

	other, whole []robot.Jet
	learned      []float64
}

func newStated(p *proof) *stated {
	n := p.joints
	offset := p.Base.Of(p.theta)
	floats.SubTo(offset, p.Set.Centre(), offset)
	return &stated{
		proof: p, offset: offset, deviation: p.Set.Deviation(p.theta), pins: gatherPins(p.Problem),
		solvers: p.Guide.Solvers(n * (n + 3)),
		other:   make([]robot.Jet, n), whole: make([]robot.Jet, n), learned: make([]float64, n),
	}
}

func (*stated) begin(*cell)      {}
func (*stated) end(*tube, *cell) {}

func (*stated) boundFeedbackTorque(t *tube, c *cell) {
	for j := range t.feedbackTorque {
		t.feedbackTorque[j] = t.feedbackBox(c, j)
	}
}

func (s *stated) disturb(t *tube, c *cell) {
	t.region(c, t.wide, t.narrow)
	t.majorant.Inverse(s.deviation, s.other)
	t.majorant.Inverse(s.Set.Norms, s.whole)
	for j := range s.joints {
		t.addTorque(Nonlinearity, j, interval.Around(0, s.other[j].XX+t.modelRounding(s.whole, j)+t.modelRounding(s.other, j)))
		t.addTorque(ArbitraryTorque, j, s.arbitraryTorque(j))
		t.addTorque(DriveGain, j, t.driveGain(j))
		t.addTorque(Friction, j, s.friction(t, c, j))
		t.addTorque(Uncertainty, j, interval.Around(0, s.residualChange(t, j)))
		t.addTorque(EstimatorError, j, s.jointTerms(t, c, j))
		s.parameterError(t, c, j)
		s.massError(t, c, j)
	}
}

func (s *stated) arbitraryTorque(j int) interval.Interval {
	return interval.Around(0, s.Assume.Torque[j])
}

// jointTerms are the law's, which no robot of the set has, and the change of its network from the cell's centre.
func (s *stated) jointTerms(t *tube, c *cell, j int) interval.Interval {
	return t.commandedDrive(c, j, robot.Steady).Widen(t.networkChange[j])
}

// friction is the compensation less the true friction, beyond what the mismatch holds of both.
func (s *stated) friction(t *tube, c *cell, j int) interval.Interval {
	sign := slidingSign(c.at[s.joints+j])
	coulomb := s.Model.Coulomb(j)
	compensation := t.compensatedLevel(c, j).Times(t.compensatedSign(c, j)).Shift(-sign * s.theta[coulomb])
	return compensation.Minus(s.Set.Parameter(coulomb).Times(t.joint[j].sign.Shift(-sign)))
}

// residualChange bounds how far r is from its value at the cell's centre.
func (s *stated) residualChange(t *tube, j int) float64 {
	return min(s.Assume.Lipschitz[j]*floats.Norm(t.wide[:s.joints], 2), 2*s.Assume.Residual[j])
}

// parameterError is −W·Y·δθ at the true position and velocity, with the reference's acceleration, to first order.
func (s *stated) parameterError(t *tube, c *cell, j int) {
	drift := floats.Dot(c.row(c.drift, j), t.offCentre)
	bias := min(drift, floats.Dot(c.row(c.bias, j), t.offCentre))
	within := c.mismatch[j].within
	t.addModel(EstimatorError, j, interval.Around(-within.Centre(), bias))
	t.addModel(Uncertainty, j, interval.Around(0, within.Radius()+drift-bias))
}

// massError is −E·ë, written as the derivative of −E·ė plus Ė·ė. E moves from the previous cell's value to this one's.
func (s *stated) massError(t *tube, c *cell, j int) {
	n := s.joints
	for i, coupling := range c.row(c.drift, j)[2*n:] {
		change, other := c.couplingChange[j*n+i], &t.joint[i]
		rate := other.now[outRate].Size()
		t.addKick(Uncertainty, j, (coupling+change)*rate)
		t.addPush(Uncertainty, j, change*(rate/s.cell+other.guess.Acceleration))
		t.joint[j].unfiltered += coupling * other.guess.Acceleration
	}
}
