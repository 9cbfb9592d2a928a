package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"pss_control/certifier"
	"pss_control/internal/testkit/fixture"
	"pss_control/internal/testkit/scenario"
	"pss_control/result"
)

// The archive holds what 959f9d0 wrote, less the report, for
// pss run --config pendulum --episodes 1 -p reference.duration:=1 -p control.rate:=250.
func TestAResultOfVersion1OpensWholeAndCertifies(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join("testdata", "version1.zip"))
	fixture.Check(t, err)
	directory := t.TempDir()
	fixture.Check(t, os.CopyFS(directory, archive))
	fixture.Check(t, archive.Close())

	old := scenario.Read(t, directory)
	hashes := old.Certificate.Hashes
	if old.Certificate.Version != 1 || old.Certificate.Status != certifier.Proved || len(old.Summary.Episodes) != 1 {
		t.Fatalf("%+v, %+v", old.Certificate, old.Summary)
	}
	if old.History.Data.Hash != hashes.Data || old.Settings.HashVersion1(old.Model, old.Initial) != hashes.Controller {
		t.Error("the data or the controller are no longer those that the certificate names")
	}
	again, err := result.ReadCertificate(into(t, 0, "certify", directory))
	fixture.Check(t, err)
	if again.MaxError[0] > old.Certificate.MaxError[0] || again.Hashes.Reference != hashes.Reference || again.Hashes.Model != hashes.Model {
		t.Errorf("%v is now %v, about %+v", old.Certificate.MaxError, again.MaxError, again.Hashes)
	}
	fixture.Mentions(t, pss(t, exitFailed, "verify", directory), "has no witness", "pss certify "+directory)
	into(t, 0, "learn", directory)
	into(t, 0, "run", "--config", "pendulum", "--episodes", "0", "-p", "learning.initial:="+filepath.Join(directory, result.EstimatorName))
}
