package report

import (
	"html"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pss_control/certifier"
	"pss_control/certifier/funnel"
	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/internal/testkit/fixture"
	"pss_control/msgs"
	"pss_control/robot"
	"pss_control/urdf"
)

// swung is a two-link arm whose learned run kept the elbow still, and was off at the shoulder by a constant angle.
func swung(t *testing.T, off float64, rename ...string) *Content {
	t.Helper()
	shipped, err := urdf.Load("two_link")
	fixture.Check(t, err)
	description, err := urdf.Load(fixture.Write(t, "arm.urdf", strings.NewReplacer(rename...).Replace(shipped.Text)))
	fixture.Check(t, err)
	x, err := experiment.New(config.Default(), description, nil)
	fixture.Check(t, err)
	run := &msgs.Samples{
		Number: 1, Kind: experiment.KindLearned, Outcome: experiment.Finished, RMSError: []float64{off, 0}, MaxError: []float64{off, 0},
	}
	for k := range int64(100) {
		on := x.Reference.Point(float64(k) / 1000)
		run.Stamp = append(run.Stamp, k*1e6)
		run.Position = append(run.Position, on.Position[0]+off, on.Position[1])
		run.Velocity = append(run.Velocity, on.Velocity...)
		run.Effort = append(run.Effort, 0, 0)
	}
	log := experiment.NewLog(2)
	_, _, err = log.Add(run)
	fixture.Check(t, err)
	problem := x.Problem(nil)
	c := problem.Blank(log.Data)
	c.Status, c.MaxError = certifier.Validated, []float64{0.003001, 0.005}
	c.Measured, c.Tip = &certifier.Measured{Factor: 2}, &certifier.Tip{Link: "forearm", MaxError: 0.001501}
	c.Causes = []certifier.Cause{
		{Name: funnel.HoldAndDelay.String(), Share: []float64{0.003, 0.001}},
		{Name: funnel.Friction.String(), Share: []float64{0.000001, 0.004}},
	}
	return &Content{Experiment: x, Estimator: x.Start(), History: log.History, Certificate: c}
}

var markup = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)

// read renders a page, and returns it with the text that a reader sees.
func read(t *testing.T, page interface{ HTML() ([]byte, error) }) (source, text string) {
	t.Helper()
	rendered, err := page.HTML()
	fixture.Check(t, err)
	source = string(rendered)
	for _, flaw := range []string{"ZgotmplZ", "NaN", "Inf", "%!", "<no value>"} {
		if strings.Contains(source, flaw) {
			t.Errorf("the page holds %q", flaw)
		}
	}
	return source, strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(source, " "))), " ")
}

func TestTheBoundStandsBesideTheWorstErrorWithWhatWouldLowerIt(t *testing.T) {
	_, text := read(t, swung(t, 0.002))
	// The forearm's origin is 0.5 m from the shoulder, so 2 mrad are 1 mm. Bounds are rounded up.
	fixture.Mentions(t, text, "every joint within 5 mrad", "no proof", "shoulder 3.01 mrad 2 mrad", "Tool 1.51 mm 1 mm",
		"bound on elbow, at the time when it peaks. 80% friction at reversals Raise the gains")
	const excuse = "can pass its bound"
	if _, above := read(t, swung(t, 0.004)); strings.Contains(text, excuse) || !strings.Contains(above, excuse) {
		t.Error("an error above its bound needs a word, and no other does")
	}
}

func TestAChangeOfLoadIsAllowedOnlyWhereTheCertificateCoversIt(t *testing.T) {
	c := swung(t, 0.002)
	_, text := read(t, c)
	fixture.Mentions(t, text, "stay as it was in the data. So must its load.")
	c.Certificate.Load = robot.Payload{Most: 1.5, Reach: 0.1}
	_, text = read(t, c)
	fixture.Mentions(t, text, "stay as it was in the data. It may also carry up to 1.5 kg, within 0.1 m")
}

func TestOnlyABoundIsShownAsOne(t *testing.T) {
	refused, sampled, model := swung(t, 0.002), swung(t, 0.002), swung(t, 0.002)
	refused.Certificate.Refuse(&certifier.Refusal{Code: certifier.CodeGain, Reason: "The largest term is the hold and delay"})
	sampled.Certificate.Status, model.Certificate = certifier.Sampled, nil
	for words, content := range map[string]*Content{"Raise the rate": refused, "no guarantee": sampled, "Not certified": model} {
		source, text := read(t, content)
		fixture.Mentions(t, text, words)
		if strings.Contains(text, "5 mrad") || strings.Contains(source, `class="bound"`) {
			t.Errorf("the page that says %q shows a bound", words)
		}
	}
}

