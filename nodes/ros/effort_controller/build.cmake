find_package(pluginlib REQUIRED)
find_package(std_msgs REQUIRED)

add_library(pss_effort_controller SHARED
  ${CMAKE_CURRENT_LIST_DIR}/effort_controller.cpp ${CMAKE_CURRENT_LIST_DIR}/ending.cpp ${CMAKE_CURRENT_LIST_DIR}/mailbox.cpp)
rosidl_get_typesupport_target(own_messages ${PROJECT_NAME} rosidl_typesupport_cpp)
target_link_libraries(pss_effort_controller ${own_messages} ${std_msgs_TARGETS})
if(TARGET controller_interface::controller_interface)
  target_link_libraries(pss_effort_controller controller_interface::controller_interface pluginlib::pluginlib)
else()  # Humble exports no target
  ament_target_dependencies(pss_effort_controller controller_interface pluginlib)
endif()
target_compile_features(pss_effort_controller PRIVATE cxx_std_17)
target_compile_options(pss_effort_controller PRIVATE -O2 -Wall -Wextra)
# Its signal handlers outlive the controller, so the library must stay loaded.
target_link_options(pss_effort_controller PRIVATE LINKER:-z,nodelete)
install(TARGETS pss_effort_controller DESTINATION lib)
pluginlib_export_plugin_description_file(controller_interface nodes/ros/effort_controller/plugin.xml)
