# The controller's state.

string state  # waiting, disarmed, checking, holding, approaching, running, safe or stopped
string code  # a stable name for the latest fault or refusal; empty if there is none
string message  # its cause and what to do
uint32 number  # of the current plan or motion
string estimator  # SHA-256 of the weights in use
float64 slack  # largest CLF slack since the previous status
float64 rate  # of the joint states, Hz
float64 delay  # largest age of a joint state on arrival since the previous status, s
