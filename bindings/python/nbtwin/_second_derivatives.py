"""The gradient of a box, and the second derivatives of `Nonbonded`.

Those are central differences of the reference backend's gradients, in double precision on the CPU.
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import _core
from ._numbers import Floats
from ._results import Energies, Result
from ._settings import Settings
from ._strain import strain_derivative
from ._system import System

# Of the cut-off, of a strain, and in e. Rounding and the third derivative then each leave 1e-9.
_STEP = 1e-6


def box_gradients(boxes: Tensor, by_strain: Tensor, moments: Tensor) -> Tensor:
    """At fixed positions. `moments` is the sum of x (x) f: the atoms' share in a strain.

    A row of zeros, which is not periodic, has a gradient of zeros.
    """
    metric = boxes @ boxes.mT + torch.diag_embed((boxes == 0).all(-1))
    return torch.linalg.solve_ex(metric, boxes @ (by_strain + moments)).result


def gradients_along(
    system: System, settings: Settings, at: list[Floats], direction: list[Floats], by_charges: bool
) -> list[Floats]:
    """How the gradients by positions, box and charges change as those move along `direction`."""
    positions, box, charges = at
    moved, stretched, charged = direction
    stretched = np.where(box.any(1, keepdims=True), stretched, 0)
    rates = [
        abs(moved).max(initial=0) / min(settings.lj.cutoff, 1),
        abs(np.linalg.pinv(box) @ stretched).max(),
        abs(charged).max(initial=0),
    ]
    if not np.isfinite(rates).all() or max(rates) == 0:
        return [np.full_like(each, 0 if np.isfinite(rates).all() else np.nan) for each in at]
    step = _STEP / max(rates)

    def gradients(h: float) -> list[Any]:
        x, cell = positions + h * moved, box + h * stretched
        arrays = {
            "forces": np.empty_like(x),
            "energies": np.empty(len(fields(Energies))),
            "virial": np.empty((3, 3)),
        }
        if by_charges:
            arrays["potentials"] = np.empty_like(charges)
        own = replace(system, charges=charges + h * charged, charge_limit=2 * system.charge_limit)
        _core.compute_nearby(own, settings, positions, box, x, cell, arrays)
        by_strain = strain_derivative(Result(arrays), settings)
        by_box = box_gradients(*map(torch.from_numpy, (cell, by_strain, x.T @ arrays["forces"])))
        return [-arrays["forces"], by_box.numpy(), arrays.get("potentials", 0 * charges)]

    return [(a - b) / (2 * step) for a, b in zip(gradients(step), gradients(-step), strict=True)]
