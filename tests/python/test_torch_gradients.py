"""Each way of asking PyTorch for a gradient gives the right one, or an error."""

from collections import deque

import numpy as np
import pytest
from scenes import BOX, error, fine, ions, slope

import nbtwin

torch = pytest.importorskip("torch")
from torch.autograd import forward_ad  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402

from nbtwin.torch import Nonbonded  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")

SYSTEM, POSITIONS = ions()
MODULE = Nonbonded(SYSTEM, fine("reference"))


def plain():
    return [torch.tensor(value) for value in (POSITIONS, BOX, SYSTEM.charges)]


def leaves():
    return [value.requires_grad_() for value in plain()]


@pytest.fixture(scope="module")
def expected():
    """By positions, box and charges."""
    values = leaves()
    return torch.autograd.grad(MODULE(*values), values)


def assert_gradients(found, expected):
    for gradient, wanted in zip(found, expected, strict=True):
        assert error(gradient.detach(), wanted) < 1e-10


class Indexed:
    """The least that NumPy takes for a sequence."""

    def __init__(self, items):
        self.items = list(items)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


@pytest.mark.parametrize("kind", [list, tuple, deque, Indexed])
def test_sequences_of_tensors_have_their_gradients(kind, expected):
    values = positions, box, charges = leaves()
    for rows in (kind(box), kind(kind(row) for row in box)):
        assert_gradients(
            torch.autograd.grad(MODULE(positions, rows, kind(charges)), values), expected
        )


def test_tensors_may_stand_among_numbers_and_arrays(expected):
    positions, box, charges = leaves()
    rows = [BOX[0], [BOX[1, 0], box[1, 1], 0], list(BOX[2])]
    own = torch.nn.ParameterList([charges[0].detach(), *SYSTEM.charges[1:].tolist()])
    MODULE(positions, rows, own).backward()
    assert box.grad[1, 1].item() == pytest.approx(expected[1][1, 1].item(), rel=1e-10)
    assert own[0].grad.item() == pytest.approx(expected[2][0].item(), rel=1e-10)
    with pytest.raises(nbtwin.InputError, match="box is not an array"):
        MODULE(positions, [box[0], box[1, 1], 3])


@pytest.mark.parametrize("which", range(3), ids=["positions", "box", "charges"])
def test_an_outer_derivative_passes_through_an_inner_transform(which, expected):
    def energy(variable):
        def inner(weight):
            values = plain()
            values[which] = 1 * variable
            return weight * MODULE(*values)

        return torch.func.grad(inner)(torch.tensor(2.0, dtype=torch.float64))

    variable = leaves()[which]
    found = torch.func.grad(energy)(variable), *torch.autograd.grad(energy(variable), variable)
    assert_gradients(found, [expected[which]] * 2)


def test_other_reverse_modes(expected):
    assert_gradients(torch.func.jacrev(MODULE, argnums=(0, 1, 2))(*plain()), expected)
    assert_gradients(torch.autograd.functional.jacobian(MODULE, tuple(plain())), expected)
    for reentrant in (False, True):
        values = leaves()
        torch.utils.checkpoint.checkpoint(MODULE, *values, use_reentrant=reentrant).backward()
        assert_gradients([value.grad for value in values], expected)


def test_a_compiled_function_follows_which_inputs_need_gradients(expected):
    compiled = torch.compile(lambda x, box, q: MODULE(x + 0, list(box), q), backend="aot_eager")
    compiled(*plain())
    values = leaves()
    assert_gradients(torch.autograd.grad(compiled(*values), values), expected)


