"""Systems from OpenMM's readers. With NBFIX, each puts LJ into a CustomNonbondedForce."""

import io
import itertools

import numpy as np
import openmm
import pytest
from openmm import app, unit
from openmm_scenes import (
    CHAINS,
    CHARGES,
    CUBE,
    EDGE,
    REFERENCE,
    TOLERANCE,
    assert_agree,
    chain_positions,
    chains,
    compared,
    force_error,
    results,
)

import nbtwin
from nbtwin.openmm import convert, describe

ATOMS = 4 * CHAINS
FIRSTS = range(0, ATOMS, 4)
TYPES = (0, 1, 1, 0)
SIGMA, EPSILON = (0.2, 0.3), (0.2, 0.6)
OPTIONS = {"nonbondedMethod": app.PME, "nonbondedCutoff": 1 * unit.nanometer}


def runs(length):
    return [range(first + k, first + k + length) for first in FIRSTS for k in range(5 - length)]


def amber(folder, nbfix):
    sigma = 10 * np.array([SIGMA[0], 0.27 if nbfix else sum(SIGMA) / 2, SIGMA[1]])
    epsilon = np.array([EPSILON[0], np.sqrt(np.prod(EPSILON)), EPSILON[1]]) / 4.184
    excluded = [[*range(atom + 2, atom + 5 - atom % 4)] or [0] for atom in range(ATOMS)]
    terms = {n: [x for run in runs(n) for x in [*(3 * atom for atom in run), 1]] for n in (2, 3, 4)}
    sections = {
        "POINTERS": [ATOMS, 2, *[0] * 9, CHAINS, *[0] * 15, 1, 0, 0, 0],
        "ATOM_NAME": ["C1", "C2", "C3", "C4"] * CHAINS,
        "AMBER_ATOM_TYPE": ["A", "B", "B", "A"] * CHAINS,
        "CHARGE": [18.2223 * charge for charge in CHARGES] * CHAINS,
        "MASS": [12.0] * ATOMS,
        "ATOM_TYPE_INDEX": [kind + 1 for kind in TYPES] * CHAINS,
        "NUMBER_EXCLUDED_ATOMS": list(map(len, excluded)),
        "EXCLUDED_ATOMS_LIST": list(itertools.chain(*excluded)),
        "NONBONDED_PARM_INDEX": [1, 2, 2, 3],
        "LENNARD_JONES_ACOEF": list(4 * epsilon * sigma**12),
        "LENNARD_JONES_BCOEF": list(4 * epsilon * sigma**6),
        "RESIDUE_LABEL": ["ZIG"] * CHAINS,
        "RESIDUE_POINTER": [first + 1 for first in FIRSTS],
        "BONDS_WITHOUT_HYDROGEN": terms[2],
        "BOND_FORCE_CONSTANT": [30.0],
        "BOND_EQUIL_VALUE": [1.35],
        "ANGLES_WITHOUT_HYDROGEN": terms[3],
        "ANGLE_FORCE_CONSTANT": [5.0],
        "ANGLE_EQUIL_VALUE": [1.9],
        "DIHEDRALS_WITHOUT_HYDROGEN": terms[4],
        "DIHEDRAL_FORCE_CONSTANT": [0.1],
        "DIHEDRAL_PERIODICITY": [3.0],
        "DIHEDRAL_PHASE": [0.0],
        "BOX_DIMENSIONS": [90.0, *[10 * EDGE] * 3],
        **{f"{term}_INC_HYDROGEN": [] for term in ("BONDS", "ANGLES", "DIHEDRALS")},
        **{f"HBOND_{name}COEF": [] for name in "AB"},
    }
    lines = ["%VERSION  VERSION_STAMP = V0001.000  DATE = 01/01/01  00:00:00"]
    for flag, values in sections.items():
        kinds = {str: ("1a4", "<4"), int: ("1I8", "8d")}
        layout, style = kinds.get(type(values[0]) if values else int, ("1E16.8", "16.8E"))
        lines += [f"%FLAG {flag}", f"%FORMAT({layout})", *(format(v, style) for v in values)]
    (folder / "zig.prmtop").write_text("\n".join(lines) + "\n")
    return app.AmberPrmtopFile(str(folder / "zig.prmtop")).createSystem(**OPTIONS)


