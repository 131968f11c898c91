"""Arrays in host memory."""

import numpy as np
import pytest
from scenes import BOX, error, fine, ions

import nbtwin

SYSTEM, POSITIONS = ions()


@pytest.fixture
def engine(backend):
    return nbtwin.Engine(SYSTEM, fine(backend))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    result = np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1).reshape(array.shape)
    result[:] = array
    return result


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


LAYOUTS = {
    "list": lambda x: x.tolist(),
    "float32": lambda x: x.astype(np.float32),
    "long double": lambda x: x.astype(np.longdouble),
    "big-endian": lambda x: x.astype(">f8"),
    "column-major": np.asfortranarray,
    "reversed": lambda x: x[::-1].copy()[::-1],
    "every other row": lambda x: np.repeat(x, 2, axis=0)[::2],
    "every other column": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "three of four columns": lambda x: np.hstack([x, np.full((len(x), 1), np.nan)])[:, :3],
    "read-only": read_only,
    "unaligned": unaligned,
    "memoryview": memoryview,
    "DLPack": OnlyDlpack,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_positions_of_any_layout_give_the_same_forces(engine, layout):
    expected = engine.compute(POSITIONS, BOX).forces
    result = engine.compute(LAYOUTS[layout](POSITIONS), BOX.tolist())
    assert type(result.forces) is np.ndarray
    assert result.forces.dtype == (np.float32 if layout == "float32" else np.float64)
    assert error(result.forces, expected) < 1e-5


def test_results_belong_to_their_step(engine):
    first = engine.compute(POSITIONS, BOX)
    kept = first.forces.copy(), first.energy
    engine.compute(POSITIONS * 1.01, BOX * 1.01)
    assert np.array_equal(first.forces, kept[0]) and first.energy == kept[1]


def test_outputs_go_into_the_callers_columns_and_nowhere_else(engine):
    expected = engine.compute(POSITIONS, BOX, potentials=True)
    table = np.full((len(POSITIONS), 7), 9.0)
    table[:, :3] = POSITIONS
    forces, potentials = table[:, 3:6], np.empty(len(POSITIONS), np.float32)
    result = engine.compute(table[:, :3], BOX, forces=forces, potentials=potentials)
    assert result.forces is forces and result.potentials is potentials
    assert error(forces, expected.forces) < 1e-5 and error(potentials, expected.potentials) < 1e-5
    assert np.array_equal(table[:, :3], POSITIONS) and (table[:, 6] == 9).all()


ZEROS = np.zeros_like(POSITIONS)
WIDE = np.hstack([POSITIONS, POSITIONS])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(positions=POSITIONS[1:]), r"shape \(63, 3\), but the system needs \(64, 3\)"),
        (dict(positions=POSITIONS.T), r"shape \(3, 64\)"),
        (dict(positions=POSITIONS.ravel()), r"shape \(192,\)"),
        (dict(positions=POSITIONS[None]), r"shape \(1, 64, 3\)"),
        (dict(positions=1.0), r"shape \(\)"),
        (dict(positions=None), "positions must hold real numbers"),
        (dict(positions=POSITIONS + 0j), "not complex128"),
        (dict(positions=np.ma.masked_less(POSITIONS, 1)), "no unit or mask"),
        (dict(box=3.0), r"box has the shape \(\)"),
        (dict(box=BOX[[0, 1, 1]]), "singular"),
        (dict(box=None), "box"),
        (dict(forces=ZEROS.tolist()), "forces is written to"),
        (dict(forces=read_only(ZEROS)), "forces is read-only"),
        (dict(forces=ZEROS.astype(int)), "float32 or float64"),
        (dict(forces=ZEROS.astype(">f8")), "float32 or float64"),
        (dict(forces=unaligned(ZEROS)), "not aligned"),
        (dict(forces=np.asfortranarray(ZEROS)), "contiguous rows"),
        (dict(forces=ZEROS[::-1]), "ascending"),
        (dict(forces=ZEROS[1:]), r"forces has the shape \(63, 3\)"),
        (dict(forces=POSITIONS), "forces overlaps positions"),
        (dict(positions=WIDE[:, :3], forces=WIDE[:, 2:5]), "forces overlaps positions"),
        (dict(forces=ZEROS, fields=ZEROS), "fields overlaps forces"),
        (dict(potentials=ZEROS[:, 0]), "potentials must be contiguous"),
        (dict(virial=np.zeros((3, 3))), "virial must be True or False"),
        (dict(add_forces=True), "needs an array"),
        (dict(add_forces=True, forces=None), "needs an array"),
        (dict(terms="long"), "'all', 'short_range' or 'mesh'"),
    ],
)
def test_a_bad_argument_is_refused_by_name(arguments, message):
    engine = nbtwin.Engine(SYSTEM, nbtwin.Settings(backend="cpu"))
    with pytest.raises(nbtwin.InputError, match=message):
        engine.compute(**{"positions": POSITIONS, "box": BOX, **arguments})
