"""Nonbonded: batches, any cell, and second derivatives."""

import numpy as np
import pytest
from scenes import BOX, error, fine, ions

import nbtwin

torch = pytest.importorskip("torch")
from nbtwin.torch import Nonbonded  # noqa: E402

TURN = -np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]


def small(device="cpu", seed=1, **fields):
    system, positions = ions(edge=2, seed=seed, **fields)
    values = 0.45 * positions @ TURN, 0.45 * BOX @ TURN, system.charges
    return system, [torch.tensor(v, device=device, requires_grad=True) for v in values]


def training_gradients(energy, inputs):
    slopes = torch.autograd.grad(energy.sum(), inputs, create_graph=True)
    return [*slopes, *torch.autograd.grad(sum(each.square().sum() for each in slopes), inputs)]


@pytest.mark.parametrize("kind", ["pme", "slab", "reaction_field", "sites"])
def test_two_derivatives_in_a_small_turned_cell(kind):
    sites = [nbtwin.VirtualSite(7, "three_out", [4, 5, 6], [0.9, 0.8, 0.3])] * (kind == "sites")
    system, inputs = small(sites=sites)
    settings = fine("reference")
    if kind == "reaction_field":
        settings.coulomb = nbtwin.CoulombSettings(method="reaction_field", epsilon_rf=5)
    module, rows = Nonbonded(system, settings), torch.tensor([[1], [kind != "slab"], [1]])

    def energy(positions, box, charges):
        return module(positions, box * rows, charges)

    assert torch.autograd.gradcheck(energy, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(energy, inputs, fast_mode=True)


def test_a_pair_on_the_cutoff_does_not_spoil_the_hessian():
    settings = nbtwin.Settings(coulomb=nbtwin.CoulombSettings(method="cutoff"))
    module = Nonbonded(nbtwin.System([1, 1]), settings)
    positions = torch.tensor([[0, 0, 0], [1 - 3e-7, 0, 0]], dtype=torch.float64)
    hessian = torch.autograd.functional.hessian(lambda x: module(x, None), positions)
    assert hessian[1, 0, 1, 0].item() == pytest.approx(2 * 138.9354576, rel=1e-4)


def test_a_batch_has_each_systems_energy_and_derivatives(backend):
    (first, a), (second, b) = small(backend), small(backend, seed=2)
    second.lj_table *= 2
    weights = torch.tensor([2.0, -0.5], device=backend)
    inputs = [torch.cat([a[0], b[0]]), torch.stack([a[1], 1.1 * b[1]]), torch.cat([a[2], b[2]])]
    energies = Nonbonded([first, second], fine(backend))(*inputs)
    modules = [Nonbonded(system, fine("reference")) for system in (first, second)]
    expected = torch.stack([modules[0](*a), modules[1](b[0], 1.1 * b[1], b[2])])
    assert error(energies.detach().cpu(), expected.detach().cpu()) < 1e-5
    found, wanted = (training_gradients(weights * each, a + b) for each in (energies, expected))
    for values, others in zip(found, wanted, strict=True):
        assert error(values.detach().cpu(), others.detach().cpu()) < 1e-4


def test_frames_of_one_system_are_a_batch(backend):
    system, (x, box, charges) = small(backend)
    module = Nonbonded(system, fine(backend))
    for count in 3, 2, 3:
        frames = torch.stack([x * (1 + 0.02 * k) for k in range(count)])
        together = module(frames, box, charges)
        alone = torch.stack([module(frame, box, charges) for frame in frames])
        results = [
            torch.autograd.grad(e.square().sum(), (x, box, charges), retain_graph=True)
            for e in (together, alone)
        ]
        assert all(error(p.cpu(), q.cpu()) < 1e-4 for p, q in zip(*results, strict=True))
    with pytest.raises(nbtwin.InputError, match=r"\(frames, 8, 3\)"):
        module(frames[:, :5], box)


@pytest.mark.usefixtures("gpu")
def test_a_captured_step_follows_its_box():
    system, (x, box, _) = small("cuda")
    x, box = x.detach(), box.detach()
    engine = nbtwin.Engine(system, fine("cuda"))
    engine.compute(x, box)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = engine.compute(x, box)
    x *= 1.03
    box *= 1.03
    graph.replay()
    expected = nbtwin.Engine(system, fine("reference")).compute(x.cpu(), box.cpu())
    assert error(result.forces.cpu(), expected.forces) < 1e-4
