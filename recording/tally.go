package recording

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// tally counts what pairing met, and puts it into words.
type tally struct {
	states, commands, samples int
	partial                   int      // messages with only some of our joints
	otherNames                []string // some of the names in skipped messages
	wrongLength, otherLength  int

	stamped, unstamped             bool
	usual, longestStep, longestGap int64

	badStamps, pauses, gaps, jumps, excursions       int
	doubled, stale, bridged                          int
	longestBridged                                   int64
	invalid, reshaped                                int
	held, averaged, unaveraged, disordered, overruns int

	lacking      string // the first quantity that was not known
	lackingJoint int

	estimated, driven []bool // by joint
	agreements        []agreement
}

func (t *tally) skip(names []string, ours int) {
	const listed = 32
	if ours > 0 {
		t.partial++
	}
	for _, name := range names {
		if len(t.otherNames) < listed && !slices.Contains(t.otherNames, name) {
			t.otherNames = append(t.otherNames, name)
		}
	}
}

// leaveOut counts a state that is not known whole, and remembers the first joint that was to blame.
func (t *tally) leaveOut(position, effort []float64) {
	t.invalid++
	for j := 0; j < len(position) && t.lacking == ""; j++ {
		if !isFinite(position[j]) {
			t.lacking, t.lackingJoint = "position", j
		} else if !isFinite(effort[j]) {
			t.lacking, t.lackingJoint = "torque", j
		}
	}
}

func jointsWhere(o *Options, flags []bool, want bool) string {
	var names []string
	for j, flag := range flags {
		if flag == want {
			names = append(names, o.Joints[j])
		}
	}
	return strings.Join(names, ", ")
}

// verdict is why the samples, if there are any, cannot be used.
func (t *tally) verdict(o *Options) error {
	for j, joint := range o.Joints {
		if _, err := t.agreements[j].fault(joint); err != nil {
			return err
		}
	}
	switch {
	case t.states == 0 && len(t.otherNames) == 0:
		return errors.New("there are no samples: no row or state names any joint")
	case t.states == 0:
		return fmt.Errorf("no joint state has all of the joints %q; the states name %q", o.Joints, t.otherNames)
	case t.commands > 0 && t.wrongLength == t.commands:
		return fmt.Errorf("the commands have %d values, but the command order has %d: %q; set rig.command_order, "+
			"or name another rig.command_topic",
			t.otherLength, len(o.commandOrder()), o.commandOrder())
	case t.commands == 0 && !slices.Contains(t.driven, true) && (t.samples > 0 || t.invalid == t.states):
		return errors.New("the torque is missing: there are no effort commands, " +
			"and the states' effort is empty or all zero; record the command topic too")
	case t.samples == 0:
		return fmt.Errorf("no two of the %d states form an unbroken stretch with known torques%s", t.states,
			strings.Join(append([]string{""}, t.notes(o)...), "; "))
	}
	return nil
}

func (t *tally) notes(o *Options) []string {
	var n notes
	used := t.samples > 0
	estimated, idle := jointsWhere(o, t.estimated, true), jointsWhere(o, t.driven, false)
	n.addIf(t.commands == 0 && slices.Contains(t.driven, true),
		"there are no commands, so the torque is the states' effort field, which a driver may filter, delay or scale")
	n.addIf(used && idle != "", "the effort of %s is zero throughout", idle)
	n.addIf(estimated != "", "the velocity of %s is absent or always zero, "+
		"and was estimated from position by central differences", estimated)
	n.addIf(t.unstamped, "the stamps are all zero, so the intervals come from log times, "+
		"which carry the transport's jitter")
	n.addIf(t.usual > longestGap, "the states are %.3g s apart; if time is not in seconds, set log.time_unit",
		seconds(t.usual))
	n.addIf(t.partial > 0, "skipped %d states that have only some of the joints", t.partial)
	n.addIf(t.wrongLength > 0, "%d commands have the wrong length, and left the torque unknown", t.wrongLength)
	example := ""
	if t.lacking != "" && !used {
		example = fmt.Sprintf(", such as the %s of %s", t.lacking, o.Joints[t.lackingJoint])
	}
	n.addIf(t.invalid > 0 && (used || t.commands > 0),
		"left out %d states whose position or torque is unknown or not finite%s", t.invalid, example)
	n.addIf(t.badStamps > 0, "broke the data at %d frozen, repeated or backward stamps", t.badStamps)
	n.addIf(t.doubled > 0, "skipped %d states that were recorded twice", t.doubled)
	n.addIf(t.stale > 0, "skipped %d states that repeat an old reading under a new stamp", t.stale)
	n.addIf(t.bridged > 0, "bridged %d holes of up to %.3g ms; the usual interval is %.3g ms",
		t.bridged, 1e3*seconds(t.longestBridged), 1e3*seconds(t.usual))
	n.addIf(t.gaps > 0, "broke the data at %d gaps of up to %.3g ms; the usual interval is %.3g ms", t.gaps,
		1e3*seconds(t.longestGap), 1e3*seconds(t.usual))
	n.addIf(t.pauses > 0, "broke the data at %d pauses of over %g s", t.pauses, seconds(longestGap))
	n.addIf(t.jumps > 0, "broke the data at %d position jumps that the velocities do not explain, such as a reset",
		t.jumps)
	n.addIf(t.excursions > 0, "left out %d stray runs of states that jump away and back: "+
		"a sensor's glitch or a second source", t.excursions)
	n.addIf(t.reshaped > 0, "broke the data %d times where the velocity appears or vanishes, "+
		"as it does with a second source", t.reshaped)
	n.addIf(t.overruns > 0, "broke the data at %d holes where the recorder fell behind and lost messages", t.overruns)
	n.addIf(t.disordered > 0, "paired %d states with their commands by count, "+
		"since the recorder logged them out of order", t.disordered)
	n.addIf(t.held > 0, "%d states have no command after them, so the one before stays in force", t.held)
	n.addIf(t.averaged > 0, "%d intervals hold several different commands, which were averaged by log time", t.averaged)
	n.addIf(t.unaveraged > 0, "left out %d intervals with several different commands, whose log times cannot weigh them",
		t.unaveraged)
	n.addIf(t.longestStep > t.usual*7/4, "the rate changes: intervals of up to %.3g ms were usual at first and were "+
		"kept, against %.3g ms overall",
		1e3*seconds(t.longestStep), 1e3*seconds(t.usual))
	return n
}
