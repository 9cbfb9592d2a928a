# ros2_control for the pendulum. Set control.rate to the same rate.
/**/controller_manager:
  ros__parameters:
    update_rate: 500
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    effort_controller:
      type: pss_control/EffortController

/**/effort_controller:
  ros__parameters:
    joints: [hinge]
