"""Time pss_control beside its peers, on the same work and one thread each, and print the ratios.

Needs Go, and from conda-forge: pytorch-cpu, pinocchio, daqp, highspy and rosbags.
"""

import os
import re
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
import peers

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 3


def ours(package: str, benchmark: str, bag: str = "") -> float:
    """Return the seconds per step of a Go benchmark."""
    command = ["go", "test", package, "-run", "^$", "-bench", f"^Benchmark{benchmark}$", "-cpu", "1"]
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"PSS_BENCH_BAG": bag}, text=True)
    return float(re.findall(r"([\d.]+) ns/op", output)[0]) / 1e9


def timed(step: peers.Step) -> Callable[[], float]:
    """Return a function that measures the seconds per step, for about a second."""
    count = 4 * timeit.Timer(step).autorange()[0]
    return lambda: timeit.timeit(step, number=count) / count


def rosbags(*arguments: str) -> str:
    """Run the program that the tests use to drive rosbags."""
    return subprocess.check_output([sys.executable, ROOT / "recording/testdata/peer.py", *arguments], text=True)


def compare(work: str, peer: str, theirs: Callable[[], float], *benchmark: str) -> None:
    """Take turns, and print the best time of each side."""
    own, other = map(min, zip(*((ours(*benchmark), theirs()) for _ in range(ROUNDS)), strict=True))
    print(f"| {work} | {own * 1e6:.4g} µs | {peer} | {other * 1e6:.4g} µs | {other / own:.1f} |", flush=True)


def compare_reading(storage: str) -> None:
    """Compare on a bag of 100000 six-joint states and their commands."""
    with tempfile.TemporaryDirectory() as folder:
        bag = f"{folder}/bag"
        rosbags("write", bag, storage, "none", "100000", "6")
        compare(
            f"Read and decode {storage}", "rosbags", lambda: float(rosbags("time", bag)), "./recording", "Read", bag
        )


if __name__ == "__main__":
    print("| Work | Ours | Peer | Peer's | Ratio |\n|---|---|---|---|---|")
    compare("Training step, the paper's estimator", "PyTorch", timed(peers.training()), "./learner", "TrainingStep")
    for joints, name in ((1, "OneJoint"), (7, "SevenJoints")):
        work = f"Training step, the default estimator's {joints}-64-{joints} network"
        compare(work, "PyTorch", timed(peers.residual_training(joints)), "./learner", f"ResidualStep{name}")
    compare("Proposition 1 query", "NumPy, HiGHS", timed(peers.proposition()), "./certifier/paper", "Proposition1Query")
    compare("Control step, one joint", "NumPy, DAQP", timed(peers.one_joint()), "./control", "StepOneJoint")
    compare(
        "Control step, seven", "Pinocchio, NumPy, DAQP", timed(peers.seven_joints()), "./control", "StepSevenJoints"
    )
    compare_reading("mcap")
    compare_reading("sqlite3")
