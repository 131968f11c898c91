"""The energy's derivative by a strain, for ASE's stress and PyTorch's gradient of the box.

That is twice the engine's virial, except where the settings ask for one of GROMACS's conventions.
"""

from dataclasses import replace
from typing import Any

from ._results import Result
from ._settings import Settings


def for_strain(settings: Settings) -> Settings:
    """Settings with the same energy and forces, whose results `strain_derivative` takes."""
    lj = settings.lj
    if lj.dispersion_correction != "none":
        # Without a modifier, the tail's virial leaves out the potential's jump at the cut-off.
        # `strain_derivative` then adds the whole of it.
        terms = lj.dispersion_correction.removesuffix("_and_pressure")
        correction: Any = terms if lj.modifier == "none" else terms + "_and_pressure"
        lj = replace(lj, dispersion_correction=correction)
    pme = replace(settings.coulomb.pme, gromacs_background_virial=False)
    return replace(settings, lj=lj, coulomb=replace(settings.coulomb, pme=pme))


def strain_derivative(result: Result[Any], settings: Settings) -> Any:
    """An array like the result's virial. The strain moves the atoms with the box."""
    derivative = 2 * result.virial
    if settings.lj.dispersion_correction != "none" and settings.lj.modifier == "none":
        for axis in range(3):  # This tail is proportional to 1 / volume.
            derivative[..., axis, axis] -= result.energies.dispersion_correction
    return derivative
