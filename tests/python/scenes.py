"""Small systems for the tests."""

from pathlib import Path

import numpy as np

import nbtwin

ROOT = Path(__file__).resolve().parents[2]
WATER = [ROOT / "examples/water" / name for name in ("grompp.mdp", "conf.gro", "topol.top")]
COULOMB = 138.935457644
MADELUNG = 1.747564594633
BOX = np.array([[2.1, 0, 0], [0.3, 2.2, 0], [-0.2, 0.4, 2.3]])


def ions(edge=4, seed=1, **fields):
    """A shaken lattice of ions in BOX, with an exclusion and a 1-4 pair: system and positions."""
    random = np.random.default_rng(seed)
    cells = np.array(list(np.ndindex(edge, edge, edge)))
    positions = (cells + random.uniform(-0.15, 0.15, cells.shape)) / edge @ BOX
    types = cells.sum(axis=1) % 2
    system = nbtwin.System(
        (1 - 2 * types) * 0.8,
        types,
        nbtwin.combine_lj("lorentz_berthelot", [(0.25, 0.3), (0.35, 0.6)]),
        exclusions=[(0, 1), (2, 3)],
        pairs=[nbtwin.ScaledPair(2, 3, c6=1e-3, c12=1e-6, charge_scale=0.5)],
        **fields,
    )
    return system, positions


def fine(backend, **fields):
    """Settings whose mesh error is near that of single precision."""
    pme = nbtwin.PmeSettings(order=6, spacing=0.06)
    return nbtwin.Settings(coulomb=nbtwin.CoulombSettings(pme=pme), backend=backend, **fields)


def error(values, expected):
    """The RMS difference over the RMS of what is expected."""
    values, expected = np.asarray(values, float), np.asarray(expected, float)
    assert values.shape == expected.shape
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)


def slope(function, step):
    """At 0, to the fourth order."""
    return (8 * (function(step) - function(-step)) - function(2 * step) + function(-2 * step)) / (
        12 * step
    )
