"""The engine."""

from dataclasses import fields as fields_of
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from . import _core
from ._arrays import Library, library_of
from ._call import Call
from ._errors import InputError
from ._numbers import Integers, box_matrix
from ._results import Energies, EngineInfo, EngineStatistics, GroupEnergies, Result
from ._settings import Lambdas, Settings, Simd
from ._shutdown import exit_guard
from ._system import System

Terms = Literal["all", "short_range", "mesh"]


def available_simd() -> list[Simd]:
    """The SIMD levels that this processor runs, narrowest first."""
    return _core.available_simd()


def checked(system: System) -> System:
    if not isinstance(system, System):
        raise InputError(f"system must be a nbtwin.System, not {type(system).__name__}")
    return replace(system)  # Its fields may have been assigned lists.


class Engine:
    """Computes the nonbonded forces of one system.

    It releases the GIL while it works. Threads that share an engine take turns.
    """

    def __init__(self, system: System, settings: Settings | None = None) -> None:
        self._open([checked(system)], None, settings)

    def _open(
        self, distinct: list[System], order: Integers | None, settings: Settings | None
    ) -> None:
        """`order` has the number among the `distinct` of each system of a batch."""
        settings = Settings() if settings is None else settings
        self._core = _core.Engine(distinct, order, settings)
        self._systems = 1 if order is None else len(order)
        self._card = self._core.info().cuda_device
        self._leader: Library | None = None
        atoms = sum(len(distinct[k].charges) for k in ([0] if order is None else order))
        groups = distinct[0].group_count
        self._atom_shapes = {
            "forces": (atoms, 3),
            "fields": (atoms, 3),
            "potentials": (atoms,),
            "atom_energies": (atoms,),
            "atom_virials": (atoms, 3, 3),
        }
        self._total_shapes: dict[str, tuple[int, ...]] = {
            "energies": (len(fields_of(Energies)),),
            "virial": (3, 3),
            "group_energies": (groups, groups, len(fields_of(GroupEnergies))),
            "dv_dlambda": (2,),
            "other_energies": (len(settings.free_energy.other_states),),
        }
        if order is not None:
            for name, shape in self._total_shapes.items():
                self._total_shapes[name] = (len(order), *shape)
        if any(system.group_count != groups for system in distinct):
            del self._total_shapes["group_energies"]

    @exit_guard
    def compute(
        self,
        positions: Any,
        box: Any,
        *,
        forces: bool | Any = True,
        energies: bool = True,
        virial: bool = False,
        potentials: bool | Any = False,
        fields: bool | Any = False,
        atom_energies: bool | Any = False,
        atom_virials: bool | Any = False,
        group_energies: bool = False,
        dv_dlambda: bool = False,
        other_energies: bool = False,
        terms: Terms = "all",
        add_forces: bool = False,
    ) -> Result[Any]:
        """One step. Atoms may lie anywhere, and the box may change from call to call.

        `positions` has the shape (atoms, 3). `box` is three edges, three lattice vectors as rows,
        or None. A row of zeros is a direction that is not periodic. Each output is computed if it
        is True. Those with a value for each atom also take an array to write to; `add_forces`
        adds to that of `forces`. The `terms` "short_range" and "mesh" add up to "all".

        With CUDA arrays the step is only queued, on their library's current stream. A fault then
        makes its forces NaN, and is raised by `synchronize` or by a later step.
        """
        if add_forces and isinstance(forces, bool | np.bool_ | None):
            raise InputError("add_forces needs an array in `forces` to add to")
        asked = {
            "forces": forces,
            "energies": energies,
            "virial": virial,
            "potentials": potentials,
            "fields": fields,
            "atom_energies": atom_energies,
            "atom_virials": atom_virials,
            "group_energies": group_energies,
            "dv_dlambda": dv_dlambda,
            "other_energies": other_energies,
        }
        if group_energies and "group_energies" not in self._total_shapes:
            raise InputError("group_energies needs the same group_count in every system")
        call = Call(
            self._card, positions, forces, potentials, fields, atom_energies, atom_virials, box
        )
        boxes = call.export_boxes(box, self._systems)
        library = library_of(positions)
        positions = library.readable(positions, "positions")
        arrays, exported = self._outputs(call, library, positions, asked)
        source = call.export(library, positions, "positions")

        def result() -> Result[Any]:
            return Result({n: a if a is asked[n] else library.finish(a) for n, a in arrays.items()})

        try:
            self._core.compute(source, boxes, exported, terms, bool(add_forces), call.stream)
            self._end(call)
        except InputError as error:
            if 0 < len(error.systems) < self._systems:
                error.result = result()
            raise
        return result()

    @exit_guard
    def set_charges(self, charges: Any) -> None:
        """New charges for the following steps, for a system with a `charge_limit`.

        The pair lists are kept. A CUDA array is read on its library's current stream.
        """
        call = Call(self._card, charges)
        library = library_of(charges)
        charges = library.readable(charges, "charges")
        self._core.set_charges(call.export(library, charges, "charges"), call.stream)
        self._end(call)

    @exit_guard
    def set_parameters(self, system: System) -> None:
        """Takes the parameters of a system of as many atoms and groups, for the following steps.

        It waits for the steps so far. A CUDA graph that was captured before must be captured again.
        """
        self._core.set_parameters(checked(system), None, self._stream())

    def set_lambdas(self, lambdas: Lambdas) -> None:
        """The state of the following steps."""
        self._core.set_lambdas(lambdas, None)

    @exit_guard
    def construct_sites(self, positions: Any, box: Any) -> None:
        """Writes the positions of `System.sites` into the array, each next to its first atom."""
        call = Call(self._card, positions)
        exported = call.export_output(positions, "positions")
        self._core.construct_sites(exported, call.export_boxes(box, self._systems), call.stream)
        self._end(call)

    def synchronize(self) -> None:
        """Waits for the queued steps, and raises any fault of theirs."""
        self._core.synchronize(self._stream())

    @exit_guard
    def time_stages(
        self, positions: Any, box: Any, *, energies: bool = False, repeats: int = 20
    ) -> dict[str, float]:
        """Each stage's median time in microseconds, when run by itself and with a fresh list."""
        call = Call(self._card, positions)
        library = library_of(positions)
        positions = library.readable(positions, "positions")
        _, exported = self._outputs(
            call, library, positions, {"forces": True, "energies": energies}
        )
        source = call.export(library, positions, "positions")
        matrix = box_matrix(box).reshape(3, 3)
        if call.leader is not None:
            # The stages run on a stream of the engine's, which must not overtake the caller's.
            self._core.compute(
                library.export(positions, call.stream), matrix, {}, "all", False, call.stream
            )
            self._core.synchronize(call.stream)
        return self._core.time_stages(source, matrix, exported, repeats)

    @property
    def info(self) -> EngineInfo:
        return self._core.info()

    @property
    def settings(self) -> Settings:
        """A copy, with the choices that the engine makes at its first step filled in."""
        return self._core.settings(0)

    def statistics(self) -> EngineStatistics:
        """Waits for the device."""
        return self._core.statistics()

    def __repr__(self) -> str:
        return f"<nbtwin.Engine of {self._atom_shapes['forces'][0]} atoms on {self.info.device}>"

    def _outputs(
        self, call: Call, library: Library, positions: Any, asked: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The array of each output that is asked for, and its form for `_core`."""
        arrays, exported = {}, {}
        for name, wish in asked.items():
            for_atoms = name in self._atom_shapes
            if wish is False or wish is None or wish is np.False_:
                continue
            if wish is True or wish is np.True_:
                shape = (self._atom_shapes if for_atoms else self._total_shapes)[name]
                arrays[name] = library.empty(shape, positions if for_atoms else None)
                exported[name] = call.export(library.maker, arrays[name], name)
            elif for_atoms:
                arrays[name] = wish
                exported[name] = call.export_output(wish, name)
            else:
                raise InputError(f"{name} must be True or False")
        return arrays, exported

    def _stream(self) -> int:
        """The current one of the library that the last steps' CUDA arrays came from."""
        return (self._leader and self._leader.stream()) or 0

    def _end(self, call: Call) -> None:
        self._leader = call.leader or self._leader
        if call.must_wait:
            self._core.synchronize(call.stream)
