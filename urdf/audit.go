package urdf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pss_control/internal/suggest"
)

// vocabulary is what may stand in an element that bears on the dynamics.
type vocabulary struct{ attributes, children []string }

var vocabularies = map[string]vocabulary{
	"link":     {[]string{"name", "type"}, []string{"inertial"}},
	"inertial": {nil, []string{"origin", "mass", "inertia"}},
	"origin":   {[]string{"xyz", "rpy", "quat_xyzw"}, nil},
	"mass":     {[]string{"value"}, nil},
	"inertia":  {[]string{"ixx", "ixy", "ixz", "iyy", "iyz", "izz"}, nil},
	"joint": {
		[]string{"name", "type", "dont_collapse"},
		[]string{"origin", "parent", "child", "axis", "limit", "dynamics", "mimic", "safety_controller", driveElement},
	},
	"axis":              {[]string{"xyz"}, nil},
	"limit":             {[]string{"lower", "upper", "effort", "velocity"}, nil},
	"dynamics":          {[]string{"damping", "friction", "armature"}, nil},
	"mimic":             {[]string{"joint", "multiplier", "offset"}, nil},
	"safety_controller": {[]string{"soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity"}, nil},
}

// harmless elements of links and joints have no bearing on the dynamics.
var harmless = []string{"visual", "collision", "material", "contact", "calibration", "sensor", "gazebo"}

// audit sees to it that nothing in a link or a joint is dropped in silence.
// What looks like a slip of the hand is an error, and anything else that is not read is listed.
func (p *parser) audit(e *element) {
	known, matters := vocabularies[e.name]
	if !matters {
		return
	}
	attributes := Names(e.attributes)
	for _, name := range attributes {
		if !slices.Contains(known.attributes, name) {
			p.stranger(e, fmt.Sprintf("<%s %s>", e.name, name), name, known.attributes, attributes)
		}
	}
	var children []string
	for _, child := range e.children {
		children = append(children, child.name)
	}
	for _, child := range e.children {
		place := fmt.Sprintf("<%s> in a <%s>", child.name, e.name)
		switch {
		case slices.Contains(harmless, child.name):
		case !slices.Contains(known.children, child.name):
			p.stranger(child, place, child.name, known.children, children)
		case child != e.child(child.name):
			p.skip(child, "a second "+place)
		default:
			p.audit(child)
		}
	}
}

// stranger deals with a name that is not among the known ones.
func (p *parser) stranger(at *element, what, name string, known, present []string) {
	var meant []string
	for _, candidate := range known {
		if len(name) > 2 && suggest.Close(name, candidate) && !slices.Contains(present, candidate) {
			meant = append(meant, strconv.Quote(candidate))
		}
	}
	if meant != nil {
		p.fail(at, "URDF has no %s; did you mean %s?", what, strings.Join(meant, " or "))
	}
	p.skip(at, what)
}

func (p *parser) skip(at *element, what string) {
	const mostListed = 12
	listed := slices.ContainsFunc(p.skipped, func(entry string) bool { return strings.HasPrefix(entry, what) })
	if !listed && len(p.skipped) < mostListed {
		p.skipped = append(p.skipped, fmt.Sprintf("%s (line %d)", what, at.line))
	}
}
