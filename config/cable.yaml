# The pendulum with an extra torque that no rigid-body parameter explains.
/**:
  ros__parameters:
    robot.urdf: pendulum
    plant.urdf: pendulum_true
    plant.cable: [0.15]
    assume.residual: [0.3]
    assume.residual_slope: [0.5]
