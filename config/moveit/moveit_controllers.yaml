# Copy this over the file of the same name in your robot's MoveIt configuration, and list your joints.
moveit_controller_manager: moveit_simple_controller_manager/MoveItSimpleControllerManager

trajectory_execution:
  # A motion is certified before it begins, and the robot first moves onto its first point.
  allowed_goal_duration_margin: 3.0
  allowed_execution_duration_scaling: 1.2
  allowed_start_tolerance: 0.01

moveit_simple_controller_manager:
  controller_names: [pss]
  pss:
    type: FollowJointTrajectory
    action_ns: follow_joint_trajectory
    default: true
    joints: [hinge]  # all that `pss model` lists
