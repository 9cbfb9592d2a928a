# The experiment. Every other node takes its model, reference and parameters from here.

string run  # identifies the experiment in every other message
string urdf  # the robot description
string parameters  # a ROS 2 parameter file
string reference  # a trajectory CSV file
string estimator  # the estimator.json to start from, or empty
