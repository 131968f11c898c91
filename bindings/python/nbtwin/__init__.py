"""Nonbonded forces for molecular dynamics, on CUDA and its CPU twin.

Units are nm, ps, kJ/mol and e, and atoms are numbered from 0.
"""

# First, so that a conda environment's C++ runtime is loaded and not the system's older one.
import numpy as _numpy  # noqa: F401

try:
    from . import _core
except ImportError as error:
    from ._errors import explain_import

    raise explain_import(error) from error

from . import gromacs
from ._batch import Batch
from ._engine import Engine, available_simd
from ._errors import DeviceError, Error, InputError, MismatchError
from ._potentials import PairTable, tabulate
from ._results import Energies, EngineInfo, EngineStatistics, GroupEnergies, LambdaSlopes, Result
from ._settings import (
    CoulombSettings,
    DebugSettings,
    FreeEnergySettings,
    Lambdas,
    ListSettings,
    LjSettings,
    PmeSettings,
    Settings,
)
from ._system import PerturbedAtom, PerturbedPair, ScaledPair, System, VirtualSite, combine_lj

__version__: str = _core.version()

__all__ = [
    "Batch",
    "CoulombSettings",
    "DebugSettings",
    "DeviceError",
    "Energies",
    "Engine",
    "EngineInfo",
    "EngineStatistics",
    "Error",
    "FreeEnergySettings",
    "GroupEnergies",
    "InputError",
    "LambdaSlopes",
    "Lambdas",
    "ListSettings",
    "LjSettings",
    "MismatchError",
    "PairTable",
    "PerturbedAtom",
    "PerturbedPair",
    "PmeSettings",
    "Result",
    "ScaledPair",
    "Settings",
    "System",
    "VirtualSite",
    "available_simd",
    "combine_lj",
    "gromacs",
    "tabulate",
]
