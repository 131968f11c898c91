"""The Coulomb energies of a batch of structures."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _ewald_operator
from ._errors import InputError
from ._slab import padded_cells, slab_energies


def _check_shape(name: str, tensor: Tensor | None, *shape: int | None, meaning: str) -> None:
    if not isinstance(tensor, Tensor):
        raise InputError(f"{name} is a {type(tensor).__name__}; it must be a tensor")
    if tensor.ndim != len(shape) or any(
        wanted is not None and size != wanted
        for size, wanted in zip(tensor.shape, shape, strict=True)
    ):
        raise InputError(f"{name} has the shape {tuple(tensor.shape)}; it needs {meaning}")
    if tensor.is_complex():
        raise InputError(f"{name} must be real")


def coulomb_energy(
    positions: Tensor,
    charges: Tensor,
    cells: Tensor,
    batch: Tensor | None = None,
    *,
    pbc: bool | Sequence[bool] | Tensor = True,
    accuracy: float = 1e-4,
    prefactor: float = 138.935457644382,
    widths: Tensor | None = None,
) -> Tensor:
    """One Coulomb energy for each system, with first and second derivatives.

    Args:
        positions: (atoms, 3), float32 or float64, in any unit of length. They may lie anywhere.
        charges: (atoms,). A charged cell gets a uniform background.
        cells: (systems, 3, 3), with the lattice vectors as rows, in any orientation.
        batch: (atoms,), each atom's system, ascending. It may be left out for one system.
        pbc: Whether the systems are periodic: one flag, three for the cell's vectors, or a
            tensor of (3,) or (systems, 3). Wires, which are periodic along one, are refused.
        accuracy: The RMS force error, over the force between such charges at their mean spacing.
        prefactor: Coulomb's constant. The default is for nm, e and kJ/mol.
        widths: (atoms,), the standard deviations of Gaussian charges, whose energy includes that
            of each with itself. A width of 0 is a point charge.
    """
    _check_shape("positions", positions, None, 3, meaning="(atoms, 3)")
    if positions.dtype not in (torch.float32, torch.float64):
        raise InputError(f"positions has the type {positions.dtype}; it must be float32 or float64")
    atoms, device = positions.shape[0], positions.device
    _check_shape("cells", cells, None, 3, 3, meaning="(systems, 3, 3)")
    systems = cells.shape[0]
    for name, values in ("charges", charges), ("widths", widths), ("batch", batch):
        if values is not None or name == "charges":
            _check_shape(name, values, atoms, meaning="one number for each atom of positions")
    if batch is not None:
        if batch.is_floating_point():
            raise InputError(f"batch has the type {batch.dtype}; it must hold integers")
        batch = batch.to(device, torch.int64)
    charges, cells = charges.to(positions), cells.to(positions)
    if widths is not None:
        widths = widths.to(positions)

    def ewald(cells: Tensor, periodic: Tensor | None) -> Tensor:
        return _ewald_operator.ewald(
            positions, charges, widths, cells, batch, periodic, accuracy, prefactor
        )

    if (
        isinstance(pbc, list | tuple)
        and len(pbc) == 3
        and all(isinstance(each, bool) for each in pbc)
        and pbc[0] == pbc[1] == pbc[2]
    ):
        pbc = pbc[0]
    if isinstance(pbc, bool):
        return ewald(cells, None if pbc else cells.new_zeros(systems, dtype=torch.bool))

    flags = torch.as_tensor(pbc, device=device).bool()
    if flags.ndim == 0 or flags.shape == (3,):
        flags = flags.expand(systems, 3)
    _check_shape("pbc", flags, systems, 3, meaning="(3,) or (systems, 3)")
    owners = positions.new_zeros(atoms, dtype=torch.int64) if batch is None else batch
    # The sum reports a bad batch. Until then it must not be used as an index.
    owners = owners.clamp(0, systems - 1)
    cells, normals = padded_cells(positions, widths, cells, owners, flags, accuracy)
    energies = ewald(cells, flags.any(1))
    return energies + prefactor * slab_energies(positions, charges, widths, cells, owners, normals)
