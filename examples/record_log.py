"""Prints a log of the simulated pendulum under plain PD control, with the kind of motion that identifies a robot."""

import math
import random

from simulator import PERIOD, Pendulum

SECONDS = 40


def main() -> None:
    robot, dice, dither = Pendulum(), random.Random(1), 0.0
    print("time,hinge.position,hinge.effort")
    for count in range(round(SECONDS / PERIOD)):
        time, position = count * PERIOD, robot.encoder()
        wanted = math.pi + 0.9 * math.sin(0.7 * time) + 0.3 * math.sin(3.1 * time)  # wide, both ways, slow and quick
        if count % 25 == 0:
            dither = dice.uniform(-0.3, 0.3)  # steps of torque show inertia and delay
        torque = 8 * (wanted - position) - 0.8 * robot.velocity + dither
        print(f"{time:.3f},{position:.6f},{torque:.5f}")
        robot.step(torque)


if __name__ == "__main__":
    main()
