import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest
from scenes import BOX, COULOMB, MADELUNG, WATER, error, fine, ions, slope

import nbtwin


def test_rock_salt_has_the_madelung_energy_and_virial(backend):
    cells = np.array(list(np.ndindex(8, 8, 8)))
    system = nbtwin.System(1 - 2 * (cells.sum(axis=1) % 2))
    settings = fine(backend)
    settings.coulomb.potential_shift = False
    settings.coulomb.pme.tolerance = 1e-6
    result = nbtwin.Engine(system, settings).compute(0.28 * cells, [2.24] * 3, virial=True)
    energy = -256 * MADELUNG * COULOMB / 0.28
    assert result.energy == pytest.approx(energy, rel=1e-5)
    assert error(result.virial, -energy / 6 * np.eye(3)) < 1e-4


def test_two_atoms_without_a_box_follow_the_formulas(backend):
    system = nbtwin.System([0.5, -1], lj_table=[[[2e-3, 3e-6]]])
    settings = nbtwin.Settings(
        coulomb=nbtwin.CoulombSettings(method="cutoff", potential_shift=False),
        lj=nbtwin.LjSettings(modifier="none"),
        backend=backend,
    )
    result = nbtwin.Engine(system, settings).compute([[0, 0, 0], [0.4, 0, 0]], None)
    assert result.energies.coulomb_short == pytest.approx(-0.5 * COULOMB / 0.4, rel=1e-5)
    assert result.energies.lj_short == pytest.approx(3e-6 / 0.4**12 - 2e-3 / 0.4**6, rel=1e-4)
    pull = 0.5 * COULOMB / 0.4**2 - 36e-6 / 0.4**13 + 12e-3 / 0.4**7
    assert error(result.forces, [[pull, 0, 0], [-pull, 0, 0]]) < 1e-5


def test_each_energy_term_has_its_name():
    system, positions = ions()
    settings = fine("reference", lj=nbtwin.LjSettings(dispersion_correction="energy"))
    result = nbtwin.Engine(system, settings).compute(positions, BOX)
    r = np.linalg.norm(positions[2] - positions[3])
    assert result.energies.coulomb_14 == pytest.approx(-0.32 * COULOMB / r)
    assert result.energies.lj_14 == pytest.approx(1e-6 / r**12 - 1e-3 / r**6)
    assert result.energies.dispersion_correction < 0 < result.energies.coulomb_reciprocal
    assert result.energies.lj_reciprocal == 0
    assert result.energy == pytest.approx(sum(astuple(result.energies)))
    settings.lj = nbtwin.LjSettings(method="pme")
    energies = nbtwin.Engine(system, settings).compute(positions, BOX).energies
    assert energies.lj_reciprocal != 0 == energies.dispersion_correction


def test_outputs_for_each_atom_match_the_reference(backend):
    system, positions = ions()
    asked = dict(potentials=True, fields=True, atom_energies=True)
    result = nbtwin.Engine(system, fine(backend)).compute(positions, BOX, **asked)
    exact = nbtwin.Engine(system, fine("reference")).compute(positions, BOX, **asked)
    for name in ("forces", *asked):
        assert error(getattr(result, name), getattr(exact, name)) < 1e-4, name
    assert exact.atom_energies.sum() == pytest.approx(exact.energy)
    coulomb = sum(getattr(exact.energies, f"coulomb_{t}") for t in ("short", "reciprocal", "14"))
    assert exact.potentials @ system.charges / 2 == pytest.approx(coulomb)


def test_the_parts_add_up_in_the_callers_forces(backend):
    system, positions = ions()
    engine = nbtwin.Engine(system, fine(backend))
    whole = engine.compute(positions, BOX)
    forces = np.ones_like(positions)
    short = engine.compute(positions, BOX, forces=forces, add_forces=True, terms="short_range")
    mesh = engine.compute(positions, BOX, forces=forces, add_forces=True, terms="mesh")
    assert error(forces, whole.forces + 1) < 1e-5
    assert short.energies.coulomb_reciprocal == mesh.energies.coulomb_short == 0
    assert short.energy + mesh.energy == pytest.approx(whole.energy, rel=1e-5)


def test_new_charges_need_no_new_list(backend):
    system, positions = ions(charge_limit=2)
    engine = nbtwin.Engine(system, fine(backend))
    engine.compute(positions, BOX)
    system.charges = np.linspace(-1.5, 1.5, len(positions)).tolist()
    engine.set_charges(system.charges)
    expected = nbtwin.Engine(system, fine("reference")).compute(positions, BOX)
    assert error(engine.compute(positions, BOX).forces, expected.forces) < 1e-4
    assert (engine.statistics().steps, engine.statistics().searches) == (2, 1)


def test_group_energies_add_up(backend):
    system, positions = ions(groups=np.arange(64) % 3)
    result = nbtwin.Engine(system, fine(backend)).compute(positions, BOX, group_energies=True)
    for term in ("lj_short", "lj_14", "coulomb_short", "coulomb_14"):
        matrix = getattr(result.group_energies, term)
        assert matrix.shape == (3, 3)
        assert np.triu(matrix).sum() == pytest.approx(getattr(result.energies, term), rel=1e-4)
    assert result.group_energies.coulomb_14[2, 0] == pytest.approx(result.energies.coulomb_14)


