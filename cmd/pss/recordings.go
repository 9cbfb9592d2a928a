package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"pss_control/certifier"
	"pss_control/control"
	"pss_control/experiment"
	"pss_control/logcheck"
	"pss_control/recording"
	"pss_control/result"
	"pss_control/robot"
	"pss_control/trace"
	"pss_control/urdf"
)

const columnsHelp = "map a CSV log's columns, as `'joint1.position=pos1,…'`"

// study is the experiment and data that learn and certify work on.
type study struct {
	result.Result
	// otherRobot is set if the estimator does not belong to the model.
	otherRobot error
	findings   []logcheck.Finding
}

// open builds the experiment from the flags, over those of the first run directory, and reads the recordings.
func open(o *options, recordings []string, columns string, withEstimator bool) (*study, error) {
	c, own := offline(), ""
	if i := slices.IndexFunc(recordings, result.IsRun); i >= 0 {
		own = recordings[i]
		if err := result.LoadParameters(own, c); err != nil {
			return nil, err
		}
	}
	stored := *c
	if err := o.apply(c); err != nil {
		return nil, err
	}
	if c.Robot.URDF == "" {
		return nil, usage(errors.New("give the robot's model with --urdf; only a run directory carries its own"))
	}
	if !withEstimator {
		c.Learning.Initial = ""
	}
	description, err := urdf.Load(c.Robot.URDF)
	err = errors.Join(err, result.Vacant(c.Result.Directory))
	if err != nil {
		return nil, err
	}
	robot.Mend(description, c.Robot.Locked)
	var reference func(*robot.Model) (*control.Reference, error)
	if own != "" && c.Reference.File == stored.Reference.File {
		reference = result.Reference(own)
	}
	s := &study{}
	// Nothing is commanded here, so a trajectory past a fence is no error; the certifier refuses it.
	dryRun := c.Safety.DryRun
	c.Safety.DryRun = true
	s.Experiment, err = experiment.New(c, description, reference)
	if errors.Is(err, control.ErrOtherRobot) {
		s.otherRobot, s.Initial = err, nil
	} else if err != nil {
		return nil, err
	}
	s.Config.Safety.DryRun = dryRun
	s.Estimator = s.Start()
	if own == "" || len(recordings) > 1 || c.Learning.Initial != stored.Learning.Initial {
		unscored := *s.Estimator // its errors are those of other data
		unscored.Validation = nil
		s.Estimator = &unscored
	}
	if err := s.read(recordings, columns, len(recordings) == 1 && reference != nil); err != nil {
		return nil, err
	}
	s.findings = checkLog(s.Experiment, s.History.Data)
	for _, finding := range s.findings {
		s.Notes = append(s.Notes, "the recording does not fit the URDF: "+finding.String())
	}
	return s, nil
}

// read loads the recordings. With allRuns, they are one run directory on its own reference, whose runs
// also give the paper's maps and can refute a bound. Otherwise only check motions say something.
func (s *study) read(recordings []string, columns string, allRuns bool) error {
	joints := len(s.Model.Joints)
	store := trace.NewStore(joints)
	for _, path := range recordings {
		reading, before := s.Reading(), 0
		reading.Columns = columns
		if s.History.Data != nil {
			before = s.History.Data.Samples
		}
		var history experiment.History
		if result.IsRun(path) {
			history, _ = result.ReadHistory(path, joints) // Load reports what is wrong with the bag
			reading.Origin, _ = result.Origin(path)
		}
		notes, err := recording.Load(path, reading, store)
		if err != nil {
			return err
		}
		s.Notes = append(s.Notes, notes...)
		s.History.Data, err = store.Snapshot()
		if err != nil {
			return err
		}
		if allRuns && history.Data != nil && history.Data.Hash == s.History.Data.Hash {
			s.History = history
			return nil
		}
		s.History.Adopt(history.Runs, before)
	}
	return nil
}

// misfit is why the recordings do not fit the model, or nil.
func (s *study) misfit() error {
	if len(s.findings) == 0 {
		return nil
	}
	text := "the recording does not fit " + s.Model.Description.File
	for _, finding := range s.findings {
		text += "\n  " + finding.String()
	}
	return errors.New(text + "\nIf the recording is right as it is, and the URDF that far off, set log.check:=false")
}

// checkLog holds data against the model, unless the package's own controller recorded them.
func checkLog(x *experiment.Experiment, data *trace.Data) []logcheck.Finding {
	if !x.Config.Log.Check || data.Provenance.Origin != trace.Log {
		return nil
	}
	findings := logcheck.Check(x.Model, data)
	for i := range findings {
		if findings[i].Cause == logcheck.DriveGravity && data.Provenance.MeasuredEffort {
			findings[i].Advice += ". Gravity is added only to commands; if these efforts are that, set log.effort:=command"
		}
	}
	return findings
}

