"""nbtwin.Batch."""

import numpy as np
import pytest
from scenes import BOX, error, fine, ions

import nbtwin


def mixture():
    (large, x), (small, y) = ions(), ions(edge=2, seed=2)
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    return [large, small, large], [x, 0.4 * y, x @ turn], np.array([BOX, 0.4 * BOX, BOX @ turn])


def test_each_system_gets_what_it_gets_alone(backend):
    systems, positions, boxes = mixture()
    settings = fine(backend, exact=True)
    batch = nbtwin.Batch(systems, settings)
    result = batch.compute(np.concatenate(positions), boxes, virial=True, potentials=True)
    assert len(batch) == 3
    for k, forces in enumerate(np.split(result.forces, [64, 72])):
        engine = nbtwin.Engine(systems[k], settings)
        alone = engine.compute(positions[k], boxes[k], virial=True)
        assert np.array_equal(forces, alone.forces)
        assert np.array_equal(result.virial[k], alone.virial)
        assert result.energy[k] == alone.energy
        assert result.energies.lj_14[k] == alone.energies.lj_14
        assert batch.settings_of(k).coulomb == engine.settings.coulomb


def test_replicas_have_their_own_lambdas(backend):
    system, x = ions(perturbed_atoms=[nbtwin.PerturbedAtom(9, 0, 0.0)], groups=np.arange(64) % 2)
    batch, engine = nbtwin.Batch([system] * 2, fine(backend)), nbtwin.Engine(system, fine(backend))
    batch.set_lambdas(nbtwin.Lambdas(0.5, 0.25), 1)
    engine.set_lambdas(nbtwin.Lambdas(0.5, 0.25))
    asked = dict(dv_dlambda=True, group_energies=True)
    both, alone = batch.compute(np.tile(x, (2, 1)), BOX, **asked), engine.compute(x, BOX, **asked)
    assert both.energy[1] == pytest.approx(alone.energy) != both.energy[0]
    assert both.dv_dlambda.coulomb[1] == pytest.approx(alone.dv_dlambda.coulomb, rel=1e-5)
    assert error(both.group_energies.lj_short[1], alone.group_energies.lj_short) < 1e-5


def test_an_error_has_the_systems_at_fault_and_the_others_results(backend):
    systems, positions, boxes = mixture()
    batch = nbtwin.Batch(systems, fine(backend))
    expected = batch.compute(np.concatenate(positions), boxes)
    positions[1][5] = np.nan
    with pytest.raises(nbtwin.InputError, match="system 1: the position of atom 5") as caught:
        batch.compute(np.concatenate(positions), boxes)
    assert caught.value.systems == (1,)
    assert error(caught.value.result.energy[::2], expected.energy[::2]) < 1e-6


def test_what_does_not_fit_is_refused():
    systems, positions, boxes = mixture()
    batch = nbtwin.Batch(systems, fine("cpu"))
    for action, message in [
        (lambda: nbtwin.Batch([]), "0 systems"),
        (lambda: nbtwin.Batch(systems[0]), "list"),
        (lambda: nbtwin.Batch([systems[0], nbtwin.System([np.nan])]), "system 1.*atom 0"),
        (lambda: batch.compute(np.concatenate(positions), boxes[:2]), r"\(3, 3, 3\)"),
        (lambda: batch.compute(positions[0], boxes), "136"),
        (lambda: batch.set_lambdas(nbtwin.Lambdas(), -1), "no system -1"),
        (lambda: batch.set_parameters(systems[0], 1), "system 1.*64 atoms"),
    ]:
        with pytest.raises(nbtwin.InputError, match=message):
            action()
