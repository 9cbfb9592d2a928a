// Package result writes and reads result directories.
package result

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"pss_control/experiment"
	"pss_control/internal/atomicfile"
)

// The entries of a result directory. The summary is written last: a directory without it is no whole result.
const (
	BagName         = "bag"
	ModelName       = "model.urdf"
	ReferenceName   = "reference.csv"
	ParametersName  = "parameters.yaml"
	EstimatorName   = "estimator.json"
	CorrectedName   = "corrected.urdf"
	CertificateName = "certificate.json"
	WitnessName     = "witness.json"
	SamplesName     = "samples.bin"
	ProposalName    = "assumptions.yaml"
	ReportName      = "report.html"
	SummaryName     = "summary.json"
)

// Vacant checks early that a directory can take a result. The empty name always can.
func Vacant(directory string) error {
	if directory == "" {
		return nil
	}
	entries, err := os.ReadDir(directory)
	if len(entries) > 0 {
		return taken(directory)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	return nil
}

// Writable is Vacant, and also tries to write where the directory is or would be. It leaves nothing behind.
func Writable(directory string) error {
	if err := Vacant(directory); err != nil {
		return err
	}
	place := cmp.Or(directory, "runs")
	for place != filepath.Dir(place) {
		if _, err := os.Lstat(place); err == nil {
			break
		}
		place = filepath.Dir(place)
	}
	probe, err := os.CreateTemp(place, ".pss-probe")
	if err == nil {
		_, err = probe.WriteString("a full disk fails here")
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	if err != nil {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	return nil
}

func taken(directory string) error {
	return fmt.Errorf("%s is not empty, and a result is never overwritten or mixed with another; choose a new directory", directory)
}

// Claim makes a vacant directory ours, and returns it. The empty name means a new one under runs/.
func Claim(directory string) (string, error) {
	for try := 1; ; try++ {
		name := directory
		if name == "" {
			name = filepath.Join("runs", time.Now().Format("2006-01-02_15-04-05"))
			if try > 1 {
				name += fmt.Sprint("_", try)
			}
		}
		if err := os.MkdirAll(name, 0o777); err != nil {
			return "", fmt.Errorf("cannot write the result: %w", err)
		}
		err := Vacant(name)
		if err == nil { // of two programs that got this far, one loses here
			var first *os.File
			first, err = os.OpenFile(filepath.Join(name, ModelName), os.O_CREATE|os.O_EXCL, 0o666)
			if err == nil {
				return name, first.Close()
			} else if !errors.Is(err, fs.ErrExist) {
				return "", fmt.Errorf("cannot write the result: %w", err)
			}
		}
		if directory != "" || try == 100 {
			return "", taken(name)
		}
	}
}

// Create claims a directory, and stores the experiment in it.
func Create(directory string, x *experiment.Experiment) (string, error) {
	directory, err := Claim(directory)
	if err != nil {
		return "", err
	}
	err = writeAll(directory, [][2]string{
		{ModelName, x.Model.Description.Text}, {ReferenceName, x.Reference.CSV(x.Model.Names())},
	})
	return directory, errors.Join(err, WriteParameters(directory, x))
}

// WriteParameters stores the experiment's parameters, again whenever some were found on the robot.
func WriteParameters(directory string, x *experiment.Experiment) error {
	files := fmt.Sprintf("    robot.urdf: %s\n    reference.file: %s\n", ModelName, ReferenceName)
	return writeAll(directory, [][2]string{{ParametersName, fmt.Sprintf("%s%d\n%s%s", versionLine, Version, x.Parameters(), files)}})
}

// writeAll writes named texts in order, skipping empty ones.
func writeAll(directory string, files [][2]string) error {
	for _, file := range files {
		if file[1] == "" {
			continue
		}
		if err := atomicfile.Write(filepath.Join(directory, file[0]), []byte(file[1])); err != nil {
			return err
		}
	}
	return nil
}

// Propose stores a dry run's proposed parameters, and returns their file.
func Propose(directory string, x *experiment.Experiment, proposal string) (string, error) {
	directory, err := Create(directory, x)
	if err != nil {
		return "", err
	}
	return filepath.Join(directory, ProposalName), writeAll(directory, [][2]string{{ProposalName, proposal}})
}
