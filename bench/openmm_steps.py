#!/usr/bin/env python3
"""Run OpenMM with and without nbtwin on the same systems.

speed: Langevin steps of 4 fs. agreement: forces. drift: 2 fs steps with no thermostat or barostat.
states: the energies at 21 values of all global parameters whose names start with "lambda".

A system is NAME.xml.xz, with its positions in NAME.npy; openmm_workloads.py writes some.
"""

import argparse
import copy
import lzma
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openmm
from numpy.typing import NDArray

from nbtwin.openmm import replace_nonbonded

Array = NDArray[np.float64]
TIME_STEP = 0.004
VARIANTS: dict[str, dict[str, Any] | None] = {
    "OpenMM": None,
    "nbtwin": {},
    "tune": {"tune": True},
    "tolerant": {"tune": True, "drift_tolerance": 0.005},
}


def nonbonded(system: openmm.System) -> openmm.NonbondedForce:
    return next(f for f in system.getForces() if isinstance(f, openmm.NonbondedForce))


def langevin() -> openmm.Integrator:
    return openmm.LangevinMiddleIntegrator(300, 1, TIME_STEP)


@dataclass
class Case:
    args: argparse.Namespace
    system: openmm.System
    positions: Array

    def context(
        self,
        system: openmm.System,
        integrator: Callable[[], openmm.Integrator] = langevin,
        platform: str = "",
    ) -> openmm.Context:
        platform = platform or self.args.platform
        properties = {"Precision": self.args.precision} if platform == "CUDA" else {}
        context = openmm.Context(
            system, integrator(), openmm.Platform.getPlatform(platform), properties
        )
        context.setPositions(self.positions)
        return context

    def variant(
        self, name: str, integrator: Callable[[], openmm.Integrator] = langevin
    ) -> openmm.Context:
        system = copy.deepcopy(self.system)
        if (options := VARIANTS[name]) is not None:
            replace_nonbonded(system, **options)
        return self.context(system, integrator)

    def relax(self, steps: int = 0) -> None:
        context = self.variant("nbtwin")
        openmm.LocalEnergyMinimizer.minimize(context, 10, 60)
        context.setVelocitiesToTemperature(300, 1)
        context.getIntegrator().step(steps)
        state = context.getState(positions=True)
        self.positions = state.getPositions(asNumpy=True)._value
        self.system.setDefaultPeriodicBoxVectors(*state.getPeriodicBoxVectors())


def forces_in(context: openmm.Context, groups: set[int]) -> Array:
    return np.asarray(context.getState(forces=True, groups=groups).getForces(asNumpy=True)._value)


def step_time(context: openmm.Context, steps: int) -> float:
    start = time.perf_counter()
    context.getIntegrator().step(steps)
    context.getState(energy=True)
    return (time.perf_counter() - start) / steps * 1e6


