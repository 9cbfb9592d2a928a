"""Takes a rig from its URDF to deployed motions, and holds each bound against what truly happened.

    python bench/rigs.py PSS RIGS NAME OUT [--seed N] [--set KEY=JSON]... [-p NAME:=VALUE]... [--deploy-set KEY=JSON]...

RIGS is the folder of rig.py, which needs MuJoCo. The rig learns on a 5 s reference of 0.3 rad, and then makes ten
random pick-and-place motions on each of two other days. Errors are the largest true ones of any joint.
It exits 1 if a bound was passed.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

REACH = 0.3  # rad
ROW_PERIOD = 0.002  # s
DAYS = (1, 2)
MOTIONS_PER_DAY = 10
Move = tuple[np.ndarray, float]  # where to, and in how many seconds


def rows_through(start: np.ndarray, moves: list[Move]) -> np.ndarray:
    """Time, positions, velocities and accelerations of minimum-jerk moves, one after the other."""
    rows = [np.r_[0, start, 0 * start, 0 * start][None]]
    for target, seconds in moves:
        steps = round(seconds / ROW_PERIOD)
        duration = steps * ROW_PERIOD
        share = np.arange(1, steps + 1)[:, None] / steps
        distance = target - start
        position = start + distance * share**3 * (10 - 15 * share + 6 * share**2)
        velocity = distance * 30 * share**2 * (1 - share) ** 2 / duration
        acceleration = distance * 60 * share * (1 - share) * (1 - 2 * share) / duration**2
        rows.append(np.hstack([rows[-1][-1, 0] + share * duration, position, velocity, acceleration]))
        start = target
    return np.vstack(rows)


def pick_and_place(home: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Out, a dwell, a move of 1 to 8 mrad, across, and home again."""
    pick, place = home + 0.8 * REACH * rng.uniform(-1, 1, (2, len(home)))
    nudged = pick + rng.uniform(0.001, 0.008, len(home)) * rng.choice([-1, 1], len(home))
    return rows_through(home, [(pick, 1.2), (pick, 0.3), (nudged, 0.4), (place, 1.6), (place, 0.3), (home, 1.2)])


def save(path: Path, joints: list[str], rows: np.ndarray) -> None:
    names = [f"{joint}.{kind}" for kind in ("position", "velocity", "acceleration") for joint in joints]
    np.savetxt(path, rows, fmt="%.12g", delimiter=",", header=",".join(["time", *names]), comments="")


def true_error(truth: np.ndarray, rows: np.ndarray, span: dict[str, Any]) -> np.ndarray:
    """Each joint's largest error between a span's start and end."""
    during = truth[(truth[:, 0] >= span["start"]) & (truth[:, 0] <= span["end"])]
    times = during[:, 0] - span["start"]
    joints = range(1, 1 + rows.shape[1] // 3)
    return np.array([np.abs(during[:, j] - np.interp(times, rows[:, 0], rows[:, j])).max() for j in joints])


class Campaign:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.out: Path = arguments.out
        self.rig = [sys.executable, str(arguments.rigs / "rig.py"), arguments.name]
        rigs = json.loads((arguments.rigs / "rigs.json").read_text())
        spec = rigs.get(rigs[arguments.name].get("like"), {}) | rigs[arguments.name]
        self.joints: list[str] = spec["joints"]
        self.home = np.array(spec["home"], dtype=float)

    def call(self, name: str, command: list[Any], day: int, settings: list[str]) -> tuple[dict[str, Any], np.ndarray]:
        """Runs pss on the rig into a folder of that name, and returns its summary and the truth."""
        truth = self.out / f"{name}.npy"
        rig = [*self.rig, "--day", str(day), "--truth", str(truth), *(f"--set={s}" for s in settings)]
        command = [self.arguments.pss, *command, "--rig", shlex.join(rig), "--out", self.out / name]
        with open(self.out / f"{name}.log", "w") as log:
            status = subprocess.run(command, stdout=log, stderr=log).returncode
        if status not in (0, 3):
            sys.exit(f"pss failed: see {log.name}")
        return json.loads((self.out / name / "summary.json").read_text()), np.load(truth)

    def learn(self) -> None:
        urdf, reference = self.out / "robot.urdf", self.out / "reference.csv"
        urdf.write_bytes(subprocess.check_output([*self.rig, "--urdf"]))
        swing = REACH * (-1) ** np.arange(len(self.home))
        rows = rows_through(self.home, [(self.home + swing, 1.5), (self.home - swing, 2), (self.home, 1.5)])
        save(reference, self.joints, rows)
        command = ["run", "--urdf", urdf, "--trajectory", reference, "--seed", str(self.arguments.seed)]
        command += [f"-p={p}" for p in [f"exploration.reach:={REACH}", *self.arguments.p]]
        summary, truth = self.call("learned", command, 0, self.arguments.set)
        print(f"learned in {truth[-1, 0]:.0f} s of robot time")
        for name, span in summary["runs"].items():
            cut = " (cut short)" if span["end"] - span["start"] < 0.99 * rows[-1, 0] else ""
            print(f"{name}: worst error {1e3 * true_error(truth, rows, span).max():.3g} mrad{cut}")
        certificate = summary["certificate"]
        print(f"{certificate['status']}: {1e3 * max(certificate.get('max_error') or [np.nan]):.3g} mrad")

    def deploy(self, day: int) -> bool:
        """Whether every bound held."""
        rng = np.random.default_rng([self.arguments.seed, day])
        motions = [pick_and_place(self.home, rng) for _ in range(MOTIONS_PER_DAY)]
        command = ["deploy", self.out / "learned"]
        for index, rows in enumerate(motions):
            path = self.out / f"day{day}_{index}.csv"
            save(path, self.joints, rows)
            command += ["--trajectory", path]
        summary, truth = self.call(f"day{day}", command, day, self.arguments.set + self.arguments.deploy_set)
        made = [pair for pair in zip(motions, summary["motions"], strict=True) if pair[1]["status"] == "validated"]
        print(f"day {day}: {len(made)} of {len(motions)} validated")
        if not made:
            return True
        errors = np.array([true_error(truth, rows, motion) for rows, motion in made])
        bounds = np.array([motion["bound"] for _, motion in made])
        print(f"day {day}: worst error {1e3 * errors.max():.3g} mrad, largest bound {1e3 * bounds.max():.3g} mrad")
        return bool((errors <= bounds).all())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pss")
    parser.add_argument("rigs", type=Path)
    parser.add_argument("name")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], help="for the rig")
    parser.add_argument("--deploy-set", action="append", default=[], help="for the rig, once it has learned")
    parser.add_argument("-p", action="append", default=[], help="for pss run")
    campaign = Campaign(parser.parse_args())
    campaign.out.mkdir(parents=True)
    campaign.learn()
    held = [campaign.deploy(day) for day in DAYS]
    if not all(held):
        sys.exit("a bound was passed")


if __name__ == "__main__":
    main()
