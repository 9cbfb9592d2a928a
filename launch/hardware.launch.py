"""Listen to, learn on, or deploy to a rig. Nothing moves until the service pss/start is called."""

import sys
from pathlib import Path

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


def ros2_control(launch: pss_launch.Launch) -> list[Action]:
    if not launch.arguments["controllers"]:
        return []
    file = pss_launch.shipped("config/ros2_control", launch.arguments["controllers"], ".yaml")
    return [
        launch.node("controller_manager", "ros2_control_node", parameters=[launch.description(), file]),
        *(
            launch.node("controller_manager", "spawner", arguments=[name, "-c", "controller_manager"])
            for name in ("joint_state_broadcaster", "effort_controller")
        ),
    ]


def build(launch: pss_launch.Launch) -> list[Action]:
    listen = float(launch.arguments["dry_run"])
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
