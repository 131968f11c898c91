import copy
import math
import pickle

import numpy as np
import pytest
from scenes import BOX, ions

import nbtwin

PAIR = [[0, 0, 0], [0.5, 0, 0]]
BARE = nbtwin.Settings(
    coulomb=nbtwin.CoulombSettings(method="cutoff"), lj=nbtwin.LjSettings(modifier="none")
)


def yukawa(r):
    return 3 * math.exp(-2 * r) / r


def test_a_table_takes_a_function_or_values_and_needs_no_lj():
    r = np.linspace(0.1, 1, 500)
    for table in (
        nbtwin.tabulate((0, 1), yukawa, 0.1, 1),
        nbtwin.PairTable((1, 0), r, 3 * np.exp(-2 * r) / r),
    ):
        system = nbtwin.System([0, 0], [0, 1], pair_tables=[table])
        assert pickle.loads(pickle.dumps(system)) == system
        result = nbtwin.Engine(system, BARE).compute(PAIR, None)
        assert result.energy == pytest.approx(yukawa(0.5), rel=1e-5)
        assert result.forces[1, 0] == pytest.approx(4 * yukawa(0.5), rel=1e-5)


def test_a_functions_error_reaches_the_caller_and_a_bad_table_names_its_types():
    with pytest.raises(ZeroDivisionError):
        nbtwin.tabulate((0, 0), yukawa, 0, 1)
    with pytest.raises(nbtwin.InputError, match="the energy is None"):
        nbtwin.tabulate((0, 0), lambda r: None, 0, 1)
    short = nbtwin.tabulate((0, 1), yukawa, 0.1, 0.9)
    with pytest.raises(nbtwin.InputError, match=r"types 0 and 1 runs from 0\.1 to 0\.9"):
        nbtwin.Engine(nbtwin.System([0], [0], pair_tables=[short]))


def test_buckingham():
    system = nbtwin.System([0, 0], buckingham_table=[[[1e5, 20, 0.01]]])
    assert nbtwin.Engine(system, BARE).compute(PAIR, None).energy == pytest.approx(
        1e5 * math.exp(-10) - 0.64, rel=1e-5
    )


def test_new_parameters_give_what_a_new_engine_gives():
    system, positions = ions()
    settings = nbtwin.Settings(exact=True)
    engine = nbtwin.Engine(system, settings)
    before = engine.compute(positions, BOX).energy
    other = copy.deepcopy(system)
    other.lj_table *= 0.5
    other.pair_tables = [nbtwin.tabulate((0, 0), yukawa, 0.1, 1)]
    engine.set_parameters(other)
    expected = nbtwin.Engine(other, settings).compute(positions, BOX).energy
    assert engine.compute(positions, BOX).energy == expected != before


def test_the_atoms_virials_add_up():
    system, positions = ions()
    engine = nbtwin.Engine(system)
    result = engine.compute(positions, BOX, virial=True, atom_virials=True)
    assert result.atom_virials.sum(axis=0) == pytest.approx(
        result.virial, abs=1e-5 * abs(result.virial).max()
    )
    with pytest.raises(nbtwin.InputError, match=r"needs \(64, 3, 3\)"):
        engine.compute(positions, BOX, atom_virials=np.zeros((64, 6)))
