"""Charges and LJ by element, in eV and Angstrom, as ASE and TorchSim give them."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from ase import units
from ase.data import chemical_symbols
from numpy.typing import ArrayLike

from ._engine import Engine
from ._errors import InputError
from ._numbers import Floats, floats
from ._settings import PmeSettings, Settings
from ._strain import for_strain
from ._system import System, combine_lj

KJ_PER_MOL: float = units.kJ / units.mol
NM: float = units.nm

Rule = Literal["lorentz_berthelot", "geometric_sigma"]


def _of_element(table: Mapping[Any, Any], symbol: str, name: str) -> Any:
    if symbol not in table:
        raise InputError(f"{name} has no entry for {symbol}")
    return table[symbol]


def _with_fine_mesh(settings: Settings) -> Settings:
    """Relaxations end at forces far below those of dynamics, so PME's defaults are made finer."""
    coulomb, lj, default = settings.coulomb, settings.lj, PmeSettings()
    pme = coulomb.pme
    if coulomb.method != "pme" and lj.method != "pme":
        return settings
    tolerance = 1e-6 if pme.tolerance == default.tolerance else pme.tolerance
    order = 6 if pme.order == default.order else pme.order
    # The mesh's error goes by beta times the spacing, and beta by sqrt(-log(tolerance)) / cut-off.
    cutoff = lj.cutoff if lj.method == "pme" else coulomb.cutoff
    spacing = (0.08 if order == 6 else 0.055) * cutoff
    if coulomb.method == "pme":
        spacing *= math.sqrt(math.log(1e-6) / math.log(min(tolerance, 1e-6)))
    has_spacing = pme.spacing != default.spacing
    if any(pme.grid) or (has_spacing and pme.spacing > spacing):
        return settings  # On the caller's coarse mesh, a smaller tolerance could add to the error.
    fine = replace(
        pme, tolerance=tolerance, order=order, spacing=pme.spacing if has_spacing else spacing
    )
    return replace(settings, coulomb=replace(coulomb, pme=fine))


class ForceField:
    def __init__(
        self,
        charges: Mapping[str, float] | ArrayLike | None,
        lj: Mapping[Any, Sequence[float]] | None,
        rule: Rule,
        cutoff: float | None,
        settings: Settings | None,
    ) -> None:
        if rule not in ("lorentz_berthelot", "geometric_sigma"):
            raise InputError(
                f"rule is {rule!r}; it must be 'lorentz_berthelot' or 'geometric_sigma'"
            )
        self.charges, self._lj, self._rule = deepcopy(charges), deepcopy(lj), rule
        settings = Settings() if settings is None else deepcopy(settings)
        if cutoff is not None:
            settings.coulomb.cutoff = settings.lj.cutoff = cutoff / NM
        Engine(System([]), replace(settings, backend="reference"))  # Checks the settings.
        self.settings = for_strain(_with_fine_mesh(settings))

    def system_of(self, numbers: ArrayLike, own_charges: Floats | None) -> System:
        """For these atomic numbers. The atoms' own charges serve if it was given none."""
        distinct, types = np.unique(numbers, return_inverse=True)
        elements = [chemical_symbols[number] for number in distinct]
        if isinstance(self.charges, Mapping):
            charges = np.array([_of_element(self.charges, e, "charges") for e in elements])[types]
        elif self.charges is not None:
            charges = floats(self.charges, "charges", (len(types),))
        elif own_charges is not None:
            charges = own_charges
        elif self._lj is not None:
            charges = np.zeros(len(types))
        else:
            raise InputError("there are no charges, no initial charges and no LJ parameters")
        return System(charges, types, self._lj_table(elements))

    def _lj_table(self, elements: list[str]) -> Floats:
        if self._lj is None:
            return np.zeros((len(elements), len(elements), 2))
        unit = (NM, KJ_PER_MOL)
        own = [floats(_of_element(self._lj, e, "lj"), f"lj[{e!r}]", (2,)) / unit for e in elements]
        table = combine_lj(self._rule, own)
        for s, first in enumerate(elements):
            for t, second in enumerate(elements):
                if (first, second) in self._lj:
                    given = floats(self._lj[first, second], f"lj[{first!r}, {second!r}]", (2,))
                    table[s, t] = table[t, s] = combine_lj(self._rule, [given / unit])[0, 0]
        return table
