"""A box that the engine takes, for a cell of any shape, size and periodicity. Lengths are in nm."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from ase.geometry import minkowski_reduce
from numpy.typing import NDArray

from ._errors import InputError
from ._numbers import Floats
from ._settings import PmeSettings, Settings
from ._system import System

Whole = NDArray[np.int64]

# How far a cell may be strained, or atoms may spread, before the box and its mesh are chosen anew.
_SLACK = 0.1
# A slab meets its images through exp(-2 pi gap / period), which this gap makes 1e-7.
_GAP_PER_PERIOD = 2.6
_MOST_TILED_ATOMS = 20_000_000
# The net charge that rounding can explain, as a share of the sum of the charges' sizes.
_ROUNDING = 2e-3


def _upright(vectors: Floats) -> tuple[Floats, Floats]:
    """A lower triangle, and the rotation that takes the 0 to 3 row vectors to it."""
    rotation = np.linalg.qr(vectors.T, mode="complete").Q
    rank = len(vectors)
    rotation[:, :rank] *= np.sign(np.diagonal(vectors @ rotation))
    if rank < 3:
        rotation[:, 2] *= np.sign(np.linalg.det(rotation))
    return np.tril(vectors @ rotation)[:, :rank], rotation


def _widths(triangle: Floats) -> Floats:
    """The distances between opposite faces."""
    widths: Floats = 1 / np.linalg.norm(np.linalg.inv(triangle), axis=0)
    return widths


def _neighbours(rank: int) -> Whole:
    return np.array(list(product((0, -1, 1), repeat=rank)), dtype=np.int64)


def _holds(triangle: Floats, cutoff: float) -> bool:
    """The engine's rule for a box, with room for rounding."""
    periods = np.linalg.norm(_neighbours(len(triangle))[1:] @ triangle, axis=1)
    return bool((periods > 2.0001 * cutoff).all() and (0.89 * _widths(triangle) > cutoff).all())


def _require_neutral(charges: Floats) -> None:
    """Half an ion is no rounding, however large the slab."""
    net = charges.sum()
    if abs(net) > min(_ROUNDING * abs(charges).sum(), 0.5):
        raise InputError(f"a slab with a net charge, here {net:.6g} e, has no finite energy")


def _neutral(system: System) -> System:
    """Takes the net charge that rounding has left off the atoms, in proportion to their charges."""
    in_state_b = system.charges.copy()
    for each in system.perturbed_atoms:
        in_state_b[each.atom : each.atom + 1] = each.charge
    _require_neutral(system.charges)
    _require_neutral(in_state_b)
    sizes = abs(system.charges)
    excess = system.charges.sum() * sizes / (sizes.sum() or 1)
    return replace(system, charges=system.charges - excess, charge_limit=0.0)


@dataclass
class Placement:
    positions: Floats
    """Of one copy after another."""
    box: Floats | None
    rotation: Floats
    """A row vector of the caller's, times this, is the engine's."""


