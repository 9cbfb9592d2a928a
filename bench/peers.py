"""The work of the Go benchmarks, done the usual way in Python. Each function returns one step to be timed."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import daqp
import highspy
import numpy as np
import pinocchio
import torch

Step = Callable[[], object]
RANDOM = np.random.default_rng(1)


def training() -> Step:
    """Two 3-200-1 networks in float64, the mean absolute error of a·u + b on 375 of 3750 samples, and Adam."""
    torch.set_num_threads(1)
    a, b = (
        torch.nn.Sequential(torch.nn.Linear(3, 200), torch.nn.ReLU(), torch.nn.Linear(200, 1)).double() for _ in "ab"
    )
    adam = torch.optim.Adam([*a.parameters(), *b.parameters()], eps=1e-7, fused=True)
    x, u, y = (torch.rand(3750, width, dtype=torch.float64) * 2 - 1 for width in (3, 1, 1))
    batches = cycle(torch.randperm(3750).split(375))

    def step() -> None:
        rows = next(batches)
        inputs = x[rows]
        adam.zero_grad()
        (a(inputs) * u[rows] + b(inputs) - y[rows]).abs().mean().backward()
        adam.step()

    return step


def residual_training(joints: int) -> Step:
    """The default estimator's network: 64 units in float64, the mean squared error on 128 samples, and Adam."""
    torch.set_num_threads(1)
    net = torch.nn.Sequential(torch.nn.Linear(joints, 64), torch.nn.ReLU(), torch.nn.Linear(64, joints)).double()
    adam = torch.optim.Adam(net.parameters(), eps=1e-7, fused=True)
    x, y = (torch.rand(1536, joints, dtype=torch.float64) * 2 - 1 for _ in "xy")
    batches = cycle(torch.randperm(1536).split(128))

    def step() -> None:
        rows = next(batches)
        adam.zero_grad()
        torch.nn.functional.mse_loss(net(x[rows]), y[rows]).backward()
        adam.step()

    return step


def network(inputs: int, hidden: int, outputs: int) -> Callable[[Any], Any]:
    """One hidden ReLU layer."""
    first, bias, second = (RANDOM.uniform(-0.3, 0.3, shape) for shape in ((hidden, inputs), hidden, (outputs, hidden)))
    return lambda x: second @ np.maximum(first @ x + bias, 0)


def proposition() -> Step:
    """Both networks, ε for 3750 samples, and the linear program, warm-started in one HiGHS instance."""
    count, p = 3750, np.array([[3**0.5, 1], [1, 3**0.5]])
    a_hat, b_hat = network(3, 200, 1), network(3, 200, 1)

    def states(n: int) -> tuple[Any, Any, Any]:
        t, error = RANDOM.uniform(0, 5, n), RANDOM.normal(size=(n, 2)) * [0.2, 0.4]
        return np.c_[np.cos(2 * t), -2 * np.sin(2 * t)] + error, 2 * error @ p, RANDOM.uniform(-2, 2, n)

    x, gradient, u = states(count)
    estimate = np.array([(a_hat(z) * v + b_hat(z))[0] for z, v in zip(np.c_[x, gradient[:, 1]], u, strict=True)])
    loss = np.abs(gradient[:, 1] * (-4.7 * u - 3.8 * np.sin(x[:, 0])) - estimate)
    norms, bounded = np.linalg.norm(gradient, axis=1), 30.6 * np.abs(u) + 8.41
    highs = highspy.Highs()
    for option, value in (("output_flag", False), ("threads", 1), ("presolve", "off")):
        highs.setOptionValue(option, value)
    highs.addVars(2, np.full(2, -1e7), np.full(2, 1e7))
    rows: np.ndarray = np.arange(count, dtype=np.int32)
    columns: np.ndarray = np.arange(2, dtype=np.int32)
    ones = np.ones(count)
    highs.addRows(count, -ones, ones, 2 * count, 2 * rows, np.tile(columns, count), np.c_[u, ones].ravel())
    queries = cycle(zip(*states(1000), strict=True))

    def step() -> object:
        at, slope, torque = next(queries)
        z = np.r_[at, slope[1]]
        epsilon = loss + np.abs(a_hat(z) * u + b_hat(z) - estimate) + np.hypot(*(gradient - slope).T) * bounded
        epsilon += np.hypot(*(x - at).T) * np.minimum(norms, np.hypot(*slope)) * 8.41
        highs.changeRowsBounds(count, rows, -epsilon, epsilon)
        highs.changeColsCost(2, columns, np.array([-torque, -1]))
        highs.run()
        return highs.getObjectiveValue()

    return step


def controller(n: int, dynamics: Callable[[Any, Any, Any], tuple[Any, Any]]) -> Step:
    """Reference, feedforward, a 64-unit network, the CLF, and the QP with limits and slack."""
    residual, frequency, limit = network(n, 64, n), np.linspace(1.4, 2.6, n), np.full(n, 200.0)
    kp, kd, p11, p12, rate = 900.0, 60.0, 500.0, 7.5, 13.0
    states = cycle(
        (t, np.cos(frequency * t) + 0.002, -frequency * np.sin(frequency * t)) for t in np.arange(0, 5, 1e-3)
    )
    hessian = np.eye(n + 1)
    sense: np.ndarray = np.zeros(n + 2, dtype=np.int32)

    def step() -> object:
        t, q, v = next(states)
        wave = np.cos(frequency * t)
        e, de = q - wave, v + frequency * np.sin(frequency * t)
        feedforward, mass = dynamics(q, v, -frequency * frequency * wave)
        feedback, s = -kp * e - kd * de, 2 * (p12 * e + de)
        target = feedforward + residual(q) + mass @ feedback
        excess = 2 * (p11 * e + p12 * de) @ de + s @ feedback + rate * (p11 * e @ e + 2 * p12 * e @ de + de @ de)
        inverse = np.linalg.inv(mass)
        hessian[:n, :n] = inverse @ inverse
        upper: np.ndarray = np.append(limit - target, (1e30, -excess))
        lower: np.ndarray = np.append(-limit - target, (-1e30, -1e30))
        return (
            target + daqp.solve(hessian, np.zeros(n + 1), np.append(inverse @ s, -1)[None], upper, lower, sense)[0][:n]
        )

    return step


def one_joint() -> Step:
    """The pendulum, with its dynamics written out."""
    mass = np.array([[0.0625]])
    return controller(1, lambda q, _, a: (0.0625 * a - 1.22625 * np.sin(q), mass))


def seven_joints() -> Step:
    """A serial arm whose axes alternate between z and y."""
    model = pinocchio.Model()
    for j in range(7):
        kind = pinocchio.JointModelRY() if j % 2 else pinocchio.JointModelRZ()
        model.addJoint(j, kind, pinocchio.SE3(np.eye(3), np.array([0, 0, 0.15])), f"j{j + 1}")
        body = pinocchio.Inertia(2.0, np.array([0.01, 0, 0.08]), np.diag([0.02, 0.02, 0.01]))
        model.appendBodyToJoint(j + 1, body, pinocchio.SE3.Identity())
    data = model.createData()
    return controller(7, lambda q, v, a: (pinocchio.rnea(model, data, q, v, a), pinocchio.crba(model, data, q)))
