"""The arrays of one call into the engine, on one stream."""

from typing import Any

from ._arrays import Library, library_of
from ._errors import InputError
from ._numbers import box_matrix, check_box_shape


class Call:
    """Runs on the current stream of `leader`, or else of the first CUDA array among `arrays`."""

    def __init__(self, engine_card: int, *arrays: Any, leader: Library | None = None) -> None:
        self._engine_card = engine_card
        self.leader = None if leader is None or leader.card is None else leader
        for array in arrays if self.leader is None else ():
            if not isinstance(array, bool) and (library := library_of(array)).card is not None:
                self.leader = library
                break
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

    def export_boxes(self, box: Any, systems: int) -> Any:
        library = library_of(box)
        if library.card is not None:
            check_box_shape(tuple(box.shape), systems)
            if (matrices := library.matrices(box)) is not None:
                return self.export(library, matrices, "box")
        return box_matrix(box, systems)

    def export_output(self, array: Any, name: str) -> Any:
        """For one of the caller's arrays, which is written in place."""
        library = library_of(array)
        library.check_writable(array, name)
        library.written(array)
        return self.export(library, array, name)