@pytest.mark.parametrize("which", range(3), ids=["positions", "box", "charges"])
@pytest.mark.parametrize("wrap", [lambda value: value, list], ids=["tensor", "list"])
def test_forward_mode_is_refused_and_second_derivatives_pass(which, wrap):
    def energy(variable):
        values = plain()
        values[which] = wrap(variable) if which > 0 else variable
        return MODULE(*values) + variable.square().sum()

    at = plain()[which]
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(energy, (at,), (at,))
    with pytest.raises(NotImplementedError), torch.no_grad(), forward_ad.dual_level():
        energy(forward_ad.make_dual(at, at.clone()))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(torch.func.grad(energy), (at,), (at,))
    direction = torch.tensor(np.random.default_rng(1).normal(size=at.shape))
    expected = slope(lambda h: torch.func.grad(energy)(at + h * direction), 1e-7)
    found = torch.func.grad(lambda v: (torch.func.grad(energy)(v) * direction).sum())(at)
    assert error(found, expected) < 1e-5
    assert error(torch.autograd.functional.vhp(energy, at, direction)[1], expected) < 1e-5
    assert error(torch.autograd.functional.hvp(energy, at, direction)[1], expected) < 1e-5


def test_traces_that_would_lose_the_step_are_refused():
    positions = plain()[0]
    engine = nbtwin.Engine(SYSTEM, fine("reference"))
    for action in [
        lambda: make_fx(lambda x: MODULE(x, BOX))(positions),
        lambda: torch.export.export(MODULE, tuple(plain()), strict=False),
        lambda: torch.jit.trace(MODULE, plain()),
        lambda: torch.jit.trace(MODULE, leaves()),
        lambda: torch.jit.trace(lambda x: engine.compute(x, BOX).forces, positions),
    ]:
        with pytest.raises(NotImplementedError, match="trace"):
            action()


def test_what_has_no_gradient_refuses_a_tensor_that_needs_one():
    positions, box, charges = leaves()
    one = torch.ones((), requires_grad=True)
    engine = nbtwin.Engine(ions(charge_limit=1)[0], fine("reference"))
    for action in [
        lambda: engine.compute(positions, BOX),
        lambda: engine.compute(POSITIONS, box),
        lambda: engine.compute(POSITIONS, [3 * one] * 3),
        lambda: engine.set_charges(charges),
        lambda: engine.set_lambdas(nbtwin.Lambdas(one, 0)),
        lambda: nbtwin.System(list(charges)),
        lambda: nbtwin.combine_lj("lorentz_berthelot", [(0.3, one)]),
        lambda: nbtwin.Engine(nbtwin.System([0, 0], pairs=[nbtwin.ScaledPair(0, 1, c6=one)])),
    ]:
        with pytest.raises(nbtwin.InputError, match="requires a gradient"):
            action()
    with forward_ad.dual_level(), pytest.raises(nbtwin.InputError, match="requires a gradient"):
        engine.compute(forward_ad.make_dual(plain()[0], plain()[0]), BOX)
    with torch.no_grad():
        energy = engine.compute(positions, box).energy
    assert energy.item() == pytest.approx(engine.compute(POSITIONS, BOX).energy)


@pytest.mark.parametrize("modifier", ["none", "potential_shift", "force_switch"])
@pytest.mark.parametrize("correction", ["energy", "all_energy_and_pressure"])
def test_the_box_gradient_has_the_dispersion_tail_and_the_background(modifier, correction):
    settings = fine("reference")
    settings.coulomb.pme.gromacs_background_virial = True
    switch_from = 0.8 if modifier == "force_switch" else 0
    settings.lj = nbtwin.LjSettings(
        modifier=modifier, switch_from=switch_from, dispersion_correction=correction
    )
    module = Nonbonded(SYSTEM, settings)
    positions, box, charges = leaves()
    charges = charges.detach() + 0.05
    (gradient,) = torch.autograd.grad(module(positions, box, charges), box)
    direction = torch.tensor(np.tril(np.random.default_rng(3).uniform(0.5, 1, (3, 3))))
    along = slope(lambda h: module(positions, box + h * direction, charges).item(), 1e-6)
    assert (gradient * direction).sum().item() == pytest.approx(along, rel=1e-6)
