package check

import (
	"errors"

	"gonum.org/v1/gonum/floats"

	"pss_control/certifier/measured"
	"pss_control/certifier/witness"
	"pss_control/robot"
	"pss_control/trace"
)

// Admit says how new data differ from all that the set allows with that load, if they do.
func (s *Set) Admit(data *trace.Data, load robot.Payload, guide witness.SetGuide) error {
	if s.learned != nil {
		loaded := s.learned.robot
		loaded.Tip, loaded.Load = s.tip, load
		for _, filter := range s.learned.law.Filter { // a law that filters does not use the measured velocity
			loaded.Relied = append(loaded.Relied, filter == 0)
		}
		err := loaded.Check(s.learned.allowances, data, everything)
		if errors.Is(err, measured.ErrTooShort) {
			return nil
		}
		return err
	}
	certain, err := data.Certain()
	if err != nil {
		return err
	}
	a, loaded := s.assumedOf(certain), measured.Robot{Model: s.model, Tip: s.tip, Load: load, Noise: s.assume.PositionError}
	torque := loaded.LoadTorque(certain)
	a.Torque = floats.AddTo(torque, torque, a.Torque)
	if !s.robots.Admits(a, certain, guide) {
		return errors.New("no robot of the certified set moves like this")
	}
	return nil
}
