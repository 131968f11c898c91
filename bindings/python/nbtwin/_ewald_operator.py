"""The direct Ewald sum as two PyTorch operators.

`ewald` returns the energies and their gradients by positions, charges, widths and cells. Those
gradients are outputs, so a loss on them comes back here, and `ewald_slopes` gives its gradient.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _core
from ._arrays import current_stream
from ._autograd import Gradients, hessian_times, is_transformed, refuse_third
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
        not direction,  # Slopes are taken where the energies have been, which checked the input.
        allocate,
        current_stream(torch, positions.get_device()) if on_gpu else 0,
    )
    return outputs


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs[:6], *output[1:])
    ctx.save_for_forward(*inputs[:6])
    ctx.numbers = inputs[6:]


def _is_one_number(weights: Tensor) -> bool:
    """As from the sum of the energies."""
    is_plain = type(weights) is Tensor and not (weights.requires_grad or is_transformed())
    return is_plain and weights.stride() == (0,) and len(weights) > 0


def _backward(
    ctx: Any, weights: Tensor | None, *direction: Tensor | None
) -> tuple[Tensor | None, ...]:
    saved = ctx.saved_tensors
    inputs, gradients = saved[:6], saved[6:]
    needs = ctx.needs_input_grad[:4]
    results: list[Tensor | None] = [None] * 8
    if weights is not None and _is_one_number(weights):
        factor = weights[0]
        results[:4] = [factor * gradients[k] if needs[k] else None for k in range(4)]
    elif weights is not None:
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
        slopes = hessian_times(_product, (*inputs, *ctx.numbers), direction)
        for k, needed in enumerate(needs):
            if needed:
                first = results[k]
                results[k] = slopes[k] if first is None else first + slopes[k]
    return tuple(results)


def _product(inputs: tuple[Any, ...], direction: Gradients) -> Gradients:
    if inputs[2] is None:  # No widths, so their direction is empty.
        direction = *direction[:2], None, direction[3]
    with torch._C._AutoDispatchBelowAutograd():  # `hessian_times` has seen to the derivatives.
        return tuple(torch.ops.nbtwin.ewald_slopes.default(*inputs, *direction)[1:])


def _tangents(ctx: Any, *direction: Tensor | None) -> Any:
    return (_Slopes.apply if is_transformed() else torch.ops.nbtwin.ewald_slopes.default)(
        *ctx.saved_tensors[:6], *ctx.numbers, *direction[:4]
    )


# An operator's own rule serves a compiler, but neither torch.func nor forward mode.


class _Plain(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():  # The operator's own rule would only take time.
            output = torch.ops.nbtwin.ewald.default(*inputs)
        _remember(ctx, inputs, output)
        return output

    backward = staticmethod(_backward)
    jvp = staticmethod(_tangents)


class _Transformable(_Plain):
    """PyTorch inspects this form's signature at each call, which is slow."""

    @staticmethod
    def forward(*inputs: Any) -> Any:
        return torch.ops.nbtwin.ewald.default(*inputs)

    setup_context = staticmethod(_remember)


class _Slopes(torch.autograd.Function):
    @staticmethod
    def forward(*inputs: Any) -> Any:
        return torch.ops.nbtwin.ewald_slopes.default(*inputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    backward = jvp = staticmethod(refuse_third)


def ewald(*inputs: Any) -> Tensor:
    """The energies, from the operator's inputs."""
    if torch.compiler.is_compiling():
        return torch.ops.nbtwin.ewald.default(*inputs)[0]
    return (_Transformable if is_transformed() else _Plain).apply(*inputs)[0]


for _name in "ewald", "ewald_slopes":
    _library.impl(_name, _sum, "CPU")
    _library.impl(_name, _sum, "CUDA")
    torch.library.register_fake(f"nbtwin::{_name}", _outputs, lib=_library)
torch.library.register_autograd("nbtwin::ewald", _backward, setup_context=_remember, lib=_library)
torch.library.register_autograd("nbtwin::ewald_slopes", refuse_third, lib=_library)
