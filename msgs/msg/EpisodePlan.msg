# What the learner asks the controller to run next.

string run
uint32 number  # counts from 1
string kind  # episode, or on a real robot training, gains, rung and check; then baseline, nominal_qp, learned and done
string estimator  # SHA-256 of the weights to run with; empty for none
float64 trust  # share of the QP's torque against the baseline's, 0 to 1
float64 exploration  # share of the configured dither, 0 to 1
uint64 seed  # of the dither; for training, check and rung: which one, from 0
float64[] frequency  # sinusoids added to the reference, rad/s, joint after joint
float64[] amplitude  # rad or m
float64[] phase  # rad
