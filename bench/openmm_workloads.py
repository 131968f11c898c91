#!/usr/bin/env python3
"""Write the workloads of openmm_steps.py: NAME.xml.xz with the System, NAME.npy with positions.

Bonds to hydrogens are constrained. Those named *-benchmark have the settings of OpenMM's own
benchmark: hydrogens of 1.5 amu, and no barostat. The others have 3 amu and a barostat. dhfr and
apoa1 are OpenMM's benchmark structures, each as a folder with GROMACS's conf.gro and topol.top.
"""

import argparse
import lzma
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import openmm
from openmm import app, unit

Workload = tuple[openmm.System, unit.Quantity]

FORCE_SWITCH = (
    "select(step(r - 1), a*1.2^6/(1.2^6 - 1)*(1/r^6 - 1/1.2^6)^2"
    " - b*1.2^3/(1.2^3 - 1)*(1/r^3 - 1/1.2^3)^2, a/r^12 - b/r^6 - a/1.2^6 + b/1.2^3);"
    "a = acoef(type1, type2); b = bcoef(type1, type2)"
)
SOFT_CORE = (
    "4*lambda_lj*eps*x*(x - 1); x = 1/(0.5*(1 - lambda_lj) + (r/sig)^6);"
    "sig = 0.5*(sig1 + sig2); eps = sqrt(eps1*eps2)"
)


def force_of(system: openmm.System, kind: type) -> openmm.Force:
    return next(force for force in system.getForces() if isinstance(force, kind))


def add_beside(system: openmm.System, expression: str) -> openmm.CustomNonbondedForce:
    nonbonded = force_of(system, openmm.NonbondedForce)
    force = openmm.CustomNonbondedForce(expression)
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(nonbonded.getCutoffDistance())
    for k in range(nonbonded.getNumExceptions()):
        force.addExclusion(*nonbonded.getExceptionParameters(k)[:2])
    system.addForce(force)
    return force


def amber(folder: Path, hydrogen: float = 3) -> Workload:
    gro = app.GromacsGroFile(str(folder / "conf.gro"))
    top = app.GromacsTopFile(str(folder / "topol.top"), gro.getPeriodicBoxVectors())
    system = top.createSystem(
        app.PME, 0.9 * unit.nanometer, app.HBonds, hydrogenMass=hydrogen * unit.amu
    )
    return system, gro.positions


def membrane() -> Workload:
    """CHARMM36 with its force switch, which OpenMM's users add as a custom force."""
    pdb = app.PDBFile(app.__path__[0] + "/data/POPC.pdb")
    field = app.ForceField("charmm36.xml", "charmm36/water.xml")
    system = field.createSystem(
        pdb.topology, app.PME, 1.2 * unit.nanometer, app.HBonds, hydrogenMass=3 * unit.amu
    )
    lj = force_of(system, openmm.CustomNonbondedForce)
    lj.setEnergyFunction(FORCE_SWITCH)
    lj.setUseLongRangeCorrection(False)
    return system, pdb.positions


def alchemical(
    system: openmm.System, positions: unit.Quantity, ligand: Collection[int]
) -> Workload:
    """Charges by parameter offsets, and LJ by a soft core between two groups."""
    nonbonded = force_of(system, openmm.NonbondedForce)
    soft = add_beside(system, SOFT_CORE)
    soft.addGlobalParameter("lambda_lj", 0.8)
    soft.addPerParticleParameter("sig")
    soft.addPerParticleParameter("eps")
    nonbonded.addGlobalParameter("lambda_q", 0.3)
    atoms = range(system.getNumParticles())
    for atom in atoms:
        charge, sigma, epsilon = nonbonded.getParticleParameters(atom)
        soft.addParticle([max(sigma._value, 0.01), epsilon])
        if atom in ligand:
            nonbonded.setParticleParameters(atom, 0, sigma, 0)
            nonbonded.addParticleParameterOffset("lambda_q", atom, charge._value, 0, 0)
    soft.addInteractionGroup(ligand, atoms)
    return system, positions


def polarised(system: openmm.System, positions: unit.Quantity, ions: Collection[int]) -> Workload:
    """The r^-4 term of the 12-6-4 ion model, between a few atoms and all others."""
    force = add_beside(system, "-c4(kind1, kind2)/r^4")
    force.addTabulatedFunction("c4", openmm.Discrete2DFunction(2, 2, [0, 1e-4, 1e-4, 0]))
    force.addPerParticleParameter("kind")
    for atom in range(system.getNumParticles()):
        force.addParticle([atom in ions])
    return system, positions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", type=Path, help="the folder that has dhfr and apoa1")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    recipes: dict[str, Callable[[], Workload]] = {
        "dhfr": lambda: amber(args.systems / "dhfr"),
        "apoa1": lambda: amber(args.systems / "apoa1"),
        "popc-charmm": membrane,
        "dhfr-alchemy": lambda: alchemical(*amber(args.systems / "dhfr"), range(19)),
        "dhfr-12-6-4": lambda: polarised(*amber(args.systems / "dhfr"), {0}),
        "dhfr-benchmark": lambda: amber(args.systems / "dhfr", 1.5),
        "apoa1-benchmark": lambda: amber(args.systems / "apoa1", 1.5),
    }
    args.out.mkdir(parents=True, exist_ok=True)
    for name, recipe in recipes.items():
        system, positions = recipe()
        if not name.endswith("benchmark"):
            system.addForce(openmm.MonteCarloBarostat(1, 300))
        text = openmm.XmlSerializer.serialize(system)
        (args.out / f"{name}.xml.xz").write_bytes(lzma.compress(text.encode(), preset=1))
        np.save(args.out / f"{name}.npy", np.float32(positions.value_in_unit(unit.nanometer)))


if __name__ == "__main__":
    main()
