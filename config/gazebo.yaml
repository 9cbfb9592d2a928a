# Gazebo in place of the built-in simulator. It takes one semi-implicit Euler step
# per period, so its positions lead the continuous motion by half a step: at
# 1 kHz, 0.003 rad covers 6 rad/s. Exploration is kept below that speed.
/**:
  ros__parameters:
    plant.engine: gazebo
    baseline.gravity: always
    safety.speed: [4.0]
    assume.position_error: [0.003]
