"""The base of the package's plain values."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np


def _rebuild(cls: type["Record"], members: dict[str, Any]) -> "Record":
    return cls(**members)


def _equal(a: object, b: object) -> bool:
    if isinstance(a, np.ndarray | tuple) or isinstance(b, np.ndarray | tuple):
        return np.array_equal(np.asarray(a), np.asarray(b))
    return a == b


@dataclass(slots=True, eq=False)
class Record:
    """Compares by value, arrays too. A pickle names its fields, so later releases can read it."""

    def _members(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record) or type(other) is not type(self):
            return NotImplemented
        return all(map(_equal, self._members().values(), other._members().values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self._members())
