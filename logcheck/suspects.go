package logcheck

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"pss_control/internal/geom"
	"pss_control/robot"
)

// suspect is a reading that differs from the present one by one mistake.
type suspect struct {
	Finding
	reading reading
	// rarity is added to its cost, so that the commoner of two mistakes with one effect is named.
	rarity float64
	cost   float64 // against the present reading
}

// lineup collects the suspects of a reading.
type lineup struct {
	*judge
	present  reading
	suspects []suspect
}

func (l *lineup) add(cause Cause, joints []int, rarity float64, edit func(*reading), format string, args ...any) {
	s := suspect{reading: l.present.clone(), rarity: rarity}
	edit(&s.reading)
	s.Cause, s.Joints, s.Advice = cause, l.names(joints), fmt.Sprintf(format, args...)
	l.suspects = append(l.suspects, s)
}

func (j *judge) names(joints []int) (names []string) {
	for _, k := range joints {
		names = append(names, j.model.Joints[k].Name)
	}
	return names
}

// list writes a parameter's value, which is one thing for some joints and another for the rest.
func (j *judge) list(joints []int, theirs, others string) string {
	if len(joints) == len(j.model.Joints) {
		return theirs
	}
	values := slices.Repeat([]string{others}, len(j.model.Joints))
	for _, k := range joints {
		values[k] = theirs
	}
	return "[" + strings.Join(values, ",") + "]"
}

// lineUp returns every reading that is one mistake away, but for those that are measured: scales and loads.
func (j *judge) lineUp(present reading) []suspect {
	l := &lineup{judge: j, present: present}
	var all, moving []int
	for k := range j.model.Joints {
		all = append(all, k)
		if j.points.moves(present.motion[k]) {
			moving = append(moving, k)
		}
	}
	l.units(all, 0)
	l.signs(all, 0)
	for _, k := range moving {
		if len(all) > 1 {
			l.units([]int{k}, 2)
			l.signs([]int{k}, 1)
		}
		l.zeros(k)
	}
	l.orders(moving)
	l.mountings()
	return l.suspects
}

func (l *lineup) units(joints []int, rarity float64) {
	for _, unit := range []struct {
		name, words, right string
		size               float64
		prismatic          bool
	}{
		{"deg", "degrees", "rad", math.Pi / 180, false},
		{"turn", "turns", "rad", 2 * math.Pi, false},
		{"mm", "millimetres", "m", 1e-3, true},
	} {
		chosen := slices.DeleteFunc(slices.Clone(joints), func(k int) bool {
			return l.model.Joints[k].Prismatic != unit.prismatic || math.Abs(l.present.scale[k]) != 1
		})
		if len(chosen) > 0 {
			l.add(Unit, chosen, rarity, func(r *reading) {
				for _, k := range chosen {
					r.scale[k] *= unit.size
				}
			}, "the unit of position seems to be %s; state it with log.position_unit:=%s. "+
				"Positions on the motor's side look alike, and need log.gear_ratio", unit.words, l.list(chosen, unit.name,
				unit.right))
		}
	}
}

func (l *lineup) signs(joints []int, rarity float64) {
	flip := func(position, effort float64) func(*reading) {
		return func(r *reading) {
			for _, k := range joints {
				r.scale[k], r.gain[k] = position*r.scale[k], effort*r.gain[k]
			}
		}
	}
	signs := l.list(joints, "-1", "1")
	l.add(Sign, joints, rarity, flip(1, -1), "the torque's sign seems reversed; state it with log.effort_sign:=%s", signs)
	l.add(Sign, joints, rarity+1, flip(-1, 1), "the position's sign seems reversed; state it with log.position_sign:=%s",
		signs)
	l.add(Sign, joints, rarity+1, flip(-1, -1),
		"the axis seems reversed; state its sign with log.position_sign:=%s and log.effort_sign:=%[1]s", signs)
}

func (l *lineup) zeros(k int) {
	for _, quarters := range []float64{-1, 1, 2} {
		if shift := quarters * math.Pi / 2; !l.model.Joints[k].Prismatic {
			l.add(Zero, []int{k}, 4, func(r *reading) { r.offset[k] += shift },
				"the zero of position seems to be off by about %g°; add %.6f to this joint's log.zero_offset", 90*quarters, shift)
		}
	}
}

func (l *lineup) orders(moving []int) {
	reorder := func(to, from []int, words string) {
		move := func(list []int) {
			old := slices.Clone(list)
			for i, k := range to {
				list[k] = old[from[i]]
			}
		}
		l.add(Order, to, 2, func(r *reading) { move(r.motion); move(r.effort) },
			"the joints seem to be %s; correct their order with log.columns, or their names in the states", words)
		l.add(Order, to, 2, func(r *reading) { move(r.effort) },
			"the torques seem to be %s; state their order with rig.command_order, or with log.columns", words)
	}
	for i, a := range moving {
		for _, b := range moving[:i] {
			reorder([]int{b, a}, []int{a, b}, "swapped")
		}
	}
	if len(moving) < 3 {
		return
	}
	backwards, sorted := slices.Clone(moving), slices.Clone(moving)
	slices.Reverse(backwards)
	slices.SortFunc(sorted, func(a, b int) int { return strings.Compare(l.model.Joints[a].Name, l.model.Joints[b].Name) })
	reorder(moving, backwards, "in reverse order")
	reorder(moving, append(slices.Clone(moving[1:]), moving[0]), "one place early")
	reorder(append(slices.Clone(moving[1:]), moving[0]), moving, "one place late")
	if !slices.Equal(sorted, moving) {
		reorder(sorted, moving, "in alphabetical order")
	}
}

func (l *lineup) mountings() {
	if l.present.added == 0 && l.present.gravity.Norm() > 0 {
		const lacking = "the torques seem to lack gravity, as when a drive adds it; state that with "
		l.add(DriveGravity, nil, -2, func(r *reading) { r.added = 1 },
			lacking+"control.drive_gravity:=true, or with robot.gravity:=[0,0,0] if the drive knows the robot better than the "+
				"URDF")
		l.add(DriveGravity, nil, -2, func(r *reading) { r.gravity = geom.Vec{} },
			lacking+"robot.gravity:=[0,0,0], or with control.drive_gravity:=true if the drive adds just the URDF's")
		l.add(DriveGravity, nil, 4, func(r *reading) { r.added = -1 },
			"the torques seem to hold gravity twice; if control.drive_gravity is set, the drive does not add it")
	}
	// Gravity along each axis, and between each two.
	for code := range 27 {
		way := geom.Vec{X: float64(code%3 - 1), Y: float64(code/3%3 - 1), Z: float64(code/9 - 1)}
		axes := way.Dot(way)
		if axes == 0 || axes == 3 {
			continue
		}
		gravity := way.Scale(robot.Gravity / math.Sqrt(axes))
		if gravity.Sub(l.present.gravity).Norm() > 1 {
			l.add(Mounting, nil, 2*axes-1, func(r *reading) { r.gravity = gravity },
				"the robot seems to have another mounting, or its first joint another zero; state gravity, "+
					"which is about robot.gravity:=[%.3g,%.3g,%.3g], or log.zero_offset", gravity.X, gravity.Y, gravity.Z)
		}
	}
}
