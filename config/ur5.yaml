# Gains for an industrial arm. Give its URDF with --urdf or robot.urdf.
/**:
  ros__parameters:
    control.kp: [900.0]
    control.kd: [60.0]
