# The experiment. Every other node takes its model, reference and parameters from here.
# It comes again, with the same run, when the rate, the gains or more have been found on the robot.

string run  # identifies the experiment in every other message
string urdf  # the robot description
string parameters  # a ROS 2 parameter file
string reference  # a trajectory CSV file
string estimator  # the estimator.json to start from, or empty
