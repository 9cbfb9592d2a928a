package control

import "math"

// CLF is one joint's V = ηᵀPη, with η = (e, ė). The robot's CLF is the sum over its joints.
type CLF struct {
	P11, P12, P22 float64
	// Rate is α. For a feedback CLF, ë = −kp·e − kd·ė + d gives V̇ ≤ α·(Gain·d² − V).
	Rate, Gain float64
}

// FeedbackCLF is the CLF whose invariant ellipse under a bounded disturbance has the least extent in e.
// P is proportional to X⁻¹, where (A + α/2)·X + X·(A + α/2)ᵀ + B·Bᵀ/α = 0, and P22 = 1.
func FeedbackCLF(kp, kd float64) CLF {
	// 1/X₁₁ is a quartic in α that is positive up to twice the slowest pole, and has one maximum there.
	stiffness := func(rate float64) float64 { return 2 * rate * (kd - rate) * (kp - rate*kd/2 + rate*rate/4) }
	slowest := min(kd/2, 2*kp/(kd+math.Sqrt(max(kd*kd-4*kp, 0))))
	rate := 0.0
	for k := 1.0; k < 100; k++ {
		if candidate := 2 * slowest * k / 100; stiffness(candidate) > stiffness(rate) {
			rate = candidate
		}
	}
	p12 := rate / 2
	p11 := kp - (kd-rate)*p12
	return CLF{P11: p11, P12: p12, P22: 1, Rate: rate, Gain: (p11 - p12*p12) / stiffness(rate)}
}

// RiccatiCLF is the paper's: P solves the double integrator's Riccati equation with Q = I, and α = λmin(Q)/λmax(P).
func RiccatiCLF() CLF {
	clf := CLF{P11: math.Sqrt(3), P12: 1, P22: math.Sqrt(3)}
	_, largest := clf.Eigenvalues()
	clf.Rate = 1 / largest
	return clf
}

// Value is V.
func (c *CLF) Value(e, rate float64) float64 { return c.P11*e*e + (2*c.P12*e+c.P22*rate)*rate }

// Gradient is ∂V/∂e and s = ∂V/∂ė.
func (c *CLF) Gradient(e, rate float64) (byError, s float64) {
	return 2 * (c.P11*e + c.P12*rate), 2 * (c.P12*e + c.P22*rate)
}

// Extent is the largest value of a·e + b·ė on {V ≤ 1}.
func (c *CLF) Extent(a, b float64) float64 {
	return math.Sqrt((c.P22*a*a - 2*c.P12*a*b + c.P11*b*b) / (c.P11*c.P22 - c.P12*c.P12))
}

// Eigenvalues are those of P.
func (c *CLF) Eigenvalues() (smallest, largest float64) {
	largest = (c.P11+c.P22)/2 + math.Hypot((c.P11-c.P22)/2, c.P12)
	return (c.P11*c.P22 - c.P12*c.P12) / largest, largest
}
