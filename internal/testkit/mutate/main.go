// Command mutate shows that the tests notice when a term of the proof or a safety guard is taken away.
// From the module's root, it applies each mutant of mutants.yaml in turn, and requires its tests to fail.
package main

import (
	_ "embed" // for the list
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed mutants.yaml
var list []byte

// group is some mutants of one file, and the tests that must catch each.
type group struct {
	File, Package, Tests string
	// Mutants are a name, a text that the file holds once, and what replaces it.
	Mutants [][3]string
}

type mutant struct {
	*group
	name, from, to string
}

func mutants() (all []mutant, err error) {
	var groups []*group
	err = yaml.Unmarshal(list, &groups)
	for _, g := range groups {
		for _, m := range g.Mutants {
			all = append(all, mutant{g, m[0], m[1], m[2]})
		}
	}
	return all, err
}

// apply returns the mutated text of the file below a root.
func (m mutant) apply(root string) (string, error) {
	text, err := os.ReadFile(filepath.Join(root, m.File))
	if err != nil {
		return "", err
	}
	if count := strings.Count(string(text), m.from); count != 1 {
		return "", fmt.Errorf("%s holds %q %d times", m.File, m.from, count)
	}
	return strings.Replace(string(text), m.from, m.to, 1), nil
}

func (g *group) test(flags ...string) ([]byte, error) {
	return exec.Command("go", append([]string{"test", g.Package, "-vet=off", "-failfast", "-run", g.Tests}, flags...)...).CombinedOutput()
}

// killer runs the tests on the mutant, and names the first that fails. The working tree is not touched.
func (m mutant) killer(scratch string) (string, error) {
	text, err := m.apply(".")
	if err != nil {
		return "", err
	}
	source, overlay := filepath.Join(scratch, "mutant.go"), filepath.Join(scratch, "overlay.json")
	replacement, _ := json.Marshal(map[string]any{"Replace": map[string]string{m.File: source}}) // strings always encode
	if err := errors.Join(os.WriteFile(source, []byte(text), 0o600), os.WriteFile(overlay, replacement, 0o600)); err != nil {
		return "", err
	}
	if out, err := m.test(); err != nil { // Go caches a pass
		return "", fmt.Errorf("the tests fail without it:\n%s", out)
	}
	out, err := m.test("-overlay", overlay)
	if err == nil {
		return "", errors.New("it survived")
	}
	failed := regexp.MustCompile(`--- FAIL: (\S+)`).FindSubmatch(out)
	if failed == nil {
		return "", fmt.Errorf("no test ran:\n%s", out)
	}
	return string(failed[1]), nil
}

func run(names string, every, offset int) error {
	chosen, err := regexp.Compile(names)
	if err != nil {
		return err
	}
	all, err := mutants()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var failures error
	for i, m := range all {
		if i%every != offset%every || !chosen.MatchString(m.name) {
			continue
		}
		test, err := m.killer(scratch)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", m.name, err))
			test = "NONE"
		}
		fmt.Printf("%-40s %s\n", m.name, test)
	}
	return failures
}

func main() {
	names := flag.String("names", "", "only mutants whose name matches this regular expression")
	every := flag.Int("every", 1, "only every so many mutants")
	offset := flag.Int("offset", 0, "which of those shares")
	flag.Parse()
	if err := run(*names, max(*every, 1), *offset); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
