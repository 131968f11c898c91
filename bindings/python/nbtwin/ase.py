"""A calculator for the Atomic Simulation Environment."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes
from ase.geometry import is_minkowski_reduced
from ase.stress import full_3x3_to_voigt_6_stress
from numpy.typing import ArrayLike

from ._engine import Engine
from ._errors import InputError
from ._force_field import KJ_PER_MOL, NM, ForceField, Rule
from ._numbers import Floats
from ._periodicity import for_directions, has_charges, neutral, reach_for
from ._settings import Settings
from ._strain import strain_derivative
from ._system import System

__all__ = ["NbtwinCalculator"]


def _with_grid_for(box: Floats, settings: Settings) -> Settings:
    """A given grid is of the atoms' cell. Where the engine takes another, it becomes a spacing."""
    pme = settings.coulomb.pme
    points, lengths = np.array(pme.grid), np.linalg.norm(box, axis=1)
    if not points.any() or (lengths.all() and is_minkowski_reduced(box[np.argsort(lengths)])):
        return settings
    given = (points > 0) & (lengths > 0)
    spacing = float((lengths[given] / points[given]).min()) if given.any() else pme.spacing
    pme = replace(pme, grid=(0, 0, 0), spacing=spacing)
    return replace(settings, coulomb=replace(settings.coulomb, pme=pme))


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
        rule: Rule = "lorentz_berthelot",
        cutoff: float | None = None,
        system: System | None = None,
        settings: Settings | None = None,
    ) -> None:
        super().__init__()
        if system is not None and (charges is not None or lj is not None):
            raise InputError("give either system, or charges and lj")
        self._field = ForceField(charges, lj, rule, cutoff, settings)
        self._system = None if system is None else deepcopy(replace(system))
        self._running: tuple[Any, Engine] | None = None
        self._first_box = np.zeros((3, 3))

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
        positions = atoms.positions / NM
        box = np.where(atoms.pbc[:, None], atoms.cell.array / NM, 0)
        if not (np.isfinite(positions).all() and np.isfinite(box).all()):
            raise InputError("a position or a cell vector is not finite")
        if len(atoms) == 0:
            self.results = dict(energy=0.0, free_energy=0.0, forces=positions, energies=np.zeros(0))
            return
        if np.linalg.matrix_rank(box) < atoms.pbc.sum():
            raise InputError("the cell's periodic vectors are zero or depend on each other")

        by_atom = "energies" in properties
        engine = self._engine_for(self._system_of(atoms), positions, box, atoms.pbc)
        result = engine.compute(positions, box, virial=True, atom_energies=by_atom)
        energy = float(result.energy) * KJ_PER_MOL
        forces = result.forces * (KJ_PER_MOL / NM)
        self.results.update(energy=energy, free_energy=energy, forces=forces)
        if by_atom:
            self.results["energies"] = result.atom_energies * KJ_PER_MOL
        if atoms.cell.rank == 3:
            by_strain = strain_derivative(result, self._field.settings) * KJ_PER_MOL
            self.results["stress"] = full_3x3_to_voigt_6_stress(by_strain / atoms.get_volume())

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_running": None}

    def _engine_for(self, system: System, positions: Floats, box: Floats, pbc: Any) -> Engine:
        settings, periodic = self._field.settings, int(pbc.sum())
        diameter = 0 if periodic else float(np.linalg.norm(np.ptp(positions, axis=0)))
        reach = reach_for(diameter, settings)
        made_for = system, periodic, reach
        if self._running is not None and self._running[0] == made_for:
            # A given grid stays until the cell has been strained by a tenth.
            strain = abs(box - self._first_box).max(1) - np.linalg.norm(box, axis=1) / 10
            if not any(settings.coulomb.pme.grid) or (strain <= 0).all():
                return self._running[1]
        self._running = None  # Frees its memory first.
        settings = for_directions(
            _with_grid_for(box, settings), periodic, has_charges(system), reach
        )
        if periodic == 2 and settings.coulomb.method == "pme":
            system = neutral(system)
        self._running, self._first_box = (made_for, Engine(system, settings)), box
        return self._running[1]

    def _system_of(self, atoms: Atoms) -> System:
        if self._system is None:
            own = atoms.get_initial_charges() if atoms.has("initial_charges") else None
            return self._field.system_of(atoms.numbers, own)
        if len(self._system.charges) != len(atoms):
            raise InputError(
                f"the system has {len(self._system.charges)} atoms, but there are {len(atoms)}"
            )
        return self._system
