# What became of a reference that a deployed controller was given. A later report with the same number replaces this one.

string run
uint32 number  # rises from 1
string status  # proved or validated if it was made within its bound; refused if it never began; withdrawn; uncertified for a stop without a bound
string reason
int64 start  # stamp of the trajectory's time zero, ns; of a refusal, its time
int64 end  # stamp of its last point
float64[] bound  # per joint, rad or m
float64[] max_error  # measured from start to end
