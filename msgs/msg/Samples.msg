# Consecutive control steps. Each array holds one value per joint for each stamp.

string run  # the experiment, then @ and the source: simulator, rig or log, with +measured_effort if these are no commands
uint64 sequence  # counts samples from 0, so that a loss shows
uint32 number  # of the plan or motion
string kind  # the plan's kind, or motion, recheck or recording
string controller  # SHA-256 of the control law and its weights
int64 origin  # stamp of reference time zero, ns
bool first  # these samples do not continue the previous ones
float64 gap  # length of the hole before them in a recording, s
string outcome  # empty while running, then finished, interrupted or fence
int64[] stamp  # ns
float64[] position
float64[] velocity
float64[] effort  # after limiting, with the gravity torque that the drive adds itself
float64[] rms_error  # with an outcome: each joint's tracking error over the whole run
float64[] max_error
