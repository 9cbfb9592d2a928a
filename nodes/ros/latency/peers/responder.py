"""The least that an rclpy controller can do: answer each state with a command."""

import contextlib

import rclpy  # type: ignore
from rclpy import executors, qos
from sensor_msgs.msg import JointState  # type: ignore
from std_msgs.msg import Float64MultiArray  # type: ignore


def main() -> None:
    """Respond until interrupted."""
    rclpy.init()
    node = rclpy.create_node("responder")
    commands = node.create_publisher(Float64MultiArray, "effort_controller/commands", 1)
    command = Float64MultiArray()

    def respond(state: JointState) -> None:
        command.data = state.position
        commands.publish(command)

    newest = qos.QoSProfile(depth=1, reliability=qos.ReliabilityPolicy.BEST_EFFORT)
    node.create_subscription(JointState, "joint_states", respond, newest)
    with contextlib.suppress(KeyboardInterrupt, executors.ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
