// Command suite is `go test` that ends by saying how many tests were skipped, and why.
// Its arguments go to `go test`. Without any, it tests ./...
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// event is a line of `go test -json`.
type event struct{ Action, Package, Test, Output string }

// logged matches the first line of what a test logs, such as its reason to skip.
var logged = regexp.MustCompile(`^\s+\S+\.go:\d+: (?:SKIPPED: )?(.*)`)

// tally counts the tests that ended, subtests included.
type tally struct {
	out            io.Writer
	running        map[[2]string][]string // the output so far, by package and test
	passed, failed int
	skipped        map[string]int // by reason
}

// add prints what `go test` would: the packages' lines, and the output of tests that fail.
func (t *tally) add(e event) {
	if e.Test == "" {
		if e.Action == "fail" {
			t.abandon(e.Package)
		}
		if e.Output != "PASS\n" && !strings.HasSuffix(e.Output, "[no test files]\n") {
			_, _ = io.WriteString(t.out, e.Output)
		}
		return
	}
	key := [2]string{e.Package, e.Test}
	switch e.Action {
	case "output":
		t.running[key] = append(t.running[key], e.Output)
		return
	case "pass":
		t.passed++
	case "fail":
		t.fail(key)
	case "skip":
		t.skipped[reason(t.running[key])]++
	default:
		return
	}
	delete(t.running, key)
}

func (t *tally) fail(key [2]string) {
	t.failed++
	_, _ = io.WriteString(t.out, strings.Join(t.running[key], ""))
}

// abandon fails the tests that were still running when their package ended, as it does at a timeout.
func (t *tally) abandon(pkg string) {
	for key := range t.running {
		if key[0] == pkg {
			t.fail(key)
			delete(t.running, key)
		}
	}
}

// reason is the last thing that a skipped test logged.
func reason(output []string) string {
	for _, line := range slices.Backward(output) {
		if match := logged.FindStringSubmatch(line); match != nil && match[1] != "" {
			return match[1]
		}
	}
	return "no reason given"
}

func (t *tally) String() string {
	var lines strings.Builder
	skipped := 0
	commonestFirst := func(a, b string) int { return cmp.Or(t.skipped[b]-t.skipped[a], cmp.Compare(a, b)) }
	for _, why := range slices.SortedFunc(maps.Keys(t.skipped), commonestFirst) {
		skipped += t.skipped[why]
		fmt.Fprintf(&lines, "%5d skipped: %s\n", t.skipped[why], why)
	}
	return fmt.Sprintf("\n%d passed, %d failed, %d skipped\n%s", t.passed, t.failed, skipped, &lines)
}

// run returns the error of `go test`, whose exit status is the verdict.
func run(out io.Writer, arguments []string) error {
	command := exec.Command("go", append([]string{"test", "-json"}, arguments...)...)
	command.Stderr = os.Stderr
	events, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	t := &tally{out: out, running: map[[2]string][]string{}, skipped: map[string]int{}}
	for decoder := json.NewDecoder(events); decoder.More(); {
		var e event
		if err := decoder.Decode(&e); err != nil {
			return errors.Join(err, events.Close(), command.Wait())
		}
		t.add(e)
	}
	_, _ = fmt.Fprint(out, t)
	return command.Wait()
}

func main() {
	log.SetFlags(0)
	arguments := os.Args[1:]
	if len(arguments) == 0 {
		arguments = []string{"./..."}
	}
	if err := run(os.Stdout, arguments); err != nil {
		log.Fatal("go test: ", err)
	}
}
