# The pendulum with an encoder, velocity noise, delay and friction.
/**:
  ros__parameters:
    robot.urdf: pendulum
    plant.urdf: pendulum_true
    plant.encoder_bits: 14
    plant.velocity_noise: [0.02]
    plant.delay: 1
    plant.coulomb: [0.01]
    plant.viscous: [0.005]
    assume.position_error: [0.0002]
    assume.velocity_error: [0.02]
    assume.delay: 0.001
