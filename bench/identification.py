"""Scores `pss learn` against weighted least squares on the public real logs.

    python bench/identification.py PSS DATA [LOG]...

Both see the first 70% of a log and predict each raw torque sample of the rest, or see one log and predict another.
The prediction is this script's own, from corrected.urdf through Pinocchio. As is usual, positions are lightly
filtered and differentiated, and then all that is computed from them passes one zero-phase filter, so that inertia
and friction are smoothed alike. Its cutoff is the one at which least squares scores best. Each line has the RMS
errors in N·m, and their ratio, pooled and as the geometric mean over the joints. The two pendulum logs in which a
hand pushes the robot are left out. It needs NumPy, SciPy and Pinocchio.
"""

import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio
from load_corrected import joint_terms, joint_torque, partners, pinocchio_model
from scipy import interpolate, signal

CUTOFFS = (2.0, 4.0, 8.0, 16.0, 32.0)  # Hz
LIGHT = 2.5  # times the cutoff, for the positions
EDGE = 0.3  # s at either end, where the filter has not settled
SEEN = 0.7
DOUBLE = ("time", "pos_meas{}", "vel_meas{}", "tau_meas{}")
SINGLE = ("time", "position", "velocity", "torque")
NAMED = ("time", "{}.position", "{}.velocity", "{}.effort")
FINGERS = ["panda_finger_joint1", "panda_finger_joint2"]


@dataclass
class Case:
    urdf: str
    log: str
    columns: tuple[str, ...] = NAMED
    other: str = ""  # the log to predict, if not the rest of this one


CASES = {
    "double_C1": Case("urdf/dfki_acrobot_C1.urdf", "double_pendulum/C1_sysid_143339.csv", DOUBLE),
    "double_A0": Case("urdf/dfki_double_pendulum_A0.urdf", "double_pendulum/A0_sysid_00.csv", DOUBLE),
    "simple_ddp": Case("urdf/dfki_simple_pendulum.urdf", "simple_pendulum/ddp_measured.csv", SINGLE),
    "lwr4_1": Case("logs/kuka_lwr4/robot.urdf", "kuka_lwr4/1.csv"),
    "lwr4_2": Case("logs/kuka_lwr4/robot.urdf", "kuka_lwr4/2.csv"),
    "lwr4_3": Case("logs/kuka_lwr4/robot.urdf", "kuka_lwr4/3.csv"),
    "lwr4_1_on_3": Case("logs/kuka_lwr4/robot.urdf", "kuka_lwr4/1.csv", other="kuka_lwr4/3.csv"),
    "panda": Case("urdf/erd_panda.urdf", "panda/1.csv"),
    "tx40": Case("logs/tx40/robot.urdf", "tx40/1.csv"),
}


@dataclass
class Log:
    time: np.ndarray
    position: np.ndarray
    velocity: np.ndarray | None
    torque: np.ndarray
    cutoff: float = 0.0

    def rows(self, chosen: np.ndarray) -> "Log":
        velocity = None if self.velocity is None else self.velocity[chosen]
        return replace(
            self, time=self.time[chosen], position=self.position[chosen], velocity=velocity, torque=self.torque[chosen]
        )

    def write(self, path: Path, joints: list[str]) -> None:
        fields = {"position": self.position, "velocity": self.velocity, "effort": self.torque}
        present = {name: values for name, values in fields.items() if values is not None}
        header = ",".join(["time"] + [f"{joint}.{name}" for name in present for joint in joints])
        np.savetxt(path, np.column_stack([self.time, *present.values()]), "%.12g", ",", header=header, comments="")

    def smooth(self, values: np.ndarray, factor: float = 1, order: int = 0) -> np.ndarray:
        """Filters on an even grid, differentiates that often, and returns to the samples' times."""
        grid, step = np.linspace(self.time[0], self.time[-1], len(self.time), retstep=True)
        sections = signal.butter(4, factor * self.cutoff, fs=1 / step, output="sos")
        even = interpolate.make_interp_spline(self.time, values, k=1)(grid)
        even = signal.sosfiltfilt(sections, even, axis=0, padlen=round(EDGE / step))
        for _ in range(order):
            even = np.gradient(even, step, axis=0)
        return interpolate.make_interp_spline(grid, even, k=1)(self.time)

    def states(self) -> list[np.ndarray]:
        """Position, velocity and acceleration."""
        return [self.smooth(self.position, LIGHT, order) for order in range(3)]

    def inside(self, values: np.ndarray) -> np.ndarray:
        return values[(self.time > self.time[0] + EDGE) & (self.time < self.time[-1] - EDGE)]

    def misses(self, predicted: np.ndarray) -> np.ndarray:
        return self.inside(self.smooth(predicted) - self.torque)


def read(path: Path, columns: tuple[str, ...], joints: list[str]) -> Log:
    with path.open() as file:
        names = [name.strip() for name in file.readline().split(",")]
        table = np.loadtxt(file, delimiter=",")
    keys = joints if columns is NAMED else [str(j + 1) for j in range(len(joints))]

    def field(pattern: str) -> np.ndarray:
        return table[:, [names.index(pattern.format(key)) for key in keys]]

    velocity = field(columns[2]) if columns[2].format(keys[0]) in names else None
    log = Log(table[:, names.index(columns[0])], field(columns[1]), velocity, field(columns[3]))
    return log.rows(np.diff(log.time, prepend=-np.inf) > 0)


