// Package suggest finds what a misspelt name probably meant.
package suggest

import "strings"

// Nearest returns the candidate that is fewest edits away, ignoring case. A name
// that equals a candidate's last dotted part counts as one edit away.
func Nearest(name string, candidates []string) string {
	best, least := "", int(^uint(0)>>1)
	for _, candidate := range candidates {
		d := min(distance(name, candidate), 1+distance(name, candidate[strings.LastIndex(candidate, ".")+1:]))
		if d < least {
			best, least = candidate, d
		}
	}
	return best
}

// Close reports whether two names differ by no more than a slip of the hand.
func Close(a, b string) bool { return distance(a, b) <= 2 }

func distance(a, b string) int {
	const longest = 200 // keeps the cost small on junk
	a, b = strings.ToLower(a[:min(len(a), longest)]), strings.ToLower(b[:min(len(b), longest)])
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
