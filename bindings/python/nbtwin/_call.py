"""The arrays of one call into the engine, on one stream."""

from typing import Any

from ._arrays import Library, library_of
from ._errors import InputError


class Call:
    """Runs on the current stream of the first CUDA array among `arrays`."""

    def __init__(self, engine_card: int, *arrays: Any) -> None:
        self._engine_card = engine_card
        libraries = (library_of(array) for array in arrays if not isinstance(array, bool))
        self.leader = next((each for each in libraries if each.card is not None), None)
        self.stream = (self.leader and self.leader.stream()) or 0
        self.must_wait = False
        """Whether a library would not order its later work after this call's."""

    def export(self, library: Library, array: Any, name: str) -> Any:
        if library.card is not None:
            if self._engine_card >= 0 and library.card != self._engine_card:
                raise InputError(
                    f"{name} is on GPU {library.card}, but the engine runs on GPU "
                    f'{self._engine_card}; make it with Settings(device="{library.card}")'
                )
            self.must_wait |= library.stream() != self.stream
        return library.export(array, self.stream)

    def export_output(self, array: Any, name: str) -> Any:
        """For one of the caller's arrays, which is written in place."""
        library = library_of(array)
        library.check_writable(array, name)
        library.written(array)
        return self.export(library, array, name)
