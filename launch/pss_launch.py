"""What the launch files share: their common arguments, and how those become nodes."""

import atexit
import os
import shlex
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import xacro
import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnShutdown
from launch.events.process import SignalProcess
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from rclpy.utilities import get_rmw_implementation_identifier

from launch import Action, LaunchContext, LaunchDescription

SHARE = Path(get_package_share_directory("pss_control"))

# name, default, description
Argument = tuple[str, str, str]

COMMON: list[Argument] = [
    ("config", "", "Parameter files or shipped configurations, separated by commas; later ones win"),
    ("urdf", "", "The model: a URDF or xacro file, or pendulum, two_link or arm6"),
    ("xacro_args", "", "Arguments for xacro files, as 'name:=value name:=value'"),
    ("trajectory", "", "A trajectory CSV file; empty derives one from the model"),
    ("estimator", "", "An estimator.json to start from"),
    ("episodes", "", "Number of training episodes"),
    ("out", "", "A new directory for the result; empty makes one under runs/"),
    ("namespace", "", "The namespace of all nodes and topics"),
]
VIEW: Argument = ("rviz", "false", "Show the robot in RViz")
RIG: list[Argument] = [
    ("state_topic", "", "The JointState topic; empty means joint_states"),
    ("command_topic", "", "The command topic; empty means effort_controller/commands"),
    ("command_type", "", "array for a Float64MultiArray, or joint_state; empty means array"),
]
MODELS = ("robot.urdf", "plant.urdf")
SHORTHANDS = {
    "urdf": "robot.urdf",
    "plant_urdf": "plant.urdf",
    "trajectory": "reference.file",
    "estimator": "learning.initial",
    "episodes": "learning.episodes",
    "seed": "seed",
    "out": "result.directory",
    "deploy": "result.deploy",
    "state_topic": "rig.state_topic",
    "command_topic": "rig.command_topic",
    "command_type": "rig.command_type",
}


def shipped(folder: str, name: str, suffix: str) -> Path:
    """Return the package's own file of that name, or else the name as a path."""
    own = SHARE / folder / (name + suffix)
    return own if own.is_file() else Path(name).expanduser()


def is_xacro(file: Path) -> bool:
    """Return whether a model needs expanding, which its name need not say."""
    return file.is_file() and (file.suffix == ".xacro" or b"<xacro:" in file.read_bytes())


def xacro_mappings(text: str) -> dict[str, str]:
    """Return the values of xacro's arguments, from words that a shell would split."""
    mappings = {}
    for word in shlex.split(text):
        name, assigns, value = word.partition(":=")
        if not name or not assigns:
            raise ValueError(f"xacro_args holds words of the form name:=value, not {word}")
        mappings[name] = value
    return mappings


def flatten(tree: Any, prefix: str = "") -> dict[str, Any]:
    """Return a parameter file's values by their dotted names, whatever their node."""
    if not isinstance(tree, dict):
        return {prefix[:-1]: tree}
    values: dict[str, Any] = {}
    for key, value in tree.items():
        values.update(flatten(value, "" if key == "ros__parameters" else f"{prefix}{key}."))
    return values


def middleware() -> dict[str, str]:
    """Return the environment that keeps Fast DDS off shared memory, unless the user has configured it."""
    configured = os.getenv("FASTRTPS_DEFAULT_PROFILES_FILE") or os.getenv("FASTDDS_DEFAULT_PROFILES_FILE")
    if configured or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists():
        return {}
    if "fastrtps" not in get_rmw_implementation_identifier():
        return {}
    reach = "LOCALHOST" if os.getenv("ROS_LOCALHOST_ONLY") == "1" else os.getenv("ROS_AUTOMATIC_DISCOVERY_RANGE")
    if reach not in ("LOCALHOST", "OFF"):
        return {"FASTRTPS_DEFAULT_PROFILES_FILE": str(SHARE / "config" / "fastdds.xml")}
    if reach == "OFF" or os.getenv("ROS_STATIC_PEERS"):
        return {}  # no fixed profile reaches just what the user asked for
    return {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(SHARE / "config" / "fastdds_localhost.xml"),
        "ROS_LOCALHOST_ONLY": "0",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }


