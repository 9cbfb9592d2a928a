package recording

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pss_control/internal/table"
)

// quantities are the columns of each joint, in the order of a layout.
var quantities = [...]string{"position", "velocity", "effort"}

const (
	position = iota
	velocity
	effort
)

// slot is where a joint's quantity stands in a layout, after the time.
func slot(joint, quantity int) int { return 1 + joint*len(quantities) + quantity }

// timeDecimals holds how many decimals of each unit of time make a nanosecond.
var timeDecimals = map[string]int{"": 9, "s": 9, "sec": 9, "ms": 6, "us": 3, "µs": 3, "ns": 0}

// exportTime is PlotJuggler's column of arrival times.
const exportTime = "__time"

var (
	// unitSuffix follows a name, as in "angle (deg)", "tau [Nm]" and "time_ms".
	unitSuffix = regexp.MustCompile(`(?i)\s*[(\[_]\s*((?:rad|m|mm|deg|°|turn|rev)(?:/s)?|rpm|s|sec|[muµn]s|n|n[ .*·]?m)\s*[)\]]?$`)
	timeHeader = regexp.MustCompile(`(?i)^(?:time|t|timestamp|stamp|` + exportTime + `)$`)
	// shortHeader matches pos, vel2 and tau_meas1: a quantity, a qualifier and a joint's number.
	shortHeader = regexp.MustCompile(
		`(?i)^(?:(position|pos|angle|q)|(velocity|vel|dq|qdot)|(effort|torque|tau))(?:_([a-z]{2,}?))??_?(\d{0,3})$`,
	)
	// arrayHeader matches an entry of an exported Float64MultiArray.
	arrayHeader = regexp.MustCompile(`^(/.*)/data[.\[](\d{1,3})\]?$`)
)

// splitUnit parts a column's name from the unit that may follow it.
func splitUnit(header string) (name, unit string) {
	at := unitSuffix.FindStringSubmatchIndex(header)
	if at == nil {
		return header, ""
	}
	return header[:at[0]], strings.ToLower(header[at[2]:at[3]])
}

// layout is where a log keeps each quantity.
type layout struct {
	columns []int // by slot; −1 for what the file does not hold
	notes   notes
}

// guess is a column whose name suggests a quantity.
type guess struct {
	column, quantity, number int // the number is -1 if there is none
	measured                 bool
}

// shortNames are the columns with names such as pos1, how many joints they are of, and the first joint's number.
type shortNames struct {
	all           []guess
	joints, first int
}

func findShortNames(header []string) shortNames {
	var found shortNames
	numbers := map[int]bool{}
	for i, column := range header {
		name, _ := splitUnit(column)
		m := shortHeader.FindStringSubmatch(name)
		if m == nil || slices.Index(header, column) != i {
			continue
		}
		g := guess{column: i, quantity: slices.IndexFunc(m[1:], func(s string) bool { return s != "" }), number: -1}
		g.measured = slices.Contains([]string{"", "meas", "measured"}, strings.ToLower(m[4]))
		if m[5] != "" {
			g.number, _ = strconv.Atoi(m[5]) // at most three digits
		}
		found.all = append(found.all, g)
		if g.quantity == position {
			numbers[g.number] = true
		}
	}
	found.joints, found.first = len(numbers), 1
	if numbers[-1] {
		found.first = -1
	} else if numbers[0] {
		found.first = 0
	}
	return found
}

// jointsOf names the joints of a log, for when no model does.
func jointsOf(t *table.Reader, o *Options) (joints []string) {
	if isEcho(t) {
		return echoNames(t.First)
	}
	keys := slices.Clone(t.Header)
	count := findShortNames(t.Header).joints
	pairs, _ := parseMapping(o) // findLayout reports the error
	for _, pair := range pairs {
		keys = append(slices.DeleteFunc(keys, func(key string) bool { return key == pair[1] }), pair[0])
		if pair[0] == "position" {
			count = max(count, len(spread(t, pair[1], count)))
		}
	}
	for _, key := range keys {
		key, _ = splitUnit(key)
		at := strings.LastIndexAny(key, "./")
		if at <= 0 || !strings.EqualFold(key[at+1:], "position") {
			continue
		}
		joint := key[:at]
		if key[at] == '/' {
			joint = joint[strings.LastIndex(joint, "/")+1:]
		}
		if !slices.Contains(joints, joint) {
			joints = append(joints, joint)
		}
	}
	if len(joints) > 0 {
		return joints
	}
	if count == 0 && o.Log.EffortFile != "" && !t.Headerless {
		return slices.DeleteFunc(slices.Clone(t.Header), timeHeader.MatchString)
	}
	for j := range max(count, 1) {
		joints = append(joints, fmt.Sprint("joint", j+1))
	}
	return joints
}

// finder looks for the columns that no mapping names.
type finder struct {
	*table.Reader
	options *Options
	short   shortNames
}

// where returns the columns whose name, less its unit, passes a test.
func (f *finder) where(test func(name string) bool) (found []guess) {
	for column, header := range f.Header {
		name, _ := splitUnit(header)
		if test(name) && slices.Index(f.Header, header) == column {
			found = append(found, guess{column: column, number: -1, measured: true})
		}
	}
	return found
}

// times returns the candidates for the time.
func (f *finder) times() []guess {
	if column := f.Column("time"); column >= 0 {
		return []guess{{column: column, number: -1, measured: true}}
	}
	return f.where(timeHeader.MatchString)
}

// candidates returns the columns that may hold a joint's quantity, of the surest kind that there is.
func (f *finder) candidates(joint, quantity int) []guess {
	names := []string{quantities[quantity]}
	if quantity == effort {
		if commands := f.exportedCommands(joint); len(commands) > 0 {
			return commands
		}
		names = append(names, "torque")
	}
	own := f.options.Joints[joint]
	for _, name := range names {
		if column := f.Column(own + "." + name); column >= 0 {
			return []guess{{column: column, number: -1, measured: true}}
		}
		for _, test := range []func(string) bool{
			func(s string) bool {
				return strings.EqualFold(s, own+"."+name) || s == own+"/"+name || s == own+"_"+name
			},
			func(s string) bool { return strings.HasSuffix(s, f.stateTopic()+"/"+own+"/"+name) },
			func(s string) bool {
				topic, matches := strings.CutSuffix(s, "/"+own+"/"+name)
				return matches && f.options.StateTopic == "" && !wishName.MatchString(topic) && !commandName.MatchString(topic)
			},
		} {
			if found := f.where(test); len(found) > 0 {
				return found
			}
		}
	}
	var found []guess
	for _, g := range f.short.all {
		if g.quantity == quantity && g.number == f.short.first+joint && (f.short.first >= 0 || len(f.options.Joints) == 1) {
			g.measured = g.measured && f.short.joints == len(f.options.Joints)
			found = append(found, g)
		}
	}
	return found
}

func (f *finder) stateTopic() string {
	if f.options.StateTopic == "" {
		return "/joint_states"
	}
	return "/" + strings.TrimPrefix(f.options.StateTopic, "/")
}

// exportedCommands returns the joint's entry in each exported array of torque commands.
func (f *finder) exportedCommands(joint int) []guess {
	entry := strconv.Itoa(slices.Index(f.options.commandOrder(), f.options.Joints[joint]))
	return f.where(func(name string) bool {
		m := arrayHeader.FindStringSubmatch(name)
		if m == nil || m[2] != entry {
			return false
		}
		if f.options.CommandTopic != "" {
			return isTopic(m[1], f.options.CommandTopic)
		}
		return torqueName.MatchString(m[1]) && commandName.MatchString(m[1])
	})
}
