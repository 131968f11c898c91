#!/usr/bin/env python3
"""Run OpenMM with and without nbtwin on the same systems: whole steps, force errors and drift.

A system is a folder with conf.gro and topol.top, or with OpenMM's system.xml and state.xml.
"""

import argparse
import copy
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit

from nbtwin.openmm import describe, replace_nonbonded

TIME_STEP = 0.002
NONBONDED = 1
VARIANTS: dict[str, dict[str, Any] | None] = {
    "OpenMM": None,
    "nbtwin": {},
    "nbtwin, tune": {"tune": True},
    "nbtwin, tune, drift_tolerance": {"tune": True, "drift_tolerance": 0.005},
}


def nonbonded(system: openmm.System) -> openmm.NonbondedForce:
    return next(f for f in system.getForces() if isinstance(f, openmm.NonbondedForce))


def read(folder: Path) -> tuple[Any, Any]:
    if (folder / "system.xml").is_file():
        texts = [(folder / name).read_text() for name in ("system.xml", "state.xml")]
        system, state = map(openmm.XmlSerializer.deserialize, texts)
        return system, state.getPositions()
    gro = app.GromacsGroFile(str(folder / "conf.gro"))
    top = app.GromacsTopFile(str(folder / "topol.top"), gro.getPeriodicBoxVectors())
    system = top.createSystem(app.PME, 1 * unit.nanometer, app.HBonds, removeCMMotion=False)
    return system, gro.positions


@dataclass
class Case:
    args: argparse.Namespace
    system: openmm.System
    positions: Any

    def context(self, system: openmm.System, platform: str = "") -> openmm.Context:
        properties = {
            "CUDA": {"Precision": self.args.precision},
            "CPU": {"Threads": str(self.args.threads)} if self.args.threads else {},
        }
        platform = platform or self.args.platform
        integrator = openmm.VerletIntegrator(TIME_STEP)
        if self.args.npt:
            integrator = openmm.LangevinMiddleIntegrator(300, 1, TIME_STEP)
        context = openmm.Context(
            system, integrator, openmm.Platform.getPlatform(platform), properties.get(platform, {})
        )
        context.setPositions(self.positions)
        return context

    def variant(self, options: dict[str, Any] | None) -> openmm.Context:
        system = copy.deepcopy(self.system)
        if options is not None:
            replace_nonbonded(system, **options)
        return self.context(system)

    def converged_forces(self) -> NDArray[np.float64]:
        """By OpenMM's own force, with a thousandth of the tolerance."""
        system = copy.deepcopy(self.system)
        force = nonbonded(system)
        force.setPMEParameters(0, 0, 0, 0)
        force.setEwaldErrorTolerance(force.getEwaldErrorTolerance() / 1000)
        return evaluate(self.context(system))[1]


def evaluate(context: openmm.Context) -> tuple[float, NDArray[np.float64]]:
    state = context.getState(energy=True, forces=True, groups={NONBONDED})
    return state.getPotentialEnergy()._value, state.getForces(asNumpy=True)._value


def error(forces: NDArray[np.float64], expected: NDArray[np.float64]) -> float:
    return float(np.linalg.norm(forces - expected) / np.linalg.norm(expected))


def warm(context: openmm.Context, steps: int) -> None:
    context.applyConstraints(1e-5)
    context.setVelocitiesToTemperature(300, 1)
    context.getIntegrator().step(steps)
    context.getState(energy=True)


def step_time(context: openmm.Context, steps: int) -> float:
    start = time.perf_counter()
    context.getIntegrator().step(steps)
    context.getState(energy=True)
    return (time.perf_counter() - start) / steps * 1e6


def speed(case: Case) -> None:
    """The variants take turns. The force error is over the RMS nonbonded force."""
    converged = case.converged_forces()
    contexts = {name: case.variant(options) for name, options in VARIANTS.items()}
    errors = {name: error(evaluate(context)[1], converged) for name, context in contexts.items()}
    times: dict[str, list[float]] = {name: [] for name in contexts}
    for context in contexts.values():
        warm(context, case.args.steps // 4)
    for _ in range(case.args.rounds):
        for name, context in contexts.items():
            times[name].append(step_time(context, case.args.steps))
    for name, context in contexts.items():
        ratio = statistics.median(a / b for a, b in zip(times["OpenMM"], times[name], strict=True))
        alpha, *grid = nonbonded(context.getSystem()).getPMEParametersInContext(context)
        print(
            f"  {name:30} {statistics.median(times[name]):9.1f} us a step, {ratio:5.2f} times as "
            f"fast; force error {errors[name]:.2e}; alpha {alpha:.3f}, grid {grid}",
            flush=True,
        )


def agreement(case: Case) -> None:
    context = case.variant({})
    energy, forces = evaluate(context)
    system = copy.deepcopy(case.system)
    pme = nonbonded(context.getSystem()).getPMEParametersInContext(context)
    nonbonded(system).setPMEParameters(*pme)
    expected_energy, expected = evaluate(case.context(system, "Reference"))
    print(
        f"  nbtwin on {describe(context).info.device} against the Reference platform: forces "
        f"{error(forces, expected):.1e}, energy {abs(energy / expected_energy - 1):.1e}",
        flush=True,
    )


def drift(case: Case) -> None:
    """The slope of a line through the total energy, every 0.2 ps after the first 2."""
    for name, options in VARIANTS.items():
        context = case.variant(options)
        warm(context, 1000)
        energies = []
        for _ in range(round(case.args.picoseconds / 0.2)):
            context.getIntegrator().step(round(0.2 / TIME_STEP))
            state = context.getState(energy=True)
            energies.append((state.getPotentialEnergy() + state.getKineticEnergy())._value)
        slope = np.polyfit(0.2 * np.arange(len(energies)), energies, 1)[0]
        per_atom = slope / case.system.getNumParticles()
        print(f"  {name:30} drifts by {per_atom:+.2e} kJ/mol/ps for each atom", flush=True)


def main() -> None:
    measures = {"speed": speed, "agreement": agreement, "drift": drift}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("systems", nargs="+", type=Path)
    parser.add_argument("--platform", choices=["CUDA", "CPU"], default="CUDA")
    parser.add_argument("--precision", choices=["single", "mixed", "double"], default="single")
    parser.add_argument("--threads", type=int, help="on the CPU; default: all")
    parser.add_argument("--npt", action="store_true", help="Langevin, with a barostat")
    parser.add_argument("--steps", type=int, default=2000, help="in a round of speed")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--picoseconds", type=float, default=100, help="of drift")
    args = parser.parse_args()
    for folder in args.systems:
        system, positions = read(folder)
        nonbonded(system).setForceGroup(NONBONDED)
        if args.npt:
            system.addForce(openmm.MonteCarloBarostat(1, 300))
        where = f"CUDA in {args.precision} precision" if args.platform == "CUDA" else "the CPU"
        print(f"{folder.name}, {system.getNumParticles()} atoms, on {where}", flush=True)
        measures[args.measure](Case(args, system, positions))


if __name__ == "__main__":
    main()