def test_a_perturbation_has_slopes_and_other_states(backend):
    system, positions = ions(
        perturbed_atoms=[nbtwin.PerturbedAtom(5, type=1, charge=0.1)],
        perturbed_pairs=[nbtwin.PerturbedPair(0, c6=5e-2, c12=2e-6)],
    )
    here, there = nbtwin.Lambdas(0.3, 0.6), nbtwin.Lambdas(1, 0)
    free = nbtwin.FreeEnergySettings(lambdas=here, other_states=[there], soft_core_alpha=0.5)
    engine = nbtwin.Engine(system, fine(backend, free_energy=free))
    result = engine.compute(positions, BOX, dv_dlambda=True, other_energies=True)
    exact = nbtwin.Engine(system, fine("reference", free_energy=free))

    def energy(coulomb, lj):
        exact.set_lambdas(nbtwin.Lambdas(coulomb, lj))
        return exact.compute(positions, BOX).energy

    by_coulomb = slope(lambda h: energy(0.3 + h, 0.6), 1e-3)
    assert result.dv_dlambda.coulomb == pytest.approx(by_coulomb, rel=1e-4)
    assert result.dv_dlambda.lj == pytest.approx(slope(lambda h: energy(0.3, 0.6 + h), 1e-3), 1e-3)
    assert result.other_energies == pytest.approx([energy(1, 0) - energy(0.3, 0.6)], rel=1e-4)


def test_sites_are_placed_and_their_forces_spread(backend):
    system, positions = ions(sites=[nbtwin.VirtualSite(1, "two", [0, 2], [0.4])])
    engine = nbtwin.Engine(system, fine(backend))
    positions[2] = positions[0] + (0.1, 0.2, 0.6)
    engine.construct_sites(positions, BOX)
    assert positions[1] == pytest.approx(0.6 * positions[0] + 0.4 * positions[2], abs=1e-6)
    forces = engine.compute(positions, BOX).forces
    system.sites = []
    plain = nbtwin.Engine(system, fine("reference")).compute(positions, BOX).forces
    assert error(forces[:3], [plain[0] + 0.6 * plain[1], [0] * 3, plain[2] + 0.4 * plain[1]]) < 1e-4


def test_an_engine_reports_on_itself(backend):
    system, positions = ions()
    engine = nbtwin.Engine(system, nbtwin.Settings(backend=backend))
    times = engine.time_stages(positions, BOX, repeats=1)
    assert {"list", "pairs", "spread"} <= times.keys() and min(times.values()) >= 0
    assert engine.info.backend == backend and (engine.info.cuda_device >= 0) == (backend == "cuda")
    assert min(engine.settings.coulomb.pme.grid) >= 18
    assert 1e-4 < engine.info.force_error < 1e-3


def test_exact_mode_has_the_same_bits_at_every_simd_level(backend):
    system, positions = ions()
    first = nbtwin.Engine(system, fine(backend, exact=True)).compute(positions, BOX)
    for simd in nbtwin.available_simd():
        engine = nbtwin.Engine(system, fine("cpu", exact=True, simd=simd))
        assert simd in engine.info.device
        assert np.array_equal(engine.compute(positions, BOX).forces, first.forces)


def test_an_empty_system_has_no_energy(backend):
    engine = nbtwin.Engine(nbtwin.System([]), nbtwin.Settings(backend=backend))
    result = engine.compute(np.zeros((0, 3)), BOX)
    assert result.energy == 0 and result.forces.shape == (0, 3)


def test_what_was_not_asked_for_says_how_to_get_it():
    system, positions = ions()
    result = nbtwin.Engine(system).compute(positions, BOX)
    with pytest.raises(AttributeError, match="pass virial=True"):
        _ = result.virial


def test_errors_have_classes_and_leave_the_engine_usable(backend):
    system, positions = ions()
    engine = nbtwin.Engine(system, fine(backend))
    before = engine.compute(positions, BOX).energy
    broken = positions.copy()
    broken[7, 1] = np.nan
    with pytest.raises(nbtwin.InputError, match="atom 7") as caught:
        engine.compute(broken, BOX)
    assert isinstance(caught.value, ValueError)
    with pytest.raises(nbtwin.InputError, match="too small"):
        engine.compute(positions, [1e-3, 1e-3, 1e-3])
    assert engine.compute(positions, BOX).energy == pytest.approx(before, rel=1e-6)


def test_a_missing_card_is_a_device_error(monkeypatch):
    monkeypatch.delenv("NBTWIN_EMULATE_GPU", raising=False)
    with pytest.raises(nbtwin.DeviceError) as caught:
        nbtwin.Engine(nbtwin.System([0]), nbtwin.Settings(backend="cuda", device="99"))
    assert isinstance(caught.value.cuda_code, int)


def test_threads_that_share_an_engine_get_their_own_results(backend):
    system, _ = ions()
    engine = nbtwin.Engine(system, fine(backend))
    frames = [ions(seed=seed)[1] for seed in range(4)]
    alone = [engine.compute(frame, BOX).forces for frame in frames]

    def worst(k):
        return max(error(engine.compute(frames[k], BOX).forces, alone[k]) for _ in range(25))

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(worst, range(4))) < 1e-5


def test_other_threads_run_during_a_step():
    """With switching off, the main thread can only run while the step has let go of the GIL."""
    water = nbtwin.gromacs.load(*WATER)
    water.settings.backend = "cpu"
    core = nbtwin.Engine(water.system, water.settings)._core
    outputs = {"forces": np.zeros_like(water.frame.positions)}
    seen = threading.Event()
    steps = []

    def work():
        while not seen.is_set() and len(steps) < 1000:
            core.compute(water.frame.positions, water.frame.box, outputs, "all", False, 0)
            steps.append(None)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        while not steps:
            time.sleep(0)
        seen.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert len(steps) < 1000
