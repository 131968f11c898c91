"""What an engine reports."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

Array = TypeVar("Array")


@dataclass(frozen=True, slots=True)
class Energies:
    """The terms, as GROMACS splits them: floats from NumPy, and else arrays of no dimension."""

    lj_short: Any
    lj_14: Any
    dispersion_correction: Any
    coulomb_short: Any
    """Pairs, and the exclusion and self terms."""
    coulomb_reciprocal: Any
    """The mesh, the background of a net charge, and the dipole."""
    coulomb_14: Any
    lj_reciprocal: Any


@dataclass(frozen=True, slots=True)
class GroupEnergies(Generic[Array]):
    """Symmetric matrices, without the mesh. The entries on and above the diagonal add up."""

    lj_short: Array
    lj_14: Array
    coulomb_short: Array
    coulomb_14: Array


@dataclass(frozen=True, slots=True)
class LambdaSlopes:
    """The energy's derivative by each of `Lambdas`."""

    coulomb: Any
    lj: Any


class Result(Generic[Array]):
    """The outputs of a step, in the kind of array that held the positions.

    Those for each atom have the positions' precision, and the totals are float64. One that was not
    asked for raises an `AttributeError`. From a batch, each total's first axis is the systems.
    """

    __slots__ = ("_arrays",)

    def __init__(self, arrays: dict[str, Any]) -> None:
        self._arrays = arrays

    def _get(self, name: str) -> Any:
        if name not in self._arrays:
            raise AttributeError(f"the step has no {name}; pass {name}=True to compute")
        return self._arrays[name]

    def _array(self, name: str) -> Array:
        array: Array = self._get(name)
        return array

    @property
    def forces(self) -> Array:
        """In kJ/mol/nm."""
        return self._array("forces")

    @property
    def energy(self) -> Any:
        """The sum of `energies`."""
        return self._get("energies").sum(-1)

    @property
    def energies(self) -> Energies:
        return Energies(*self._get("energies").swapaxes(0, -1))

    @property
    def virial(self) -> Array:
        """-1/2 sum r (x) f. The pressure tensor is 2 (kinetic energy - virial) / volume."""
        return self._array("virial")

    @property
    def potentials(self) -> Array:
        """The energy's derivative by each atom's charge, in kJ/mol/e."""
        return self._array("potentials")

    @property
    def fields(self) -> Array:
        """The electrostatic force on a unit charge at each atom, in kJ/mol/nm/e."""
        return self._array("fields")

    @property
    def atom_energies(self) -> Array:
        """Each pair's energy is halved. They add up to `energy`."""
        return self._array("atom_energies")

    @property
    def atom_virials(self) -> Array:
        """Each pair's virial is halved, and the mesh's is included. They add up to `virial`."""
        return self._array("atom_virials")

    @property
    def group_energies(self) -> GroupEnergies[Array]:
        """What acts between the groups of `System.groups`."""
        terms = self._get("group_energies")
        return GroupEnergies(*(terms[..., k] for k in range(terms.shape[-1])))

    @property
    def dv_dlambda(self) -> LambdaSlopes:
        return LambdaSlopes(*self._get("dv_dlambda").swapaxes(0, -1))

    @property
    def other_energies(self) -> Array:
        """For each of `FreeEnergySettings.other_states`, its energy less this state's."""
        return self._array("other_energies")

    def __repr__(self) -> str:
        return f"<nbtwin.Result with {', '.join(self._arrays) or 'nothing'}>"


@dataclass(frozen=True, slots=True)
class EngineInfo:
    """Where an engine runs, and how accurately."""

    backend: Literal["cuda", "cpu", "reference"]
    device: str
    """The card, or the SIMD level and threads."""
    note: str
    """One line on why the CPU runs in place of a GPU; else empty."""
    cuda_device: int
    """The card's CUDA number; -1 on the CPU."""
    force_error: float
    """The estimated RMS force error of Coulomb PME in the last step's box; 0 without it.

    It is a share of the RMS force if the engine was tuned, and else of the force on such charges
    in a liquid.
    """


@dataclass(frozen=True, slots=True)
class EngineStatistics:
    """Counts since the engine was made."""

    steps: int
    searches: int
    """Steps that sorted the atoms and built the outer list."""
    prunes: int
    """Steps that made a new inner list."""
    listed_pairs: int
    """Atom pairs that the pair kernel evaluates in a step."""
    device_bytes: int
    """GPU memory that the engine has allocated."""
