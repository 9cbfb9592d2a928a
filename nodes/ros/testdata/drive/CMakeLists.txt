cmake_minimum_required(VERSION 3.18)
project(pss_test_drive CXX)

find_package(ament_cmake REQUIRED)
find_package(hardware_interface REQUIRED)
find_package(pluginlib REQUIRED)
find_package(rclcpp_lifecycle REQUIRED)

add_library(pss_test_drive SHARED drive.cpp)
ament_target_dependencies(pss_test_drive hardware_interface pluginlib rclcpp_lifecycle)
pluginlib_export_plugin_description_file(hardware_interface plugin.xml)
install(TARGETS pss_test_drive DESTINATION lib)
ament_package()
