// The least that an rclcpp controller can do: answer each state with a command.
#include <rclcpp/rclcpp.hpp>
#include <sensor_msgs/msg/joint_state.hpp>
#include <std_msgs/msg/float64_multi_array.hpp>

using sensor_msgs::msg::JointState;
using std_msgs::msg::Float64MultiArray;

int main(int argc, char **argv) {
  rclcpp::init(argc, argv);
  auto node = rclcpp::Node::make_shared("responder");
  auto commands = node->create_publisher<Float64MultiArray>("effort_controller/commands", 1);
  Float64MultiArray command;
  auto states = node->create_subscription<JointState>(
      "joint_states", rclcpp::QoS(1).best_effort(), [&](const JointState &state) {
        command.data = state.position;
        commands->publish(command);
      });
  rclcpp::spin(node);
  rclcpp::shutdown();
}
