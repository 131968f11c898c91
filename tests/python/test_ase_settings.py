"""The calculator's accuracy and stress, whatever its settings."""

import numpy as np
import pytest
from scenes import error, slope

import nbtwin
from nbtwin import CoulombSettings, LjSettings, PmeSettings, Settings

pytest.importorskip("ase")
from ase import Atoms
from ase.build import bulk

from nbtwin.ase import NbtwinCalculator

CHARGES = {"Na": 1, "Cl": -1}
LJ = {"Na": (2.16, 0.0153), "Cl": (4.83, 0.00055)}


def with_pme(**pme):
    return Settings(coulomb=CoulombSettings(pme=PmeSettings(**pme)))


def converged():
    return Settings(coulomb=with_pme(tolerance=1e-9).coulomb, backend="reference")


def salt(rattle=0.02):
    atoms = bulk("NaCl", "rocksalt", a=5.6, cubic=True)
    atoms.rattle(rattle, seed=1)
    return atoms


def forces(atoms, **options):
    return NbtwinCalculator(charges=CHARGES, **options).get_forces(atoms)


@pytest.mark.parametrize(
    "options",
    [
        {},
        dict(settings=Settings(threads=1)),
        dict(settings=Settings(backend="cpu", exact=True)),
        dict(settings=Settings(lj=LjSettings(modifier="none"))),
        dict(settings=with_pme(tolerance=1e-8)),
        dict(settings=with_pme(order=5)),
        dict(settings=with_pme(spacing=0.06)),
        dict(settings=Settings(coulomb=CoulombSettings(cutoff=0.6), lj=LjSettings(cutoff=0.6))),
        dict(cutoff=4),
        dict(cutoff=14),
    ],
)
def test_the_mesh_stays_fine(options):
    atoms = salt(rattle=0.1)
    assert error(forces(atoms, **options), forces(atoms, settings=converged())) < 3e-4


def test_settings_that_are_not_about_the_mesh_change_no_force():
    assert error(forces(salt(), settings=Settings(threads=1)), forces(salt())) < 1e-4


@pytest.mark.parametrize("pme", [dict(grid=(20, 24, 28)), dict(spacing=0.15)])
def test_a_coarse_mesh_that_is_asked_for_is_kept(pme):
    atoms = salt(rattle=0.1).repeat((4, 4, 4))
    system = nbtwin.System([CHARGES[symbol] for symbol in atoms.symbols])
    energy = NbtwinCalculator(system=system, settings=with_pme(**pme)).get_potential_energy(atoms)
    own = nbtwin.Engine(system, with_pme(**pme)).compute(atoms.positions / 10, atoms.cell / 10)
    assert energy * 96.48533 == pytest.approx(own.energy, rel=1e-6)


@pytest.mark.parametrize("pbc", [True, (True, False, True)])
def test_a_given_grid_is_of_the_callers_cell_however_that_is_repeated(pbc):
    atoms = salt(rattle=0.1).repeat((2, 1, 1))
    atoms.pbc = pbc
    settings = with_pme(tolerance=1e-6, order=6, grid=(16, 8, 8))
    assert error(forces(atoms, settings=settings), forces(atoms, settings=converged())) < 3e-4


@pytest.mark.parametrize(
    ("method", "modifier"),
    [(method, each) for method in ("cutoff", "pme") for each in ("none", "potential_shift")]
    + [("cutoff", "force_switch"), ("cutoff", "potential_switch")],
)
@pytest.mark.parametrize(
    "correction", ["none", "energy", "energy_and_pressure", "all_energy", "all_energy_and_pressure"]
)
def test_the_stress_is_the_energys_derivative(method, modifier, correction):
    """With a net charge. The strain is so small that no pair crosses the cut-off."""
    settings = Settings(
        coulomb=with_pme(gromacs_background_virial=True).coulomb,
        lj=LjSettings(
            method=method,
            modifier=modifier,
            switch_from=0.3 if modifier.endswith("switch") else 0,
            dispersion_correction=correction,
        ),
        backend="reference",
    )
    atoms = salt(rattle=0.1)
    calculator = NbtwinCalculator(charges={"Na": 1, "Cl": -0.9}, lj=LJ, settings=settings, cutoff=5)
    stress = calculator.get_stress(atoms) * atoms.get_volume()
    strain = np.array([[1, 0.2, 0], [0.2, 0.7, -0.3], [0, -0.3, 1.2]])

    def energy(h):
        other = atoms.copy()
        other.set_cell(atoms.cell @ (np.eye(3) + h * strain), scale_atoms=True)
        return calculator.get_potential_energy(other)

    voigt = [*np.diag(strain), 2 * strain[1, 2], 2 * strain[0, 2], 2 * strain[0, 1]]
    assert stress @ voigt == pytest.approx(slope(energy, 1e-6), rel=1e-6)


def slab_energy(charges, repeats=1, **options):
    """Of one cell."""
    atoms = Atoms("NaCl", [(0, 0, 0), (2, 2, 1)], cell=[4, 4, 0], pbc=[1, 1, 0], charges=charges)
    atoms = atoms.repeat((repeats, repeats, 1))
    return NbtwinCalculator(**options).get_potential_energy(atoms) / repeats**2


@pytest.mark.parametrize(("repeats", "cutoff"), [(1, 10), (1, 5), (7, 10)])
def test_a_slab_with_rounded_charges_is_made_neutral(repeats, cutoff):
    even = 2 * 0.999 / 1.999
    energy = slab_energy([1, -0.999], repeats, cutoff=cutoff)
    assert energy == pytest.approx(slab_energy([even, -even]), rel=2e-5)


@pytest.mark.parametrize(
    ("charges", "repeats"), [([1, -0.99], 1), ([1e-4, 0], 1), ([1, -0.999], 30)]
)
def test_a_slab_with_more_charge_than_rounding_leaves_is_refused(charges, repeats):
    with pytest.raises(nbtwin.InputError, match="net charge"):
        slab_energy(charges, repeats)


def test_a_molecule_drops_the_settings_of_the_mesh():
    atoms = Atoms("NaCl", [(0, 0, 0), (0, 2.5, 0)])
    settings = Settings(coulomb=with_pme(epsilon_surface=3).coulomb, tune=True, force_error=1e-4)
    assert error(forces(atoms, settings=settings), forces(atoms)) < 1e-6
