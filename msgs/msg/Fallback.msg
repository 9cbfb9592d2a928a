# What a rig is to do if the commands end. Whoever commands keeps it up to date. Arrays are in the order of joints.

string[] joints
float64[] resting  # holds the present pose without feedback, N·m
float64[] damping  # is added to resting, N·m·s/rad
float64[] stale  # the last command of all, N·m
float64[] effort_limit  # N·m
float64[] effort_rate  # the largest change, N·m/s; 0 or infinite: none
float64 timeout  # the commands have ended when none comes for this long, s
float64 ride_through  # how long resting and damping precede stale, s
