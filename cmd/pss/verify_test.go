package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pss_control/internal/testkit/fixture"
	"pss_control/result"
)

// edit replaces the first match of a pattern in a file.
type edit struct{ file, pattern, with string }

// altered copies a result, with some edits.
func altered(t *testing.T, directory string, edits ...edit) string {
	t.Helper()
	copied := filepath.Join(t.TempDir(), "copy")
	fixture.Check(t, os.CopyFS(copied, os.DirFS(directory)))
	for _, e := range edits {
		text, pattern := read(t, copied, e.file), regexp.MustCompile(e.pattern)
		at := pattern.FindStringIndex(text)
		if at == nil {
			t.Fatalf("%s has no %s", e.file, e.pattern)
		}
		text = text[:at[0]] + pattern.ReplaceAllString(text[at[0]:at[1]], e.with) + text[at[1]:]
		fixture.Check(t, os.WriteFile(filepath.Join(copied, e.file), []byte(text), 0o600))
	}
	return copied
}

// flipped copies a result, with one bit of a file changed that many bytes before its end.
func flipped(t *testing.T, directory, file string, before int) string {
	t.Helper()
	copied := altered(t, directory)
	content := []byte(read(t, copied, file))
	content[len(content)-before] ^= 1
	fixture.Check(t, os.WriteFile(filepath.Join(copied, file), content, 0o600))
	return copied
}

func TestVerifyRefusesAResultAfterAnyChangeThatMatters(t *testing.T) {
	run := into(t, 0, "run", "--episodes", "1", "-p", "reference.duration:=2")
	certified := into(t, 0, "certify", run)
	for _, directory := range []string{run, certified} {
		fixture.Mentions(t, pss(t, 0, "verify", directory), "follows", "proved")
	}
	const certificate, summary, parameters = result.CertificateName, result.SummaryName, result.ParametersName
	const bound = `("status": "proved",(?s:.*?)"max_error": \[\s*0\.)`
	for cause, edits := range map[string][]edit{
		"certificate's max_error": {{certificate, bound, "${1}0"},
			{summary, `(?s)(.*"status": "proved",\s*"max_error": \[\s*0\.)`, "${1}0"}},
		"summary.json":                  {{summary, `(?s)(.*"status": "proved",\s*"max_error": \[\s*0\.)`, "${1}0"}},
		"certificate's funnel.error":    {{certificate, `("error": \[\s*\[\s*0\.)`, "${1}0"}},
		"certificate's claim":           {{certificate, `for all of its 2 s`, "for all of its 20 s"}},
		"certificate's data.origin":     {{certificate, `"simulator"`, `"rig"`}, {summary, `"simulator"`, `"rig"`}},
		"certificate's assumptions":     {{certificate, `"tolerance": 0.3`, `"tolerance": 0.9`}},
		"certificate's remark":          {{certificate, `"reason": "",`, `"reason": "", "remark": "It holds with any load.",`}},
		"pss did not write":             {{certificate, `"max_error": \[`, `"max_error": [1e-9], "MAX_ERROR": [`}},
		"or one twice":                  {{certificate, `"status"`, `"max_error": [1e-9], "status"`}},
		"has an entry":                  {{certificate, `"status"`, `"proposal": "It holds with any load.", "status"`}},
		"does not say what":             {{summary, `"origin": "simulator"`, `"origin": "rig"`}},
		"the model is not":              {{result.ModelName, `mass value="0.25"`, `mass value="0.26"`}},
		"the reference is not":          {{result.ReferenceName, `\n0,1,`, "\n0,1.001,"}},
		"controller or estimator is":    {{parameters, `(control.kp: \[?)45`, "${1}46"}},
		"the controller or estimator":   {{result.EstimatorName, `("parameters": ?\[\s*)`, "${1}1"}},
		"does NOT follow":               {{parameters, `(assume.torque: \[?0\.)0`, "${1}"}},
		"the witness is not":            {{result.WitnessName, `"again":true`, `"again":false`}},
		"has no witness, since an earl": {{certificate, `,\s*"witness": "\w+"`, ""}},
	} {
		fixture.Mentions(t, pss(t, exitFailed, "verify", altered(t, certified, edits...)), cause)
	}
	const lastEffort = 8 // the lowest byte of a double
	fixture.Mentions(t, pss(t, exitFailed, "verify", flipped(t, certified, result.SamplesName, lastEffort)), "the recording is not")
	bags, err := filepath.Glob(filepath.Join(run, result.BagName, "*.mcap"))
	fixture.Check(t, err)
	bag := filepath.Join(result.BagName, filepath.Base(bags[0]))
	pss(t, exitFailed, "verify", flipped(t, run, bag, len(read(t, run, bag))/2))
}

func TestVerifyChecksAValidatedBoundAndNamesWhatHasNone(t *testing.T) {
	log := noisyLog(t)
	learned := into(t, 0, "learn", log, "--urdf", "pendulum")
	validated := into(t, exitNotProof, "certify", log, "--urdf", "pendulum", "--estimator", filepath.Join(learned, result.EstimatorName))
	fixture.Mentions(t, pss(t, 0, "verify", validated), "validated", "origin: log")
	promoted := altered(t, validated,
		edit{result.CertificateName, `"validated"`, `"proved"`}, edit{result.SummaryName, `"validated"`, `"proved"`})
	pss(t, exitFailed, "verify", promoted)

	if text := pss(t, exitNotProof, "verify", learned); !strings.Contains(text, "no bound to verify") {
		t.Error(text)
	}
	fixture.Mentions(t, pss(t, exitFailed, "verify", t.TempDir()), "holds no whole result")
}
