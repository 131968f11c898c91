"""The caller's numbers as NumPy arrays, or an error that names the argument."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int32]
Shape = tuple[int | None, ...]


def refuse_gradient(tensor: Any, name: str) -> None:
    """For a PyTorch tensor whose numbers are about to be read past autograd."""
    torch = sys.modules["torch"]
    if (tensor.requires_grad and torch.is_grad_enabled()) or torch.autograd.forward_ad.unpack_dual(
        tensor
    ).tangent is not None:
        raise InputError(
            f"{name} requires a gradient, which would be lost; detach it, or use nbtwin.torch"
        )


def _tensors_read(value: Any, name: str) -> Any:
    """A list or tuple, with arrays in place of the PyTorch tensors in it."""
    if isinstance(value, list | tuple):
        return [
            each if isinstance(each, float | int) else _tensors_read(each, name) for each in value
        ]
    return real_array(value, name) if isinstance(value, sys.modules["torch"].Tensor) else value


def real_array(value: Any, name: str) -> NDArray[Any]:
    """Copies nothing that is in host memory already."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        refuse_gradient(value, name)
        value = value.detach().cpu()
    elif torch and isinstance(value, list | tuple):
        value = _tensors_read(value, name)
    elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):  # CuPy
        value = value.get()
    elif hasattr(value, "value_in_unit") or np.ma.is_masked(value):
        # NumPy would drop the unit or the mask without a word.
        raise InputError(f"{name} must hold plain numbers, with no unit or mask")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _shaped(value: Any, name: str, shape: Shape) -> NDArray[Any]:
    array = real_array(value, name)
    if array.shape == (0,) and shape[0] is None:
        array = array.reshape([length or 0 for length in shape])
    if array.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    ):
        needed = str(shape).replace("None", "n")
        raise InputError(f"{name} has the shape {array.shape}; it must be {needed}")
    return array


def floats(value: Any, name: str, shape: Shape) -> Floats:
    """A contiguous copy. A length of None in `shape` allows any."""
    return np.array(_shaped(value, name, shape), dtype=np.float64, order="C")


def integers(value: Any, name: str, shape: Shape) -> Integers:
    """The same for whole numbers, which may come as floats."""
    array = _shaped(value, name, shape)
    with np.errstate(invalid="ignore"):
        result = np.array(array, dtype=np.int32, order="C")
    wrong = array[result != array]
    if wrong.size:
        raise InputError(f"{name} holds {wrong[0]}, which is not an integer of 32 bits")
    return result


def check_box_shape(shape: tuple[int, ...], systems: int) -> None:
    if shape not in ((3,), (3, 3), (systems, 3, 3)):
        raise InputError(f"box has the shape {shape}; it must be (3,), (3, 3) or ({systems}, 3, 3)")


def box_matrix(box: Any, systems: int = 1) -> Floats:
    """The rows a, b and c, from themselves, from three edges, or from None for no box."""
    if box is None:
        return np.zeros((3, 3))
    array = real_array(box, "box")
    check_box_shape(array.shape, systems)
    return np.array(np.diag(array) if array.ndim == 1 else array, dtype=np.float64, order="C")
