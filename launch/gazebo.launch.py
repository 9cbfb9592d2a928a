"""Learn and certify in Gazebo Harmonic, stepped in lockstep, on /clock."""

import sys
from pathlib import Path

from launch import Action, LaunchDescription

sys.path.insert(0, str(Path(__file__).parent))
import pss_launch


def build(launch: pss_launch.Launch) -> list[Action]:
    launch.add("gazebo", first=True)
    launch.overrides |= {"plant.gui": launch.flag("gui"), "plant.publish_clock": True, "use_sim_time": True}
    return pss_launch.simulate(launch)


def generate_launch_description() -> LaunchDescription:
    return pss_launch.describe([*pss_launch.SIMULATION, ("gui", "false", "Open Gazebo's window")], build)
