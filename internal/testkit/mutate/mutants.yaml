# Each mutant is a name, a text that the file holds once, and what replaces it.
- file: certifier/funnel/tube.go
  package: ./certifier/funnel
  mutants:
    - [stale model by noise, "absDot(first, t.sensed)", "0"]
    - [stale model by age, "absDot(first, t.held)", "0"]
    - [unseen velocity, "t.joint[i].now[outRate].Scale(-unseen)", "t.joint[i].now[outRate].Scale(0*unseen)"]
    - [curvature, "floats.Dot(t.bent, t.narrow)", "0"]
    - [third order, "t.own[j].XXY", "0"]
    - [drive gravity, "interval.Around(0, change[j])", "interval.Around(0, 0*change[j])"]
    - [command's feedback, " + t.feedbackTorque[j]\n", "\n"]
    - [mean age, "t.hold.mean*joint.slope+", ""]
    - [lead's error, "joint.slope+t.skew*c.jerk[j])", "joint.slope)"]
    - [chain of lags, "+t.loops[j].chainError()*joint.worstSlope", ""]
    - [commands from before the start, "t.addPush(StartSet, j, 2*t.start[j][outFeedback])", ""]
    - [noise as a push, "t.addPush(MeasurementError, j, s.push)", ""]
    - [noise as a kick, "t.addKick(MeasurementError, j, s.kick)", ""]
    - [filter's chords, "s.chord*t.joint[j].worstAcceleration", "0"]
    - [filter's start, "t.filterStart(c, j, t.unmeasuredGap())", "0"]
    - [lost feedback, "late.Scale(linear).Plus(squared.Scale(quadratic))", "late.Scale(0*linear*quadratic)"]
    - [measured lateness, "lost = t.Overdue[j].Bucket", "lost = timing.Bucket{}"]
    - [lost feedforward, "max(joint.lateSlope, t.history[j].worstLateSlope) / 2", "0"]
- file: certifier/funnel/stated.go
  package: ./certifier/funnel
  mutants:
    - [arbitrary torque, "s.Assume.Torque[j]", "0"]
    - [drive gain, "t.addTorque(DriveGain, j, t.driveGain(j))", ""]
    - [friction, "t.addTorque(Friction, j, s.friction(t, c, j))", ""]
    - [estimator's terms, "t.commandedDrive(c, j, robot.Steady).Widen(t.networkChange[j])", "interval.Around(0, t.networkChange[j])"]
    - [estimator's network, ".Widen(t.networkChange[j])", ""]
    - [parameter error, "within.Radius()+drift-bias", "drift-bias"]
    - [parameter error's drift, "floats.Dot(c.row(c.drift, j), t.offCentre)", "0.0"]
    - [residual's change, "s.residualChange(t, j)))", "0))"]
    - [mass error, "(coupling+change)*rate", "0"]
- file: certifier/funnel/learned.go
  package: ./certifier/funnel
  mutants:
    - [measured torque, "t.addTorque(ArbitraryTorque, j, l.arbitraryTorque(c, j))", ""]
    - [learned friction, "l.friction(t, c, j).Widen(viscous)", "interval.Around(0, viscous)"]
    - [friction's drift, "drift := share * level.Size()", "drift := 0 * share"]
    - [load's friction, " + l.loadsFriction(t, c, j)", ""]
    - [load's command, "Shift(l.feedforward(c, j)+load)", "Shift(l.feedforward(c, j))"]
    - [weak drive's command, "needed / (1 - l.Assume.DriveGain)", "needed"]
    - [learned terms, "Change(robot.Steady, low, high, step)+", "Change(robot.Steady, low, high, step)*0+"]
    - [measured drive gain, "t.addTorque(DriveGain, j, t.driveGain(j))", ""]
- file: certifier/funnel/response.go
  package: ./certifier/funnel
  mutants:
    - [free response, " + entry(k.free, r.closed, k.freeTail)", ""]
    - [release from the sag, "radius += entry(k.sagged, r.closed, k.saggedTail)", ""]
    - [earlier kicks, " + convolve(k.kick, r.kick)", ""]
    - [rare rate, "k.total*now.Rare.Rate + ", ""]
    - [rare burst, " + k.rise*now.Rare.Burst", ""]
- file: certifier/funnel/effort.go
  package: ./certifier/funnel
  mutants:
    - [answer to a steady torque, "e.older[j] = math.Abs(", "e.older[j] = 0 * math.Abs("]
    - [answer to a changing torque, "e.older[j] += floats.Norm(e.sum, 1)", ""]
- file: certifier/funnel/limits.go
  package: ./certifier
  tests: Refusals|RigsData|Outside
  mutants:
    - [effort limit, "breach(EffortLimit, j, t.command[j], s.EffortLimit[j])", ""]
    - [effort-rate limit, "step/s.Period", "0*step"]
    - [fence around the tube, "breach(Fence, j, 1, 1)", ""]
- file: certifier/funnel/limits.go
  package: ./certifier/funnel
  mutants:
    - [tool's bound, "levers[body.Joint] += lever *", "levers[body.Joint] += 0.5 * lever *"]
- file: certifier/set/slab.go
  package: ./certifier
  tests: NeverExcluded
  mutants:
    - [slab's arbitrary torque, "c.assume.Torque[j]+margin/duration", "margin/duration"]
    - [slab's ends, " + after.edge + before.edge", ""]
    - [slab's timing, " + after.earlyTiming - before.lateTiming", ""]
    - [slab's integrals, "after.margin - before.margin + ", ""]
- file: certifier/set/margins.go
  package: ./certifier/set
  mutants:
    - [margin's trapezoid, "trapezoid(force) + ", ""]
    - [margin's deviation, "c.deviation(out, step)", ""]
    - [margin's point reading, "c.pointReading(out)", ""]
    - [margin's mean reading, "c.meanReading(out)", ""]
    - [margin's uncertain sign, "return c.coulomb[j]", "return 0"]
- file: certifier/funnel/payload.go
  package: ./certifier/funnel
  mutants:
    - [load, "t.addModel(Payload, j, c.carried.push[j].beyondLaw(load, shake).Scale(-1))", ""]
    - [load's place, "Around(e.centre, e.spread)", "Around(e.centre, 0)"]
    - [load's acceleration, ".Widen(load.Most * e.lever * force)", ""]
    - [load's compensation, ".Shift(-load.Least * e.centre)", ""]
    - [load's own acceleration, "return direct + ", "return 0*direct + "]
    - [load's turned acceleration, " + ch.second(q, rate)", " + 0*ch.second(q, rate)"]
    - [load's Coriolis terms, " + 2*ch.second(speed, v)", ""]
    - [load's centripetal terms, " + ch.second(v, v)", ""]
    - [load's turned speed, "(v, v) + third", "(v, v) + 0*third"]
    - [load's overshoot, "max(least, (total-1)/2, give*give)", "least"]
- file: certifier/measured/residual.go
  package: ./certifier
  tests: NewDataMayShowALoad
  mutants:
    - [load in new data, "r.addLoad(dynamics, tip, &all[i])", "_ = tip"]
- file: certifier/measured/residual.go
  package: ./certifier
  tests: AGlitch
  mutants:
    - [samples between nodes, "r.lookBetween(s, &all[i-1], at)", ""]
- file: certifier/check/validated.go
  package: ./certifier
  tests: ARigsDelay
  mutants:
    - [rig's own delay, "delay, err = l.robot.Latency(data, l.part)", ""]
- file: certifier/measured/latency.go
  package: ./certifier
  tests: ALongDelay
  mutants:
    - [long delays, "range int(math.Ceil(control.LeadIn / coarseStep))", "range 0"]
- file: certifier/measured/latency.go
  package: ./certifier/measured
  mutants:
    - [delay within a period, "finestShare = 0.125", "finestShare = 0.5"]
- file: certifier/measured/allowances.go
  package: ./certifier
  tests: AWrongVelocity
  mutants:
    - [velocity in new data, "r.Relied != nil && r.Relied[j]", "false"]
- file: certifier/check/claim.go
  package: ./certifier
  tests: AValidatedPeak
  mutants:
    - [peaks at the tip, "found.tipBound(proved)", "proved.Tip"]
    - [peaks at the fence, "s.learned != nil && !(peak < joint.Room)", "peak < 0"]
- file: certifier/funnel/proof.go
  package: ./certifier/funnel
  mutants:
    - [step after lost states, " || p.rateLimited {", " {"]
- file: robot/tightener.go
  package: ./robot
  tests: Harmonics
  mutants:
    - [harmonics' second derivatives, "mass.XY += bend[k] * t.narrow[k]", ""]
    - [harmonics' Coriolis terms, ".plus(t.coriolis(i, wide, narrow))", ""]
- file: certifier/set/polytope.go
  package: ./certifier/set
  mutants:
    - [checker's ellipsoid, "width := math.Sqrt(total) + blur", "width := 1 + blur"]
    - [checker's firmness, "1-mat.Norm(&gram, 2)-blur*blur-sums", "1-blur*blur-sums"]
    - [member's blur, "blur <= mostBlur && ", ""]
    - [checker's dual rest, "bound += s.Span(rest).High + ", "bound += "]
- file: certifier/set/polytope.go
  package: ./certifier
  tests: Forgery
  mutants:
    - [checker's member, " || slices.ContainsFunc(s.constraints, misses)", " || misses == nil"]
- file: certifier/funnel/close.go
  package: ./certifier
  tests: Forgery
  mutants:
    - [checker's push, "g.Push.Inside(outer.Push) && ", ""]
    - [checker's kick, "g.Kick < outer.Kick &&", "true &&"]
    - [checker's acceleration, "g.Acceleration < outer.Acceleration && ", ""]
    - [checker's gap, "g.Gap < outer.Gap && ", ""]
    - [checker's load, " && g.Load.Inside(outer.Load)", ""]
- file: certifier/funnel/loop.go
  package: ./certifier
  tests: Forgery
  mutants:
    - [checker's decay, "scaled.At(i, i)+d.rate)", "scaled.At(i, i))"]
- file: certifier/check/verify.go
  package: ./certifier
  tests: AssumptionsAside
  mutants:
    - [verify's stated assumptions, "case p.Relies(data):", "case false:"]
- file: certifier/check/verify.go
  package: ./cmd/pss
  tests: VerifyRefuses
  mutants:
    - [verify's hashes, "(hashes, stored.Hashes)", "(hashes, hashes)"]
    - [verify's comparison, "(rebuilt, stored)", "(stored, stored)"]
- file: certifier/check/stated.go
  package: ./certifier
  tests: Whatever|NoisyLog
  mutants:
    - [defaults on noisy data, "if p.Measures(data) {", "if false {"]
    - [gain of a noisy log, " || source.UnstatedEffort && !p.exact(data)", ""]
- file: certifier/check/theorem.go
  package: ./certifier
  tests: Outside|RigsData
  mutants:
    - [range of the data, "if found.ranges != nil {", "if false {"]
    - [reference's fence, "p.Settings.CheckFences(p.Model, p.Reference); err != nil", "error(nil); err != nil"]
    - [controller's own rate, "max(t.Period, p.Settings.Period)", "t.Period"]
- file: certifier/check/stated.go
  package: ./certifier
  tests: MeasuredEfforts
  mutants:
    - [gain of measured efforts, "found.assume.DriveGain = unknownDriveGain", ""]
- file: certifier/check/validated.go
  package: ./certifier
  tests: AllowancesThatFail
  mutants:
    - [check of the allowances, "err = l.robot.Check(first, data, trial.Checks)", "_ = first"]
- file: certifier/check/claim.go
  package: ./certifier
  tests: AtLeastTwice
  mutants:
    - [floor of the check motions, "peak = max(peak, measured.Factor*s.learned.worstError[j])", ""]
- file: nodes/controller/frozen.go
  package: ./nodes/system
  tests: Frozen|Freezes
  mutants:
    - [frozen feedback, " || sensors[j].Frozen() {", " {"]
    - [standing under torque, "c.resists(j) || ", ""]
    - [tight margin of a silent robot, "case c.silent():", "case false:"]
- file: commission/silence.go
  package: ./nodes/system
  tests: Freezes
  mutants:
    - [a silent joint's probe alternates, "max(c.joints[j].repeated-silentTime, 0)", "0"]
    - [knock on a silent robot, "return c.time - c.began", "return 0"]
- file: commission/silence.go
  package: ./commission
  tests: Knocks
  mutants:
    - [knock in a silent sweep, "return max(c.silence()-2*silentTime, 0)", "return 0"]
- file: nodes/controller/frozen.go
  package: ./nodes/controller
  tests: Lags
  mutants:
    - [lag of a silent robot, " || c.lags(j)", ""]
- file: nodes/controller/payload.go
  package: ./nodes/system
  tests: Load
  mutants:
    - [a load beyond the allowed one, "math.IsNaN(m.Data) || m.Data > load.Most", "math.IsNaN(m.Data)"]
    - [a waiting goal takes the new load, "d.requeue(r)", ""]
    - [a held robot is watched, "d.held.add(c.States, c.Torque, nil)", ""]
- file: nodes/controller/start.go
  package: ./nodes/system
  tests: Load
  mutants:
    - [start set, "c.Mover.Constrained || !r.certificate.Started(law.Error, law.ErrorRate)", "false"]
    - [a stuck robot is planned anew, "> stuckTime && !r.replanned", "< 0"]
- file: nodes/controller/request.go
  package: ./nodes/system
  tests: Load
  mutants:
    - [the law carries the load, "j.law.Carry(r.load.Least)", ""]
- file: nodes/internal/drive/load.go
  package: ./nodes/system
  tests: BearsTheLoad
  mutants:
    - [the safe command bears the load, "d.weighed > 0", "false"]
- file: nodes/watchdog/watchdog.go
  package: ./nodes/watchdog
  tests: Stall
  mutants:
    - [a host's stall is excused, "w.heard+stall, true", "w.heard, true"]
    - [a stall is excused once, " && !w.excused", ""]
- file: nodes/controller/guards.go
  package: ./nodes/system
  tests: Fence|RunsAway|Commander|Recorder|RateTooLow|Simulat|Provenance
  mutants:
    - [fences, "c.checkFrozen, c.checkFences, ", "c.checkFrozen, "]
    - [leash, "g.eachState = append(g.eachState, c.checkLeash)", ""]
    - [second commander before arming, "{c.checkRate, c.checkAlone, c.checkRecorder}", "{c.checkRate, c.checkRecorder}"]
    - [second commander while armed, "c.checkRate, c.checkRival}", "c.checkRate}"]
    - [recorder, "c.checkAlone, c.checkRecorder}", "c.checkAlone}"]
    - [rate for the gains, "!x.FindsGains() && !bears(x.Settings, period)", "false"]
    - [simulator's result, "return c.deployment.refuseSimulated(c.States.Origin)", "return nil"]
    - [protection off by a parameter, "eachState: []func() *fault.Fault{c.checkSimulated}, ", ""]
- file: nodes/internal/feedback/states.go
  package: ./nodes/system
  tests: Stale|Stamps|Stray|Absent|RiddenThrough
  mutants:
    - [state timeout, "s.Valid && s.Steady()-s.Heard <= s.Timeout", "s.Valid"]
    - [late states, "!s.late(now-stamp) && ", ""]
    - [another clock, "now == 0 || time.Duration(now-stamp).Abs() > otherClock", "false"]
- file: nodes/simulator/simulator.go
  package: ./nodes/system
  tests: OutOfLockstep
  mutants:
    - [lockstep or an ended run, "patienceShare = 2.2", "patienceShare = 0.88"]
- file: recording/disorder.go
  package: ./recording
  tests: NoCommandOfAnotherState
  mutants:
    - [pairs that nothing anchors, "l.states[k].unsure = !l.calm[k]", "l.states[k].unsure = false"]
