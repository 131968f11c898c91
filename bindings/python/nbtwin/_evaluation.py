"""One call of `Nonbonded`: its step, and later its derivatives."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from ._arrays import library_of
from ._autograd import Gradients
from ._batch import Batch
from ._call import Call
from ._engine import Engine
from ._numbers import Floats, box_matrix, floats
from ._results import Result
from ._second_derivatives import box_gradients, gradients_along
from ._settings import Settings, on_device
from ._strain import strain_derivative
from ._system import System


class Runner:
    """An engine on one device."""

    def __init__(
        self, systems: list[System], is_batch: bool, settings: Settings, device: Any
    ) -> None:
        self.systems, self.settings = systems, on_device(settings, device)
        self.engine = (
            Batch(systems, self.settings) if is_batch else Engine(systems[0], self.settings)
        )
        self.sizes = [len(system.charges) for system in systems]
        self.charges = np.concatenate([system.charges for system in systems])
        with torch.inference_mode(False):
            self.zero = torch.zeros((), dtype=torch.float32, device=device)
            self.owners = (
                torch.tensor(np.repeat(range(len(systems)), self.sizes), device=device)
                if is_batch
                else None
            )
        self.is_recharged = False
        self.lock = threading.Lock()  # Keeps a call's charges and energies with its step.
        self._energies: dict[int, Tensor] = {}

    def step(self, positions: Tensor, box: Any, forces: bool, others: list[str]) -> Result[Tensor]:
        """`Engine.compute`, but the energies hold only until the next step on the stream.

        Arrays that keep their addresses let the engine replay its step.
        """
        engine, library = self.engine, library_of(positions)
        call = Call(engine._card, box, leader=library)
        positions = library.readable(positions, "positions")
        arrays: dict[str, Any] = {"energies": self._energies.get(call.stream)}
        if arrays["energies"] is None:
            shape = engine._total_shapes["energies"]
            arrays["energies"] = self._energies[call.stream] = library.empty(shape, None)
        if forces:
            arrays["forces"] = positions.new_empty(engine._atom_shapes["forces"])
        exported = {name: to_dlpack(array) for name, array in arrays.items()}
        if others:
            more, theirs = engine._outputs(call, library, positions, dict.fromkeys(others, True))
            arrays, exported = arrays | more, exported | theirs
        boxes = call.export_boxes(box, len(self.sizes))
        source = call.export(library, positions, "positions")
        engine._core.compute(source, boxes, exported, "all", False, call.stream)
        engine._end(call)
        return Result(arrays)


def _like(box: Tensor, gradients: Tensor) -> Tensor:
    """From one matrix for each system to the shape of the caller's box."""
    if box.ndim < 3:
        gradients = gradients.sum(0)
    return gradients.diagonal() if box.ndim == 1 else gradients


@dataclass(slots=True)
class Evaluation:
    """In a batch, a box that needs a gradient has a matrix for each system."""

    runner: Runner
    by_positions: bool
    by_box: bool
    by_charges: bool
    devices: tuple[Any, ...] = ()  # Of the box and the charges.

    def step(self, *inputs: Any) -> tuple[Any, ...]:
        positions, box, charges = inputs
        runner, engine = self.runner, self.runner.engine
        with runner.lock:
            if charges is not None or runner.is_recharged:
                runner.is_recharged = True
                engine.set_charges(runner.charges if charges is None else charges)
                runner.is_recharged = charges is not None
            others = ["virial"] * self.by_box + ["potentials"] * self.by_charges
            result = runner.step(positions, box, self.by_positions or self.by_box, others)
            energy = result.energy
            by_box = self._box_gradient(positions, box, result) if self.by_box else None
        if others:
            self.devices = getattr(box, "device", None), getattr(charges, "device", None)
        return (
            energy.to(positions.dtype) if positions.is_floating_point() else energy,
            result.forces if self.by_positions else None,
            by_box,
            result.potentials if self.by_charges else None,
        )

    def _box_gradient(self, positions: Tensor, box: Tensor, result: Any) -> Tensor:
        x, forces, owners = positions.double(), result.forces.double(), self.runner.owners
        by_strain = strain_derivative(result, self.runner.settings).reshape(-1, 3, 3)
        if owners is None:
            moments = x.T @ forces
        else:
            moments = torch.zeros_like(by_strain).index_add(
                0, owners, x[:, :, None] * forces[:, None]
            )
        boxes = (box.diag() if box.ndim == 1 else box).to(by_strain).reshape(-1, 3, 3)
        return _like(box, box_gradients(boxes, by_strain, moments))

    def weighted(self, weights: Tensor, gradients: Gradients) -> Gradients:
        forces, by_box, by_charges = gradients
        of_rows = of_boxes = of_atoms = weights
        if self.runner.owners is not None:
            of_atoms = weights.index_select(0, self.runner.owners)
            of_rows, of_boxes = of_atoms[:, None], weights[:, None, None]
        return (
            # One kernel, with the sign
            None if forces is None else torch.addcmul(self.runner.zero, of_rows, forces, value=-1),
            None if by_box is None else (of_boxes * by_box).to(self.devices[0]),
            None if by_charges is None else (of_atoms * by_charges).to(self.devices[1]),
        )

    def slopes(self, inputs: tuple[Any, ...], direction: Gradients) -> Gradients:
        runner = self.runner
        atoms, starts = len(runner.charges), np.cumsum(runner.sizes)[:-1]

        def by_system(x: Any, box: Any, charges: Any) -> list[list[Floats]]:
            boxes = np.broadcast_to(box_matrix(box, len(runner.sizes)), (len(runner.sizes), 3, 3))
            x = np.zeros((atoms, 3)) if x is None else floats(x, "positions", (atoms, 3))
            charges = np.zeros(atoms) if charges is None else floats(charges, "charges", (atoms,))
            parts = np.split(x, starts), boxes.copy(), np.split(charges, starts)
            return [list(each) for each in zip(*parts, strict=True)]

        positions, box, charges = inputs
        at = by_system(positions, box, runner.charges if charges is None else charges)
        slopes = []
        for k, along in enumerate(by_system(*direction)):
            settings = (
                runner.engine.settings_of(k)
                if isinstance(runner.engine, Batch)
                else runner.engine.settings
            )
            slopes.append(
                gradients_along(runner.systems[k], settings, at[k], along, self.by_charges)
            )
        by_x, by_box, by_charges = zip(*slopes, strict=True)
        return (
            positions.new_tensor(np.concatenate(by_x)) if self.by_positions else None,
            _like(box, positions.new_tensor(np.array(by_box), dtype=box.dtype))
            if self.by_box
            else None,
            positions.new_tensor(np.concatenate(by_charges)) if self.by_charges else None,
        )
