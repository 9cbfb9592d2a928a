<?xml version="1.0"?>
<!-- A six-joint arm of solid cylinders, with a spherical wrist. Zero points up. -->
<robot name="arm6">
  <material name="steel"><color rgba="0.35 0.5 0.7 1"/></material>
  <link name="base"/>
  <joint name="joint1" type="revolute">
    <parent link="base"/>
    <child link="link1"/>
    <origin xyz="0 0 0.05"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="120" velocity="3"/>
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0.005 0 0.075"/>
      <mass value="4"/>
      <inertia ixx="0.0124" ixy="0" ixz="0" iyy="0.0124" iyz="0" izz="0.0098"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.075"/>
      <geometry><cylinder radius="0.07" length="0.15"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0 0.08 0.15"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.4" upper="2.2" effort="120" velocity="3"/>
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="0.005 0 0.2"/>
      <mass value="6"/>
      <inertia ixx="0.0854" ixy="0" ixz="0" iyy="0.0854" iyz="0" izz="0.0108"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.2"/>
      <geometry><cylinder radius="0.06" length="0.4"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="joint3" type="revolute">
    <parent link="link2"/>
    <child link="link3"/>
    <origin xyz="0 -0.08 0.4"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.0" upper="2.6" effort="80" velocity="3"/>
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="0.005 0 0.075"/>
      <mass value="3"/>
      <inertia ixx="0.0075" ixy="0" ixz="0" iyy="0.0075" iyz="0" izz="0.00375"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.075"/>
      <geometry><cylinder radius="0.05" length="0.15"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="joint4" type="revolute">
    <parent link="link3"/>
    <child link="link4"/>
    <origin xyz="0 0 0.15"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="25" velocity="3"/>
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="0.005 0 0.1"/>
      <mass value="1.8"/>
      <inertia ixx="0.00691125" ixy="0" ixz="0" iyy="0.00691125" iyz="0" izz="0.0018225"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1"/>
      <geometry><cylinder radius="0.045" length="0.2"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="joint5" type="revolute">
    <parent link="link4"/>
    <child link="link5"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.2" upper="2.4" effort="25" velocity="3"/>
  </joint>
  <link name="link5">
    <inertial>
      <origin xyz="0.005 0 0.05"/>
      <mass value="1.2"/>
      <inertia ixx="0.0016075" ixy="0" ixz="0" iyy="0.0016075" iyz="0" izz="0.001215"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.05"/>
      <geometry><cylinder radius="0.045" length="0.1"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="joint6" type="revolute">
    <parent link="link5"/>
    <child link="link6"/>
    <origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="12" velocity="3"/>
  </joint>
  <link name="link6">
    <inertial>
      <origin xyz="0.005 0 0.04"/>
      <mass value="0.8"/>
      <inertia ixx="0.00170666666667" ixy="0" ixz="0" iyy="0.00170666666667" iyz="0" izz="0.00256"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.08" length="0.08"/></geometry>
      <material name="steel"/>
    </visual>
  </link>
  <joint name="tool_mount" type="fixed">
    <parent link="link6"/>
    <child link="tool"/>
    <origin xyz="0 0 0.08"/>
  </joint>
  <link name="tool"/>
</robot>
