"""A model for TorchSim, which takes all systems of a state in one step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_sim.models.interface import ModelInterface

from ._batch import Batch
from ._errors import InputError
from ._force_field import KJ_PER_MOL, NM, ForceField, Rule
from ._numbers import floats
from ._periodicity import for_directions, has_charges, neutral, reach_for
from ._settings import Settings, on_device
from ._strain import strain_derivative

__all__ = ["NbtwinModel"]


@dataclass
class _Part:
    """The systems of a state that have the same settings."""

    batch: Batch
    systems: Tensor
    atoms: Tensor


def _are_equal(first: Tensor | None, second: Tensor | None) -> bool:
    if first is None or second is None:
        return first is second
    return bool(torch.equal(first, second))


class NbtwinModel(ModelInterface):
    """Coulomb and Lennard-Jones energies, forces and stresses, in eV and Angstrom.

    The parameters are those of `nbtwin.ase.NbtwinCalculator`. Without `charges`, it takes the
    state's `partial_charges`.
    """

    def __init__(
        self,
        *,
        charges: Mapping[str, float] | None = None,
        lj: Mapping[Any, Sequence[float]] | None = None,
        rule: Rule = "lorentz_berthelot",
        cutoff: float | None = None,
        settings: Settings | None = None,
        device: torch.device | str | None = None,
        dtype: torch.dtype = torch.float64,
        compute_forces: bool = True,
        compute_stress: bool = True,
    ) -> None:
        super().__init__()
        self._field = ForceField(charges, lj, rule, cutoff, settings)
        self._device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._dtype = dtype
        self._compute_forces, self._compute_stress = compute_forces, compute_stress
        self._memory_scales_with = "n_atoms_x_density"
        self._made_for: list[Tensor | None] = []
        self._parts: list[_Part] = []

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def forward(self, state: Any, **_options: Any) -> dict[str, Tensor]:
        cells = state.row_vector_cell
        pbc = state.pbc.expand(len(cells), 3)
        positions, boxes = state.positions / NM, torch.where(pbc[:, :, None], cells / NM, 0)
        if len(flat := (pbc & (cells == 0).all(2)).any(1).nonzero()) > 0:
            raise InputError(f"system {int(flat[0])}: a periodic vector of the cell is zero")
        energies, forces = cells.new_zeros(len(cells)), torch.zeros_like(positions)
        by_strain = torch.zeros_like(cells)
        for part in self._parts_for(state, positions, pbc):
            try:
                result = part.batch.compute(
                    positions[part.atoms],
                    boxes[part.systems],
                    forces=self._compute_forces,
                    virial=self._compute_stress,
                )
                part.batch.synchronize()
            except InputError as error:
                if not error.systems:
                    raise
                first = int(part.systems[error.systems[0]])
                cause = str(error).split(": ", 1)[1].split(". Also at fault")[0]
                raise InputError(f"system {first}: {cause}") from None
            energies[part.systems] = result.energy.to(cells)
            if self._compute_forces:
                forces[part.atoms] = result.forces
            if self._compute_stress:
                by_strain[part.systems] = strain_derivative(result, self._field.settings).to(cells)

        outputs = {"energy": energies * KJ_PER_MOL}
        if self._compute_forces:
            outputs["forces"] = forces * (KJ_PER_MOL / NM)
        if self._compute_stress:
            volumes = torch.linalg.det(cells).abs()[:, None, None]
            outputs["stress"] = torch.where(volumes > 0, by_strain * KJ_PER_MOL / volumes, 0)
        return {name: values.to(self._dtype) for name, values in outputs.items()}

    def _parts_for(self, state: Any, positions: Tensor, pbc: Tensor) -> list[_Part]:
        """They last until the state has other atoms or charges, or a molecule has outgrown them."""
        owners, periodic = state.system_idx, pbc.sum(1)
        own = getattr(state, "partial_charges", None) if self._field.charges is None else None
        reach = reach_for(_widest(positions, owners, periodic == 0), self._field.settings)
        needs = [state.atomic_numbers, owners, periodic, own, torch.tensor(reach)]
        if not self._made_for or not all(map(_are_equal, needs, self._made_for)):
            self._made_for, self._parts = [], []  # Frees their memory first.
            self._parts = self._make_parts(state.atomic_numbers, owners, periodic, own, reach)
            self._made_for = [None if each is None else each.clone() for each in needs]
        return self._parts

    def _make_parts(
        self, numbers: Tensor, owners: Tensor, periodic: Tensor, own: Tensor | None, reach: float
    ) -> list[_Part]:
        if (owners.diff() < 0).any():
            raise InputError("system_idx is not sorted")
        ends = owners.bincount(minlength=len(periodic)).cumsum(0).tolist()
        all_numbers = numbers.cpu().numpy()
        charges = None if own is None else floats(own, "partial_charges", (len(numbers),))
        known: dict[tuple[Any, ...], tuple[Any, Settings]] = {}
        kinds: dict[tuple[int, bool], tuple[Settings, list[int], list[Any]]] = {}
        for k, directions in enumerate(periodic.tolist()):
            atoms = slice(ends[k - 1] if k else 0, ends[k])
            its_charges = None if charges is None else charges[atoms]
            key = directions, all_numbers[atoms].tobytes(), np.array(its_charges, float).tobytes()
            try:
                if key not in known:
                    system = self._field.system_of(all_numbers[atoms], its_charges)
                    settings = for_directions(
                        self._field.settings, directions, has_charges(system), reach
                    )
                    is_slab = directions == 2 and settings.coulomb.method == "pme"
                    known[key] = neutral(system) if is_slab else system, settings
            except InputError as error:
                raise InputError(f"system {k}: {error}") from None
            system, settings = known[key]
            _, indices, systems = kinds.setdefault(
                (directions, has_charges(system)), (settings, [], [])
            )
            indices.append(k)
            systems.append(system)
        parts = []
        for settings, indices, systems in kinds.values():
            chosen = owners.new_tensor(indices)
            batch = Batch(systems, on_device(settings, owners.device))
            parts.append(_Part(batch, chosen, torch.isin(owners, chosen).nonzero()[:, 0]))
        return parts

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_made_for": [], "_parts": []}


def _widest(positions: Tensor, owners: Tensor, is_molecule: Tensor) -> float:
    """The longest diagonal of a box around one of those systems."""
    if not is_molecule.any():
        return 0
    rows, empty = owners[:, None].expand(-1, 3), positions.new_zeros(len(is_molecule), 3)
    high, low = (
        empty.scatter_reduce(0, rows, positions, way, include_self=False)
        for way in ("amax", "amin")
    )
    return float((high - low)[is_molecule].norm(dim=1).nan_to_num(0, 0).max())
