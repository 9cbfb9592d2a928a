# The settings of Taylor, Dorobantu et al. (2019).
/**:
  ros__parameters:
    robot.urdf: pendulum
    plant.urdf: pendulum_true
    control.law: min_norm
    exploration.mode: paper
    learning.estimator: paper
    learning.episodes: 15
    learning.settle: 5
    learning.rollback_ratio: 0.0
    certificate.method: sampled
    certificate.lipschitz_a: 0.0
    certificate.bound_a: 30.6
    certificate.lipschitz_b: 8.41
    certificate.bound_b: 8.41
