package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/report"
	"pss_control/urdf"
)

// Deploy builds the experiment of a saved result. The model, controller, command order and assumptions
// are the result's, unless given; topics and protection are never taken from it. It checks the hashes.
func Deploy(given *config.Config) (*experiment.Experiment, error) {
	directory, stored, c := given.Result.Deploy, config.Default(), given.Clone()
	summary, err := ReadSummary(directory)
	if err != nil {
		return nil, err
	}
	certificate, err := ReadCertificate(directory)
	err = errors.Join(err, LoadParameters(directory, stored))
	switch {
	case err != nil:
		return nil, err
	case summary.Motions != nil:
		return nil, fmt.Errorf("%s is the record of a deployment; deploy the result of a run", directory)
	case !IsRun(directory) && !certifier.Bounded(certificate.Status):
		return nil, fmt.Errorf("%s certifies nothing: %s", directory, certificate.Reason)
	}
	// By way of a parameter file, so that what nobody stated for the run is not stated now.
	inherited := stored.Record(func(p *config.Parameter) bool {
		section, _, _ := strings.Cut(p.Name, ".")
		ours := slices.Contains([]string{"robot", "control", "assume", "deploy"}, section) || p.Name == "rig.command_order"
		return ours && !c.Given(p.Name)
	})
	if err := c.Parse(inherited, filepath.Join(directory, ParametersName)); err != nil {
		return nil, err
	}
	c.Learning.Initial = stored.Learning.Initial
	c.Result.Deploy, _ = filepath.Abs(directory)
	description, err := urdf.Load(c.Robot.URDF)
	if err != nil {
		return nil, err
	}
	x, err := experiment.New(c, description, Reference(directory))
	if err != nil {
		return nil, err
	}
	if Untried(x) && !x.Commissions() {
		return nil, fmt.Errorf("the controller of %s has never run on the robot, and cannot be tried there in a simulation "+
			"or with safety.check_effort 0; deploy the result of a run", directory)
	}
	if what := mismatch(x, certificate); what != "" {
		return nil, fmt.Errorf("the %s is not the one that %s certifies: a file was changed, or a parameter overrides it",
			what, directory)
	}
	return x, nil
}

// Untried reports whether a deployed result's controller has never run on the robot.
// That of pss certify has, if its samples hold check motions under the same controller.
func Untried(x *experiment.Experiment) bool {
	directory := x.Config.Result.Deploy
	if IsRun(directory) {
		return false
	}
	certificate, err := ReadCertificate(directory)
	_, noSamples := os.Stat(filepath.Join(directory, SamplesName))
	return err != nil || noSamples != nil || certificate.Measured == nil || certificate.Measured.CheckError == nil
}

// mismatch names what of an experiment a certificate is not about, if anything.
func mismatch(x *experiment.Experiment, certificate *certifier.Certificate) string {
	hashes, s := certificate.Hashes, x.Settings
	controller := s.Hash(x.Model, x.Initial)
	if certificate.Version == 1 && slices.Max(s.Filter) == 0 && s.FrictionSpeed == frictionSpeedVersion1 &&
		len(x.Config.Robot.Gravity) == 0 {
		controller = s.HashVersion1(x.Model, x.Initial)
	}
	switch {
	case hashes.Model != control.Hash(x.Model.Description.Text):
		return "model"
	case hashes.Reference != x.Reference.Hash(x.Model.Names()):
		return "reference"
	case hashes.Controller != controller:
		return "controller or estimator"
	}
	return ""
}

// DeployedHistory reads the runs of a deployed result, and checks the hash of their data.
func DeployedHistory(x *experiment.Experiment) (experiment.History, error) {
	directory := x.Config.Result.Deploy
	certificate, err := ReadCertificate(directory)
	if err != nil {
		return experiment.History{}, err
	}
	history, err := readEvidence(directory, len(x.Model.Joints))
	if err == nil && history.Data.Hash != certificate.Hashes.Data {
		err = fmt.Errorf("%s does not hold the data that its certificate names", directory)
	}
	return history, err
}

// Motion is what became of one trajectory of a deployment. Start and End are stamps, in seconds.
type Motion struct {
	Status   certifier.Status `json:"status"`
	Start    float64          `json:"start"`
	End      float64          `json:"end"`
	Bound    []float64        `json:"bound"`
	MaxError []float64        `json:"max_error"`
	Reason   string           `json:"reason"`
}

// deployedReportName is a deployment's copy of its result's report.
const deployedReportName = "result.html"

// BeginDeployment copies what was deployed into a directory from Create.
func BeginDeployment(directory string, x *experiment.Experiment) error {
	copies := map[string]string{EstimatorName: EstimatorName, CertificateName: CertificateName, ReportName: deployedReportName}
	for name, copied := range copies {
		text, err := os.ReadFile(filepath.Join(x.Config.Result.Deploy, name))
		if err == nil {
			err = writeAll(directory, [][2]string{{copied, string(text)}})
		}
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// WriteMotions writes a deployment's report and summary so far.
func WriteMotions(directory string, x *experiment.Experiment, reports []*msgs.MotionReport) error {
	s := &Summary{Version: Version, Joints: x.Model.Names()}
	for _, m := range reports {
		s.Motions = append(s.Motions, Motion{
			Status: m.Status, Start: float64(m.Start) / 1e9, End: float64(m.End) / 1e9, Reason: m.Reason,
			Bound: append([]float64{}, m.Bound...), MaxError: append([]float64{}, m.MaxError...),
		})
	}
	content := &report.Deployment{Model: x.Model, Motions: reports, Payload: x.Config.Deploy.Payload}
	if _, err := os.Stat(filepath.Join(directory, deployedReportName)); err == nil {
		content.ResultPage = deployedReportName
	}
	page, pageErr := content.HTML()
	text, err := json.MarshalIndent(s, "", " ")
	if err := errors.Join(pageErr, err); err != nil {
		return err
	}
	return writeAll(directory, [][2]string{{ReportName, string(page)}, {SummaryName, string(text) + "\n"}})
}