def charmm(folder, nbfix):
    (folder / "zig.prm").write_text(
        "* zigzags\n*\nATOMS\nMASS 1 A 12.0 C\nMASS 2 B 12.0 C\n"
        "BONDS\nA B 30 1.3\nB B 30 1.4\nANGLES\nA B B 5 110\nDIHEDRALS\nA B B A 0.1 3 0\n"
        "NONBONDED\nA 0 -0.05 1.1 0 -0.02 1.5\nB 0 -0.15 1.7\n"
        + ("NBFIX\nA B -0.2 3.0\n" if nbfix else "")
        + "END\n"
    )
    lines = ["PSF", "", "1 !NTITLE", "* zigzags", "", f"{ATOMS} !NATOM"]
    lines += [
        f"{n + 1} Z {n // 4 + 1} ZIG C{n % 4} {'AB'[TYPES[n % 4]]} {CHARGES[n % 4]} 12.0 0"
        for n in range(ATOMS)
    ]
    for length, title in enumerate(["NBOND", "NTHETA", "NPHI"], 2):
        lines += ["", f"{len(runs(length))} !{title}"]
        lines += [" ".join(str(atom + 1) for atom in run) for run in runs(length)]
    for title in ["NIMPHI", "NDON", "NACC", "NNB"]:
        lines += ["", f"0 !{title}", ""]
    (folder / "zig.psf").write_text("\n".join([*lines, "", "1 0 !NGRP", "0 0 0", "", ""]))
    psf = app.CharmmPsfFile(str(folder / "zig.psf"))
    psf.setBox(*[EDGE * unit.nanometer] * 3)
    parameters = app.CharmmParameterSet(str(folder / "zig.prm"))
    return psf.createSystem(parameters, switchDistance=0.7 * unit.nanometer, **OPTIONS)


def force_field(_, nbfix):
    """As charmm36.xml has it."""
    atoms = [f'<Atom name="{n}" type="{"AB"[TYPES[n]]}" charge="{CHARGES[n]}"/>' for n in range(4)]
    xml = f"""<ForceField><AtomTypes>
      <Type name="A" class="A" element="C" mass="12"/>
      <Type name="B" class="B" element="N" mass="14"/>
    </AtomTypes><Residues><Residue name="ZIG">
      {"".join(atoms)}
      <Bond from="0" to="1"/><Bond from="1" to="2"/><Bond from="2" to="3"/>
    </Residue></Residues>
    <NonbondedForce coulomb14scale="1" lj14scale="1"><UseAttributeFromResidue name="charge"/>
      <Atom type="A" sigma="1" epsilon="0"/><Atom type="B" sigma="1" epsilon="0"/>
    </NonbondedForce><LennardJonesForce lj14scale="1">
      <Atom type="A" sigma="0.2" epsilon="0.2"/><Atom type="B" sigma="0.3" epsilon="0.6"/>
      {'<NBFixPair type1="A" type2="B" sigma="0.27" epsilon="0.8"/>' * nbfix}
    </LennardJonesForce></ForceField>"""
    topology = app.Topology()
    topology.setPeriodicBoxVectors(CUBE)
    for _ in FIRSTS:
        residue = topology.addResidue("ZIG", topology.addChain())
        elements = [(app.element.carbon, app.element.nitrogen)[kind] for kind in TYPES]
        atoms = [topology.addAtom(str(n), element, residue) for n, element in enumerate(elements)]
        for bond in itertools.pairwise(atoms):
            topology.addBond(*bond)
    field = app.ForceField(io.StringIO(xml))
    return field.createSystem(topology, switchDistance=0.6 * unit.nanometer, **OPTIONS)


def gromacs(folder, nbfix):
    """Geometric means need a CustomNonbondedForce even without NBFIX."""
    (folder / "zig.top").write_text(
        "[ defaults ]\n1 3 yes 0.5 0.5\n[ atomtypes ]\nA 12 0.0 A 0.2 0.2\nB 12 0.0 A 0.3 0.6\n"
        + ("[ nonbond_params ]\nA B 1 0.27 0.8\n" if nbfix else "")
        + "[ moleculetype ]\nZIG 3\n[ atoms ]\n"
        + "".join(f"{n + 1} {'AB'[TYPES[n]]} 1 ZIG C{n} 1 {CHARGES[n]} 12\n" for n in range(4))
        + "[ bonds ]\n1 2 1 0.13 9000\n2 3 1 0.14 9000\n3 4 1 0.13 9000\n[ pairs ]\n1 4 1\n"
        + f"[ system ]\nzigzags\n[ molecules ]\nZIG {CHAINS}\n"
    )
    return app.GromacsTopFile(str(folder / "zig.top"), CUBE).createSystem(**OPTIONS)


def custom_force(system):
    return next(f for f in system.getForces() if isinstance(f, openmm.CustomNonbondedForce))