def tether(own_session: bool = False) -> str:
    """Return the prefix of a command that is to get SIGTERM when this launch ends, even by SIGKILL.

    In a session of its own, the command is out of reach of the terminal and of signals to the process group.
    """
    unless_orphaned = ["sh", "-c", f'[ $PPID = {os.getpid()} ] && exec "$@"', "tether"]  # the launch may be gone by now
    session = ["setsid"] if own_session else []
    return shlex.join([*session, "setpriv", "--pdeathsig", "TERM", *unless_orphaned])


def pass_interrupt_on(event: Any, context: LaunchContext) -> list[Action]:
    """Return the signal that launch omits when it takes its own SIGINT for a Ctrl-C that all processes have had."""
    if not event.due_to_sigint or context.noninteractive:
        return []
    return [EmitEvent(event=SignalProcess(signal_number=signal.SIGINT, process_matcher=lambda _: True))]


class Launch:
    """The arguments of one launch, and the parameters that follow from them."""

    def __init__(self, arguments: dict[str, str]) -> None:
        self.arguments = arguments
        self.files: list[Path] = []
        self.configured: dict[str, Any] = {}
        self.overrides: dict[str, Any] = {
            parameter: int(text) if name in ("episodes", "seed") else text
            for name, parameter in SHORTHANDS.items()
            if (text := arguments.get(name))
        }
        for name in filter(None, arguments["config"].split(",")):
            self.add(name.strip())
        self.expand_models()

    def add(self, name: str, first: bool = False) -> None:
        """Add a parameter file, below or above the others."""
        file = shipped("config", name, ".yaml")
        if not file.is_file():
            raise FileNotFoundError(f"{name} is neither a file nor a shipped configuration")
        values = flatten(yaml.safe_load(file.read_bytes()))
        for parameter in MODELS:
            model = values.get(parameter)
            if isinstance(model, str) and (file.parent / model).is_file():
                values[parameter] = str(file.parent / model)
        if file.parent == SHARE / "config" and "plant.urdf" in values and self.arguments["urdf"]:
            self.overrides.setdefault("plant.urdf", "")  # it belongs to the scenario's own model
        self.files.insert(0 if first else len(self.files), file)
        self.configured = values | self.configured if first else self.configured | values

    def expand_models(self) -> None:
        """Put a URDF in the place of each model that is written in xacro."""
        mappings = xacro_mappings(self.arguments["xacro_args"])
        files = {name: shipped("urdf", self.get(name), ".urdf") for name in MODELS}
        macros = {name: file for name, file in files.items() if is_xacro(file)}
        if mappings and not macros:
            raise ValueError("xacro_args is given, but no model is a xacro file")
        for name, file in macros.items():
            try:
                text = xacro.process_file(str(file), mappings=dict(mappings)).toxml()
            except Exception as error:  # xacro lets those of the XML parser and of a file's own Python through
                raise ValueError(f"cannot expand {file}: {error}") from None
            expanded = self.scratch / name / (file.name.removesuffix(".xacro").removesuffix(".urdf") + ".urdf")
            expanded.parent.mkdir()
            expanded.write_text(text, encoding="utf-8")
            self.overrides[name] = str(expanded)

    def get(self, parameter: str, default: Any = "") -> Any:
        """Return a parameter as the nodes will see it."""
        return (self.configured | self.overrides).get(parameter, default)

    def flag(self, name: str) -> bool:
        """Return a boolean argument."""
        text = self.arguments[name].lower()
        if text not in ("true", "false"):
            raise ValueError(f"{name} is true or false, not {text}")
        return text == "true"

    @cached_property
    def scratch(self) -> Path:
        """Return a private directory that lasts as long as the launch."""
        directory = tempfile.mkdtemp(prefix="pss_control_")
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
        return Path(directory)

    def node(self, package: str, executable: str, **options: Any) -> Node:
        """Return any node, in the namespace. It ends with the launch."""
        options.setdefault("prefix", tether())
        options |= {"namespace": self.arguments["namespace"] or None, "additional_env": middleware()}
        return Node(package=package, executable=executable, exec_name=executable, output="screen", **options)

    def own(self, names: Iterable[str], **options: Any) -> list[Action]:
        """Return nodes of this package. All get the same parameters."""
        values = self.overrides | {"rig.watchdog_file": str(self.scratch / "watchdog.json")}
        overrides = {name: ParameterValue(value, value_type=type(value)) for name, value in values.items()}
        return [self.node("pss_control", name, parameters=[*self.files, overrides], **options) for name in names]

    def essential(self, *names: str) -> list[Action]:
        """Return nodes whose end is the end of the launch."""
        return self.own(names, on_exit=Shutdown())

    def description(self) -> dict[str, Any]:
        """Return the parameters of a node that needs the URDF's text."""
        text = shipped("urdf", self.get("robot.urdf"), ".urdf").read_text(errors="replace")
        return {
            "robot_description": ParameterValue(text, value_type=str),
            "use_sim_time": self.get("use_sim_time", False),
        }

    def frame(self) -> list[str]:
        """Return RViz's arguments that fix the view to the model's root link, if the model is a file."""
        if not self.get("robot.urdf"):
            return []
        tree = ElementTree.parse(shipped("urdf", self.get("robot.urdf"), ".urdf"))
        parents, children = ({e.attrib["link"] for e in tree.iterfind(f"joint/{end}")} for end in ("parent", "child"))
        return ["-f", min(parents - children, default="base")]

    def view(self) -> list[Action]:
        """Return robot_state_publisher, unless the model comes from one, and RViz if wanted."""
        remappings = [("/tf", "tf"), ("/tf_static", "tf_static")]
        actions: list[Action] = []
        if self.get("robot.urdf"):
            states = ("joint_states", self.get("rig.state_topic", "joint_states"))
            publisher = "robot_state_publisher"
            actions.append(
                self.node(publisher, publisher, parameters=[self.description()], remappings=[*remappings, states])
            )
        if self.flag("rviz"):
            layout = str(SHARE / "config" / "view.rviz")
            actions.append(self.node("rviz2", "rviz2", arguments=["-d", layout, *self.frame()], remappings=remappings))
        return actions


