package recording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pss_control/internal/suggest"
	"pss_control/internal/table"
)

// mappingName is how errors call the two ways of giving a mapping.
const mappingName = "--columns (log.columns)"

// parseMapping reads the mapping into pairs of a key and a column. The flag's entries replace the parameter's.
func parseMapping(o *Options) (pairs [][2]string, err error) {
	for _, text := range []string{strings.Join(o.Log.Columns, ","), o.Columns} {
		var layer [][2]string
		for entry := range strings.SplitSeq(text, ",") {
			key, name, ok := strings.Cut(entry, "=")
			if strings.HasPrefix(entry, "=") { // a joint's name may start so
				key, name, ok = strings.Cut(entry[1:], "=")
				key = "=" + key
			}
			if ok {
				layer = append(layer, [2]string{strings.TrimSpace(key), strings.TrimSpace(name)})
			} else if strings.TrimSpace(entry) != "" {
				return nil, fmt.Errorf("%s: %q is not of the form joint.position=column", mappingName, entry)
			}
		}
		pairs = slices.DeleteFunc(pairs, func(pair [2]string) bool {
			return slices.ContainsFunc(layer, func(later [2]string) bool { return later[0] == pair[0] })
		})
		pairs = append(pairs, layer...)
	}
	return pairs, nil
}

// columnOf finds a column by its name, or else by its number from 1. It returns −1 for none.
func columnOf(t *table.Reader, name string) int {
	number, err := strconv.Atoi(name)
	if column := t.Column(name); column >= 0 || err != nil || number < 1 || number > len(t.Header) {
		return column
	}
	return number - 1
}

// spread names a column for each joint: from a range such as 2-7, or from a stem that they follow with a number.
func spread(t *table.Reader, text string, joints int) (names []string) {
	low, high, _ := strings.Cut(text, "-")
	first, err1 := strconv.Atoi(low)
	last, err2 := strconv.Atoi(high)
	stem := ""
	switch {
	case text == "", joints == 1 && columnOf(t, text) >= 0:
		return slices.Repeat([]string{text}, joints)
	case err1 == nil && err2 == nil && last <= len(t.Header):
	case t.Column(text+"0") >= 0:
		stem, first, last = text, 0, joints-1
	case t.Column(text+"1") >= 0:
		stem, first, last = text, 1, joints
	default:
		return nil
	}
	for number := first; number <= last; number++ {
		names = append(names, stem+strconv.Itoa(number))
	}
	return names
}

// resolveMapping returns the column of each mapped key, or −1 for a velocity that is mapped to nothing.
func resolveMapping(t *table.Reader, keys []string, o *Options) (map[string]int, error) {
	written, err := parseMapping(o)
	if err != nil {
		return nil, err
	}
	var pairs [][2]string
	for _, pair := range written {
		key := pair[0]
		if key == "torque" || strings.HasSuffix(key, ".torque") {
			key = strings.TrimSuffix(key, "torque") + "effort"
		}
		if !slices.Contains(quantities[:], key) {
			pairs = append(pairs, [2]string{key, pair[1]})
			continue
		}
		names := spread(t, pair[1], len(o.Joints))
		if len(names) != len(o.Joints) {
			return nil, fmt.Errorf("%s: %s=%s must give %d columns, as a range such as 2-%d or as the stem of numbered names; "+
				"the header is: %s",
				mappingName, key, pair[1], len(o.Joints), 1+len(o.Joints), strings.Join(t.Header, ", "))
		}
		for j, name := range names {
			pairs = append(pairs, [2]string{o.Joints[j] + "." + key, name})
		}
	}
	mapped := map[string]int{}
	for _, pair := range pairs {
		key, column := pair[0], -1
		if pair[1] != "" {
			column = columnOf(t, pair[1])
		}
		alike := slices.DeleteFunc(slices.Clone(keys), func(k string) bool { return !strings.EqualFold(k, key) })
		if len(alike) == 1 {
			key = alike[0]
		}
		_, twice := mapped[key]
		switch {
		case !slices.Contains(keys, key):
			return nil, fmt.Errorf("%s maps %q, which is none of %s; did you mean %q?",
				mappingName, key, strings.Join(keys, ", "), suggest.Nearest(key, keys))
		case twice:
			return nil, fmt.Errorf("%s maps %s twice", mappingName, key)
		case column < 0 && (pair[1] != "" || !strings.HasSuffix(key, ".velocity")):
			return nil, fmt.Errorf("%s maps %s to %q, but the header is: %s", mappingName, key, pair[1],
				strings.Join(t.Header, ", "))
		}
		mapped[key] = column
	}
	return mapped, nil
}
