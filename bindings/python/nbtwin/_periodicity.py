"""Keeps PME's meaning in a cell with open directions: Coulomb's law between all images."""

from dataclasses import replace

import numpy as np

from ._errors import InputError
from ._numbers import Floats
from ._settings import PmeSettings, Settings
from ._system import System

# The net charge that rounding can explain, as a share of the sum of the charges' sizes.
_ROUNDING = 2e-3


def _require_neutral(charges: Floats) -> None:
    """Half an ion is no rounding, however large the slab."""
    net = charges.sum()
    if abs(net) > min(_ROUNDING * abs(charges).sum(), 0.5):
        raise InputError(f"a slab with a net charge, here {net:.6g} e, has no finite energy")


def neutral(system: System) -> System:
    """Takes the net charge that rounding has left off the atoms, in proportion to their charges."""
    in_state_b = system.charges.copy()
    for each in system.perturbed_atoms:
        in_state_b[each.atom : each.atom + 1] = each.charge
    _require_neutral(system.charges)
    _require_neutral(in_state_b)
    sizes = abs(system.charges)
    excess = system.charges.sum() * sizes / (sizes.sum() or 1)
    return replace(system, charges=system.charges - excess, charge_limit=0.0)


def has_charges(system: System) -> bool:
    return bool(system.charges.any()) or any(atom.charge for atom in system.perturbed_atoms)


def reach_for(diameter: float, settings: Settings) -> float:
    """A cut-off that holds a molecule. It moves in steps, so that an engine lasts."""
    cutoff = settings.coulomb.cutoff
    return float(cutoff * 1.5 ** np.ceil(np.log(max(1.01 * diameter / cutoff, 1)) / np.log(1.5)))


def for_directions(settings: Settings, periodic: int, charged: bool, reach: float) -> Settings:
    """For so many periodic directions. With none, all atoms are within `reach` of each other."""
    coulomb, lj = settings.coulomb, settings.lj
    if periodic == 3:
        return settings
    if lj.method == "pme" or lj.dispersion_correction != "none":
        raise InputError("LJ-PME and the dispersion correction need pbc in all three directions")
    if coulomb.method != "pme":
        return settings
    if periodic == 0 or not charged:
        plain = replace(
            coulomb,
            method="cutoff",
            cutoff=reach if charged else coulomb.cutoff,
            potential_shift=False,
            pme=PmeSettings(),
        )
        return replace(settings, coulomb=plain, tune=False, force_error=0.0)
    if periodic == 1:
        raise InputError(
            "PME has no form for one periodic direction; set pbc=True, with vacuum around"
        )
    pme = replace(coulomb.pme, slab=False, epsilon_surface=0.0)
    return replace(settings, coulomb=replace(coulomb, pme=pme))
