"""A simulated pendulum that speaks the rig protocol. Put your own simulator in place of Pendulum."""

import math
import sys

PERIOD = 0.002  # s
ENCODER_STEP = 2 * math.pi / 2**16  # rad


class Pendulum:
    """Heavier than urdf/pendulum.urdf says, and with a rotor and friction. Zero is upright."""

    inertia = 0.11  # kg·m²
    weight = 1.4  # N·m, when level
    damping = 0.02  # N·m·s/rad
    friction = 0.05  # N·m

    def __init__(self) -> None:
        self.position = math.pi
        self.velocity = 0.0

    def step(self, torque: float) -> None:
        """Hold a torque for one period."""
        parts = 10
        for _ in range(parts):
            drag = self.damping * self.velocity + self.friction * math.tanh(self.velocity / 0.002)
            self.velocity += (torque + self.weight * math.sin(self.position) - drag) / self.inertia * PERIOD / parts
            self.position += self.velocity * PERIOD / parts

    def encoder(self) -> float:
        return round(self.position / ENCODER_STEP) * ENCODER_STEP


def main() -> None:
    robot = Pendulum()
    print("time,hinge.position")
    print(f"0,{robot.encoder()}", flush=True)
    for count, answer in enumerate(sys.stdin, start=1):  # pss ends the job by closing this
        robot.step(float(answer))
        print(f"{count * PERIOD:.3f},{robot.encoder()}", flush=True)


if __name__ == "__main__":
    main()
