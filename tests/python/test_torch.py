import copy
import pickle

import numpy as np
import pytest
from scenes import BOX, error, fine, ions, slope

import nbtwin

torch = pytest.importorskip("torch")
from nbtwin.torch import Nonbonded  # noqa: E402

SYSTEM, POSITIONS = ions()


def inputs(device, dtype=torch.float64):
    values = POSITIONS, BOX, SYSTEM.charges * np.linspace(0.5, 1.5, 64)
    return [torch.tensor(v, dtype=dtype, device=device, requires_grad=True) for v in values]


def directions(device):
    random = np.random.default_rng(2)
    values = (
        random.normal(size=(64, 3)),
        np.tril(random.normal(size=(3, 3))),
        random.normal(size=64),
    )
    return [torch.tensor(value, device=device) for value in values]


@pytest.mark.parametrize("which", range(3), ids=["positions", "box", "charges"])
def test_gradients_match_finite_differences_in_double_precision(which):
    module = Nonbonded(SYSTEM, fine("reference"))
    values, direction = inputs("cpu"), directions("cpu")[which]
    (gradient,) = torch.autograd.grad(3 * module(*values), values[which])

    def energy(h):
        moved = [v + h * direction if k == which else v for k, v in enumerate(values)]
        return 3 * module(*moved).item()

    assert (gradient * direction).sum().item() == pytest.approx(slope(energy, 1e-5), rel=1e-6)


@pytest.mark.parametrize("which", range(3), ids=["positions", "box", "charges"])
def test_gradients_match_finite_differences_on_the_backend(backend, which):
    """Along the gradient, where the energy changes far more than single precision rounds it."""
    module = Nonbonded(SYSTEM, fine(backend))
    values = inputs(backend)
    (gradient,) = torch.autograd.grad(module(*values), values[which])
    assert gradient.device == values[which].device
    direction = torch.tril(gradient) if which == 1 else gradient
    direction = direction / direction.abs().max()

    def energy(h):
        return module(
            *[v + h * direction if k == which else v for k, v in enumerate(values)]
        ).item()

    assert (gradient * direction).sum().item() == pytest.approx(slope(energy, 5e-3), rel=1e-3)
    exact = inputs("cpu")
    (expected,) = torch.autograd.grad(Nonbonded(SYSTEM, fine("reference"))(*exact), exact[which])
    assert error(gradient.cpu(), expected) < 1e-4


def test_a_strain_gives_the_virial_and_edges_have_gradients():
    module = Nonbonded(SYSTEM, fine("reference"))
    positions, box = torch.tensor(POSITIONS), torch.tensor(BOX)
    strain = torch.eye(3, dtype=torch.float64, requires_grad=True)
    module(positions @ strain, box @ strain).backward()
    virial = nbtwin.Engine(SYSTEM, fine("reference")).compute(POSITIONS, BOX, virial=True).virial
    assert error(strain.grad, 2 * virial) < 1e-10

    edges = torch.tensor([2.1, 2.2, 2.3], dtype=torch.float64, requires_grad=True)
    module(positions, edges).backward()
    by_edge = [
        slope(lambda h, axis=axis: module(positions, edges + h * axis).item(), 1e-5)
        for axis in torch.eye(3, dtype=torch.float64)
    ]
    assert error(edges.grad, by_edge) < 1e-6


def test_single_precision_comes_back_as_such(backend):
    positions, _, charges = inputs(backend, torch.float32)
    energy = Nonbonded(SYSTEM, fine(backend))(positions, BOX, charges)
    energy.backward()
    assert (energy.shape, energy.dtype, energy.device) == ((), torch.float32, positions.device)
    assert positions.grad.dtype == charges.grad.dtype == torch.float32


def test_each_call_keeps_its_own_charges_and_gradient(backend):
    module = Nonbonded(SYSTEM, fine(backend))
    positions, _, charges = inputs(backend)
    energies = [module(positions, BOX), module(positions, BOX, charges), module(positions, BOX)]
    first, second, third = (torch.autograd.grad(e, positions)[0].cpu() for e in energies)
    expected = -nbtwin.Engine(SYSTEM, fine("reference")).compute(POSITIONS, BOX).forces
    assert max(error(first, expected), error(third, expected)) < 1e-4 < 0.1 < error(second, first)


def test_charges_on_the_host_serve_positions_anywhere(backend):
    positions, charges = inputs(backend)[0], inputs("cpu")[2]
    Nonbonded(SYSTEM, fine(backend))(positions, BOX, charges).backward()
    assert charges.grad.device.type == "cpu" and charges.grad.abs().min() > 0


def test_a_loss_on_forces_trains_the_charges_and_a_third_derivative_raises(backend):
    positions, _, charges = inputs(backend)
    module, direction = Nonbonded(SYSTEM, fine(backend)), directions(backend)[2]

    def loss(module, charges):
        (gradient,) = torch.autograd.grad(
            module(positions, BOX, charges), positions, create_graph=True
        )
        return gradient.square().sum()

    (found,) = torch.autograd.grad(loss(module, charges), charges, create_graph=True)
    exact = Nonbonded(SYSTEM, fine("reference"))
    expected = slope(lambda h: loss(exact, charges + h * direction).item(), 1e-4)
    assert (found * direction).sum().item() == pytest.approx(expected, rel=1e-4)
    with pytest.raises(NotImplementedError, match="no third"):
        found.sum().backward()


def test_a_charge_past_the_limit_is_refused():
    positions, _, charges = inputs("cpu")
    with pytest.raises(nbtwin.InputError, match="charge_limit"):
        Nonbonded(SYSTEM)(positions, BOX, 10 * charges)


def test_the_module_copies_pickles_and_works_under_other_modes():
    module = Nonbonded(SYSTEM, fine("reference"))
    positions = inputs("cpu")[0]
    energy = module(positions, BOX)
    energy.backward()
    for other in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert other(positions, BOX).item() == pytest.approx(energy.item())
    with torch.inference_mode():
        assert module(positions, BOX).item() == pytest.approx(energy.item())
    assert error(torch.func.grad(module)(positions.detach(), BOX), positions.grad) < 1e-12
    compiled = torch.compile(lambda x: 2 * module(x + 0, BOX), backend="eager")
    assert error(torch.autograd.grad(compiled(positions), positions)[0], 2 * positions.grad) < 1e-12


def test_the_engine_takes_and_returns_tensors(backend):
    engine = nbtwin.Engine(SYSTEM, fine(backend))
    expected = engine.compute(POSITIONS, BOX, virial=True)
    positions = torch.tensor(POSITIONS.T.copy(), device=backend).T
    result = engine.compute(positions, torch.tensor(BOX, device=backend), virial=True)
    for name in ("forces", "virial", "energy"):
        assert getattr(result, name).device == positions.device
        assert error(getattr(result, name).cpu(), getattr(expected, name)) < 1e-5


def test_writing_to_a_tensor_is_seen_by_autograd():
    engine = nbtwin.Engine(SYSTEM, nbtwin.Settings(backend="cpu"))
    forces, weight = torch.zeros(64, 3), torch.ones(1, requires_grad=True)
    loss = (weight * forces).sum()
    engine.compute(POSITIONS, BOX, forces=forces)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(nbtwin.InputError, match="must not require a gradient"):
        engine.compute(POSITIONS, BOX, forces=forces.requires_grad_())