def load(urdf: Path) -> Any:
    text = urdf.read_text()
    links = [link.get("name") for link in ET.fromstring(text).findall("{*}link")]
    if "world" not in links and '<parent link="world"' in text:  # as in DFKI's files
        text = text.replace("</robot>", '<link name="world"/></robot>')
    with tempfile.NamedTemporaryFile("w", suffix=".urdf") as file:
        print(text, file=file, flush=True)
        model = pinocchio_model(Path(file.name))
    locked = [model.getJointId(name) for name in FINGERS if model.existJointName(name)]
    reduced = pinocchio.buildReducedModel(model, locked, pinocchio.neutral(model))
    reduced.armature = model.armature[: reduced.nv]
    return reduced


def configuration(model: Any, position: np.ndarray) -> np.ndarray:
    return pinocchio.integrate(model, pinocchio.neutral(model), position)


def regressor(model: Any, q: np.ndarray, v: np.ndarray, a: np.ndarray) -> np.ndarray:
    """Rigid bodies, then each joint's rotor inertia, viscous and Coulomb friction, and offset."""
    data, own = model.createData(), np.eye(model.nv)
    rigid = np.zeros((len(q), model.nv, 10 * model.nv))
    for k in range(len(q)):
        rigid[k] = pinocchio.computeJointTorqueRegressor(model, data, configuration(model, q[k]), v[k], a[k])
    joints = [x[:, :, None] * own for x in (a, v, np.sign(v), np.ones_like(v))]
    return np.concatenate([rigid, *joints], axis=2)


def least_squares(model: Any, seen: Log, unseen: Log) -> np.ndarray:
    """Fits twice, the second time with each joint weighted by its misfit in the first, and returns the misses."""
    rows = seen.inside(seen.smooth(regressor(model, *seen.states())))[:: 1 + len(seen.time) // 4000]
    torque, weights = seen.inside(seen.smooth(seen.torque))[:: 1 + len(seen.time) // 4000], np.ones(model.nv)
    for _ in range(2):
        theta = np.linalg.lstsq(
            (rows * weights[:, None]).reshape(torque.size, -1), (torque * weights).ravel(), rcond=1e-7
        )[0]
        weights = 1 / np.std(rows @ theta - torque, axis=0)
    return unseen.misses(regressor(model, *unseen.states()) @ theta)


def best_least_squares(model: Any, seen: Log, unseen: Log) -> tuple[np.ndarray, Log]:
    """Returns the least misses under any filter, and the unseen log with that filter."""
    misses = {hz: least_squares(model, replace(seen, cutoff=hz), replace(unseen, cutoff=hz)) for hz in CUTOFFS}
    best = min(CUTOFFS, key=lambda hz: np.linalg.norm(misses[hz]))
    return misses[best], replace(unseen, cutoff=best)


def described(urdf: Path, unseen: Log) -> np.ndarray:
    """Returns the misses of a URDF with all its joint terms."""
    model, terms = load(urdf), joint_terms(urdf)
    q, v, a = unseen.states()
    data = model.createData()
    rigid = np.array(
        [pinocchio.rnea(model, data, configuration(model, q[k]), v[k], a[k]).copy() for k in range(len(q))]
    )
    names, partner = list(model.names[1:]), partners(urdf)
    predicted = [
        joint_torque(terms[name], q[:, j], v[:, j], rigid[:, j], v[:, names.index(partner[name])])
        for j, name in enumerate(names)
    ]
    return unseen.misses(np.column_stack(predicted))


def compare(pss: str, data: Path, case: Case, work: Path) -> list[np.ndarray]:
    """Returns each joint's RMS error under the URDF, least squares and pss."""
    urdf = data / case.urdf
    model = load(urdf)
    joints = list(model.names[1:])
    log = read(data / "logs" / case.log, case.columns, joints)
    if case.other:
        seen, unseen = log, read(data / "logs" / case.other, case.columns, joints)
    else:
        early = np.arange(len(log.time)) < SEEN * len(log.time)
        seen, unseen = log.rows(early), log.rows(~early)
    seen.write(work / "seen.csv", joints)
    locked = ["-p", f"robot.locked:=[{','.join(FINGERS)}]"] if "panda" in case.urdf else []
    command = [pss, "learn", str(work / "seen.csv"), "--urdf", str(urdf), "--out", str(work / "result"), *locked]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    baseline, unseen = best_least_squares(model, seen, unseen)
    misses = [described(urdf, unseen), baseline, described(work / "result/corrected.urdf", unseen)]
    return [np.sqrt(np.mean(miss**2, axis=0)) for miss in misses]


def geometric_mean(values: Any) -> np.ndarray:
    return np.exp(np.mean(np.log(values), axis=0))


def main() -> None:
    pss, data, names = sys.argv[1], Path(sys.argv[2]), sys.argv[3:] or list(CASES)
    ratios = []
    print(f"{'log':14}{'URDF':>8}{'WLS':>8}{'pss':>8}{'pooled':>8}{'joints':>8}")
    for name in names:
        with tempfile.TemporaryDirectory() as work:
            errors = compare(pss, data, CASES[name], Path(work))
        stated, squares, ours = (np.sqrt(np.mean(error**2)) for error in errors)
        ratios.append([ours / squares, geometric_mean(errors[2] / errors[1])])
        print(f"{name:14}{stated:8.3f}{squares:8.3f}{ours:8.3f}{ratios[-1][0]:8.2f}{ratios[-1][1]:8.2f}", flush=True)
    print(f"{'geometric mean':38}" + "".join(f"{ratio:8.2f}" for ratio in geometric_mean(ratios)))


if __name__ == "__main__":
    main()
