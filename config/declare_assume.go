package config

// Assume holds what the certificate takes for granted.
type Assume struct {
	Tolerance     float64   `name:"tolerance" default:"0.3" range:"0,100" doc:"Each link's mass is within this fraction of the URDF's, and the lengths in its inertial data within this fraction of its size."`
	Payload       float64   `name:"payload" unit:"kg" range:"0,1e5" doc:"Largest unknown mass fixed to the tip link, the same one in the data and under the claim."`
	PayloadReach  float64   `name:"payload_reach" default:"0.25" unit:"m" range:"0,100" doc:"All of the payload lies this close to the tip link's origin."`
	Viscous       []float64 `name:"viscous" unit:"N·m·s/rad" range:"0,1e9" doc:"Largest viscous friction. Empty: 2% of the effort limit per rad/s, or twice the URDF's if that is more."`
	Coulomb       []float64 `name:"coulomb" unit:"N·m" range:"0,1e9" doc:"Largest Coulomb friction. Empty: 2% of the effort limit, or twice the URDF's if that is more."`
	StickSpeed    float64   `name:"stick_speed" default:"0.01" unit:"rad/s" range:"0,100" doc:"Below this speed, Coulomb friction may take any value up to its full size."`
	Rotor         []float64 `name:"rotor_inertia" unit:"kg·m²" range:"0,1e9" doc:"Largest reflected rotor inertia. Empty: 30% of the joint's own inertia, or twice the URDF's if that is more."`
	Residual      []float64 `name:"residual" unit:"N·m" range:"0,1e9" doc:"Bound on a remaining torque r(q) that depends on position alone. Empty: none."`
	Lipschitz     []float64 `name:"residual_slope" unit:"N·m/rad" range:"0,1e9" doc:"How fast that torque may change with the position. Distance is Euclidean. Empty: it is constant."`
	Torque        []float64 `name:"torque" unit:"N·m" range:"0,1e9" doc:"Largest torque that the model leaves unexplained, of any shape. Empty: for one joint, what gives it 0.032 rad/s²; else 0.02% of the effort limit or, if smaller, what gives the joint 0.1 rad/s²."`
	PositionError []float64 `name:"position_error" unit:"rad" range:"0,100" doc:"Bound on the position measurement's error. Empty: exact."`
	VelocityError []float64 `name:"velocity_error" unit:"rad/s" range:"0,1000" doc:"Bound on the velocity measurement's error. Empty: exact."`
	Period        float64   `name:"period" unit:"s" range:"0,1" doc:"Longest time between two joint states. 0: the control period, or the data's usual period if that is longer."`
	Delay         float64   `name:"delay" unit:"s" range:"0,1" doc:"Longest time from a state's stamp until its command acts. It may differ at every step."`
	DelayMin      float64   `name:"delay_min" unit:"s" range:"0,1" doc:"Shortest such time."`
	Loss          float64   `name:"loss" range:"0,0.5" doc:"Share of the time that may pass with joint states overdue, as when some are lost."`
	Gap           float64   `name:"gap" unit:"s" range:"0,0.1" doc:"Longest that a joint state may be overdue. No more lateness than this piles up beyond assume.loss."`
	DriveGain     float64   `name:"drive_gain" range:"0,0.5" doc:"Share by which a commanded torque may act more or less than a logged one did. Unless stated: 0, or 0.15 where efforts may be measured ones."`
	Jerk          float64   `name:"jerk" default:"20000" unit:"rad/s³" range:"0,1e12" doc:"In the data, apart from jumps in torque, no joint's acceleration changed faster than this."`
	StartError    []float64 `name:"start_error" unit:"rad" range:"0,100" doc:"How far off the reference the robot may start, on top of the measurement error. Empty: 0.001 for one joint, else 0.0001."`
}

// Certificate steers the certifier.
type Certificate struct {
	Method          string  `name:"method" default:"proof" oneof:"proof,sampled" doc:"sampled: check Theorem 2 at points with Proposition 1, which is all that the paper's estimator and law allow."`
	Target          float64 `name:"target" unit:"rad" range:"0,100" doc:"The bound to reach. A simulation stops training there, and gains that are left open are the softest that reach it. 0: none."`
	TipTarget       float64 `name:"tip_target" unit:"m" range:"0,100" doc:"As target, for the bound on the origin of robot.tip. If both are given, both are to be reached. 0: none."`
	AcceptValidated bool    `name:"accept_validated" doc:"pss certify exits with 0 for a validated bound too, and not only for a proof."`
	LA              float64 `name:"lipschitz_a" default:"-1" range:"-1,1e12" doc:"Proposition 1's L_A. Negative: estimated from the tolerance."`
	LB              float64 `name:"lipschitz_b" default:"-1" range:"-1,1e12" doc:"Proposition 1's L_b. Negative: estimated from the tolerance."`
	NormA           float64 `name:"bound_a" default:"-1" range:"-1,1e12" doc:"Proposition 1's bound on A. Negative: estimated from the tolerance."`
	NormB           float64 `name:"bound_b" default:"-1" range:"-1,1e12" doc:"Proposition 1's bound on b. Negative: estimated from the tolerance."`
}

// Aims reports whether there is a target to reach.
func (c *Certificate) Aims() bool { return c.Target > 0 || c.TipTarget > 0 }
