package certifier

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"pss_control/certifier/check"
	"pss_control/certifier/paper"
)

// Version is the version of certificate.json. Version 1 lacks the provenance, Start, Range and Measured.
const Version = 2

// Certificate is the content of certificate.json.
type Certificate struct {
	Version int `json:"version"`
	check.Verdict
	// Proposal is a parameter file with assumptions that the data fit, where they contradict the given ones.
	Proposal string          `json:"proposal,omitempty"`
	Paper    *paper.Analysis `json:"proposition_1,omitempty"`
	// Witness is the text of witness.json, on its way to a result directory, where it is a file of its own.
	Witness string `json:"witness,omitempty"`
}

// JSON is the content of certificate.json.
func (c *Certificate) JSON() (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(c)
	return out.String(), err
}

// Parse reads a certificate.json.
func Parse(text string) (*Certificate, error) {
	var c Certificate
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		return nil, fmt.Errorf("not a whole certificate.json: %w", err)
	}
	if c.Version < 1 || c.Version > Version {
		return nil, fmt.Errorf("certificate version %d is unknown to this release, which reads up to version %d", c.Version, Version)
	}
	n := len(c.Joints)
	if Bounded(c.Status) && len(c.MaxError) != n || c.Status == Proved && (c.Funnel == nil || len(c.Funnel.Error) != n) {
		return nil, fmt.Errorf("the certificate is %s, but has no bound for each joint", c.Status)
	}
	if c.Start != nil && (len(c.Start.Error) != n || !c.Start.AtRest && len(c.Stability) != n) {
		return nil, errors.New("the certificate has no start set for each joint")
	}
	return &c, nil
}

// Refuse removes any claim.
func (c *Certificate) Refuse(r *Refusal) {
	c.Verdict.Refuse(r)
	c.Witness = ""
}
