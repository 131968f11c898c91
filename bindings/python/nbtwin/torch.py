"""The nonbonded energy as a PyTorch module."""

import threading
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from ._engine import Engine
from ._errors import InputError
from ._settings import Settings
from ._system import System

__all__ = ["Nonbonded"]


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
        return None, *(
            None if weight is None or slope is None else (weight * slope).to(device)
            for slope, device in zip(ctx.saved_tensors, ctx.devices, strict=True)
        )


def _box_gradient(positions: torch.Tensor, box: torch.Tensor, forces: Any, virial: Any) -> Any:
    """The virial is half the derivative by a strain, which moves the atoms with the box."""
    strain = 2 * virial + positions.double().T @ forces.double()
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
        self._settings = Settings() if settings is None else deepcopy(settings)
        if not (system.charge_limit or system.perturbed_atoms or system.perturbed_pairs):
            self._system.charge_limit = 2 * float(abs(self._system.charges).max(initial=2))
        self._start()

    def forward(
        self, positions: torch.Tensor, box: Any, charges: torch.Tensor | None = None
    ) -> torch.Tensor:
        """The energy in kJ/mol, in the positions' precision.

        `positions` and `box` are as for `Engine.compute`. `charges` replace the system's for this
        call. A box on the GPU makes the host wait.
        """
        if torch.compiler.is_compiling():
            return torch.compiler.disable(self._energy)(positions, box, charges)
        return self._energy(positions, box, charges)

    def _energy(self, positions: torch.Tensor, box: Any, charges: Any) -> torch.Tensor:
        if not isinstance(positions, torch.Tensor):
            raise InputError(f"positions must be a tensor, not {type(positions).__name__}")
        wanted = [
            torch.is_grad_enabled() and getattr(value, "requires_grad", False)
            for value in (positions, box, charges)
        ]
        coulomb, lj = self._settings.coulomb, self._settings.lj
        if wanted[1] and (
            lj.dispersion_correction != "none" or coulomb.pme.gromacs_background_virial
        ):
            raise InputError(
                "the box has no gradient with a dispersion correction or "
                "gromacs_background_virial, since the virial is then not the energy's derivative"
            )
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
        return (
            result.energy.to(positions.dtype) if positions.is_floating_point() else result.energy,
            -result.forces if by_positions else None,
            _box_gradient(positions, box, result.forces, result.virial) if by_box else None,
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
