"""Write and read bags with the package rosbags, as an independent check of ours.

peer.py write DIR mcap|sqlite3 none|file|message|storage STATES JOINTS
peer.py shared DIR mcap|sqlite3 STATES    six joints, and a gripper on the same topic
peer.py convert DIR mcap|sqlite3 LOG    a pendulum's time,position,velocity,torque
peer.py count DIR    messages on each topic
peer.py dump DIR     every message, decoded with the bag's own definitions
peer.py time DIR     seconds to read and decode every message
"""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import (
    CompressionFormat,
    CompressionMode,
    Reader,
    StoragePlugin,
    Writer,
)
from rosbags.typesys import Stores, get_typestore

Sample = tuple[int, Any, Any, Any]  # time in ns, position, velocity, effort
STORE = get_typestore(Stores.ROS2_HUMBLE)
STATE = "sensor_msgs/msg/JointState"
COMMAND = "std_msgs/msg/Float64MultiArray"


def triangle(states: int, joints: int) -> Iterator[Sample]:
    """Yield a triangle wave, whose values are exact in every language."""
    offsets = np.arange(joints) / 8
    for k in range(states):
        speed = (-1000 if k % 2048 < 1024 else 1000) / 1024
        yield k * 1_000_000, offsets + abs(k % 2048 - 1024) / 1024, np.full(joints, speed), offsets + k % 17


def write(
    path: Path, storage: str, mode: str, names: list[str], samples: Iterable[Sample], *, gripper: bool = False
) -> None:
    """Record states, each followed by its command and, if wanted, a gripper's state."""
    types: dict[str, Any] = STORE.types
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if mode != "none":
        writer.set_compression(CompressionMode[mode.upper()], CompressionFormat.ZSTD)
    layout = types["std_msgs/msg/MultiArrayLayout"]([], 0)
    with writer:
        state_topic = writer.add_connection("/joint_states", STATE, typestore=STORE)
        command_topic = writer.add_connection("/effort_controller/commands", COMMAND, typestore=STORE)
        for since, position, velocity, effort in samples:
            now = 1_700_000_000_123_456_789 + since
            stamp = types["builtin_interfaces/msg/Time"](*divmod(now, 10**9))
            state = types[STATE](
                types["std_msgs/msg/Header"](stamp, ""),
                names,
                position,
                velocity,
                np.zeros(len(names)),
            )
            command = types[COMMAND](layout, effort)
            writer.write(state_topic, now, STORE.serialize_cdr(state, STATE))
            writer.write(command_topic, now, STORE.serialize_cdr(command, COMMAND))
            if gripper:
                fingers = types[STATE](state.header, ["left_finger", "right_finger"], *np.zeros((3, 2)))
                writer.write(state_topic, now, STORE.serialize_cdr(fingers, STATE))


def count(path: Path) -> dict[str, int]:
    """Count the messages that are really there, whatever the metadata say."""
    with Reader(path) as reader:
        counts = dict.fromkeys(reader.topics, 0)
        for connection, _, _ in reader.messages():
            counts[connection.topic] += 1
    return counts


def dump(path: Path) -> list[Any]:
    """Decode every message."""
    with AnyReader([path]) as reader:
        return [
            {"topic": c.topic, "time": t, "message": reader.deserialize(raw, c.msgtype)}
            for c, t, raw in reader.messages()
        ]


def seconds(path: Path) -> float:
    """Time the reading and decoding alone."""
    start = time.perf_counter()
    with Reader(path) as reader:
        for connection, _, raw in reader.messages():
            STORE.deserialize_cdr(raw, connection.msgtype)
    return time.perf_counter() - start


def plain(value: Any) -> Any:
    """Turn an array or a message into what JSON can hold."""
    return value.tolist() if isinstance(value, np.ndarray) else vars(value)


if __name__ == "__main__":
    action, bag, *rest = sys.argv[1:]
    if action == "write":
        write(
            Path(bag), rest[0], rest[1], [f"joint{j + 1}" for j in range(int(rest[3]))], triangle(*map(int, rest[2:]))
        )
    elif action == "shared":
        write(Path(bag), rest[0], "none", [f"joint{j + 1}" for j in range(6)], triangle(int(rest[1]), 6), gripper=True)
    elif action == "convert":
        rows = np.loadtxt(rest[1], delimiter=",", skiprows=1)
        write(Path(bag), rest[0], "none", ["hinge"], ((round(r[0] * 1e9), r[1:2], r[2:3], r[3:]) for r in rows))
    else:
        result = {"count": count, "dump": dump, "time": seconds}[action](Path(bag))
        print(json.dumps(result, default=plain))
