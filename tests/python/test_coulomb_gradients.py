"""nbtwin.torch.coulomb_energy: its derivatives, and PyTorch's ways of tracing it."""

import pytest

import nbtwin

torch = pytest.importorskip("torch")
from structures import close, energy, packed, random_batch  # noqa: E402


def variables(backend, dtype=torch.float64, sizes=(1, 4, 3)):
    x, q, cells, batch = packed(random_batch(backend, sizes, seed=11, dtype=dtype))
    widths = torch.linspace(0.05, 0.4, len(q)).to(q)
    return [each.requires_grad_() for each in (x + 2, q, cells, widths)], batch


def training_gradients(compute, x, q, cells):
    slopes = torch.autograd.grad(compute(x, q, cells).sum(), (x, cells), create_graph=True)
    return torch.autograd.grad(sum((each**2).sum() for each in slopes), (x, q, cells))


@pytest.mark.parametrize("pbc", [True, False, (True, False, True)])
@pytest.mark.parametrize("count", [3, 4], ids=["points", "Gaussians"])
def test_first_and_second_derivatives(backend, pbc, count):
    inputs, batch = variables(backend)

    def compute(x, q, cells, widths=None):
        return energy(
            x, q, cells, batch, pbc=pbc, widths=widths, accuracy=1e-4 if pbc is True else 1e-9
        )

    # A GPU adds up the weights of a system's atoms in any order.
    options = {"nondet_tol": 1e-12, "fast_mode": pbc is not True}
    assert torch.autograd.gradcheck(compute, inputs[:count], **options)
    assert torch.autograd.gradgradcheck(compute, inputs[:count], **options)


def test_training_in_float32_has_the_gradients_of_float64(backend):
    inputs, batch = variables(backend, torch.float32, (27, 64))

    def compute(*values):
        return energy(*values, batch, accuracy=1e-5)

    found = training_gradients(compute, *inputs[:3])
    expected = training_gradients(compute, *(each.double() for each in inputs[:3]))
    assert all(close(a, b, 2e-4) for a, b in zip(found, expected, strict=True))


def test_a_third_derivative_is_refused():
    (x, q, cells, _), batch = variables("cpu")
    value = energy(x, q, cells, batch)
    for _ in range(2):
        [value] = torch.autograd.grad((value**2).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="no third"):
        value.sum().backward()


def test_the_operator_keeps_pytorchs_rules(backend):
    (x, q, cells, widths), batch = variables(backend)
    torch.library.opcheck(torch.ops.nbtwin.ewald, (x, q, widths, cells, batch, None, 1e-4, 1.0))


@pytest.mark.parametrize("pbc", [True, (True, True, False)])
def test_it_compiles_whole_and_takes_other_structures(backend, pbc):
    compiled = torch.compile(
        nbtwin.torch.coulomb_energy, fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for sizes in (2, 5), (4, 3, 6, 2):
        (x, q, cells, _), batch = variables(backend, sizes=sizes)
        results = [f(x, q, cells, batch, pbc=pbc) for f in (compiled, nbtwin.torch.coulomb_energy)]
        assert close(*results, 1e-12)
        slopes = [torch.autograd.grad((each**2).sum(), (x, q, cells)) for each in results]
        assert all(close(a, b, 1e-10) for a, b in zip(*slopes, strict=True))
    with pytest.raises(nbtwin.InputError, match="not sorted"):
        compiled(x, q, cells, batch.flip(0), pbc=pbc)


def test_other_ways_of_differentiating_give_the_same():
    (x, q, cells, _), batch = variables("cpu")

    def total(positions):
        return energy(positions, q.detach(), cells.detach(), batch).sum()

    [expected] = torch.autograd.grad(total(x), x)
    assert close(torch.func.grad(total)(x.detach()), expected, 1e-12)
    assert close(torch.func.jvp(total, (x.detach(),), (expected,))[1], (expected**2).sum(), 1e-12)
    products = [
        f(total, x, expected)[1]
        for f in (torch.autograd.functional.vhp, torch.autograd.functional.hvp)
    ]
    products.append(torch.func.jvp(torch.func.grad(total), (x.detach(),), (expected,))[1])
    assert all(close(each, products[0], 1e-12) for each in products[1:])


@pytest.mark.usefixtures("gpu")
def test_in_a_cuda_graph_bad_input_gives_nan():
    x, q, cells, batch = packed(random_batch("cuda", [8, 27], seed=12))
    energy(x, q, cells, batch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = energy(x, q, cells, batch)
    cells *= 1.3
    graph.replay()
    assert torch.equal(found, energy(x, q, cells, batch))
    batch[0] = 1
    graph.replay()
    assert found.isnan().all()
