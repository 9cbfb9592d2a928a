cmake_minimum_required(VERSION 3.16)
project(responder CXX)

find_package(rclcpp REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

add_executable(responder responder.cpp)
target_link_libraries(responder rclcpp::rclcpp ${sensor_msgs_TARGETS} ${std_msgs_TARGETS})
