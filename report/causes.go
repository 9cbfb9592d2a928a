package report

import (
	"cmp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier"
	"pss_control/certifier/funnel"
	"pss_control/trace"
)

// Cause is one term of a bound, in words for somebody who wants it smaller.
type Cause struct {
	Name, Meaning, Advice string
	// Share is its part of the largest joint's bound, and Shares that of each joint's.
	Share  float64
	Shares []float64
}

// explanation says what a term is, and what lowers it. Measured replaces the advice where the allowances were measured.
type explanation struct{ meaning, advice, measured string }

var explanations = map[string]explanation{
	funnel.StartSet.String(): {
		meaning:  "The robot may start slightly off the motion.",
		advice:   "Lower assume.start_error, if the robot does start that near.",
		measured: "It follows the check motions' error. Lower assume.start_error, if the robot does come to rest that near.",
	},
	funnel.EstimatorError.String(): {
		meaning: "The controller's model differs from the robot that the data show.",
		advice:  "Train for more episodes, or run pss learn and certify with its estimator.",
	},
	funnel.Uncertainty.String(): {
		meaning: "Several robots fit the data, and the bound covers them all.",
		advice: "Record more, near this motion and with quick changes of torque. Once this is about as small as the " +
			"arbitrary torque, only a lower assume.torque or higher gains help.",
	},
	funnel.ArbitraryTorque.String(): {
		meaning:  "Torque that no model explains may push either way.",
		advice:   "Lower assume.torque, if that is true of the robot, or raise the gains.",
		measured: "Record with nothing touching the robot, and with slow and quick motion, so that the model misses less.",
	},
	funnel.DriveGain.String(): {
		meaning: "A command may give more or less torque than the logged effort did.",
		advice:  "Log the commands and set log.effort:=command, or state assume.drive_gain.",
	},
	funnel.Friction.String(): {
		meaning: "Where a joint is nearly at rest, friction may act either way.",
		advice:  "Raise the gains: it falls in proportion to kp.",
	},
	funnel.MeasurementError.String(): {
		meaning:  "The feedback answers the sensors' errors too.",
		advice:   "Use finer encoders, or lower assume.position_error and assume.velocity_error if they are too cautious.",
		measured: "Use finer encoders, or remove backlash and vibration.",
	},
	funnel.HoldAndDelay.String(): {
		meaning: "A command acts late, and is held until the next.",
		advice:  "Raise the rate of the joint states, shorten the delay to the drives, or move more gently.",
	},
	funnel.LostStates.String(): {
		meaning: "While a joint state is overdue, the last command stays on.",
		advice:  "Find what loses or delays joint states: the bus, the network or a busy host.",
	},
	funnel.Payload.String(): {
		meaning: "A load that the controller does not know may be on the tool.",
		advice:  "Lower deploy.payload, or tell the controller what it holds.",
	},
	funnel.Nonlinearity.String(): {
		meaning: "Off the motion, the robot's weight and inertia are not quite those on it.",
		advice:  "It falls with the other terms, and with a slower motion.",
	},
}

// rigGains follows the advice to raise the gains, which a run on a rig has mostly done already.
const rigGains = " If they are already the highest that the robot bears, it needs less delay or finer encoders first."

func explain(c *certifier.Certificate, name string) Cause {
	words := explanations[name]
	cause := Cause{Name: name, Meaning: words.meaning, Advice: words.advice}
	if c.Measured != nil {
		cause.Advice = cmp.Or(words.measured, words.advice)
	}
	if name == funnel.Friction.String() && c.Data.Origin == trace.Rig {
		cause.Advice += rigGains
	}
	return cause
}

// Causes lists the terms of a certificate's bound, the largest first.
func Causes(c *certifier.Certificate) (causes []Cause) {
	for _, term := range c.Causes {
		cause := explain(c, term.Name)
		cause.Shares = floats.DivTo(make([]float64, len(term.Share)), term.Share, c.MaxError)
		cause.Share = cause.Shares[floats.MaxIdx(c.MaxError)]
		causes = append(causes, cause)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Share, a.Share) })
	return causes
}

// worthAdvice is the share below which removing a term would hardly show in the bound.
const worthAdvice = 0.05

// Causes are all terms of the bound.
func (v *view) Causes() []Cause { return Causes(v.Certificate) }

// MainCauses are those worth acting on.
func (v *view) MainCauses() []Cause {
	return slices.DeleteFunc(v.Causes(), func(cause Cause) bool { return cause.Share < worthAdvice })
}

// WorstJoint names the joint with the largest bound.
func (v *view) WorstJoint() string {
	return v.Certificate.Joints[floats.MaxIdx(v.Certificate.MaxError)]
}

// Blamed explains the term that a refusal names, or is nil.
func (v *view) Blamed() *Cause {
	for name := range explanations {
		if strings.Contains(v.Certificate.Reason, "largest term is the "+name) {
			return new(explain(v.Certificate, name))
		}
	}
	return nil
}