// finish writes and prints the result.
func (s *study) finish(command *cobra.Command) (*certifier.Certificate, error) {
	console := consoleOf(command.Context())
	defer console.protect()()
	if err := command.Context().Err(); err != nil {
		return nil, err
	}
	console.doing("writing the result", "")
	for _, note := range append(s.Experiment.Notes(), s.Notes...) {
		say(command.ErrOrStderr(), "note: %s", note)
	}
	directory, err := result.Create(s.Config.Result.Directory, s.Experiment)
	if err == nil {
		err = s.Write(directory)
	}
	if err != nil {
		return nil, err
	}
	return printResult(command.OutOrStdout(), directory)
}

func learnCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "learn RECORDING...", Short: "Learn an estimator and a corrected URDF from bags, " +
			"CSV logs or run directories", Args: cobra.MinimumNArgs(1),
	}
	o, columns := newOptions(command).withResult(), command.Flags().String("columns", "", columnsHelp)
	command.RunE = func(command *cobra.Command, recordings []string) error {
		console := consoleOf(command.Context())
		console.doing("reading the recordings", "")
		s, err := open(o, recordings, *columns, false)
		if err != nil {
			return err
		}
		console.doing("learning", "")
		if err := s.learn(command.Context()); err != nil {
			return err
		}
		printIdentified(command.OutOrStdout(), s.Model.Joints, s.Fit)
		s.History.Runs = nil // they ran with another estimator
		_, err = s.finish(command)
		return err
	}
	return command
}

func (s *study) learn(ctx context.Context) (err error) {
	if err := s.misfit(); err != nil {
		return err
	}
	if s.Config.Learning.Estimator == control.Paper {
		s.Estimator, err = s.Learner().FitPaper(ctx, s.Reference,
			s.History.Observations(s.Experiment, experiment.KindEpisode))
		if err != nil {
			return fmt.Errorf("%w: the paper's estimator needs the episodes of one run directory; "+
				"for other data use -p learning.estimator:=structured", err)
		}
		return nil
	}
	s.Fit, err = s.Learner().FitStructured(ctx, s.History.Data, 0)
	if err != nil {
		return err
	}
	s.Estimator = s.Fit.Estimator
	if s.Fit.Rejected != "" {
		s.Notes = append(s.Notes, "the estimator keeps the nominal model, since "+s.Fit.Rejected)
	}
	return nil
}

func certifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "certify RECORDING...", Short: "Prove a tracking bound from bags, CSV logs or run directories; " +
			"exit 3 without a proof", Args: cobra.MinimumNArgs(1),
	}
	o, columns := newOptions(command).withResult(), command.Flags().String("columns", "", columnsHelp)
	o.shorthand("trajectory", "reference.file", "certify on this CSV `FILE` (default: the run's, "+
		"or derived from the model)")
	o.shorthand("estimator", "learning.initial", "certify the controller with this estimator.json `FILE` (default: "+
		"the run's, or none)")
	command.RunE = func(command *cobra.Command, recordings []string) error {
		console := consoleOf(command.Context())
		console.doing("reading the recordings", "")
		s, err := open(o, recordings, *columns, true)
		if err != nil {
			return err
		}
		console.doing("certifying", "")
		certificate, err := s.certify(command.Context())
		if err != nil {
			return err
		}
		s.Verdicts = []result.Verdict{{Certificate: certificate}}
		if _, err := s.finish(command); err != nil {
			return err
		}
		accepted := certificate.Status == certifier.Validated && s.Config.Certificate.AcceptValidated
		if certificate.Status != certifier.Proved && !accepted {
			return exitError{status: exitNotProof}
		}
		return nil
	}
	return command
}

func (s *study) certify(ctx context.Context) (certificate *certifier.Certificate, err error) {
	code, mismatch := certifier.CodeMismatch, s.otherRobot
	if mismatch == nil {
		code, mismatch = certifier.CodeModel, s.misfit()
	}
	if mismatch != nil {
		problem := s.Problem(nil)
		certificate = problem.Blank(s.History.Data)
		certificate.Refuse(&certifier.Refusal{Code: code, Reason: mismatch.Error()})
	} else {
		s.Experiment = s.Suited(ctx, s.Estimator, s.History.Data)
		certificate, _, err = s.Certify(ctx, s.Estimator, s.History, true)
		if err != nil {
			return nil, err
		}
		s.Evidence = new(s.History)
		if s.Initial == nil {
			s.Notes = append(s.Notes, "this is about the controller with the URDF as it is; for a learned one, "+
				"run pss learn and pass --estimator")
		}
	}
	if run := s.History.Last(experiment.KindLearned); run != nil && run.Controller != certificate.Hashes.Controller {
		s.History.Runs = nil // they are not this controller's
	}
	return certificate, nil
}
