"""Learn and certify on the built-in simulator, in real time."""

import sys
from pathlib import Path

from launch import LaunchDescription

sys.path.insert(0, str(Path(__file__).parent))
import pss_launch


def generate_launch_description() -> LaunchDescription:
    return pss_launch.describe(pss_launch.SIMULATION, pss_launch.simulate)
