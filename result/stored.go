package result

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"pss_control/certifier"
	"pss_control/config"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/msgs"
	"pss_control/recording"
	"pss_control/robot"
	"pss_control/trace"
)

const (
	versionLine = "# pss_control result, version "
	// frictionSpeedVersion1 is the control.friction_speed of every version 1 result.
	frictionSpeedVersion1 = 0.01
)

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
	first, _, _ := strings.Cut(string(text), "\n")
	version, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(first), versionLine))
	if err != nil || version < 1 || version > Version {
		return fmt.Errorf("%s starts with %.60q, and this release reads up to %q", file, first, fmt.Sprint(versionLine, Version))
	}
	err = c.Parse(string(text), file)
	if version == 1 { // its law took the measured velocity, and had no parameter for either
		err = errors.Join(err, c.Set("control.velocity_filter", 0), c.Set("control.friction_speed", frictionSpeedVersion1))
	}
	if err != nil {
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

// Origin says where the data of a result came from.
func Origin(directory string) (trace.Origin, error) {
	if !IsRun(directory) {
		certificate, err := ReadCertificate(directory)
		if err != nil {
			return trace.Simulator, err
		}
		return cmp.Or(certificate.Data.Origin, trace.Simulator), nil // version 1 took every log for simulated
	}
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
