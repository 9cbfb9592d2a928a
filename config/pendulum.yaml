# A pendulum whose mass and length are wrong in the URDF.
/**:
  ros__parameters:
    robot.urdf: pendulum
    plant.urdf: pendulum_true
