"""The direct Ewald sum as two PyTorch operators.

`ewald` returns the energies and their gradients by positions, charges, widths and cells. Those
gradients are outputs, so a loss on them comes back here, and `ewald_slopes` gives its gradient.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _core
from ._shutdown import exit_guard

_INPUTS = (
    "Tensor positions, Tensor charges, Tensor? widths, Tensor cells, Tensor? batch, "
    "Tensor? periodic, float accuracy, float prefactor"
)
_DIRECTION = "Tensor? of_positions, Tensor? of_charges, Tensor? of_widths, Tensor? of_cells"
_OUTPUTS = "(Tensor, Tensor, Tensor, Tensor, Tensor)"

_library = torch.library.Library("nbtwin", "DEF")
_library.define(f"ewald({_INPUTS}) -> {_OUTPUTS}", tags=[torch.Tag.pt2_compliant_tag])
_library.define(
    f"ewald_slopes({_INPUTS}, {_DIRECTION}) -> {_OUTPUTS}", tags=[torch.Tag.pt2_compliant_tag]
)


def _outputs(
    positions: Tensor, _charges: Tensor, widths: Tensor | None, cells: Tensor, *_rest: Any
) -> tuple[Tensor, ...]:
    atoms, systems = positions.shape[0], cells.shape[0]
    new = positions.new_empty
    return (
        new(systems),
        new(atoms, 3),
        new(atoms),
        new(0 if widths is None else atoms),
        new(systems, 3, 3),
    )


def _addresses(tensors: Sequence[Tensor | None]) -> list[int]:
    return [0 if tensor is None else tensor.data_ptr() for tensor in tensors]


@exit_guard
def _sum(*arguments: Any) -> tuple[Tensor, ...]:
    arguments = tuple(each.contiguous() if isinstance(each, Tensor) else each for each in arguments)
    positions, _, _, cells, batch, periodic, accuracy, prefactor, *direction = arguments
    outputs = _outputs(*arguments)
    on_gpu = positions.is_cuda
    scratch = []

    def allocate(size: int) -> int:
        scratch.append(positions.new_empty(size, dtype=torch.uint8))
        return int(scratch[0].data_ptr())

    system_of, is_periodic, energies = _addresses((batch, periodic, outputs[0]))
    _core.sum_ewald(
        positions.shape[0],
        cells.shape[0],
        positions.dtype == torch.float64,
        on_gpu,
        _addresses(arguments[:4]),
        system_of,
        is_periodic,
        accuracy,
        prefactor,
        0 if on_gpu else torch.get_num_threads(),
        energies,
        _addresses(outputs[1:]),
        _addresses(direction or [None] * 4),
        allocate,
        torch.cuda.current_stream(positions.device).cuda_stream if on_gpu else 0,
    )
    return outputs


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs[:6], *output[1:])
    ctx.numbers = inputs[6:]


def _backward(
    ctx: Any, weights: Tensor | None, *direction: Tensor | None
) -> tuple[Tensor | None, ...]:
    saved = ctx.saved_tensors
    inputs, gradients = saved[:6], saved[6:]
    needs = ctx.needs_input_grad[:4]
    results: list[Tensor | None] = [None] * 8
    if weights is not None:
        batch = inputs[4]
        if any(needs[:3]):
            of_atoms = weights if batch is None else weights.index_select(0, batch)
        for k, needed in enumerate(needs):
            if needed:
                factor = (
                    weights[:, None, None] if k == 3 else of_atoms[:, None] if k == 0 else of_atoms
                )
                results[k] = factor * gradients[k]
    if any(each is not None for each in direction):
        slopes = torch.ops.nbtwin.ewald_slopes(*inputs, *ctx.numbers, *direction)[1:]
        for k, needed in enumerate(needs):
            if needed:
                first = results[k]
                results[k] = slopes[k] if first is None else first + slopes[k]
    return tuple(results)


def _refuse_third(*_arguments: Any) -> None:
    raise NotImplementedError("nbtwin's Coulomb energy has two derivatives, but no third")


for _name in "ewald", "ewald_slopes":
    _library.impl(_name, _sum, "CPU")
    _library.impl(_name, _sum, "CUDA")
    torch.library.register_fake(f"nbtwin::{_name}", _outputs, lib=_library)
torch.library.register_autograd("nbtwin::ewald", _backward, setup_context=_remember, lib=_library)
torch.library.register_autograd("nbtwin::ewald_slopes", _refuse_third, lib=_library)
