// Package logcheck holds a log against a URDF, and names the mistakes that make the two disagree:
// a unit, a sign, an order, a zero, a torque scale, a mounting, a drive that adds gravity, or a load that changes.
//
// A URDF is always somewhat wrong, so a misfit alone accuses nobody. Each joint's torque is fitted by the URDF,
// with bodies that may differ as real ones do, and with any rotor inertia and friction that are not negative.
// A mistake is named only where undoing it makes the log far more probable.
package logcheck

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"pss_control/robot"
	"pss_control/trace"
)

// Cause is a kind of mistake.
type Cause string

// The causes.
const (
	Unit         Cause = "unit"
	Sign         Cause = "sign"
	Order        Cause = "order"
	Zero         Cause = "zero"
	Scale        Cause = "torque_scale"
	Mounting     Cause = "mounting"
	DriveGravity Cause = "drive_gravity"
	Load         Cause = "load"
)

// Finding is a likely mistake, and the parameter that states what is meant.
type Finding struct {
	Cause  Cause    `json:"cause"`
	Joints []string `json:"joints,omitempty"` // empty where it concerns the whole robot
	Advice string   `json:"advice"`
}

func (f Finding) String() string {
	if len(f.Joints) == 0 {
		return f.Advice
	}
	return strings.Join(f.Joints, ", ") + ": " + f.Advice
}

const (
	// convincing is by how much a mistake must lower the cost, for a robot of one joint; more joints give
	// more suspects and more chances. A cost of 12 is odds of 400 to 1.
	convincing      = 12
	convincingJoint = 2.5
	// nearly is a difference in cost that decides nothing.
	nearly = 4
	// shortlist is how many of the suspects that look best at a glance are weighed in full.
	shortlist = 5
	// mostFindings ends the search. After several guesses, the next is worth little.
	mostFindings = 4
)

// Check returns the likely mistakes in the data, the clearest first. Too little motion shows none.
func Check(m *robot.Model, data *trace.Data) (findings []Finding) {
	p := sample(data)
	if len(p.all) < leastPoints {
		return nil
	}
	j, present := newJudge(m, p), asWritten(m)
	// A stand-in for a missing inertia says nothing of the torque.
	weighable := !slices.ContainsFunc(m.Bodies, func(b robot.Body) bool { return b.Guessed() })
	for weighable && len(findings) < mostFindings {
		found := j.likeliest(present)
		if found == nil {
			break
		}
		if found.Cause != Unit && len(j.beyondLimits(present)) > 0 {
			break // nothing that the torques suggest means much at such positions
		}
		findings, present = append(findings, found.Finding), found.reading
	}
	if joints := j.beyondLimits(present); joints != nil {
		findings = append(findings, Finding{Unit, j.names(joints),
			"the motion is far beyond the URDF's limits, so the unit of position " +
				"seems to be degrees or counts, or the motor's; state it with log.position_unit and log.counts_per_turn, " +
				"or log.gear_ratio"})
	}
	return findings
}

// likeliest returns the mistake whose undoing helps the most, or nil if none is convincing.
func (j *judge) likeliest(present reading) *suspect {
	now := j.weigh(present, full)
	suspects := j.shortlisted(present)
	for _, measured := range []*suspect{j.scaled(present), j.loaded(present, now)} {
		if measured != nil {
			suspects = append(suspects, *measured)
		}
	}
	var convicted []suspect
	excused := sync.OnceValue(func() verdict { return j.weigh(present, lenient) })
	weightyNow := sync.OnceValue(func() verdict { return j.weigh(present, weighty) })
	for _, s := range suspects {
		if s.Cause == Sign {
			s.cost = s.rarity - j.weigh(s.reading, weighty).gainOver(weightyNow())
		} else {
			s.cost = s.rarity - j.weigh(s.reading, full).gainOver(now)
		}
		needed := convincing + convincingJoint*float64(len(j.model.Joints)-1)
		if s.Cause == Scale {
			needed = convincing / 2 // it has passed a test of its own
		}
		// If the URDF is merely bad, leniency explains the log as it is far better than it does the suspect's.
		if -s.cost > needed && j.weigh(s.reading, lenient).cost < excused().cost+nearly {
			convicted = append(convicted, s)
		}
	}
	if len(convicted) == 0 {
		return nil
	}
	slices.SortStableFunc(convicted, cheaper)
	best := &convicted[0]
	for _, s := range convicted[1:] {
		if s.cost < best.cost+2*nearly && s.Cause != best.Cause && s.Cause != Zero && s.Cause != Mounting {
			best.Advice += ". Nearly as likely: " + s.String()
			break
		}
	}
	return best
}

func cheaper(a, b suspect) int { return cmp.Compare(a.cost, b.cost) }

// shortlisted returns the suspects that help the most at a glance.
func (j *judge) shortlisted(present reading) (chosen []suspect) {
	now := j.weigh(present, glance).cost
	for _, s := range j.lineUp(present) {
		s.cost = j.weigh(s.reading, glance).cost + s.rarity - now
		if s.cost < 0 {
			chosen = append(chosen, s)
		}
	}
	slices.SortStableFunc(chosen, cheaper)
	return chosen[:min(len(chosen), shortlist)]
}
