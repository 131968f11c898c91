import copy
from itertools import product

import numpy as np
import pytest
from scenes import COULOMB, MADELUNG, error, slope

import nbtwin

pytest.importorskip("ase")
import ase.io
from ase.build import bulk
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS
from ase.stress import voigt_6_to_full_3x3_stress

from nbtwin.ase import NbtwinCalculator

KJ_PER_MOL = ase.units.kJ / ase.units.mol
K = COULOMB * 10 * KJ_PER_MOL  # eV Angstrom
CHARGES = {"Na": 1, "Cl": -1}
LJ = {"Na": (2.16, 0.0153), "Cl": (4.83, 0.00055)}


def salt(**options):
    return NbtwinCalculator(charges=CHARGES, lj=LJ, **options)


def exact(**pme):
    coulomb = nbtwin.CoulombSettings(pme=nbtwin.PmeSettings(tolerance=1e-8, **pme))
    lj = nbtwin.LjSettings(modifier="potential_switch", switch_from=0.2)
    return nbtwin.Settings(coulomb=coulomb, lj=lj, backend="reference")


def shaken(pbc=True):
    atoms = bulk("NaCl", "rocksalt", a=5.7, cubic=True)
    atoms.set_cell(atoms.cell @ [[1, 0.05, 0], [0.02, 1.1, -0.04], [0.1, 0, 0.95]], True)
    atoms.rattle(0.15, seed=1)
    atoms.pbc = pbc
    return atoms


def lj_energy(first, second, r):
    sigma, epsilon = (LJ[first][0] + LJ[second][0]) / 2, (LJ[first][1] * LJ[second][1]) ** 0.5
    return 4 * epsilon * ((sigma / r) ** 12 - (sigma / r) ** 6)


def lattice_energy(a):
    """Of one NaCl, with LJ shifted to zero at 10 Angstrom."""
    cells = np.array([cell for cell in product(range(-5, 6), repeat=3) if any(cell)])
    r, unlike = np.linalg.norm(cells, axis=1) * a / 2, cells.sum(axis=1) % 2 == 1

    def shell(first, second, chosen):
        return (lj_energy(first, second, r) - lj_energy(first, second, 10))[chosen & (r < 10)].sum()

    like = (shell("Na", "Na", ~unlike) + shell("Cl", "Cl", ~unlike)) / 2
    return -MADELUNG * K / (a / 2) + shell("Na", "Cl", unlike) + like


@pytest.mark.parametrize("cubic", [False, True])
def test_a_cell_of_rock_salt_relaxes_to_the_lattice_sums_minimum(cubic):
    atoms = bulk("NaCl", "rocksalt", a=6.1, cubic=cubic)
    atoms.set_cell(atoms.cell @ [[1, 0.03, 0], [0, 0.97, 0.02], [0, 0, 1.02]], scale_atoms=True)
    atoms.rattle(0.05, seed=3)
    atoms.calc = salt()
    assert BFGS(FrechetCellFilter(atoms), logfile=None).run(fmax=1e-4, steps=100)
    edges = np.linspace(5.5, 6, 501)
    energies = [lattice_energy(a) for a in edges]
    units = len(atoms) / 2
    assert (4 * atoms.get_volume() / units) ** (1 / 3) == pytest.approx(
        edges[np.argmin(energies)], abs=1e-3
    )
    assert atoms.get_potential_energy() / units == pytest.approx(min(energies), rel=1e-5)
    assert atoms.cell.angles() == pytest.approx([90 if cubic else 60] * 3, abs=0.05)


@pytest.mark.parametrize("pbc", [True, (True, False, True), False])
def test_forces_and_stress_are_derivatives_of_the_energy(pbc):
    atoms = shaken(pbc)
    atoms.rotate(40, (1, 2, 3), rotate_cell=True)
    atoms.calc = salt(settings=exact(), cutoff=5)
    forces, stress = atoms.get_forces(), atoms.get_stress(voigt=False)
    random = np.random.default_rng(1)
    move, strain = random.normal(size=(8, 3)), random.normal(size=(3, 3))

    def energy(h, move=0 * move, strain=0 * strain):
        other = atoms.copy()
        other.calc = atoms.calc
        other.set_cell(atoms.cell @ (np.eye(3) + h * strain), scale_atoms=True)
        other.positions += h * move
        return other.get_potential_energy()

    assert -(forces * move).sum() == pytest.approx(slope(lambda h: energy(h, move), 1e-3), rel=1e-5)
    by_strain = slope(lambda h: energy(h, strain=strain), 1e-4)
    assert (stress * strain).sum() * atoms.get_volume() == pytest.approx(by_strain, rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_turning_mirroring_and_skewing_the_cell_changes_nothing(seed):
    atoms = shaken()
    atoms.calc = salt()
    random = np.random.default_rng(seed)
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0] * (-1) ** seed
    sums = np.eye(3) + np.triu(random.integers(-6, 7, (3, 3)), 1)
    other = atoms.copy()
    other.positions = (atoms.positions + random.integers(-9, 9, (8, 3)) @ atoms.cell) @ turn
    other.cell = random.permutation(sums) @ atoms.cell @ turn
    other.calc = salt()
    assert other.get_potential_energy() == pytest.approx(atoms.get_potential_energy(), rel=1e-5)
    assert error(other.get_forces(), atoms.get_forces() @ turn) < 2e-4
    stress = turn.T @ voigt_6_to_full_3x3_stress(atoms.get_stress()) @ turn
    assert error(other.get_stress(voigt=False), stress) < 2e-4


