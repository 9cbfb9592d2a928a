"""Write and read bags with the package rosbags, as an independent check of ours.

peer.py write DIR mcap|sqlite3 none|file|message|storage STATES JOINTS
peer.py count DIR    messages on each topic
peer.py dump DIR     every message, decoded with the bag's own definitions
peer.py time DIR     seconds to read and decode every message
"""

import json
import sys
import time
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

STORE = get_typestore(Stores.ROS2_HUMBLE)
STATE = "sensor_msgs/msg/JointState"
COMMAND = "std_msgs/msg/Float64MultiArray"


def write(path: Path, storage: str, mode: str, states: int, joints: int) -> None:
    """Record a triangle wave, whose values are exact in every language."""
    types: dict[str, Any] = STORE.types
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if mode != "none":
        writer.set_compression(CompressionMode[mode.upper()], CompressionFormat.ZSTD)
    names = [f"joint{j + 1}" for j in range(joints)]
    offsets = np.arange(joints) / 8
    layout = types["std_msgs/msg/MultiArrayLayout"]([], 0)
    with writer:
        state_topic = writer.add_connection("/joint_states", STATE, typestore=STORE)
        command_topic = writer.add_connection(
            "/effort_controller/commands", COMMAND, typestore=STORE
        )
        for k in range(states):
            now = 1_700_000_000_123_456_789 + k * 1_000_000
            stamp = types["builtin_interfaces/msg/Time"](*divmod(now, 10**9))
            state = types[STATE](
                types["std_msgs/msg/Header"](stamp, ""),
                names,
                offsets + abs(k % 2048 - 1024) / 1024,
                np.full(joints, (-1000 if k % 2048 < 1024 else 1000) / 1024),
                np.zeros(joints),
            )
            command = types[COMMAND](layout, offsets + k % 17)
            writer.write(state_topic, now, STORE.serialize_cdr(state, STATE))
            writer.write(command_topic, now, STORE.serialize_cdr(command, COMMAND))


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
        write(Path(bag), rest[0], rest[1], int(rest[2]), int(rest[3]))
    else:
        result = {"count": count, "dump": dump, "time": seconds}[action](Path(bag))
        print(json.dumps(result, default=plain))