def speed(case: Case) -> None:
    """The variants take turns."""
    case.relax()
    contexts = [case.variant(name) for name in case.args.variants]
    for context in contexts:
        context.setVelocitiesToTemperature(300, 1)
        step_time(context, case.args.steps // 2)
    rounds = [[step_time(context, case.args.steps) for context in contexts] for _ in range(3)]
    times = [statistics.median(own) for own in zip(*rounds, strict=True)]
    for name, own in zip(case.args.variants, times, strict=True):
        rate = TIME_STEP * 8.64e7 / own
        print(f"  {name:9} {own:8.0f} us {rate:8.1f} ns/day {times[0] / own:6.2f} times as fast")


def agreement(case: Case) -> None:
    """The RMS error of the nonbonded forces, over their RMS."""
    case.relax()
    for force in case.system.getForces():
        force.setForceGroup(isinstance(force, openmm.NonbondedForce | openmm.CustomNonbondedForce))
    contexts = {name: case.variant(name) for name in case.args.variants}
    force = nonbonded(case.system)
    ours = contexts["nbtwin"]
    force.setPMEParameters(*nonbonded(ours.getSystem()).getPMEParametersInContext(ours))
    alike = forces_in(case.context(copy.deepcopy(case.system)), {1})
    force.setPMEParameters(0, 0, 0, 0)
    force.setEwaldErrorTolerance(force.getEwaldErrorTolerance() / 100)
    converged = forces_in(case.context(case.system), {1})

    def error(context: openmm.Context, expected: Array) -> float:
        return float(np.linalg.norm(forces_in(context, {1}) - expected) / np.linalg.norm(expected))

    print(f"  nbtwin differs from OpenMM at the same PME settings by {error(ours, alike):.1e}")
    for name, context in contexts.items():
        print(f"  {name:9} differs from a converged sum by {error(context, converged):.1e}")


def drift(case: Case) -> None:
    """The slope of a line through the total energy, every 0.2 ps after the first 2."""
    case.relax(5000)
    for index, force in reversed(list(enumerate(case.system.getForces()))):
        if "Barostat" in type(force).__name__:
            case.system.removeForce(index)
    for name in case.args.variants:
        context = case.variant(name, lambda: openmm.VerletIntegrator(0.002))
        context.getIntegrator().setConstraintTolerance(1e-6)
        context.setVelocitiesToTemperature(300, 1)
        context.getIntegrator().step(1000)
        energies = []
        for _ in range(round(case.args.picoseconds / 0.2)):
            context.getIntegrator().step(100)
            state = context.getState(energy=True)
            energies.append((state.getPotentialEnergy() + state.getKineticEnergy())._value)
        slope = np.polyfit(0.2 * np.arange(len(energies)), energies, 1)[0]
        print(f"  {name:9} drifts by {slope / len(case.positions):+.2e} kJ/mol/ps for each atom")


def state_energies(context: openmm.Context) -> Array:
    """Less that of the middle state."""
    names = [name for name in context.getParameters() if name.startswith("lambda")]
    energies = []
    for value in np.linspace(0, 1, 21):
        for name in names:
            context.setParameter(name, value)
        energies.append(context.getState(energy=True).getPotentialEnergy()._value)
    return np.array([energy - energies[10] for energy in energies])


def states(case: Case) -> None:
    """The sample is taken where no particle is absent, so that none overlaps another."""
    for force in case.system.getForces():
        for n in range(getattr(force, "getNumGlobalParameters", int)()):
            is_lambda = force.getGlobalParameterName(n).startswith("lambda")
            if is_lambda and force.getGlobalParameterDefaultValue(n) == 0:
                force.setGlobalParameterDefaultValue(n, 0.5)
    case.relax(case.args.steps)
    context = case.variant("nbtwin")
    pme = nonbonded(context.getSystem()).getPMEParametersInContext(context)
    nonbonded(case.system).setPMEParameters(*pme)
    expected = state_energies(case.context(case.system, platform="Reference"))
    print(f"  the energies span {np.ptp(expected):.0f} kJ/mol")
    for name in case.args.variants:
        context = case.variant(name)
        miss = np.abs(state_energies(context) - expected).max()
        start = time.perf_counter()
        state_energies(context)
        each = (time.perf_counter() - start) / len(expected) * 1e6
        print(
            f"  {name:9} {each:8.0f} us a state, within {miss:.4f} kJ/mol of the Reference platform"
        )


def main() -> None:
    measures = {"speed": speed, "agreement": agreement, "drift": drift, "states": states}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("systems", nargs="+", type=Path, help="without the suffixes")
    parser.add_argument("--platform", choices=["CUDA", "CPU"], default="CUDA")
    parser.add_argument("--precision", choices=["single", "mixed"], default="mixed")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS)[:3])
    parser.add_argument("--steps", type=int, default=2000, help="in a round, or before the states")
    parser.add_argument("--picoseconds", type=float, default=100, help="of drift")
    args = parser.parse_args()
    for name in args.systems:
        text = lzma.decompress(Path(f"{name}.xml.xz").read_bytes()).decode()
        system = openmm.XmlSerializer.deserialize(text)
        print(f"{name.name}, {system.getNumParticles()} atoms, on {args.platform}", flush=True)
        measures[args.measure](Case(args, system, np.load(f"{name}.npy").astype(float)))


if __name__ == "__main__":
    main()
