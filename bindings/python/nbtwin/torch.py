"""Electrostatics and the whole nonbonded energy, for PyTorch."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from . import _autograd
from ._coulomb import coulomb_energy
from ._engine import checked
from ._errors import InputError
from ._evaluation import Evaluation, Runner
from ._numbers import check_box_shape, real_array
from ._settings import Settings
from ._shutdown import exit_guard
from ._strain import for_strain
from ._system import System

__all__ = ["Nonbonded", "coulomb_energy"]

# Engines are kept for so many devices and numbers of frames.
_KEPT_ENGINES = 4


def _joined(value: Any, name: str) -> Any:
    """One tensor for a sequence that holds tensors, at any depth, since autograd sees no others."""
    if (
        value is None
        or hasattr(value, "__dlpack__")
        or isinstance(value, float | int | str | dict | set)
    ):
        return value
    try:
        items = list(value)
    except TypeError:
        return value
    parts = [_joined(each, name) for each in items]
    tensor = next((each for each in parts if isinstance(each, torch.Tensor)), None)
    if tensor is None:
        return value
    parts = [
        each if isinstance(each, torch.Tensor) else torch.tensor(real_array(each, name))
        for each in parts
    ]
    if any(each.is_complex() or each.dtype == torch.bool for each in parts):
        raise InputError(f"{name} must hold real numbers")
    try:
        return torch.stack([each.to(tensor.device, torch.float64) for each in parts])
    except RuntimeError as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from None


def _with_room_for_charges(system: System) -> System:
    system = deepcopy(checked(system))
    if not (system.charge_limit or system.perturbed_atoms or system.perturbed_pairs):
        system.charge_limit = 2 * float(abs(system.charges).max(initial=2))
    return system


class Nonbonded(torch.nn.Module):
    """The energy of a system, or of each in a list, with two derivatives in all its inputs.

    It computes where the positions are, with an engine for each device, made at first use. Without
    a `System.charge_limit`, charges may be as large as 4 e or twice the system's largest.
    """

    def __init__(self, system: System | Iterable[System], settings: Settings | None = None) -> None:
        super().__init__()
        self._is_batch = isinstance(system, Iterable)
        systems = list(system) if isinstance(system, Iterable) else [system]
        distinct = {id(each): each for each in systems}
        copies = {key: _with_room_for_charges(each) for key, each in distinct.items()}
        self._systems = [copies[id(each)] for each in systems]
        self._settings = for_strain(Settings() if settings is None else deepcopy(settings))
        self._runners: dict[tuple[torch.device, int | None], Runner] = {}

    def forward(self, positions: torch.Tensor, box: Any, charges: Any = None) -> torch.Tensor:
        """The energy in kJ/mol, in the positions' precision; from a batch, one for each system.

        `positions` and `box` are as for `Engine.compute` and `Batch`. Positions of the shape
        (frames, atoms, 3) are a batch of one system's frames. `charges` replace the system's for
        this call. The box and the charges may be lists of tensors. A box on the GPU makes the host
        wait.
        """
        if torch.compiler.is_compiling():
            return torch.compiler.disable(self._energy)(positions, box, charges)
        return self._energy(positions, box, charges)

    @exit_guard
    def _energy(self, positions: torch.Tensor, box: Any, charges: Any) -> torch.Tensor:
        if not isinstance(positions, torch.Tensor):
            raise InputError(f"positions must be a tensor, not {type(positions).__name__}")
        box, charges = _joined(box, "box"), _joined(charges, "charges")
        frames = None
        if positions.ndim == 3 and not self._is_batch:
            frames = len(positions)
            positions, charges = self._flattened(positions, charges)
        runner = self._runner(positions.device, frames)
        by_box = _autograd.may_need_gradient(box)
        if by_box and runner.owners is not None:
            check_box_shape(tuple(box.shape), len(runner.sizes))
            box = (box.diag() if box.ndim == 1 else box).expand(len(runner.sizes), 3, 3)
        evaluation = Evaluation(
            runner,
            _autograd.may_need_gradient(positions),
            by_box,
            _autograd.may_need_gradient(charges),
        )
        return _autograd.energies(evaluation, positions, _own_copy(box), _own_copy(charges))

    def _flattened(self, positions: torch.Tensor, charges: Any) -> tuple[torch.Tensor, Any]:
        frames, atoms = len(positions), len(self._systems[0].charges)
        if positions.shape[1:] != (atoms, 3):
            raise InputError(
                f"positions has the shape {tuple(positions.shape)}, "
                f"but the system needs (frames, {atoms}, 3)"
            )
        if charges is not None:
            if not isinstance(charges, torch.Tensor):
                charges = torch.tensor(real_array(charges, "charges"))
            if charges.shape not in ((atoms,), (frames, atoms)):
                raise InputError(
                    f"charges has the shape {tuple(charges.shape)}; "
                    f"it must be ({atoms},) or ({frames}, {atoms})"
                )
            charges = charges.expand(frames, atoms).flatten()
        return positions.flatten(0, 1), charges

    def _runner(self, device: torch.device, frames: int | None) -> Runner:
        runners = self._runners
        runner = runners.pop((device, frames), None)
        if runner is None:
            for oldest in list(runners)[: 1 - _KEPT_ENGINES]:
                runners.pop(oldest, None)
            systems = self._systems * (1 if frames is None else frames)
            runner = Runner(systems, self._is_batch or frames is not None, self._settings, device)
        runners[device, frames] = runner
        return runner

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_runners": {}}

    def extra_repr(self) -> str:
        atoms = sum(len(system.charges) for system in self._systems)
        return (
            f"systems={len(self._systems)}, atoms={atoms}" if self._is_batch else f"atoms={atoms}"
        )


def _own_copy(value: Any) -> Any:
    """Of an array that autograd does not watch, which may change before a second derivative."""
    return value.copy() if isinstance(value, np.ndarray) else value
