"""Many systems in one step."""

from collections.abc import Iterable

import numpy as np

from ._engine import Engine, checked
from ._errors import InputError
from ._settings import Lambdas, Settings
from ._shutdown import exit_guard
from ._system import System


class Batch(Engine):
    """An engine of independent systems, each with its own atoms, box, lambdas, lists and totals.

    In every array the atoms of one system follow those of the last. `box` is one for all, or has
    the shape (systems, 3, 3). A system that is listed more than once, as in `[system] * 8`, has
    replicas, which share its topology and its tuning.
    """

    def __init__(self, systems: Iterable[System], settings: Settings | None = None) -> None:
        if not isinstance(systems, Iterable):
            raise InputError(f"systems must be a list of them, not {type(systems).__name__}")
        systems = list(systems)
        distinct = {id(system): system for system in systems}
        numbers = {key: number for number, key in enumerate(distinct)}
        order = np.array([numbers[id(system)] for system in systems], dtype=np.int32)
        self._open([checked(system) for system in distinct.values()], order, settings)

    def __len__(self) -> int:
        return self._systems

    @exit_guard
    def set_parameters(self, system: System, index: int | None = None) -> None:
        """As for an engine, for one system or else for all."""
        self._core.set_parameters(checked(system), index, self._stream())

    def set_lambdas(self, lambdas: Lambdas, index: int | None = None) -> None:
        """The state of the following steps, for one system or else for all."""
        self._core.set_lambdas(lambdas, index)

    def settings_of(self, index: int) -> Settings:
        """`settings` is that of the first."""
        return self._core.settings(index)

    def __repr__(self) -> str:
        return f"<nbtwin.Batch of {len(self)} systems on {self.info.device}>"
