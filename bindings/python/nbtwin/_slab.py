"""Systems that are periodic along two vectors, as sums in three.

The third vector becomes a normal so long that the images along it act only as charged planes.
`slab_energies` takes their effect out, after Yeh and Berkowitz, with Ballenegger's terms for a net
charge.
"""

import math

import torch
from torch import Tensor

from ._errors import InputError


def _check_counts(counts: Tensor) -> Tensor:
    """An operator, so that a compiled graph keeps the check."""
    wires = (counts == 1).nonzero()
    if len(wires) > 0:
        raise InputError(
            f"system {int(wires[0])} is periodic along one vector; "
            "the Coulomb energy needs three, two or none"
        )
    return counts.clone()


_refuse_wires = torch.library.custom_op("nbtwin::refuse_wires", _check_counts, mutates_args=())
_refuse_wires.register_fake(lambda counts: torch.empty_like(counts))


def _largest(values: Tensor, owners: Tensor, systems: int) -> Tensor:
    return values.new_zeros(systems).scatter_reduce(0, owners, values, "amax", include_self=False)


def padded_cells(
    positions: Tensor,
    widths: Tensor | None,
    cells: Tensor,
    owners: Tensor,
    flags: Tensor,
    accuracy: float,
) -> tuple[Tensor, Tensor]:
    """The cells for the sum, and each slab's unit normal. The other systems' normals are 0."""
    systems = cells.shape[0]
    is_slab = (_refuse_wires(flags.sum(1)) == 2)[:, None]
    is_open = (is_slab & ~flags)[:, :, None]
    # The vectors that are not periodic may hold anything, zeros too.
    vectors = torch.where(flags[:, :, None], cells, 0)
    area = torch.linalg.cross(vectors.roll(-1, 1), vectors.roll(1, 1)).sum(1)
    area = torch.where(is_slab, area, 1)
    normals = torch.where(is_slab, area / area.norm(dim=1, keepdim=True), 0)

    with torch.no_grad():
        heights = (positions * normals[owners]).sum(1)
        thickness = _largest(heights, owners, systems) + _largest(-heights, owners, systems)
        # The longest wave in the plane falls as exp(-2 pi z / length) across the gap.
        decays = math.log(1e3 / accuracy)
        gap = vectors.norm(dim=2).amax(1) * (decays / (2 * math.pi))
        if widths is not None:
            gap = gap + _largest(widths, owners, systems) * (2 * math.sqrt(decays))
        # In steps, so that a small motion changes no cell. The sum reports what is not finite.
        height = 0.9371 * torch.exp2(torch.ceil(4 * torch.log2((thickness + gap) / 0.9371)) / 4)
        height = torch.nan_to_num(height, 1.0, 1.0)
    return torch.where(is_open, (height[:, None] * normals)[:, None, :], cells), normals


def slab_energies(
    positions: Tensor,
    charges: Tensor,
    widths: Tensor | None,
    cells: Tensor,
    owners: Tensor,
    normals: Tensor,
) -> Tensor:
    systems = cells.shape[0]

    def total(values: Tensor) -> Tensor:
        return values.new_zeros(systems).index_add(0, owners, values)

    is_slab = (normals != 0).any(1)
    cells = torch.where(
        is_slab[:, None, None], cells, torch.eye(3, dtype=cells.dtype, device=cells.device)
    )
    volume = (cells[:, 0] * torch.linalg.cross(cells[:, 1], cells[:, 2])).sum(1).abs()
    height = (cells * normals[:, None, :]).sum((1, 2))
    z = (positions * normals[owners]).sum(1)
    z = z - _largest(z.detach(), owners, systems)[owners]  # Small numbers keep their digits.
    squares = z**2 if widths is None else z**2 + widths**2
    net = total(charges)
    moments = total(charges * z) ** 2 - net * (total(charges * squares) + net * height**2 / 12)
    return torch.where(is_slab, 2 * math.pi / volume * moments, 0)
