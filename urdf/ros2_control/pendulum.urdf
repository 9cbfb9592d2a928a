<?xml version="1.0"?>
<!-- The pendulum behind ros2_control. Copy it and name your drive's plugin; in Gazebo that is gz_ros2_control/GazeboSimSystem. -->
<robot name="pendulum">
  <material name="steel"><color rgba="0.35 0.5 0.7 1"/></material>
  <link name="base"/>
  <joint name="hinge" type="continuous">
    <parent link="base"/>
    <child link="rod"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit effort="5" velocity="20"/>
  </joint>
  <link name="rod">
    <inertial>
      <origin xyz="0 0 0.5"/>
      <mass value="0.25"/>
      <inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.25"/>
      <geometry><cylinder radius="0.008" length="0.5"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.5"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <ros2_control name="drive" type="system">
    <hardware>
      <plugin>your_package/YourDrive</plugin>
    </hardware>
    <joint name="hinge">
      <command_interface name="effort"/>
      <state_interface name="position"/>
      <state_interface name="velocity"/>
    </joint>
  </ros2_control>
</robot>
