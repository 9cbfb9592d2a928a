cmake_minimum_required(VERSION 3.18)
project(pss_control C CXX)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

file(GLOB messages CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/msgs" msgs/msg/*.msg)
list(TRANSFORM messages PREPEND "${PROJECT_SOURCE_DIR}/msgs:")
rosidl_generate_interfaces(${PROJECT_NAME} ${messages})

find_package(controller_interface QUIET)
if(controller_interface_FOUND)
  include(nodes/ros/effort_controller/build.cmake)
else()
  message(STATUS "Building without pss_control/EffortController, which needs ros2_control's controller_interface")
endif()

include(nodes/ros/find_go.cmake)

# rclgo knows only Humble's usual paths. This target, which is never built,
# collects those of the installation at hand, with all that its headers include.
add_library(cgo_flags OBJECT EXCLUDE_FROM_ALL nodes/ros/internal/rcl/shim.c)
set(cflags "-O2 \"-I$<JOIN:$<TARGET_PROPERTY:cgo_flags,INCLUDE_DIRECTORIES>,\" \"-I>\"")
set(ldflags "")
foreach(package rcl rcl_action rcutils rmw rmw_implementation rosidl_runtime_c rosidl_typesupport_c)
  find_package(${package} REQUIRED)
  find_library(${package}_FILE ${package} HINTS "${${package}_DIR}/../../../lib" REQUIRED)
  get_filename_component(directory "${${package}_FILE}" DIRECTORY)
  string(APPEND ldflags " \"-L${directory}\"")
endforeach()
target_link_libraries(cgo_flags rcl::rcl rcl_action::rcl_action)
if(rcl_VERSION VERSION_GREATER_EQUAL 7)
  string(APPEND cflags " -DPSS_OWN_ROSOUT")
endif()
# For go test and go vet in nodes/ros, which need the same paths.
file(GENERATE OUTPUT cgo.sh CONTENT "export CGO_CFLAGS='${cflags}'\nexport CGO_LDFLAGS='${ldflags}'\n")

option(PSS_GAZEBO "Build the Gazebo driver if its libraries are found" ON)
find_package(PkgConfig QUIET)
if(PSS_GAZEBO AND PKG_CONFIG_FOUND)
  # pkgconf 1.8 takes practically for ever over the Abseil packages of a recent Protobuf.
  execute_process(COMMAND "${PKG_CONFIG_EXECUTABLE}" --exists gz-transport13 gz-msgs10 TIMEOUT 10 RESULT_VARIABLE answer)
  if(answer MATCHES "timeout")
    message(WARNING "${PKG_CONFIG_EXECUTABLE} hangs on Gazebo's packages; pass another with -DPKG_CONFIG_EXECUTABLE, such as the one beside Gazebo")
  else()
    pkg_check_modules(GAZEBO QUIET gz-transport13 gz-msgs10)
  endif()
endif()
set(go_flags -trimpath -buildvcs=false)
set(go_environment "")
if(PSS_GAZEBO AND GAZEBO_FOUND)
  message(STATUS "Building with Gazebo")
  list(APPEND go_flags -tags gazebo)
  # cgo asks pkg-config again, and must get the answer that CMake got.
  list(TRANSFORM GAZEBO_LIBRARY_DIRS APPEND "/pkgconfig" OUTPUT_VARIABLE search)
  list(JOIN search ":" search)
  set(go_environment "PKG_CONFIG=${PKG_CONFIG_EXECUTABLE}" "PKG_CONFIG_PATH=$ENV{PKG_CONFIG_PATH}:${search}")
  foreach(directory ${GAZEBO_LIBRARY_DIRS})
    string(APPEND ldflags " \"-Wl,-rpath,${directory}\"")
  endforeach()
else()
  message(STATUS "Building without Gazebo, which needs PSS_GAZEBO, gz-transport13 and gz-msgs10")
endif()

# Go knows what is out of date, so it runs in every build.
set(programs "${PROJECT_BINARY_DIR}/programs")
file(MAKE_DIRECTORY "${programs}")
function(add_go_program name module package)
  add_custom_target(${name} ALL
    COMMAND "${CMAKE_COMMAND}" -E env --unset=GOROOT CGO_ENABLED=1 "CGO_CFLAGS=${cflags}" "CGO_LDFLAGS=${ldflags}" ${go_environment}
      "${go_program}" build ${go_flags} -o "${programs}/${name}" "${package}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/${module}"
    VERBATIM)
endfunction()

# All nodes are one program, which looks at the name it was called by.
add_go_program(controller nodes/ros ./cmd/node)
foreach(node learner certifier recorder simulator watchdog listener)
  file(CREATE_LINK controller "${programs}/${node}" SYMBOLIC)
endforeach()
add_go_program(pss . ./cmd/pss)
add_dependencies(pss controller)  # the second build then finds the shared packages compiled
install(DIRECTORY "${programs}/" DESTINATION lib/${PROJECT_NAME} USE_SOURCE_PERMISSIONS)
install(PROGRAMS "${programs}/pss" DESTINATION bin)
install(DIRECTORY launch config urdf DESTINATION share/${PROJECT_NAME}
  PATTERN "*.go" EXCLUDE PATTERN "testdata" EXCLUDE PATTERN "__pycache__" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
