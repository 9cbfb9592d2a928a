"""Play a bag into the live learner and certifier. Its topics are renamed, so no robot hears them."""

import json
import sys
from pathlib import Path

from launch.actions import ExecuteProcess, Shutdown

from launch import Action, LaunchDescription

sys.path.insert(0, str(Path(__file__).parent))
import pss_launch

ARGUMENTS: list[pss_launch.Argument] = [
    ("bag", "", "The rosbag2 directory to play"),
    *pss_launch.RIG,
    ("rate", "1.0", "Playback speed"),
]


def build(launch: pss_launch.Launch) -> list[Action]:
    if not launch.arguments["bag"] or not launch.get("robot.urdf"):
        raise ValueError("give the recording with bag:=DIR and the model with urdf:=FILE")
    private = "/" + "/".join(filter(None, [launch.arguments["namespace"].strip("/"), "pss/replay"]))
    recorded = {
        "/" + launch.get("rig.state_topic", "joint_states").lstrip("/"): private + "/states",
        "/" + launch.get("rig.command_topic", "effort_controller/commands").lstrip("/"): private + "/commands",
    }
    launch.overrides |= {
        "rig.state_topic": private + "/states",
        "rig.command_topic": private + "/commands",
        "safety.dry_run": True,
        "listen.duration": 0.0,
    }
    # The listener must miss nothing, whatever the robot's publishers offered.
    lossless = {"reliability": "reliable", "durability": "volatile", "history": "keep_last", "depth": 20000}
    qos = launch.scratch / "replay_qos.yaml"
    qos.write_text(json.dumps(dict.fromkeys([*recorded, *recorded.values()], lossless)))
    play = ExecuteProcess(
        cmd=[
            *("ros2", "bag", "play", launch.arguments["bag"], "--rate", launch.arguments["rate"], "--delay", "3"),
            *("--disable-keyboard-controls", "--qos-profile-overrides-path", str(qos), "--topics", *recorded),
            *("--remap", *(f"{old}:={new}" for old, new in recorded.items())),
        ],
        name="play",
        prefix=pss_launch.tether(),
        additional_env=pss_launch.middleware(),
        output="screen",
        on_exit=lambda event, _: [Shutdown(reason="the bag could not be played")] if event.returncode else [],
    )
    return [*launch.essential("controller", "listener", "learner", "certifier", "recorder"), play]


def generate_launch_description() -> LaunchDescription:
    return pss_launch.describe(ARGUMENTS, build)
