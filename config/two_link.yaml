# A vertical arm of two rods, with wrong masses and Coulomb friction.
/**:
  ros__parameters:
    robot.urdf: two_link
    plant.coulomb: [0.04, 0.02]
    control.kp: [400.0]
    control.kd: [40.0]
