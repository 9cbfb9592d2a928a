# The certifier's verdict on one controller and reference.

string run
uint32 number  # of the plan or motion that it follows; 0 for a deployment's check of the robot
bool last  # the run's final verdict
string status  # proved, validated, sampled, refused or withdrawn
string reason
string controller  # SHA-256
string reference  # SHA-256
float64[] max_error  # per joint, rad or m; empty without a bound
string certificate  # the content of certificate.json
