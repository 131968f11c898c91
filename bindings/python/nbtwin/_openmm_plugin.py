"""Loads the library behind `nbtwin.openmm`, and calls it."""

import ctypes
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

from . import _core
from ._errors import InputError

_Give = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p)
_TEXTS = {"error", "place", "name", "verdict", "detail"}


def _warn(message: bytes) -> None:
    """OpenMM's wrapper stands between this and the caller's line."""
    warnings.warn(f"nbtwin: {message.decode(errors='backslashreplace')}", stacklevel=3)


_warning_handler = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(_warn)


def _load() -> ctypes.PyDLL:
    try:
        from openmm import version
    except ImportError as error:
        raise ImportError(
            f"nbtwin.openmm needs OpenMM 8.6 ({error}); run `pip install 'openmm==8.6.*'`"
        ) from error
    if not version.short_version.startswith("8.6."):
        raise ImportError(
            f"nbtwin.openmm works with OpenMM 8.6 alone, but this is {version.short_version}; "
            "run `pip install 'openmm==8.6.*'` or `conda install -c conda-forge openmm=8.6`"
        )
    file = Path(_core.__file__).parent / "lib" / "libnbtwin_openmm.so"
    if not file.is_file():
        raise ImportError(
            "this nbtwin was built without OpenMM's headers; with OpenMM 8.6 installed, build it "
            "again by `pip install --no-build-isolation`"
        )
    try:
        # It keeps the GIL, so no other thread changes a System, or ends the process, meanwhile.
        library = ctypes.PyDLL(str(file))
    except OSError as error:
        raise ImportError(f"nbtwin.openmm does not fit this build of OpenMM: {error}") from error
    library.nbtwin_openmm_start.restype = None
    library.nbtwin_openmm_start(_warning_handler)
    return library


_library = _load()


def call(function: str, subject: Any, *arguments: Any) -> dict[str, list[Any]]:
    """Runs the function on one of OpenMM's objects, and returns what it gives, by kind."""
    given: dict[str, list[Any]] = defaultdict(list)

    def take(name: bytes, address: int) -> None:
        kind = name.decode()
        if kind in _TEXTS:
            given[kind].append(ctypes.string_at(address).decode(errors="backslashreplace"))
        else:
            given[kind].append(_core.copy_at(kind, address))

    entry = getattr(_library, f"nbtwin_openmm_{function}")
    entry.restype = None
    entry(_Give(take), ctypes.c_void_p(int(subject.this)), *arguments)
    for message in given["error"]:
        raise InputError(message.removeprefix("nbtwin: "))
    return given
