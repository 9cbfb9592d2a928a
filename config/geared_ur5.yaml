# A UR5 with the rotors, friction and sensors of an industrial arm. Give its URDF with --urdf or robot.urdf.
/**:
  ros__parameters:
    plant.rotor_inertia: [3.2, 3.2, 3.2, 0.3, 0.3, 0.3]
    plant.coulomb: [8.0, 8.0, 8.0, 2.0, 2.0, 2.0]
    plant.viscous: [10.0, 10.0, 10.0, 2.5, 2.5, 2.5]
    plant.encoder_bits: 19
    plant.velocity_noise: [0.002]
    control.kp: [2500.0]
    control.kd: [100.0]
    assume.rotor_inertia: [5.0, 5.0, 5.0, 0.5, 0.5, 0.5]
    assume.coulomb: [12.0, 12.0, 12.0, 3.0, 3.0, 3.0]
    assume.viscous: [15.0, 15.0, 15.0, 4.0, 4.0, 4.0]
    assume.position_error: [0.000006]
    assume.velocity_error: [0.002]
