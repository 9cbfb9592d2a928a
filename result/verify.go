package result

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"pss_control/certifier"
	"pss_control/certifier/check"
	"pss_control/config"
	"pss_control/experiment"
	"pss_control/robot"
	"pss_control/urdf"
)

// ErrNoBound means that a result claims nothing that could be verified.
var ErrNoBound = errors.New("there is no bound to verify")

// Verify returns a result's certificate only if it follows from the other files of the result.
func Verify(ctx context.Context, directory string) (*certifier.Certificate, error) {
	certificate, witness, err := readClaim(directory)
	if err != nil {
		return nil, err
	}
	x, err := readExperiment(directory)
	if err != nil {
		return nil, err
	}
	history, err := readEvidence(directory, len(x.Model.Joints))
	if err != nil {
		return nil, err
	}
	if err := x.Verify(ctx, history, certificate, witness); err != nil {
		return nil, fmt.Errorf("the certificate of %s does NOT follow: %w", directory, err)
	}
	return certificate, nil
}

// readClaim returns a certificate that has a bound and that the summary repeats, with the text of its witness.
func readClaim(directory string) (*certifier.Certificate, string, error) {
	summary, err := ReadSummary(directory)
	if err != nil {
		return nil, "", err
	}
	certificate, err := ReadCertificate(directory)
	switch {
	case err != nil:
		return nil, "", err
	case summary.Motions != nil:
		return nil, "", fmt.Errorf("%w: %s is the record of a deployment; verify the result that was deployed", ErrNoBound, directory)
	case !certifier.Bounded(certificate.Status):
		return nil, "", fmt.Errorf("%w: the certificate of %s is %s: %s", ErrNoBound, directory, certificate.Status, certificate.Reason)
	case certificate.Version < certifier.Version || certificate.Hashes.Witness == "":
		return nil, "", fmt.Errorf("the certificate of %s has no witness, since an earlier release made it or its run was cut short; %s",
			directory, recertify(directory))
	case certificate.Proposal != "" || certificate.Witness != "":
		return nil, "", fmt.Errorf("%s of %s has an entry that pss did not write", CertificateName, directory)
	case !repeats(summary, certificate):
		return nil, "", fmt.Errorf("%s of %s does not say what its certificate does", SummaryName, directory)
	}
	if err := errors.Join(readsAs(directory, CertificateName, certificate), readsAs(directory, SummaryName, summary)); err != nil {
		return nil, "", err
	}
	witness, err := os.ReadFile(filepath.Join(directory, WitnessName))
	if err != nil {
		return nil, "", fmt.Errorf("the result lacks its witness (%w); %s", err, recertify(directory))
	}
	return certificate, string(witness), nil
}

// readsAs checks that a file says to any reader what it said to us. Go ignores the case of a key, and keys that it does not know.
func readsAs(directory, name string, parsed any) error {
	text, err := os.ReadFile(filepath.Join(directory, name))
	if err != nil {
		return err
	}
	if key := check.FirstDifference(json.RawMessage(text), parsed); key != "" {
		return fmt.Errorf("%s of %s has an entry that pss did not write: %s", name, directory, key)
	}
	own, err := json.Marshal(parsed)
	if err == nil && tokens(text) != tokens(own) {
		err = fmt.Errorf("%s of %s has an entry that pss did not write, or one twice", name, directory)
	}
	return err
}

// tokens counts the keys, values and brackets of a JSON text.
func tokens(text []byte) (count int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for ; ; count++ {
		if _, err := decoder.Token(); err != nil {
			return count
		}
	}
}

// repeats reports whether a summary agrees with a certificate in all that both say.
func repeats(s *Summary, c *certifier.Certificate) bool {
	return reflect.DeepEqual(s.Certificate, brief(c)) && slices.Equal(s.Joints, c.Joints) &&
		s.Provenance != nil && *s.Provenance == c.Data.Provenance
}

func recertify(directory string) string {
	if IsRun(directory) {
		return fmt.Sprintf("to make one, run: pss certify %s --out NEW_DIRECTORY", directory)
	}
	return "to make one, run pss certify on its recordings again"
}

// readExperiment builds the experiment from a result's own files alone.
func readExperiment(directory string) (*experiment.Experiment, error) {
	c := config.Default()
	if err := LoadParameters(directory, c); err != nil {
		return nil, err
	}
	description, err := urdf.Load(c.Robot.URDF)
	if err != nil {
		return nil, err
	}
	robot.Mend(description, c.Robot.Locked)
	// Nothing is commanded here, and the checker itself holds the reference against the fences.
	dryRun := c.Safety.DryRun
	c.Safety.DryRun = true
	x, err := experiment.New(c, description, Reference(directory))
	if err != nil {
		return nil, err
	}
	x.Config.Safety.DryRun = dryRun
	return x, nil
}
