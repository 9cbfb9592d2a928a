<?xml version="1.0"?>
<!-- Two uniform rods in a vertical plane. Zero hangs down. -->
<robot name="two_link">
  <material name="steel"><color rgba="0.35 0.5 0.7 1"/></material>
  <link name="base"/>
  <joint name="shoulder" type="revolute">
    <parent link="base"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-3" upper="3" effort="30" velocity="8"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 -0.25"/>
      <mass value="1"/>
      <inertia ixx="0.0208333333333" ixy="0" ixz="0" iyy="0.0208333333333" iyz="0" izz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.25"/>
      <geometry><cylinder radius="0.02" length="0.5"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 0 -0.5"/>
    <axis xyz="0 1 0"/>
    <limit lower="-3" upper="3" effort="10" velocity="8"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 -0.25"/>
      <mass value="1"/>
      <inertia ixx="0.0208333333333" ixy="0" ixz="0" iyy="0.0208333333333" iyz="0" izz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.25"/>
      <geometry><cylinder radius="0.02" length="0.5"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
</robot>
