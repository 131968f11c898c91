"""Ties an energy and its derivatives into autograd.

The gradients are outputs beside the energy, so a loss on them comes back here.
"""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor

Gradients = tuple[Tensor | None, ...]
Product = Callable[[tuple[Any, ...], Gradients], Gradients]


class Evaluation(Protocol):
    def step(self, *inputs: Any) -> tuple[Any, ...]:
        """The energies, and for each input their gradient or None; for the first, its negative."""

    def weighted(self, weights: Tensor, gradients: Gradients) -> Gradients:
        """The gradients of the sum of the energies times these weights."""

    def slopes(self, inputs: tuple[Any, ...], direction: Gradients) -> Gradients:
        """The gradient of the sum of the step's gradients times `direction`."""


def _refuse_forward_mode(_ctx: Any, *_tangents: Any) -> Any:
    raise NotImplementedError("nbtwin's energy has no forward-mode derivative; use backward")


def refuse_third(*_arguments: Any) -> Any:
    raise NotImplementedError("nbtwin's energy has two derivatives, but no third")


class _NoThird(torch.autograd.Function):
    """A zero that depends on the inputs. Autograd comes here only for a third derivative."""

    @staticmethod
    def forward(*inputs: Any) -> Any:
        return torch.zeros(())

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    backward = jvp = staticmethod(refuse_third)


class _HessianTimes(torch.autograd.Function):
    """It is linear in the direction, and symmetric."""

    @staticmethod
    def forward(product: Product, count: int, *values: Any) -> Any:
        return tuple(product(values[:count], values[count:]))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.product, count = inputs[:2]
        ctx.inputs, ctx.direction = inputs[2 : 2 + count], inputs[2 + count :]

    @staticmethod
    def backward(ctx: Any, *weights: Any) -> Any:
        slopes = hessian_times(ctx.product, ctx.inputs, weights)
        pairs = zip(slopes, ctx.direction, strict=True)
        return *[None] * (2 + len(ctx.inputs)), *(None if d is None else s for s, d in pairs)

    jvp = staticmethod(refuse_third)


def hessian_times(product: Product, inputs: tuple[Any, ...], direction: Gradients) -> Gradients:
    """Calls `product(inputs, direction)`, with a derivative by the direction."""
    if not (torch.is_grad_enabled() or is_transformed()):
        return product(inputs, direction)
    zero = _NoThird.apply(*inputs)
    slopes = _HessianTimes.apply(product, len(inputs), *inputs, *direction)
    return tuple(None if each is None else each + zero for each in slopes)


def _versions(values: tuple[Any, ...]) -> list[int]:
    return [
        each._version for each in values if isinstance(each, Tensor) and not each.is_inference()
    ]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Any, ...]) -> None:
    ctx.set_materialize_grads(False)
    # The first derivative needs no input, so it stays possible after one has been changed in place.
    ctx.step = inputs[0], inputs[1:], _versions(inputs)
    ctx.save_for_backward(*output[1:])


def _backward(
    ctx: Any, weights: Tensor | None, of_forces: Tensor | None, *of_others: Tensor | None
) -> Any:
    evaluation, inputs, versions = ctx.step
    results = (None,) * 3 if weights is None else evaluation.weighted(weights, ctx.saved_tensors)
    if of_forces is None and of_others[0] is None and of_others[1] is None:
        return None, *results
    if _versions(inputs) != versions:
        raise RuntimeError("a second derivative needs inputs that have been modified in place")
    direction = None if of_forces is None else -of_forces, *of_others
    slopes = hessian_times(evaluation.slopes, inputs, direction)
    return None, *(
        None if b is None else b.to(given.device) if a is None else a + b.to(given.device)
        for a, b, given in zip(results, slopes, inputs, strict=True)
    )


class _Transformable(torch.autograd.Function):
    """The form for torch.func. PyTorch inspects its signature at each call, which is slow."""

    @staticmethod
    def forward(evaluation: Evaluation, *inputs: Any) -> Any:
        return evaluation.step(*inputs)

    @staticmethod
    def backward(ctx: Any, *weights: Any) -> Any:
        for needed, gradient in zip(ctx.needs_input_grad[1:], ctx.saved_tensors, strict=True):
            if needed and gradient is None:
                raise RuntimeError("nbtwin is asked for a gradient that its step did not compute")
        return _backward(ctx, *weights)

    setup_context = staticmethod(_remember)
    jvp = staticmethod(_refuse_forward_mode)


class _Plain(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, evaluation: Evaluation, *inputs: Any) -> Any:
        output = evaluation.step(*inputs)
        _remember(ctx, (evaluation, *inputs), output)
        return output

    backward = staticmethod(_backward)
    jvp = staticmethod(_refuse_forward_mode)


def is_transformed() -> bool:
    """Whether this runs inside torch.func."""
    return bool(torch._C._are_functorch_transforms_active())


def may_need_gradient(value: Any) -> bool:
    if not isinstance(value, Tensor):
        return False
    # Inside torch.func, `requires_grad` speaks only for the innermost transform.
    if is_transformed():
        return bool(value.is_floating_point())
    return bool(value.requires_grad and torch.is_grad_enabled())


def energies(evaluation: Evaluation, *inputs: Any) -> Tensor:
    return (_Transformable if is_transformed() else _Plain).apply(evaluation, *inputs)[0]
