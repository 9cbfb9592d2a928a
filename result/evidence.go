package result

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"pss_control/experiment"
	"pss_control/internal/atomicfile"
	"pss_control/trace"
)

// evidenceVersion is the version of samples.bin.
const evidenceVersion = 1

// evidenceHeader is its first line, after which come the data as trace stores them.
type evidenceHeader struct {
	Version int              `json:"version"`
	Runs    []experiment.Run `json:"runs"`
}

// writeEvidence stores what a certificate was made from, in a result that has no bag.
func writeEvidence(directory string, h *experiment.History) error {
	return atomicfile.Stream(filepath.Join(directory, SamplesName), func(w io.Writer) error {
		return errors.Join(json.NewEncoder(w).Encode(evidenceHeader{evidenceVersion, h.Runs}), h.Data.Write(w))
	})
}

// readEvidence returns the runs and data that a result's certificate was made from.
func readEvidence(directory string, joints int) (h experiment.History, err error) {
	if IsRun(directory) {
		return ReadHistory(directory, joints)
	}
	file, err := os.Open(filepath.Join(directory, SamplesName))
	if err != nil {
		return h, fmt.Errorf("the result lacks its data: %w", err)
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	var header evidenceHeader
	err = trace.ReadLine(reader, &header)
	if err == nil && header.Version != evidenceVersion {
		err = fmt.Errorf("it has version %d, and this release reads version %d", header.Version, evidenceVersion)
	}
	if err == nil {
		h.Runs = header.Runs
		h.Data, err = trace.Read(reader, joints)
	}
	if err != nil {
		return h, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return h, nil
}
