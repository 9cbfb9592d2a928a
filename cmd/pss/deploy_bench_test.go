package main

import (
	"os"
	"testing"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/internal/testkit/fixture"
	"pss_control/result"
)

// What a deployment does for a new motion, here the reference of the result that PSS_RESULT names.
func BenchmarkCertifyMotion(b *testing.B) {
	c := config.Default()
	c.Result.Deploy = os.Getenv("PSS_RESULT")
	if c.Result.Deploy == "" {
		b.Skip("SKIPPED: needs a rig's result in PSS_RESULT")
	}
	x, err := result.Deploy(c)
	fixture.Check(b, err)
	history, err := result.DeployedHistory(x)
	fixture.Check(b, err)
	_, set, err := x.Certify(b.Context(), x.Initial, history, false)
	fixture.Check(b, err)
	for b.Loop() {
		problem := x.Problem(x.Initial)
		certificate, err := problem.Recertify(b.Context(), history.Data, set)
		fixture.Check(b, err)
		if !certifier.Bounded(certificate.Status) {
			b.Fatal(certificate.Reason)
		}
	}
}
