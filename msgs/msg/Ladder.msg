# The gains that the robot has borne, the softest first. Each array holds one value per joint for each rung.

string run
float64[] kp
float64[] kd
float64[] filter  # as control.velocity_filter
