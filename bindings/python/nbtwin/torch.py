"""Electrostatics and the whole nonbonded energy, for PyTorch."""

import threading
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from ._coulomb import coulomb_energy
from ._engine import Engine
from ._errors import InputError
from ._numbers import real_array
from ._settings import Settings
from ._shutdown import exit_guard
from ._strain import for_strain, strain_derivative
from ._system import System

__all__ = ["Nonbonded", "coulomb_energy"]


class _Energy(torch.autograd.Function):
    """Returns the gradients too, so that a second derivative comes back here and is refused.

    `once_differentiable` would treat them as constants.
    """

    @staticmethod
    def forward(step: Any, positions: Any, box: Any, charges: Any) -> Any:
        return step(positions, box, charges)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*output[1:])
        ctx.devices = [getattr(value, "device", None) for value in inputs[1:]]

    @staticmethod
    def backward(ctx: Any, weight: Any, *second: Any) -> Any:
        if any(each is not None for each in second):
            raise NotImplementedError(
                "nbtwin's energy has no second derivative. If its inputs do not depend on your "
                "parameters, call loss.backward(inputs=list(model.parameters()))"
            )
        slopes = ctx.saved_tensors
        needs = zip(ctx.needs_input_grad[1:], slopes, strict=True)
        if weight is not None and any(needed and slope is None for needed, slope in needs):
            raise RuntimeError("nbtwin is asked for a gradient that its step did not compute")
        return None, *(
            None if weight is None or slope is None else (weight * slope).to(device)
            for slope, device in zip(slopes, ctx.devices, strict=True)
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise NotImplementedError("nbtwin's energy has no forward-mode derivative; use backward")


def _joined(value: Any, name: str) -> Any:
    """One tensor for a sequence that holds tensors, at any depth, since autograd sees no others."""
    if isinstance(value, float | int | str | dict | set) or hasattr(value, "__dlpack__"):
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


def _may_need_gradient(value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return False
    # Inside torch.func, `requires_grad` speaks only for the innermost transform.
    if torch._C._are_functorch_transforms_active():
        return bool(value.is_floating_point())
    return bool(torch.is_grad_enabled() and value.requires_grad)


def _box_gradient(positions: torch.Tensor, box: torch.Tensor, forces: Any, by_strain: Any) -> Any:
    """A strain moves the atoms with the box, so their share is taken out."""
    strain = by_strain + positions.double().T @ forces.double()
    edges = box.to(strain)
    if edges.ndim == 1:
        return strain.diagonal() / edges
    return torch.linalg.solve_triangular(edges.T, strain, upper=True)


class Nonbonded(torch.nn.Module):
    """The energy of a system, differentiable once in positions, charges and box.

    It computes where the positions are, with an engine for each device, made at first use. Without
    a `System.charge_limit`, charges may be as large as 4 e or twice the system's largest.
    """

    def __init__(self, system: System, settings: Settings | None = None) -> None:
        super().__init__()
        self._system = deepcopy(replace(system))
        self._settings = for_strain(Settings() if settings is None else deepcopy(settings))
        if not (system.charge_limit or system.perturbed_atoms or system.perturbed_pairs):
            self._system.charge_limit = 2 * float(abs(self._system.charges).max(initial=2))
        self._start()

    def forward(self, positions: torch.Tensor, box: Any, charges: Any = None) -> torch.Tensor:
        """The energy in kJ/mol, in the positions' precision.

        `positions` and `box` are as for `Engine.compute`. `charges` replace the system's for this
        call. The box and the charges may be lists of tensors. A box on the GPU makes
        the host wait.
        """
        if torch.compiler.is_compiling():
            return torch.compiler.disable(self._energy)(positions, box, charges)
        return self._energy(positions, box, charges)

    @exit_guard
    def _energy(self, positions: torch.Tensor, box: Any, charges: Any) -> torch.Tensor:
        if not isinstance(positions, torch.Tensor):
            raise InputError(f"positions must be a tensor, not {type(positions).__name__}")
        box, charges = _joined(box, "box"), _joined(charges, "charges")
        wanted = [_may_need_gradient(value) for value in (positions, box, charges)]
        return _Energy.apply(partial(self._step, wanted), positions, box, charges)[0]

    def _step(self, wanted: list[bool], positions: Any, box: Any, charges: Any) -> tuple[Any, ...]:
        by_positions, by_box, by_charges = wanted
        if isinstance(box, torch.Tensor):
            box = box.detach()
        with self._lock:
            engine = self._engine_on(positions.device)
            if charges is not None:
                self._recharged.add(engine)
                engine.set_charges(charges)
            elif engine in self._recharged:
                engine.set_charges(self._system.charges)
                self._recharged.remove(engine)
            result = engine.compute(
                positions, box, forces=by_positions or by_box, virial=by_box, potentials=by_charges
            )
        box_gradient = None
        if by_box:
            by_strain = strain_derivative(result, self._settings)
            box_gradient = _box_gradient(positions, box, result.forces, by_strain)
        return (
            result.energy.to(positions.dtype) if positions.is_floating_point() else result.energy,
            -result.forces if by_positions else None,
            box_gradient,
            result.potentials if by_charges else None,
        )

    def _engine_on(self, device: torch.device) -> Engine:
        if device not in self._engines:
            settings = self._settings
            if device.type == "cuda" and not settings.device:
                settings = replace(settings, device=str(device.index))
            elif device.type == "cpu" and settings.backend == "auto":
                settings = replace(settings, backend="cpu")
            self._engines[device] = Engine(self._system, settings)
        return self._engines[device]

    def _start(self) -> None:
        self._engines: dict[torch.device, Engine] = {}
        self._recharged: set[Engine] = set()
        self._lock = threading.Lock()  # Keeps a call's charges with its step.

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_engines": None, "_recharged": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._start()

    def extra_repr(self) -> str:
        return f"atoms={len(self._system.charges)}"
