<?xml version="1.0"?>
<package format="3">
  <name>pss_test_drive</name>
  <version>0.0.0</version>
  <description>A ros2_control plugin that simulates the rough pendulum, for tests.</description>
  <maintainer email="maintainers@users.noreply.psscontrol.example">Psscontrol maintainers</maintainer>
  <license>Apache-2.0</license>
  <export><build_type>ament_cmake</build_type></export>
</package>
