"""Loads a corrected.urdf, with the joint terms of its <pss_drive> elements, into Pinocchio or MuJoCo."""

import json
import sys
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray
Terms = dict[str, float]
HARMONICS = (1, 2)


def joint_terms(urdf: Path) -> dict[str, Terms]:
    """Each joint's damping, friction, rotor_inertia and further terms, by name."""
    joints: dict[str, Terms] = {}
    for joint in ET.parse(urdf).getroot().findall("{*}joint"):
        terms = {e.tag.split("}")[-1]: float(e.attrib["value"]) for e in joint.findall("{*}pss_drive/*")}
        for dynamics in joint.findall("{*}dynamics"):
            terms |= {name: float(dynamics.get(name, 0)) for name in ("damping", "friction")}
        joints[joint.attrib["name"]] = terms
    return joints


def pinocchio_model(urdf: Path) -> Any:
    """The model for rnea and crba, which take rotor inertia as armature."""
    import pinocchio

    model = pinocchio.buildModelFromUrdf(str(urdf))
    for name, terms in joint_terms(urdf).items():
        if "rotor_inertia" in terms:
            model.armature[model.joints[model.getJointId(name)].idx_v] = terms["rotor_inertia"]
    return model


def mujoco_model(urdf: Path) -> Any:
    """The model with rotor inertia, and without shapes. MuJoCo reads damping and friction by itself."""
    import mujoco

    robot = ET.parse(urdf).getroot()
    for link in robot.findall("{*}link"):
        link[:] = link.findall("{*}inertial")  # MuJoCo cannot find a mesh by its package:// address
    spec = mujoco.MjSpec.from_string(ET.tostring(robot, encoding="unicode"))
    for name, terms in joint_terms(urdf).items():
        if "rotor_inertia" in terms:
            spec.joint(name).armature = terms["rotor_inertia"]
    return spec.compile()


def partners(urdf: Path) -> dict[str, str]:
    """For each joint, the one with which it shares a gear, or else itself."""
    names = {}
    for joint in ET.parse(urdf).getroot().findall("{*}joint"):
        coupling = joint.find("{*}pss_drive/{*}coupling")
        names[joint.attrib["name"]] = joint.attrib["name"] if coupling is None else coupling.attrib["joint"]
    return names


def joint_torque(terms: Terms, position: Array, speed: Array, load: Array, partner_speed: Array) -> Array:
    """The torque of a sliding joint, given the rigid-body torque (rotor inertia included) as load."""

    def weight(name: str) -> float:
        return terms.get(name, 0.0)

    fade = np.abs(speed / terms.get("stribeck_speed", 1.0)) ** terms.get("stribeck_exponent", 2.0)
    friction = weight("friction") + weight("stiction") * np.exp(-fade) + weight("load_friction") * np.abs(load)
    friction += weight("root_friction") * np.sqrt(np.abs(speed))
    angle = weight("ripple_order") * position
    gear = speed + weight("coupling") * partner_speed
    return (
        (1 + weight("torque_gain")) * load
        + weight("offset")
        + weight("damping") * speed
        + weight("one_sided_viscous") * np.abs(speed)
        + weight("ripple_sine") * np.sin(angle)
        + weight("ripple_cosine") * np.cos(angle)
        + sum(weight(f"harmonic_{k}_sine") * np.sin(k * position) for k in HARMONICS)
        + sum(weight(f"harmonic_{k}_cosine") * np.cos(k * position) for k in HARMONICS)
        + weight("coupled_viscous") * gear
        + weight("coupled_friction") * np.clip(gear / 0.05, -1, 1)
        + friction * np.sign(speed)
    )


def main() -> None:
    """Prints, as JSON, what each library makes of the URDF that is named, at the zero position."""
    import mujoco
    import pinocchio

    urdf = Path(sys.argv[1])
    model = pinocchio_model(urdf)
    mass = pinocchio.crba(model, model.createData(), pinocchio.neutral(model))
    simulated = mujoco_model(urdf)
    data = mujoco.MjData(simulated)
    mujoco.mj_forward(simulated, data)
    columns = np.zeros((simulated.nv, simulated.nv))
    for column, unit in zip(columns, np.eye(simulated.nv), strict=True):
        mujoco.mj_mulM(simulated, data, column, unit)
    friction = {"damping": simulated.dof_damping.tolist(), "friction": simulated.dof_frictionloss.tolist()}
    print(json.dumps({"pinocchio": mass.ravel().tolist(), "mujoco": columns.ravel().tolist()} | friction))


if __name__ == "__main__":
    main()
