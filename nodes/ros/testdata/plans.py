"""Has move_group plan and execute motions, stops every fourth, and checks where the robot ends.

Usage: plans.py COUNT REACH. The goals stay within REACH of where the robot is found.
"""

import random
import sys
from collections.abc import Sequence

import rclpy
from action_msgs.msg import GoalStatus, GoalStatusArray
from goals import Client
from moveit_msgs.action import MoveGroup
from moveit_msgs.msg import Constraints, JointConstraint, MoveItErrorCodes
from pss_control.msg import MotionReport
from rclpy.action import ActionClient
from std_msgs.msg import String

GOAL_REGION = 1e-6  # rad, so that the plan ends at the goal itself
MOVING = 0.05  # rad/s
NUDGE = 0.02  # rad
ATTEMPTS = 20


def request(joints: Sequence[str], place: Sequence[float], scale: float) -> MoveGroup.Goal:
    goal = MoveGroup.Goal()
    goal.request.group_name, goal.request.allowed_planning_time = "arm", 10.0
    goal.request.start_state.is_diff = True
    goal.request.max_velocity_scaling_factor = goal.request.max_acceleration_scaling_factor = scale
    wanted = [
        JointConstraint(
            joint_name=name, position=q, tolerance_above=GOAL_REGION, tolerance_below=GOAL_REGION, weight=1.0
        )
        for name, q in zip(joints, place, strict=True)
    ]
    goal.request.goal_constraints = [Constraints(joint_constraints=wanted)]
    return goal


def newest_status(lists: Sequence[GoalStatusArray]) -> int:
    """Return what the controller last said of its newest goal."""
    if not lists:
        return int(GoalStatus.STATUS_UNKNOWN)
    newest = max(lists[-1].status_list, key=lambda goal: (goal.goal_info.stamp.sec, goal.goal_info.stamp.nanosec))
    return int(newest.status)


def await_discovery(client: Client, move: ActionClient, lists: Sequence[GoalStatusArray]) -> None:
    """Nudge the robot until a goal reaches it: move_group takes requests before it has found the controller."""
    for _ in range(ATTEMPTS):
        place = [q + NUDGE for q in client.state.feedback.positions]
        handle = client.get(move.send_goal_async(request(client.state.joint_names, place, 1.0)))
        code = client.get(handle.get_result_async()).result.error_code.val
        client.wait(0.5)
        if lists:
            assert code == MoveItErrorCodes.SUCCESS, code
            return
    raise AssertionError("move_group never sent a goal")


def main(count: int, reach: float) -> None:
    rclpy.init()
    client, chance = Client(), random.Random(1)
    reports: list[MotionReport] = []
    client.node.create_subscription(MotionReport, "pss/motion_report", reports.append, 100)
    lists: list[GoalStatusArray] = []
    client.node.create_subscription(GoalStatusArray, "pss/follow_joint_trajectory/_action/status", lists.append, 100)
    events = client.node.create_publisher(String, "trajectory_execution_event", 1)
    move = ActionClient(client.node, MoveGroup, "move_action")
    client.until(lambda: move.server_is_ready() and events.get_subscription_count() > 0)
    home = list(client.state.feedback.positions)
    await_discovery(client, move, lists)
    for number in range(count):
        place = client.far_place(home, reach, chance)
        stopped = number % 4 == 1
        reports.clear()
        lists.clear()
        goal = request(client.state.joint_names, place, 0.1 if stopped else chance.uniform(0.2, 1))
        result = client.get(move.send_goal_async(goal)).get_result_async()
        if stopped:
            client.until(lambda: result.done() or abs(client.state.reference.velocities[0]) > MOVING)  # noqa: B023
            events.publish(String(data="stop"))
        code = client.get(result).result.error_code.val
        # Humble's move_group calls its own stop a failure, whatever the controller answers.
        assert code == (MoveItErrorCodes.CONTROL_FAILED if stopped else MoveItErrorCodes.SUCCESS), (number, code)
        client.until(lambda: newest_status(lists) >= GoalStatus.STATUS_SUCCEEDED)
        assert newest_status(lists) == (GoalStatus.STATUS_CANCELED if stopped else GoalStatus.STATUS_SUCCEEDED), lists
        client.until(lambda: len(reports) > 0 and not any(client.state.reference.velocities))
        errors = [abs(q - wanted) for q, wanted in zip(client.state.feedback.positions, place, strict=True)]
        if stopped:
            assert errors[0] > reach / 4, "it went on to the goal"
            client.seen["stopped"] += 1
            client.wait(0.5)  # for the stop's own report
            continue
        assert all(error <= bound for error, bound in zip(errors, reports[-1].bound, strict=True)), (errors, reports)
        client.endings += zip(errors, reports[-1].bound, strict=True)
        client.seen["succeeded"] += 1
    client.summarise()
    print("all is well")


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
