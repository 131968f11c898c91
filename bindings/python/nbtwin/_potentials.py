"""Pair potentials as tables."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from . import _core
from ._numbers import Floats, floats
from ._record import Record


@dataclass(slots=True, eq=False, init=False, repr=False)
class PairTable(Record):
    """Any potential between two types, given at some distances and joined by cubic splines.

    Below the first distance the force stays as it is there. Past the last, which must reach the LJ
    cut-off, the dispersion correction takes it to fall as r^-6.
    """

    types: tuple[int, int]
    distances: Floats
    """At least four, ascending, at any spacing."""
    energies: Floats
    forces: Floats
    """-dV/dr; if there are none, they come from the energies."""
    accuracy: float
    """The kernels' force stays within this share of the largest force nearby, or of 1 kJ/mol/nm."""

    def __init__(
        self,
        types: tuple[int, int],
        distances: ArrayLike,
        energies: ArrayLike,
        forces: ArrayLike = (),
        accuracy: float = 1e-5,
    ) -> None:
        self.types = types
        self.distances = floats(distances, "distances", (None,))
        self.energies = floats(energies, "energies", (None,))
        self.forces = floats(forces, "forces", (None,))
        self.accuracy = accuracy

    def __repr__(self) -> str:
        return f"<nbtwin.PairTable of the types {self.types}, with {len(self.distances)} points>"


def tabulate(
    types: tuple[int, int],
    energy: Callable[[float], float],
    first: float,
    last: float,
    accuracy: float = 1e-5,
) -> PairTable:
    """A table of `energy(r)` from `first` to `last`, with as many points as `accuracy` needs."""
    return _core.tabulate(types, energy, first, last, accuracy)