def test_one_calculator_follows_other_cells_atoms_and_charges():
    calculator = NbtwinCalculator()
    for a, charge, repeats in [(5.6, 1, 1), (3, 1, 1), (30, 1, 1), (30, 2, 1), (5.6, 2, 3)]:
        atoms = bulk("NaCl", "rocksalt", a=a)
        atoms.set_initial_charges([charge, -charge])
        atoms = atoms.repeat(repeats)
        atoms.calc = calculator
        each = -MADELUNG * K * charge**2 / a
        assert atoms.get_potential_energies() == pytest.approx([each] * len(atoms), rel=2e-5)
        assert atoms.get_potential_energy() == pytest.approx(each * len(atoms), rel=2e-5)


def test_atoms_without_a_cell_meet_at_any_distance():
    atoms = ase.Atoms("NaCl", [(100, 0, 0), (100, 2.5, 0)])
    atoms.calc = salt()
    near = -K / 2.5 + lj_energy("Na", "Cl", 2.5) - lj_energy("Na", "Cl", 10)
    assert atoms.get_potential_energy() == pytest.approx(near, rel=1e-5)
    atoms.positions[1] = (130, 0, 40)
    assert atoms.get_potential_energy() == pytest.approx(-K / 50, rel=1e-5)
    assert error(atoms.get_forces()[0], np.array([30, 0, 40]) * K / 50**3) < 1e-5
    with pytest.raises(NotImplementedError):
        atoms.get_stress()


def test_a_sheet_has_its_madelung_energy_and_a_polar_one_that_of_a_capacitor():
    sheet = ase.Atoms("NaCl", [(0, 0, 0), (0, 2, 2)], cell=[0, 4, 4], pbc=(False, True, True))
    sheet.calc = NbtwinCalculator(charges=CHARGES)
    assert sheet.get_potential_energy() == pytest.approx(-1.6155426267 * K / 8**0.5, rel=2e-5)
    sheet.positions[1, 0] = 12
    assert sheet.get_forces()[0, 0] == pytest.approx(2 * np.pi * K / 16, rel=1e-4)


def test_a_chain_without_charges_sums_its_lj():
    chain = ase.Atoms("Na", cell=[(1.5, 2, 0), (0, 0, 0), (0, 0, 0)], pbc=(True, False, False))
    chain.calc = NbtwinCalculator(lj={**LJ, ("Na", "Na"): (2.0, 0.5)}, cutoff=9)
    r = np.array([2.5, 5, 7.5, 9])
    pairs = 2 * ((2 / r) ** 12 - (2 / r) ** 6)
    assert chain.get_potential_energy() == pytest.approx((pairs - pairs[-1]).sum(), rel=1e-5)


def test_exclusions_and_pairs_keep_their_nearest_images_in_a_small_cell():
    """The long cut-off needs copies of the cell and the short one none; Ewald sums agree."""
    atoms = shaken()
    atoms.positions[1] = atoms.positions[0] - (1.2, 0.3, 0.4)
    atoms.positions[3] = atoms.positions[2] + (0.3, -1.5, 0.4)
    system = nbtwin.System(
        [0.5, -0.5] * 4,
        exclusions=[(0, 1), (3, 2)],
        pairs=[nbtwin.ScaledPair(2, 3, charge_product=-0.1, c6=1e-5)],
    )
    plain = atoms.copy()
    plain.calc = NbtwinCalculator(system=system, settings=exact(), cutoff=2.5)
    atoms.calc = NbtwinCalculator(system=system, settings=exact(), cutoff=7)
    for _ in range(2):
        assert atoms.get_potential_energy() == pytest.approx(plain.get_potential_energy(), rel=1e-6)
        assert error(atoms.get_forces(), plain.get_forces()) < 1e-5
        atoms.wrap()


def test_a_trajectory_keeps_the_results_and_a_copy_computes(tmp_path):
    atoms = shaken()
    atoms.calc = salt()
    forces = atoms.get_forces()
    atoms.write(tmp_path / "salt.traj")
    assert np.array_equal(ase.io.read(tmp_path / "salt.traj").get_forces(), forces)
    other = copy.deepcopy(atoms)
    other.translate((0.1, 0, 0))
    assert error(other.get_forces(), forces) < 2e-4


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, dict(charges={"Na": 1}), "charges has no entry for Cl"),
        ({}, dict(lj={"Cl": (1, 1)}), "lj has no entry for Na"),
        ({}, dict(charges=[1, -1]), r"charges has the shape \(2,\)"),
        ({}, {}, "no charges"),
        ({}, dict(system=nbtwin.System([1])), "system has 1 atoms, but there are 8"),
        ({}, dict(system=nbtwin.System([1]), lj=LJ), "either"),
        ({}, dict(charges=CHARGES, cutoff=-1), "cutoff"),
        (dict(cell=[5, 5, 0]), dict(charges=CHARGES), "periodic vectors are zero"),
        (dict(cell=[0.01] * 3), dict(charges=CHARGES), "too small"),
        (dict(cell=[5, 5, np.nan]), dict(charges=CHARGES), "not finite"),
        (dict(pbc=(True, False, False)), dict(charges=CHARGES), "one periodic direction"),
        (dict(pbc=(True, True, False)), dict(charges=[1] * 8), "net charge"),
    ],
)
def test_what_has_no_answer_is_refused(change, options, message):
    atoms = shaken()
    for name, value in change.items():
        setattr(atoms, name, value)
    with pytest.raises(nbtwin.InputError, match=message):
        atoms.calc = NbtwinCalculator(**options)
        atoms.get_potential_energy()


def test_set_does_not_pretend():
    with pytest.raises(nbtwin.InputError, match="new calculator to change cutoff"):
        salt().set(cutoff=8)