def describe(arguments: list[Argument], build: Callable[[Launch], list[Action]]) -> LaunchDescription:
    """Return a launch description with the common arguments and those given."""
    arguments = COMMON + arguments

    def start(context: LaunchContext) -> list[Action]:
        return build(Launch({name: context.launch_configurations[name] for name, _, _ in arguments}))

    declared = [DeclareLaunchArgument(name, default_value=value, description=text) for name, value, text in arguments]
    interrupt = RegisterEventHandler(OnShutdown(on_shutdown=pass_interrupt_on))
    return LaunchDescription([*declared, interrupt, OpaqueFunction(function=start)])


SIMULATION: list[Argument] = [
    ("plant_urdf", "", "The true robot; empty perturbs the model by the seed"),
    ("seed", "", "Seeds all randomness"),
    ("start", "true", "Arm at once; with false, call the service pss/start"),
    ("deploy", "", "A simulation's result directory to deploy, instead of learning"),
    VIEW,
]


def simulate(launch: Launch) -> list[Action]:
    """Return the whole loop around a simulated robot. Without a model, that is the scenario pendulum."""
    if not launch.get("robot.urdf"):
        launch.add("pendulum", first=True)
    launch.overrides |= {"safety.simulated": True, "safety.auto_start": launch.flag("start")}
    return [
        *launch.essential("simulator", "controller", "recorder"),
        *launch.own(["watchdog", "learner", "certifier"], respawn=True, respawn_delay=0.5),
        *launch.view(),
    ]