@pytest.mark.parametrize("nbfix", [False, True])
@pytest.mark.parametrize("reader", [amber, charmm, force_field, gromacs])
def test_readers(target, reader, nbfix, tmp_path):
    system = reader(tmp_path, nbfix)
    context, _ = compared(target, system, chain_positions())
    xml = openmm.XmlSerializer.serialize(context.getSystem())
    has_custom = nbfix or reader in (force_field, gromacs)
    assert ("NbtwinCustomNonbondedForce" in xml) == has_custom
    again = target.context(openmm.XmlSerializer.deserialize(xml), chain_positions())
    assert_agree(again, context)


@pytest.mark.parametrize(
    "change",
    [
        lambda force: force.setForceGroup(3),
        lambda force: force.setEnergyFunction("exp(-r)*" + force.getEnergyFunction()),
        lambda force: force.addExclusion(0, 4),
        lambda force: force.addInteractionGroup(range(100), range(100, 500)),
    ],
)
def test_a_custom_force_may_change_before_a_reinitialize(target, change):
    system = force_field(None, nbfix=True)
    custom_force(system).setUseLongRangeCorrection(False)
    custom_force(system).setSwitchingDistance(0.7)
    context, reference = compared(target, system, chain_positions())
    assert describe(context).settings.lj.switch_from == 0.7
    for each in (context, reference):
        change(custom_force(each.getSystem()))
    context.reinitialize(preserveState=True)
    reference.reinitialize(preserveState=True)
    assert all(force.taken for force in describe(context).forces)
    assert_agree(context, reference)


def test_new_parameters_of_the_custom_force(target):
    contexts = compared(target, force_field(None, nbfix=True), chain_positions())
    for context in contexts:
        force = custom_force(context.getSystem())
        for atom in range(0, 200, 3):
            force.setParticleParameters(atom, [0])
        force.updateParametersInContext(context)
    assert_agree(*contexts)


@pytest.mark.parametrize("reader", [amber, charmm])
def test_conversion(backend, reader, tmp_path):
    system = reader(tmp_path, nbfix=reader is charmm)
    for force in system.getForces():
        force.setForceGroup(int(force.getName().endswith("NonbondedForce")))
    positions = chain_positions()
    converted = convert(system)
    converted.settings.backend = backend
    engine = nbtwin.Engine(converted.system, converted.settings)
    result = engine.compute(positions, converted.box, energies=True)
    energy, forces = results(REFERENCE.context(system, positions), {1})
    assert force_error(result.forces, forces) < TOLERANCE
    assert result.energy == pytest.approx(energy, rel=TOLERANCE)
    assert "HarmonicBondForce" in converted.notes[0]
    assert "Nonbonded" not in converted.notes[0]


def test_conversion_names_what_differs():
    system, force, _ = chains(openmm.NonbondedForce.CutoffPeriodic)
    force.addGlobalParameter("charge", 0.5)
    force.addParticleParameterOffset("charge", 0, 1, 0, 0)
    converted = convert(system)
    assert converted.system.charges[0] == 1
    topics = ["dispersion correction", "reaction field", "nearest images", "offsets"]
    assert all(topic in note for topic, note in zip(topics, converted.notes, strict=True))
    converted = convert(chains(openmm.NonbondedForce.NoCutoff)[0])
    assert (converted.box, converted.notes) == (None, ())


@pytest.mark.parametrize(
    "make_site",
    [
        lambda: openmm.TwoParticleAverageSite(1, 2, -0.4, 1.4),
        lambda: openmm.ThreeParticleAverageSite(0, 1, 2, 0.3, -0.6, 1.3),
        lambda: openmm.OutOfPlaneSite(2, 1, 0, -0.5, 0.1, 4),
    ],
)
def test_conversion_passes_the_forces_of_virtual_sites_on(make_site):
    system, force, positions = chains()
    force.setPMEParameters(3, 28, 28, 28)
    system.setParticleMass(3, 0)
    system.setVirtualSite(3, make_site())
    reference = REFERENCE.context(system, positions)
    reference.computeVirtualSites()
    converted = convert(system)
    forces = nbtwin.Engine(converted.system, converted.settings).compute(positions, CUBE).forces
    assert force_error(forces[:3], results(reference)[1][:3]) < TOLERANCE
    assert not forces[3].any() and not any("sites" in note for note in converted.notes)

    system.setVirtualSite(7, openmm.TwoParticleAverageSite(4, 5, 0.5, 0.6))
    converted = convert(system)
    assert not converted.system.sites and any("sites" in note for note in converted.notes)
