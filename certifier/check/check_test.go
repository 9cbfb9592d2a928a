package check_test

import (
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
)

// trusted returns the project's packages that one imports, directly or not, and itself, with their lines of code.
func trusted(t *testing.T, name string, lines map[string]int) map[string]int {
	t.Helper()
	found, err := build.ImportDir(filepath.Join(fixture.Root(), name), 0)
	fixture.Check(t, err)
	for _, file := range found.GoFiles {
		text, err := os.ReadFile(filepath.Join(found.Dir, file))
		fixture.Check(t, err)
		lines[name] += strings.Count(string(text), "\n")
	}
	for _, imported := range found.Imports {
		if inside, ours := strings.CutPrefix(imported, "pss_control/"); ours && lines[inside] == 0 {
			trusted(t, inside, lines)
		}
	}
	return lines
}

func TestTheCheckerIsSmallAndImportsNoSearch(t *testing.T) {
	lines := trusted(t, "certifier/check", map[string]int{})
	for name := range lines {
		searches := []string{"certifier", "certifier/diagnosis", "certifier/paper", "learner", "plant"}
		if strings.HasPrefix(name, "certifier/search") || slices.Contains(searches, name) {
			t.Errorf("the checker imports %s", name)
		}
	}
	if own := lines["certifier/check"] + lines["certifier/witness"]; own > 1500 {
		t.Errorf("the checker and its witness have %d lines", own)
	}
}

func TestTheArchitecturePageListsAllThatTheCheckerTrusts(t *testing.T) {
	const tolerance = 0.15
	page, err := os.ReadFile(filepath.Join(fixture.Root(), "docs", "architecture.md"))
	fixture.Check(t, err)
	left := trusted(t, "certifier/check", map[string]int{})
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*`) \\| (\\d+) \\|").FindAllStringSubmatch(string(page), -1) {
		listed, _ := strconv.ParseFloat(row[2], 64)
		lines := 0.0
		for name := range strings.SplitSeq(strings.ReplaceAll(row[1], "`", ""), ", ") {
			lines += float64(left[name])
			delete(left, name)
		}
		if lines < listed*(1-tolerance) || lines > listed*(1+tolerance) {
			t.Errorf("%s: %g lines, listed as %g", row[1], lines, listed)
		}
	}
	if len(left) > 0 {
		t.Errorf("not listed: %v", left)
	}
}

func TestEachRowOfTheProofNamesAFunction(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(fixture.Root(), "docs", "proof.md"))
	fixture.Check(t, err)
	files, err := filepath.Glob(filepath.Join(fixture.Root(), "certifier", "*", "*.go"))
	fixture.Check(t, err)
	var source []byte
	for _, file := range files {
		text, err := os.ReadFile(file)
		fixture.Check(t, err)
		source = append(source, text...)
	}
	rows := regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllSubmatch(page, -1)
	for _, row := range rows {
		if !regexp.MustCompile(`(?m)^func (\(.*?\) )?` + string(row[1]) + `\(`).Match(source) {
			t.Errorf("there is no function %s", row[1])
		}
	}
	if len(rows) < 20 {
		t.Errorf("only %d rows name a function", len(rows))
	}
}
