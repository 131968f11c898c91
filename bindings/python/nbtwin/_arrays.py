"""Array libraries: how each one's arrays are read, made and ordered on CUDA streams."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from ._errors import InputError
from ._numbers import real_array, refuse_gradient

# DLPack's numbers.
_CUDA_MEMORY = (2, 13)
_NO_ORDERING = -1
_DEFAULT_STREAM = 1


def _capsule(array: Any, stream: int | None) -> Any:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # Before DLPack 1.0
        return array.__dlpack__(stream=stream)


def _fits(shape: tuple[int, ...], strides: tuple[int, ...], item: int) -> bool:
    """Whether the engine can read this layout in place."""
    if len(shape) != 2:
        return strides == (item,)
    return strides[1] == item and strides[0] >= 3 * item and strides[0] % item == 0


class Library:
    """NumPy, and whatever converts to it."""

    card: int | None = None
    """The CUDA device that holds the arrays."""

    def stream(self) -> int | None:
        """The stream that the library now queues work on, if that is known."""
        return None

    def scope(self) -> AbstractContextManager[object]:
        """Makes the card current."""
        return nullcontext()

    def readable(self, value: Any, name: str) -> Any:
        """The array itself or, if the engine cannot read that in place, a copy."""
        array = real_array(value, name)
        if array.dtype not in (np.float32, np.float64):
            return array.astype(np.float64, order="C")
        if array.flags.aligned and _fits(array.shape, array.strides, array.itemsize):
            return array
        return array.copy()

    def matrices(self, box: Any) -> Any | None:
        """A box on a GPU as contiguous rows there, or None if it must pass through the host."""
        return None

    def check_writable(self, array: Any, name: str) -> None:
        if not isinstance(array, np.ndarray):
            raise InputError(f"{name} is written to, so it must be a NumPy, PyTorch or CuPy array")

    def written(self, array: Any) -> None:
        """Tells the library that the array has changed."""

    def export(self, array: Any, stream: int) -> Any:
        """What `_core` takes, with the library's work on it ordered before `stream`."""
        if self.card is None:
            return array
        with self.scope():
            return _capsule(
                array, _NO_ORDERING if stream == self.stream() else stream or _DEFAULT_STREAM
            )

    def empty(self, shape: tuple[int, ...], like: Any | None) -> Any:
        """An array for an output, in the precision of `like` or else float64."""
        return np.empty(shape, np.float64 if like is None else like.dtype)

    @property
    def maker(self) -> "Library":
        """The library of the arrays that `empty` makes."""
        return self

    def finish(self, array: Any) -> Any:
        """An array from `empty`, after the step, as the caller gets it."""
        return array


NUMPY = Library()


def _refuse_trace(torch: Any) -> None:
    """That of `torch.jit.trace`, or of `make_fx` and what builds on it."""
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if torch.jit.is_tracing() or (proxies and proxies.get_innermost_proxy_mode()):
        raise NotImplementedError(
            "a trace cannot record nbtwin's step, and would lose its result or its gradient; "
            "use torch.compile, or call nbtwin outside the trace"
        )


def current_stream(torch: Any, card: int) -> int:
    """As PyTorch's own compiler asks for it; the public way takes several microseconds."""
    return int(torch._C._cuda_getCurrentRawStream(card))


