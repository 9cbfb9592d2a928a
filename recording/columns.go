package recording

import (
	"cmp"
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

// Only the units that need no conversion may follow a name.
const unit = `(?:\s*[(\[_]\s*(?:s|rad|m|rad/s|m/s|n|n[ .*·]?m)\s*[)\]]?)?$`

var (
	timeHeader = regexp.MustCompile(`(?i)^(?:time|t|timestamp|stamp)` + unit)
	// shortHeader matches pos, vel2 and tau_meas1: a quantity, a qualifier and a joint's number.
	shortHeader = regexp.MustCompile(`(?i)^(?:(position|pos|angle|q)|(velocity|vel|dq|qdot)|(effort|torque|tau))(?:_([a-z]{2,}?))??_?(\d{0,3})` + unit)
)

// layout is where a log keeps each quantity.
type layout struct {
	columns []int // time, then each joint's quantities; -1 for an absent velocity
	notes   notes
}

// guess is a column whose short name suggests a quantity.
type guess struct {
	column, quantity, number int // the number is -1 if there is none
	measured                 bool
}

func guesses(header []string) (all []guess, joints, base int) {
	numbers := map[int]bool{}
	for i, name := range header {
		m := shortHeader.FindStringSubmatch(name)
		if m == nil || slices.Index(header, name) != i {
			continue
		}
		g := guess{column: i, quantity: slices.IndexFunc(m[1:], func(s string) bool { return s != "" }), number: -1}
		if g.measured = slices.Contains([]string{"", "meas", "measured"}, strings.ToLower(m[4])); m[5] != "" {
			g.number, _ = strconv.Atoi(m[5]) // at most three digits
		}
		if all = append(all, g); g.quantity == position {
			numbers[g.number] = true
		}
	}
	switch base = 1; {
	case numbers[-1]:
		base = -1
	case numbers[0]:
		base = 0
	}
	return all, len(numbers), base
}

// parseMapping reads --columns into pairs of a key and a column's name.
func parseMapping(text string) (pairs [][2]string, err error) {
	for entry := range strings.SplitSeq(text, ",") {
		if key, name, ok := strings.Cut(entry, "="); ok {
			pairs = append(pairs, [2]string{strings.TrimSpace(key), strings.TrimSpace(name)})
		} else if strings.TrimSpace(entry) != "" {
			return nil, fmt.Errorf("--columns: %q is not of the form joint.position=column", entry)
		}
	}
	return pairs, nil
}

// jointsOf names the joints of a log, for when no model does.
func jointsOf(header []string, mapping string) (joints []string) {
	keys := slices.Clone(header)
	pairs, _ := parseMapping(mapping) // findLayout reports the error
	for _, pair := range pairs {
		keys = append(slices.DeleteFunc(keys, func(key string) bool { return key == pair[1] }), pair[0])
	}
	for _, key := range keys {
		if dot := strings.LastIndex(key, "."); dot > 0 && strings.EqualFold(key[dot+1:], "position") && !slices.Contains(joints, key[:dot]) {
			joints = append(joints, key[:dot])
		}
	}
	if len(joints) == 0 {
		_, count, _ := guesses(header)
		for j := range max(count, 1) {
			joints = append(joints, fmt.Sprint("joint", j+1))
		}
	}
	return joints
}

// findLayout takes each column from the mapping, or else by its full name, or else by a short name that
// has no rival. When some are missing, it returns the rest of the layout along with the error.
func findLayout(t *table.Reader, joints []string, mapping string) (*layout, error) {
	keys := []string{"time"}
	for _, joint := range joints {
		for _, quantity := range quantities {
			keys = append(keys, joint+"."+quantity)
		}
	}
	mapped, err := resolveMapping(t, keys, mapping)
	if err != nil {
		return nil, err
	}
	l := &layout{}
	all, count, base := guesses(t.Header)
	var missing, example, taken []string
	for i, key := range keys {
		joint, quantity := (i-1)/len(quantities), (i-1)%len(quantities)
		column, explicit := mapped[key]
		if !explicit {
			if column = t.Column(key); column < 0 && quantity == effort {
				column = t.Column(joints[joint] + ".torque")
			}
		}
		var rivals []guess
		if column < 0 && !explicit {
			for c, name := range t.Header {
				if i == 0 && timeHeader.MatchString(name) {
					rivals = append(rivals, guess{column: c, measured: true})
				}
			}
			for _, g := range all {
				if i > 0 && g.quantity == quantity && g.number == base+joint && (base >= 0 || len(joints) == 1) {
					rivals = append(rivals, g)
				}
			}
			if len(rivals) == 1 && rivals[0].measured && (i == 0 || count == len(joints)) {
				if column = rivals[0].column; i > 0 && base >= 0 {
					taken = append(taken, key+"="+t.Header[column])
				}
			}
		}
		l.columns = append(l.columns, column)
		var names []string
		for _, g := range rivals {
			names = append(names, t.Header[g.column])
		}
		switch {
		case column >= 0 && explicit:
			example = append(example, key+"="+t.Header[column])
		case column >= 0, quantity == velocity && len(rivals) == 0:
		case quantity == velocity:
			example = append(example, key+"="+names[0])
			l.notes.addIf(true, "did not use %s for %s; map one with --columns", strings.Join(names, " or "), key)
		case len(rivals) == 0:
			missing, example = append(missing, key), append(example, key+"=COLUMN")
		default:
			missing, example = append(missing, key+" (is it "+strings.Join(names, " or ")+"?)"), append(example, key+"="+names[0])
		}
	}
	if len(missing) > 0 {
		return l, fmt.Errorf("no column for %s. The header is: %s. Map the columns, for example with --columns '%s'",
			strings.Join(missing, ", "), strings.Join(t.Header, ", "), strings.Join(example, ","))
	}
	for i, column := range l.columns {
		if first := slices.Index(l.columns, column); column >= 0 && first != i {
			return nil, fmt.Errorf("the column %q cannot be both %s and %s; correct --columns", t.Header[column], keys[first], keys[i])
		}
	}
	l.notes.addIf(len(taken) > 0, "matched numbered columns to the joints in order: %s", strings.Join(taken, ","))
	return l, nil
}

// resolveMapping returns the column of each mapped key.
func resolveMapping(t *table.Reader, keys []string, mapping string) (map[string]int, error) {
	pairs, err := parseMapping(mapping)
	mapped := map[string]int{}
	for _, pair := range pairs {
		key, column := pair[0], t.Column(pair[1])
		if joint, ok := strings.CutSuffix(key, ".torque"); ok {
			key = joint + ".effort"
		}
		if alike := slices.DeleteFunc(slices.Clone(keys), func(k string) bool { return !strings.EqualFold(k, key) }); len(alike) == 1 {
			key = alike[0]
		}
		switch _, twice := mapped[key]; {
		case !slices.Contains(keys, key):
			err = cmp.Or(err, fmt.Errorf("--columns maps %q, which is none of %s", key, strings.Join(keys, ", ")))
		case twice:
			err = cmp.Or(err, fmt.Errorf("--columns maps %s twice", key))
		case column < 0:
			err = cmp.Or(err, fmt.Errorf("--columns maps %s to %q, but the header is: %s", key, pair[1], strings.Join(t.Header, ", ")))
		}
		mapped[key] = column
	}
	return mapped, err
}
