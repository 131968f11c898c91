"""A calculator for the Atomic Simulation Environment."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
from ase import Atoms, units
from ase.calculators.calculator import Calculator, all_changes
from ase.stress import full_3x3_to_voigt_6_stress
from numpy.typing import ArrayLike

from ._cells import Tiling
from ._engine import Engine
from ._errors import InputError
from ._numbers import Floats, floats
from ._settings import PmeSettings, Settings
from ._strain import for_strain, strain_derivative
from ._system import System, combine_lj

__all__ = ["NbtwinCalculator"]

_KJ_PER_MOL: float = units.kJ / units.mol
_NM: float = units.nm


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


class NbtwinCalculator(Calculator):
    """Coulomb and Lennard-Jones energy, forces and stress, in eV and Angstrom.

    `charges` has an entry for each element or each atom; by default they are the atoms' initial
    charges. `lj` gives (sigma, epsilon) for each element, which `rule` combines, and for any pairs
    of elements, as in ("Na", "Cl"), that differ from the rule. In place of those, a `system` brings
    exclusions and 1-4 pairs too. `system` and `settings` are in nbtwin's units; `cutoff`, in
    Angstrom, replaces both cut-offs of the settings. What they leave at PME's defaults is made
    finer, unless they fix the grid or ask for a coarser spacing.
    """

    implemented_properties: ClassVar = ["energy", "free_energy", "energies", "forces", "stress"]

    def __init__(
        self,
        *,
        charges: Mapping[str, float] | ArrayLike | None = None,
        lj: Mapping[Any, Sequence[float]] | None = None,
        rule: Literal["lorentz_berthelot", "geometric_sigma"] = "lorentz_berthelot",
        cutoff: float | None = None,
        system: System | None = None,
        settings: Settings | None = None,
    ) -> None:
        super().__init__()
        if system is not None and (charges is not None or lj is not None):
            raise InputError("give either system, or charges and lj")
        if rule not in ("lorentz_berthelot", "geometric_sigma"):
            raise InputError(
                f"rule is {rule!r}; it must be 'lorentz_berthelot' or 'geometric_sigma'"
            )
        self._charges, self._lj, self._rule = deepcopy(charges), deepcopy(lj), rule
        self._system = None if system is None else deepcopy(replace(system))
        settings = Settings() if settings is None else deepcopy(settings)
        if cutoff is not None:
            settings.coulomb.cutoff = settings.lj.cutoff = cutoff / _NM
        Engine(System([]), replace(settings, backend="reference"))  # Checks the settings.
        self._settings = for_strain(_with_fine_mesh(settings))
        self._running: tuple[System, Tiling, Engine] | None = None

    def set(self, **changes: Any) -> dict[str, Any]:
        if changes:
            raise InputError(f"make a new calculator to change {', '.join(changes)}")
        return {}

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = all_changes,
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        self.results: dict[str, Any] = {}
        atoms = self.atoms
        positions, lattice = atoms.positions / _NM, atoms.cell.array[atoms.pbc] / _NM
        if not (np.isfinite(positions).all() and np.isfinite(lattice).all()):
            raise InputError("a position or a cell vector is not finite")
        if len(atoms) == 0:
            self.results = dict(energy=0.0, free_energy=0.0, forces=positions, energies=np.zeros(0))
            return

        system = self._system_of(atoms)
        placed = None
        if self._running is not None and (self._running[0] is system or self._running[0] == system):
            placed = self._running[1].place(lattice, positions)
        if self._running is None or placed is None:
            self._running = None  # Frees its memory first.
            tiling = Tiling(system, self._settings, lattice, atoms.pbc, positions)
            self._running = system, tiling, Engine(tiling.system, tiling.settings)
            placed = tiling.place(lattice, positions)
            if placed is None:
                raise InputError("the cell is too skewed")
        _, tiling, engine = self._running

        by_atom = "energies" in properties
        result = engine.compute(placed.positions, placed.box, virial=True, atom_energies=by_atom)
        back = placed.rotation.T
        energy = float(result.energy) * _KJ_PER_MOL / tiling.copies
        forces = tiling.mean(result.forces) @ back * (_KJ_PER_MOL / _NM)
        self.results.update(energy=energy, free_energy=energy, forces=forces)
        if by_atom:
            self.results["energies"] = tiling.mean(result.atom_energies) * _KJ_PER_MOL
        if atoms.cell.rank == 3:
            scale = _KJ_PER_MOL / (tiling.copies * atoms.get_volume())
            self.results["stress"] = full_3x3_to_voigt_6_stress(
                back.T @ strain_derivative(result, tiling.settings) @ back * scale
            )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_running": None}

    def _system_of(self, atoms: Atoms) -> System:
        if self._system is not None:
            if len(self._system.charges) != len(atoms):
                raise InputError(
                    f"the system has {len(self._system.charges)} atoms, but there are {len(atoms)}"
                )
            return self._system
        _, firsts, types = np.unique(atoms.numbers, return_index=True, return_inverse=True)
        elements = [atoms.symbols[int(first)] for first in firsts]
        if isinstance(self._charges, Mapping):
            charges = np.array([_of_element(self._charges, e, "charges") for e in elements])[types]
        elif self._charges is not None:
            charges = floats(self._charges, "charges", (len(atoms),))
        elif self._lj is not None or atoms.has("initial_charges"):
            charges = atoms.get_initial_charges()
        else:
            raise InputError("there are no charges, no initial charges and no LJ parameters")
        return System(charges, types, self._lj_table(elements))

    def _lj_table(self, elements: list[str]) -> Floats:
        if self._lj is None:
            return np.zeros((len(elements), len(elements), 2))
        unit = (_NM, _KJ_PER_MOL)
        own = [floats(_of_element(self._lj, e, "lj"), f"lj[{e!r}]", (2,)) / unit for e in elements]
        table = combine_lj(self._rule, own)
        for s, first in enumerate(elements):
            for t, second in enumerate(elements):
                if (first, second) in self._lj:
                    given = floats(self._lj[first, second], f"lj[{first!r}, {second!r}]", (2,))
                    table[s, t] = table[t, s] = combine_lj(self._rule, [given / unit])[0, 0]
        return table
