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
	"pss_control/recording"
	"pss_control/robot"
	"pss_control/trace"
	"pss_control/urdf"
)

const versionLine = "# pss_control result, version "

// IsRun reports whether a path is a result directory with a bag. It may have been cut short.
func IsRun(path string) bool {
	_, noParameters := os.Stat(filepath.Join(path, ParametersName))
	_, noBag := os.Stat(filepath.Join(path, BagName))
	return noParameters == nil && noBag == nil
}

// LoadParameters applies a run's own parameters, which name its model, its reference and, if it has one, its estimator.
func LoadParameters(directory string, c *config.Config) error {
	file := filepath.Join(directory, ParametersName)
	text, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("%s is not a result directory: %w", directory, err)
	}
	if first, _, _ := strings.Cut(string(text), "\n"); strings.TrimSpace(first) != fmt.Sprint(versionLine, Version) {
		return fmt.Errorf("%s starts with %.60q, and this release reads %q", file, first, fmt.Sprint(versionLine, Version))
	}
	if err := c.Parse(string(text), file); err != nil {
		return err
	}
	c.Robot.URDF, c.Reference.File = filepath.Join(directory, ModelName), filepath.Join(directory, ReferenceName)
	if _, err := os.Stat(filepath.Join(directory, EstimatorName)); err == nil {
		c.Learning.Initial = filepath.Join(directory, EstimatorName)
	}
	return nil
}

// Reference returns a reader, for experiment.New, of a run's reference exactly as it ran.
func Reference(directory string) func(*robot.Model) (*control.Reference, error) {
	return func(m *robot.Model) (*control.Reference, error) {
		file := filepath.Join(directory, ReferenceName)
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		return control.ParseReference(string(text), file, m.Names())
	}
}

// ReadSummary reads a whole result's summary.
func ReadSummary(directory string) (*Summary, error) {
	text, err := os.ReadFile(filepath.Join(directory, SummaryName))
	if err != nil {
		return nil, fmt.Errorf("%s holds no whole result: %w", directory, err)
	}
	var s Summary
	return &s, json.Unmarshal(text, &s)
}

// ReadCertificate reads a result's certificate.
func ReadCertificate(directory string) (*certifier.Certificate, error) {
	file := filepath.Join(directory, CertificateName)
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	c, err := certifier.Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return c, nil
}

// ReadHistory reads the runs in a run directory's bag, as the certifier saw them.
func ReadHistory(directory string, joints int) (experiment.History, error) {
	log := experiment.NewLog(joints)
	err := readSamples(directory, func(m *msgs.Samples) error {
		_, _, err := log.Add(m)
		return err
	})
	return log.History, err
}

// Origin says where the data of a run directory came from.
func Origin(directory string) (trace.Origin, error) {
	origin, enough := trace.Log, errors.New("one batch tells")
	err := readSamples(directory, func(m *msgs.Samples) error {
		provenance, _ := recording.ProvenanceOf(m)
		origin = provenance.Origin
		return enough
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return origin, err
}

// readSamples visits a run directory's samples. Those of version 1 get their origin from its parameters.
func readSamples(directory string, visit func(*msgs.Samples) error) error {
	stored := config.Default()
	if err := LoadParameters(directory, stored); err != nil {
		return err
	}
	return recording.ReadSamples(directory, func(m *msgs.Samples) error {
		if _, known := recording.ProvenanceOf(m); known {
			return visit(m)
		}
		origin := trace.Rig
		if m.Kind == experiment.KindRecording {
			origin = trace.Log
		} else if stored.Safety.Simulated {
			origin = trace.Simulator
		}
		m.Run = recording.SamplesRun(m.Run, trace.Provenance{Origin: origin})
		return visit(m)
	})
}

// Deploy builds the experiment of a saved result. The model, controller, command order and assumptions
// are the result's, unless given; topics and protection are never taken from it. It checks the hashes.
func Deploy(given *config.Config) (*experiment.Experiment, error) {
	directory, stored, c := given.Result.Deploy, config.Default(), given.Clone()
	if _, err := ReadSummary(directory); err != nil {
		return nil, err
	}
	certificate, err := ReadCertificate(directory)
	if err = errors.Join(err, LoadParameters(directory, stored)); err != nil {
		return nil, err
	}
	switch {
	case !IsRun(directory):
		return nil, fmt.Errorf("%s has no bag, and each motion is certified from the data; deploy the result of a run", directory)
	case stored.Safety.Simulated && !c.Safety.Simulated:
		return nil, fmt.Errorf("the data of %s are a simulator's, and prove nothing about this robot; learn on the robot first", directory)
	}
	for i := range config.Parameters {
		p := &config.Parameters[i]
		if section, _, _ := strings.Cut(p.Name, "."); (slices.Contains([]string{"robot", "control", "assume"}, section) || p.Name == "rig.command_order") && !c.Given(p.Name) {
			err = errors.Join(err, c.Set(p.Name, stored.Get(p)))
		}
	}
	c.Learning.Initial = stored.Learning.Initial
	c.Result.Deploy, _ = filepath.Abs(directory)
	description, unread := urdf.Load(c.Robot.URDF)
	if err = errors.Join(err, unread); err != nil {
		return nil, err
	}
	x, err := experiment.New(c, description, Reference(directory))
	if err != nil {
		return nil, err
	}
	for what, matches := range map[string]bool{
		"model":                   certificate.Hashes.Model == control.Hash(description.Text),
		"reference":               certificate.Hashes.Reference == control.Hash(x.Reference.CSV(x.Model.Names())),
		"controller or estimator": certificate.Hashes.Controller == x.Settings.Hash(x.Model, x.Initial),
	} {
		if !matches {
			return nil, fmt.Errorf("the %s is not the one that %s certifies: a file was changed, or a parameter overrides it", what, directory)
		}
	}
	return x, nil
}

// DeployedData reads the data of a deployed result, and checks their hash.
func DeployedData(x *experiment.Experiment) (*trace.Data, error) {
	directory := x.Config.Result.Deploy
	certificate, err := ReadCertificate(directory)
	if err != nil {
		return nil, err
	}
	history, err := ReadHistory(directory, len(x.Model.Joints))
	if err == nil && history.Data.Hash != certificate.Hashes.Data {
		err = fmt.Errorf("the bag in %s does not hold the data that its certificate names", directory)
	}
	return history.Data, err
}