class Tiling:
    """Copies of a cell that fill a box, and vacuum along the directions that are not periodic."""

    def __init__(
        self,
        system: System,
        settings: Settings,
        lattice: Floats,
        pbc: NDArray[np.bool_],
        positions: Floats,
    ) -> None:
        """`lattice` has a row for each direction that `pbc` calls periodic."""
        self._rank = rank = len(lattice)
        self._cutoff = settings.coulomb.cutoff
        if np.linalg.matrix_rank(np.vstack([lattice, np.zeros(3)])) < rank:
            raise InputError("the cell's periodic vectors are zero or depend on each other")
        self._basis = self._reduce(lattice, keep_plane=settings.coulomb.pme.slab)
        self._cell, rotation = _upright(self._basis @ lattice)

        self._repeats = np.ones(rank, dtype=np.int64)
        if not _holds(self._cell, self._cutoff):
            needed = np.floor(2.001 * self._cutoff / _widths(self._cell)) + 1
            if needed.prod() * len(positions) > _MOST_TILED_ATOMS:
                raise InputError(
                    f"the cell is too small: the cut-off needs {needed.prod():.3g} copies of it"
                )
            self._repeats = needed.astype(np.int64)
        self.copies = int(self._repeats.prod())
        self._tiles = np.array(list(np.ndindex(*self._repeats)), dtype=np.int64)

        turned = positions @ rotation
        self._room = (1 + _SLACK) * self._extent(turned) + _SLACK * self._cutoff
        self._gap = 2.001 * self._cutoff
        self.settings = self._adapt(system, self._carry_grid(settings, lattice, pbc))
        if rank == 2 and self.settings.coulomb.method == "pme":
            system = _neutral(system)

        ends = [(pair.i, pair.j) for pair in system.pairs] if self.copies > 1 else []
        self._links = np.concatenate([system.exclusions, np.reshape(ends, (-1, 2))]).astype(
            np.int64
        )
        self._shifts = self._nearest_images(self._cell, turned)
        self.system = system if self.copies == 1 else self._tile(system)

    def place(self, lattice: Floats, positions: Floats) -> Placement | None:
        """None if the cell or the atoms have changed too much for this tiling."""
        if len(lattice) != self._rank:
            return None
        vectors = self._basis @ lattice
        cell, rotation = _upright(vectors)
        turned = positions @ rotation
        tiled = cell * self._repeats[:, None]
        strain = np.linalg.solve(self._cell, cell) - np.eye(self._rank)
        if (
            abs(strain).max(initial=0) > _SLACK
            or (self._rank == 3 and np.linalg.det(vectors) < 0)
            or not _holds(tiled, self._cutoff)
            or (self._extent(turned) > self._room).any()
            or not np.array_equal(self._nearest_images(cell, turned), self._shifts)
        ):
            return None
        rank = self._rank
        box = np.diag(np.concatenate([np.zeros(rank), self._room + self._gap]))
        box[:rank, :rank] = tiled
        turned[:, rank:] -= turned[:, rank:].mean(axis=0)
        turned[:, rank:] += np.diagonal(box)[rank:] / 2 if rank else 0
        offsets = np.zeros((self.copies, 1, 3))
        offsets[:, 0, :rank] = self._tiles @ cell
        return Placement((turned + offsets).reshape(-1, 3), box if rank else None, rotation)

    def mean(self, values: Floats) -> Floats:
        """Of an output for each atom, over the copies."""
        mean: Floats = values.reshape(self.copies, -1, *values.shape[1:]).mean(axis=0)
        return mean

    @staticmethod
    def _reduce(lattice: Floats, keep_plane: bool) -> Whole:
        """The sums of the vectors that are shortest, and right-handed."""
        rank = len(lattice)
        cell = np.vstack([lattice, _upright(lattice)[1].T[rank:]])
        reduced = np.arange(3) < (min(rank, 2) if keep_plane else rank)
        basis = np.array(minkowski_reduce(cell, reduced)[1], dtype=np.int64)[:rank, :rank]
        if rank == 3 and np.linalg.det(basis @ lattice) < 0:
            basis[2] *= -1
        return basis

    def _extent(self, turned: Floats) -> Floats:
        """Of the atoms, along each direction that is not periodic."""
        extent: Floats = np.ptp(turned[:, self._rank :], axis=0)
        return extent

    def _carry_grid(self, settings: Settings, lattice: Floats, pbc: NDArray[np.bool_]) -> Settings:
        """A given grid is of the caller's cell. The engine's box gets one that is as fine."""
        pme = settings.coulomb.pme
        grid = np.array(pme.grid)
        if not grid.any():
            return settings
        if self._rank == 3 and abs(self._basis).sum() == 3:  # The same vectors, in any order.
            a, b, c = (abs(self._basis) @ grid * self._repeats).tolist()
            pme = replace(pme, grid=(a, b, c))
        else:
            points = grid[pbc]
            given = np.linalg.norm(lattice, axis=1)[points > 0] / points[points > 0]
            spacing = float(given.min()) if given.size else pme.spacing
            pme = replace(pme, grid=(0, 0, 0), spacing=spacing)
        return replace(settings, coulomb=replace(settings.coulomb, pme=pme))

    def _adapt(self, system: System, settings: Settings) -> Settings:
        """Keeps PME's meaning: Coulomb's law between all atoms and their periodic images."""
        coulomb, lj = settings.coulomb, settings.lj
        if self._rank == 3:
            return settings
        if lj.method == "pme" or lj.dispersion_correction != "none":
            raise InputError(
                "LJ-PME and the dispersion correction need pbc in all three directions"
            )
        if coulomb.method != "pme":
            return settings
        charges = np.array([*system.charges, *(atom.charge for atom in system.perturbed_atoms)])
        if self._rank == 0 or not charges.any():
            reach = 0 if self._rank else float(np.linalg.norm(self._room))
            plain = replace(
                coulomb,
                method="cutoff",
                cutoff=max(coulomb.cutoff, reach),
                potential_shift=False,
                pme=PmeSettings(),
            )
            return replace(settings, coulomb=plain, tune=False, force_error=0.0)
        if self._rank == 1:
            raise InputError(
                "PME has no form for one periodic direction; set pbc=True, with vacuum around"
            )
        period = float(np.linalg.norm(self._cell, axis=1).max())
        self._gap = max(self._gap, _GAP_PER_PERIOD * period)
        pme = replace(coulomb.pme, slab=True, epsilon_surface=0.0)
        return replace(settings, coulomb=replace(coulomb, pme=pme))

    def _nearest_images(self, cell: Floats, turned: Floats) -> Whole:
        """For each exclusion and pair, the cell that holds its second atom's nearest image."""
        if self.copies == 1:
            return np.zeros((0, self._rank), dtype=np.int64)
        if self._links.size and not 0 <= self._links.min() <= self._links.max() < len(turned):
            raise InputError(f"an exclusion or pair names an atom outside 0 to {len(turned) - 1}")
        apart = (turned[self._links[:, 1]] - turned[self._links[:, 0]])[:, : self._rank]
        rough = -np.rint(apart @ np.linalg.inv(cell)).astype(np.int64)
        tries = rough[:, None] + _neighbours(self._rank)
        best = np.linalg.norm(apart[:, None] + tries @ cell, axis=2).argmin(axis=1)
        shifts: Whole = tries[np.arange(len(best)), best]
        return shifts

    def _tile(self, system: System) -> System:
        if system.sites:
            raise InputError("with virtual sites, the cell must be twice as wide as the cut-off")
        atoms, pairs, copies = len(system.charges), len(system.pairs), range(self.copies)
        reached = np.moveaxis(self._tiles[:, None] + self._shifts, 2, 0)
        partners = np.ravel_multi_index(tuple(reached), tuple(self._repeats), mode="wrap")
        owners = np.broadcast_to(np.arange(self.copies)[:, None], partners.shape)
        links = self._links + atoms * np.stack([owners, partners], axis=2)
        ends: Any = links[:, len(system.exclusions) :].tolist()
        return System(
            np.tile(system.charges, self.copies),
            np.tile(system.types, self.copies),
            system.lj_table,
            buckingham_table=system.buckingham_table,
            pair_tables=system.pair_tables,
            exclusions=links[:, : len(system.exclusions)].reshape(-1, 2),
            pairs=[
                replace(pair, i=i, j=j)
                for copy in copies
                for pair, (i, j) in zip(system.pairs, ends[copy], strict=True)
            ],
            perturbed_atoms=[
                replace(each, atom=each.atom + copy * atoms)
                for copy in copies
                for each in system.perturbed_atoms
            ],
            perturbed_pairs=[
                replace(each, pair=each.pair + copy * pairs)
                for copy in copies
                for each in system.perturbed_pairs
            ],
        )