class Torch(Library):
    def __init__(self, torch: Any, device: Any) -> None:
        if device.type not in ("cpu", "cuda"):
            raise InputError(f"a tensor is on {device}; nbtwin takes those on cpu and cuda")
        self._torch = torch
        self._device = device
        self.card = device.index if device.type == "cuda" else None

    def stream(self) -> int | None:
        if self.card is None:
            return None
        return current_stream(self._torch, self.card)

    def scope(self) -> AbstractContextManager[object]:
        scope: AbstractContextManager[object] = self._torch.cuda.device(self.card)
        return scope

    def readable(self, value: Any, name: str) -> Any:
        torch = self._torch
        if value.is_complex() or value.dtype == torch.bool or value.layout != torch.strided:
            raise InputError(f"{name} must be a dense tensor of real numbers")
        refuse_gradient(value, name)
        tensor = value.resolve_neg()
        if tensor.dtype not in (torch.float32, torch.float64):
            tensor = tensor.to(torch.float32 if tensor.is_floating_point() else torch.float64)
        return tensor if _fits(tensor.shape, tensor.stride(), 1) else tensor.contiguous()

    def matrices(self, box: Any) -> Any | None:
        if self.card is None:
            return None
        box = self.readable(box, "box")
        return box.diag() if box.ndim == 1 else box.contiguous()

    def export(self, array: Any, stream: int) -> Any:
        if self.card is None or stream == self.stream():
            return self._torch.to_dlpack(array)
        return super().export(array.detach(), stream)

    def check_writable(self, array: Any, name: str) -> None:
        if array.requires_grad:
            raise InputError(f"{name} is written to, so it must not require a gradient")

    def written(self, array: Any) -> None:
        if not array.is_inference():
            self._torch.autograd.graph.increment_version(array)

    def empty(self, shape: tuple[int, ...], like: Any | None) -> Any:
        dtype = self._torch.float64 if like is None else like.dtype
        return self._torch.empty(shape, dtype=dtype, device=self._device)


class Cupy(Library):
    def __init__(self, cupy: Any, card: int) -> None:
        self._cupy = cupy
        self.card = card

    def stream(self) -> int | None:
        return int(self._cupy.cuda.get_current_stream(self.card).ptr)

    def scope(self) -> AbstractContextManager[object]:
        scope: AbstractContextManager[object] = self._cupy.cuda.Device(self.card)
        return scope

    def readable(self, value: Any, name: str) -> Any:
        if value.dtype.kind not in "fiu":
            raise InputError(f"{name} must hold real numbers, not {value.dtype}")
        known = value.dtype in (np.float32, np.float64)
        if known and _fits(value.shape, value.strides, value.itemsize):
            return value
        with self.scope():
            return value.astype(value.dtype if known else np.float64, order="C")

    def matrices(self, box: Any) -> Any | None:
        box = self.readable(box, "box")
        with self.scope():
            return self._cupy.diag(box) if box.ndim == 1 else self._cupy.ascontiguousarray(box)

    def check_writable(self, array: Any, name: str) -> None:
        pass

    def empty(self, shape: tuple[int, ...], like: Any | None) -> Any:
        with self.scope():
            return self._cupy.empty(shape, np.float64 if like is None else like.dtype)


class Foreign(Library):
    """Any other library with DLPack, such as JAX.

    Its arrays may be immutable and its streams are unknown, so outputs pass through the host.
    """

    def __init__(self, array: Any) -> None:
        memory, number = array.__dlpack_device__()
        self.card = int(number) if memory in _CUDA_MEMORY else None
        self._device = getattr(array, "device", None)
        has_namespace = hasattr(array, "__array_namespace__")
        self._namespace = array.__array_namespace__() if has_namespace else None

    def readable(self, value: Any, name: str) -> Any:
        if self.card is not None:
            return value
        return super().readable(
            value if hasattr(value, "__array__") else np.from_dlpack(value), name
        )

    def empty(self, shape: tuple[int, ...], like: Any | None) -> Any:
        single = like is not None and str(getattr(like, "dtype", "")).endswith("float32")
        return np.empty(shape, np.float32 if single else np.float64)

    @property
    def maker(self) -> Library:
        return NUMPY

    def finish(self, array: Any) -> Any:
        if self._namespace is None:
            return array
        return self._namespace.asarray(array, device=self._device)


_torch_on = cache(Torch)


def library_of(value: Any) -> Library:
    """Imports none: a library that is not loaded has made no array."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return NUMPY
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        _refuse_trace(torch)
        return _torch_on(torch, value.device)
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return Cupy(cupy, value.device.id)
    return Foreign(value)
