# The package's six-joint arm, with wrong masses.
/**:
  ros__parameters:
    robot.urdf: arm6