func TestEveryTermOfABoundIsExplained(t *testing.T) {
	for cause := range funnel.Cause(len(funnel.Joint{}.Shares)) {
		if words := explanations[cause.String()]; words.meaning == "" || words.advice == "" {
			t.Errorf("explanations lacks %q", cause)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = `</title></svg><script>"{{.}}`
	inXML := `"` + html.EscapeString(hostile)
	c := swung(t, 0.002, `"two_link`, inXML, `"elbow`, inXML+"e")
	c.Remarks, c.Certificate.Claim, c.Certificate.Proposal, c.Certificate.Tip.Link = []string{hostile}, hostile, hostile, hostile
	found := []control.Quantity{{Name: hostile, Unit: hostile}}
	c.Estimator.Identified = &control.Identified{Joints: [][]control.Quantity{found, slices.Repeat(found, 5)}, Base: found}
	deployment := &Deployment{Model: c.Model, ResultPage: hostile, Motions: []*msgs.MotionReport{{Status: hostile, Reason: hostile}}}
	for _, page := range []interface{ HTML() ([]byte, error) }{c, deployment} {
		source, text := read(t, page)
		fixture.Mentions(t, text, hostile)
		if strings.Contains(source, "<script") || strings.Count(source, "</title>") != 1 {
			t.Error("text became markup")
		}
	}
}

func TestADeploymentHoldsEachJointAgainstItsOwnBound(t *testing.T) {
	bound := []float64{0.001, 0.01}
	_, text := read(t, &Deployment{Model: swung(t, 0).Model, Motions: []*msgs.MotionReport{
		{Number: 1, Status: certifier.Validated, End: 2e9, Bound: bound, MaxError: []float64{0.0001, 0.002}},
		{Number: 2, Status: certifier.Refused, Reason: "too fast"},
		{Number: 3, Status: certifier.Withdrawn, Bound: bound, MaxError: []float64{0.0015, 0.002}},
	}})
	fixture.Mentions(t, text, "1 of 3 motions", "no proof",
		"1 (2 s) validated 10 mrad 2 mrad elbow, at 20%", "2 refused – – – too fast",
		"3 withdrawn 10 mrad 2 mrad shoulder, at 150%")
}

func TestALongDeploymentCountsAllMotionsOnAPageThatDoesNotGrow(t *testing.T) {
	motions := slices.Repeat([]*msgs.MotionReport{{Status: certifier.Proved}}, 10*listedMotions)
	motions[0] = &msgs.MotionReport{Status: certifier.Withdrawn}
	source, text := read(t, &Deployment{Model: swung(t, 0).Model, Motions: motions})
	fixture.Mentions(t, text, "999 of 1000 motions", "1 withdrawn", "the latest 100")
	if rows := strings.Count(source, "<tr>"); rows != 1+listedMotions {
		t.Errorf("%d rows", rows)
	}
}

func TestAChartKeepsEveryPeakInsideItsFrame(t *testing.T) {
	spike := series{X: make([]float64, 100000), Y: make([]float64, 100000)}
	for k := range spike.X {
		spike.X[k] = float64(k)
	}
	flat, nearlyFlat := series{X: []float64{0, 1}, Y: []float64{0, 0}}, series{X: []float64{0, 1}, Y: []float64{1, math.Nextafter(1, 2)}}
	spike.Y[54321] = 7
	for _, log := range []bool{false, true} {
		for i, line := range []series{spike, envelope(spike), flat, nearlyFlat, {}} {
			d := chart{Series: []series{line}, Log: log}.Draw()
			highest := 100.0
			for k, field := range strings.Fields(strings.TrimPrefix(d.Shapes[0].Line, "M")) {
				at, err := strconv.ParseFloat(field, 64)
				if err != nil || !(at >= 0 && at <= 100) || k >= 2*maxPoints {
					t.Fatalf("line %d, log %v: coordinate %d is %s", i, log, k, field)
				}
				if k%2 == 1 {
					highest = min(highest, at)
				}
			}
			if i < 2 && highest > 25 || len(d.YTicks) < 2 {
				t.Errorf("line %d, log %v: the peak is at %g%%, with ticks %v", i, log, highest, d.YTicks)
			}
		}
	}
}
