"""Sends goals to the action as MoveIt would, cancels or preempts half of them, and checks what comes back.

Usage: goals.py COUNT REACH. The goals stay within REACH of where the robot is found.
"""

import math
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance, JointTrajectoryControllerState
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile
from trajectory_msgs.msg import JointTrajectoryPoint
from visualization_msgs.msg import MarkerArray

Result = FollowJointTrajectory.Result
PATIENCE = 60.0
SPEED, ACCELERATION, SPACING = 0.4, 1.5, 0.1
FASTEST = 2.5  # scales both limits, as a request's scaling factors do


def time_optimal(start: Sequence[float], end: Sequence[float], scale: float) -> list[JointTrajectoryPoint]:
    """Full acceleration, top speed, and full deceleration to the very last point."""
    length = max(abs(b - a) for a, b in zip(start, end, strict=True))
    shares = [(b - a) / length for a, b in zip(start, end, strict=True)]
    acceleration = scale * ACCELERATION
    speed = min(scale * SPEED, math.sqrt(length * acceleration))
    ramp = speed / acceleration
    duration = length / speed + ramp
    points = []
    for k in range(math.ceil(duration / SPACING) + 1):
        t = min(k * SPACING, duration)
        left = duration - t
        s, v, a = speed * (t - ramp / 2), speed, 0.0
        if t < ramp:
            s, v, a = acceleration * t * t / 2, acceleration * t, acceleration
        elif left < ramp:
            s, v, a = length - acceleration * left * left / 2, acceleration * left, -acceleration
        points.append(
            JointTrajectoryPoint(
                positions=[q + share * s for q, share in zip(start, shares, strict=True)],
                velocities=[share * v for share in shares],
                accelerations=[share * a for share in shares],
                time_from_start=Duration(seconds=t).to_msg(),
            )
        )
    return points


class Client:
    def __init__(self) -> None:
        self.node = rclpy.create_node("goals")
        self.action = ActionClient(self.node, FollowJointTrajectory, "pss/follow_joint_trajectory")
        self.state = JointTrajectoryControllerState()
        self.seen: Counter[str] = Counter()
        self.endings: list[tuple[float, float]] = []  # each joint's error and bound, of each success
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.node.create_subscription(JointTrajectoryControllerState, "pss/controller_state", self.on_state, 1)
        self.node.create_subscription(MarkerArray, "pss/markers", self.on_markers, latched)
        self.until(lambda: self.action.server_is_ready() and len(self.state.joint_names) > 0)

    def on_state(self, state: JointTrajectoryControllerState) -> None:
        self.state = state

    def on_markers(self, array: MarkerArray) -> None:
        self.seen["markers"] += all(marker.points for marker in array.markers)

    def on_feedback(self, message: FollowJointTrajectory.Impl.FeedbackMessage) -> None:
        self.seen["feedback"] += len(message.feedback.error.positions) == len(self.state.joint_names)

    def until(self, holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds():
            assert time.monotonic() < deadline, "timed out"
            rclpy.spin_once(self.node, timeout_sec=0.02)

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def get(self, future: rclpy.Future) -> Any:
        self.until(future.done)
        return future.result()

    def goal(self, place: Sequence[float], scale: float = 1) -> FollowJointTrajectory.Goal:
        """The joints are listed backwards, since their order must not matter."""
        goal = FollowJointTrajectory.Goal()
        goal.trajectory.joint_names = self.state.joint_names[::-1]
        goal.trajectory.points = time_optimal(self.state.feedback.positions[::-1], place[::-1], scale)
        return goal

    def far_place(self, home: Sequence[float], reach: float, chance: random.Random) -> list[float]:
        """The first joint goes to its far side, so that the motion is long enough to interrupt."""
        place = [q + reach * chance.uniform(-1, 1) for q in home]
        side = 1 if self.state.feedback.positions[0] < home[0] else -1
        place[0] = home[0] + side * reach * chance.uniform(0.7, 1)
        return place

    def send(self, goal: FollowJointTrajectory.Goal) -> Any:
        return self.get(self.action.send_goal_async(goal, self.on_feedback))

    def refusals(self, place: Sequence[float]) -> None:
        tight = self.goal(place)
        tight.path_tolerance = [JointTolerance(name=self.state.joint_names[0], position=1e-5)]
        before = self.state.feedback.positions
        answer = self.get(self.send(tight).get_result_async())
        print(answer.result.error_string)
        assert answer.result.error_code == Result.PATH_TOLERANCE_VIOLATED, answer
        assert math.dist(self.state.feedback.positions, before) < 0.01
        wrong = self.goal(place)
        wrong.trajectory.joint_names[0] = "nobody"
        assert not self.send(wrong).accepted

    def judge(self, place: Sequence[float], answer: Any) -> None:
        text = answer.result.error_string
        if answer.status == GoalStatus.STATUS_SUCCEEDED:
            self.wait(0.05)
            bounds = [float(word) for word in re.findall(r"\[(.*)\]", text)[0].split()]
            errors = [abs(q - wanted) for q, wanted in zip(self.state.feedback.positions, place, strict=True)]
            assert all(error <= bound for error, bound in zip(errors, bounds, strict=True)), (errors, text)
            self.seen["succeeded"] += 1
            self.endings += zip(errors, bounds, strict=True)
        elif answer.status == GoalStatus.STATUS_CANCELED:
            self.seen["canceled without a certificate" if "not certified" in text else "canceled"] += 1
        else:
            raise AssertionError(answer)

    def summarise(self) -> None:
        print(dict(self.seen))
        worst, widest = (1000 * max(column) for column in zip(*self.endings, strict=True))
        share = max(error / bound for error, bound in self.endings)
        print(f"worst final error {worst:.3f} mrad, widest bound {widest:.2f} mrad, worst share {share:.2f}")


def main(count: int, reach: float) -> None:
    rclpy.init()
    client, chance = Client(), random.Random(1)
    home = list(client.state.feedback.positions)
    client.refusals([q + reach for q in home])
    earlier = None
    for number in range(count):
        place = client.far_place(home, reach, chance)
        interrupted = number % 4 in (1, 2)
        handle = client.send(client.goal(place, 1 if interrupted else chance.uniform(1, FASTEST)))
        assert handle.accepted, number
        result = handle.get_result_async()
        if earlier is not None:
            answer = client.get(earlier)
            in_time = answer.status != GoalStatus.STATUS_SUCCEEDED
            assert "preempted" in answer.result.error_string or not in_time, answer
            client.seen["preempted" if in_time else "ended before its preemption"] += 1
        earlier = None
        if interrupted:
            client.until(lambda: result.done() or abs(client.state.reference.velocities[0]) > SPEED / 4)  # noqa: B023
            client.wait(chance.uniform(0, 0.3))
        if number % 4 == 2:
            earlier = result
            continue
        if number % 4 == 1:
            client.get(handle.cancel_goal_async())
        client.judge(place, client.get(result))
    client.summarise()
    assert min(client.seen[what] for what in ("succeeded", "feedback")) > 0
    assert client.seen["preempted"] > client.seen["ended before its preemption"]
    assert client.seen["markers"] > 0 or len(home) == 1  # the origin of a pendulum's link does not move
    assert client.seen["canceled"] + client.seen["canceled without a certificate"] > 0
    print("all is well")


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
