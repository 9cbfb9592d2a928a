"""Listen to, learn on, or deploy to a rig. Nothing moves until the service pss/start is called."""

import atexit
import hashlib
import os
import socket
import sys
from pathlib import Path, PurePosixPath

import yaml
from ament_index_python import has_resource

from launch import Action, LaunchDescription

sys.path.insert(0, str(Path(__file__).parent))
import pss_launch

ARGUMENTS: list[pss_launch.Argument] = [
    *pss_launch.RIG,
    ("dry_run", "0", "Only listen for this many seconds, check the rig and propose assumptions"),
    ("deploy", "", "A result directory to deploy: nothing explores or trains"),
    ("controllers", "", "Also start ros2_control with this file, or pendulum; the URDF needs a <ros2_control>"),
    ("use_sim_time", "false", "Follow /clock, as with gz_ros2_control"),
    pss_launch.VIEW,
]

# These have the parameter joints and the topic commands too, but keep the last torque for ever.
FORWARDERS = ("effort_controllers/JointGroupEffortController", "forward_command_controller/ForwardCommandController")


def claim_motors(launch: pss_launch.Launch) -> None:
    """Refuse to start beside another launch of this host for the same command topic.

    The controller would not arm, but by then a second ros2_control would be writing to the hardware.
    """
    name = launch.get("rig.command_topic", "effort_controller/commands")
    topic = PurePosixPath("/", launch.arguments["namespace"], name)
    key = hashlib.sha256(f"{int(os.getenv('ROS_DOMAIN_ID') or 0)} {topic}".encode()).hexdigest()
    claim = socket.socket(socket.AF_UNIX)
    atexit.register(claim.close)
    try:
        claim.bind(f"\0pss_control/{key}")  # an abstract address, which the kernel frees however the launch ends
    except OSError:
        raise RuntimeError(f"another launch commands {topic}; end it first (it may be suspended by Ctrl-Z)") from None


def replace_forwarder(node: yaml.Node, path: str = "") -> None:
    """Make effort_controller the package's own, in a parameter file's tree, if it merely forwards."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            replace_forwarder(value, f"{path}.{key.value}")
    elif path.endswith(".ros__parameters.effort_controller.type") and node.value in FORWARDERS:
        node.value = "pss_control/EffortController"


def ros2_control(launch: pss_launch.Launch) -> list[Action]:
    if not launch.arguments["controllers"]:
        return []
    if not has_resource("controller_interface__pluginlib__plugin", "pss_control"):
        raise RuntimeError("pss_control was built without ros2_control; install that, and build the package again")
    given = pss_launch.shipped("config/ros2_control", launch.arguments["controllers"], ".yaml")
    tree = yaml.compose(given.read_bytes())
    replace_forwarder(tree)
    file = launch.scratch / given.name
    file.write_text(yaml.serialize(tree, allow_unicode=True), encoding="utf-8")
    # The manager writes the safe command, so what stops or kills the launch's process group must not reach it.
    apart = pss_launch.tether(own_session=True)
    controllers = ["joint_state_broadcaster", "effort_controller"]
    # Humble's manager takes the model as a parameter or from a private topic, and Jazzy's from the common topic alone.
    manager = {
        "parameters": [launch.description(), file] if launch.get("robot.urdf") else [file],
        "remappings": [] if launch.get("robot.urdf") else [("~/robot_description", "robot_description")],
    }
    spawn = [*controllers, "-c", "controller_manager", "--param-file", str(file)]
    return [
        launch.node("controller_manager", "ros2_control_node", prefix=apart, **manager),
        launch.node("controller_manager", "spawner", arguments=spawn),
    ]


def build(launch: pss_launch.Launch) -> list[Action]:
    listen = float(launch.arguments["dry_run"])
    if listen <= 0 or launch.arguments["controllers"]:
        claim_motors(launch)
    launch.overrides |= {
        "use_sim_time": launch.flag("use_sim_time"),
        # A parameter file from a simulation must not switch off a real robot's protection.
        "safety.simulated": False,
        "safety.auto_start": False,
        "safety.dry_run": listen > 0,
        "listen.duration": listen,
        "result.exit": False,
    }
    rig = [*ros2_control(launch), *launch.view()]
    if listen > 0:
        return [*launch.essential("controller", "listener"), *rig]
    helpers = ["watchdog", "certifier"] if launch.get("result.deploy") else ["watchdog", "certifier", "learner"]
    # No node's end ends the launch: the watchdog has to outlive a controller that dies.
    return [*launch.own(["controller", "recorder"]), *launch.own(helpers, respawn=True, respawn_delay=0.5), *rig]


def generate_launch_description() -> LaunchDescription:
    return pss_launch.describe(ARGUMENTS, build)
