<?xml version="1.0"?>
<!-- What the pendulum really is in the shipped scenarios. Only the simulator reads it. -->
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
      <origin xyz="0 0 0.62386"/>
      <mass value="0.23005"/>
      <inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.31193"/>
      <geometry><cylinder radius="0.008" length="0.62386"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.62386"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
</robot>
