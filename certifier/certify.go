package certifier

import (
	"context"
	"errors"

	"pss_control/certifier/check"
	"pss_control/certifier/search"
	"pss_control/certifier/witness"
	"pss_control/control"
	"pss_control/robot"
	"pss_control/trace"
)

// Problem is a controller on a reference, and what is assumed of the robot.
type Problem struct {
	check.Problem
	// Diagnose makes a refusal try remedies, which takes many times as long as a proof.
	Diagnose bool
	// Witnessed makes a certificate with a bound carry its witness.
	Witnessed bool
}

// Set is what the robot is taken to be, with the search that found it, which serves any number of references.
type Set struct {
	*check.Set
	search *search.Set // nil under measured allowances
}

func (s *Set) guide(p *Problem) *search.Funnel {
	return search.NewFunnel(len(p.Model.Joints), s.search)
}

// Contradiction says how new data differ from all that the set allows with that load, if they do.
func (s *Set) Contradiction(data *trace.Data, load robot.Payload) error {
	return s.Admit(data, load, search.NewSet())
}

// Blank returns a certificate that identifies the problem and claims nothing yet.
func (p *Problem) Blank(data *trace.Data) *Certificate {
	return &Certificate{Version: Version, Verdict: p.Problem.Blank(data)}
}

// Certify finds a bound, or refuses. The error is only ever the context's.
// The set is nil where the data support no assumptions.
func (p Problem) Certify(ctx context.Context, data *trace.Data) (*Certificate, *Set, error) {
	c := p.Blank(data)
	found, err := p.identify(ctx, data, c)
	if err == nil {
		err = p.bound(ctx, found, c)
	}
	return c, found, conclude(ctx, c, err)
}

// Recertify finds a bound on another reference, with the set that Certify found from the same data and estimator.
func (p Problem) Recertify(ctx context.Context, data *trace.Data, found *Set) (*Certificate, error) {
	c := p.Blank(data)
	return c, conclude(ctx, c, p.bound(ctx, found, c))
}

func conclude(ctx context.Context, c *Certificate, err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		c.Refuse(refusal)
	} else if err != nil {
		c.Refuse(check.Refuse(CodeNumerical, "%v", err))
	}
	return ctx.Err()
}

// identify decides what the robot is taken to be. The defaults serve our simulator, and
// other data only if they are exact and bear them out. What the user stated always serves.
func (p *Problem) identify(ctx context.Context, data *trace.Data, c *Certificate) (*Set, error) {
	if p.Measures(data) {
		return p.measure(data)
	}
	guide := search.NewSet()
	found, err := p.Fit(ctx, data, guide)
	contradiction, contradicted := errors.AsType[*check.Contradiction](err)
	switch {
	case err == nil:
		return &Set{found, guide}, nil
	case !contradicted:
		return nil, err
	case !p.Relies(data):
		return p.measure(data)
	}
	return nil, p.diagnose(ctx, data, contradiction, c)
}

func (p *Problem) measure(data *trace.Data) (*Set, error) {
	found, err := p.Measure(data)
	if err != nil {
		return nil, err
	}
	return &Set{Set: found}, nil
}

// bound guides the checker to a claim, or returns why there is none.
func (p *Problem) bound(ctx context.Context, found *Set, c *Certificate) error {
	guide := found.guide(p)
	err := p.Bound(ctx, found.Set, guide, &c.Verdict)
	if err != nil {
		return p.explain(ctx, found, c, err)
	}
	if !p.Witnessed {
		return nil
	}
	answers := witness.Witness{Version: witness.Version, Funnel: guide.Witness}
	if found.search != nil {
		answers.Set = &found.search.Witness
	}
	c.Witness, err = answers.JSON()
	c.Hashes.Witness = control.Hash(c.Witness)
	return err
}
