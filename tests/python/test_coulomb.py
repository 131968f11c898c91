"""nbtwin.torch.coulomb_energy: its values, against lattice sums and a plain Ewald sum."""

import itertools
import math

import pytest

import nbtwin

torch = pytest.importorskip("torch")
from structures import close, energy, forces_of, packed, random_batch, tensor  # noqa: E402

FCC = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]


def plain_ewald(x, q, cell, widths=None, beta=4.0):
    """All images and waves in fixed boxes, for a cell of about 1 that is not very skewed."""
    offsets = tensor(list(itertools.product(range(-4, 5), repeat=3)), x.device) @ cell
    s = x @ cell.inverse()
    between = s[:, None] - s[None]
    r = (((between - between.round()) @ cell)[:, :, None] + offsets).norm(dim=-1)
    sigma = torch.zeros_like(q) if widths is None else widths
    width = (2 * (sigma[:, None] ** 2 + sigma[None] ** 2)).sqrt()[:, :, None]
    pairs = torch.where(r > 0, (torch.erf(r / width) - torch.erf(beta * r)) / r, 0).sum(-1)
    own = torch.where(sigma > 0, 0.5 / sigma, 0) - beta

    numbers = [n for n in itertools.product(range(-10, 11), repeat=3) if any(n)]
    k = 2 * math.pi * tensor(numbers, x.device) @ cell.inverse().T
    k2 = (k**2).sum(1)
    amplitudes = (q * torch.exp(1j * (k @ x.T))).sum(1).abs() ** 2
    waves = (amplitudes * torch.exp(-k2 / (4 * beta**2)) / k2).sum()
    waves += q.sum() * ((q * sigma**2).sum() - q.sum() / (4 * beta**2))
    return (
        q @ pairs @ q / 2 + q**2 @ own / math.sqrt(math.pi) + 2 * math.pi / cell.det().abs() * waves
    )


@pytest.mark.parametrize(
    ("cell", "sites", "charges", "pbc", "expected"),
    [
        (FCC, [[0, 0, 0], [1, 0, 0]], [1, -1], True, -1.747564594633),
        (FCC, [[0, 0, 0], [0.5, 0.5, 0.5]], [1, -1], True, -1.638055053389 / 0.75**0.5),
        (
            torch.eye(3).tolist(),
            [[0, 0, 0], [0.5, 0.5, 0.5]],
            [1, -1],
            True,
            -1.762674773071 / 0.75**0.5,
        ),
        (torch.eye(3).tolist(), [[0.3, 7, -2]], [1], True, -2.837297479481 / 2),
        (
            [[1, 1, 0], [1, -1, 0], [0, 0, 0]],
            [[0, 0, 0], [1, 0, 0]],
            [1, -1],
            (True, True, False),
            -1.615542626713,
        ),
    ],
    ids=["rock salt", "zinc blende", "caesium chloride", "one ion", "square sheet"],
)
@pytest.mark.parametrize("unit", [1, 0.05, 1e-10, 300])
def test_madelung_energies_of_primitive_cells(backend, cell, sites, charges, pbc, expected, unit):
    x, q, cells = (tensor(each, backend) for each in (sites, charges, [cell]))
    for accuracy in 1e-4, 1e-6, 1e-9:
        found = energy(unit * x, q, unit * cells, pbc=pbc, accuracy=accuracy)
        assert unit * found.item() == pytest.approx(expected, rel=accuracy)


@pytest.mark.parametrize("with_widths", [False, True])
def test_a_mixed_batch_gives_a_plain_ewald_sum_of_each_system(backend, with_widths):
    systems = random_batch(backend, [1, 7, 0, 30, 2], seed=1)
    x, q, cells, batch = packed(systems)
    # Some are point charges, and some overlap.
    widths = (0.25 * torch.cos(torch.arange(len(q)).to(q))).clamp(min=0) if with_widths else None
    found = energy(x, q, cells, batch, widths=widths, accuracy=1e-9)
    for k, system in enumerate(systems):
        expected = plain_ewald(*system, widths[batch == k] if with_widths else None)
        assert found[k].item() == pytest.approx(expected.item(), rel=1e-9, abs=1e-8)


def test_each_system_gets_the_bits_that_it_gets_alone_and_on_every_run(backend):
    systems = random_batch(backend, [5, 3000, 40], seed=2, dtype=torch.float32)
    x, q, cells, batch = packed(systems)
    found = energy(x, q, cells, batch, accuracy=1e-2)
    forces = forces_of(x, q, cells, batch, accuracy=1e-2)
    for k, (own, charges, cell) in enumerate(systems):
        assert energy(own, charges, cell[None], accuracy=1e-2) == found[k]
        assert torch.equal(forces_of(own, charges, cell[None], accuracy=1e-2), forces[batch == k])


def test_any_basis_orientation_image_and_supercell(backend):
    [(x, q, cell)] = random_batch(backend, [6], seed=3)
    expected = energy(x, q, cell[None], accuracy=1e-9)
    mirror = -torch.linalg.matrix_exp(tensor([[0, 1, 2], [-1, 0, 3], [-2, -3, 0]], backend))
    basis = tensor([[1, 40, 0], [0, 0, -1], [7, 281, 3]], backend)
    images = tensor([[9, -4, 100]], backend) * torch.arange(6).to(x)[:, None] @ cell
    assert close(
        energy((x + images) @ mirror, q, (basis @ cell @ mirror)[None], accuracy=1e-9),
        expected,
        1e-9,
    )

    # So many atoms are dealt into bins, in the second shape along one vector alone.
    for copies in (9, 9, 9), (1, 2, 60):
        shifts = tensor(list(itertools.product(*map(range, copies))), backend) @ cell
        large = (tensor(copies, backend)[:, None] * cell)[None]
        arguments = (shifts[:, None] + x).reshape(-1, 3), q.repeat(len(shifts)), large
        assert close(energy(*arguments, accuracy=1e-5) / len(shifts), expected, 1e-5)


@pytest.mark.parametrize(
    ("dtype", "accuracy"),
    [(torch.float32, a) for a in (1e-3, 3e-4, 1e-4, 1e-5)]
    + [(torch.float64, a) for a in (1e-6, 1e-9)],
)
def test_the_delivered_error_is_within_the_asked_one(backend, dtype, accuracy):
    systems = random_batch(backend, [2, 8, 27, 64, 216], seed=4, dtype=dtype, jitter=0.4)
    # A crystal's errors add up where a liquid's cancel.
    systems += random_batch(backend, [8, 64, 216], seed=5, dtype=dtype, jitter=0.02)
    x, q, cells, batch = packed(systems)
    errors = forces_of(x, q, cells, batch, accuracy=accuracy) - forces_of(
        x.double(), q, cells, batch, accuracy=1e-12
    )
    for k, (_, charges, cell) in enumerate(systems):
        typical = (charges**4).mean().sqrt() * (len(charges) / cell.det().abs()) ** (2 / 3)
        assert (errors[batch == k] ** 2).sum(1).mean().sqrt() < accuracy * typical, k


def test_molecules_slabs_and_crystals_in_one_batch(backend):
    [(x, q, cell)] = random_batch(backend, [8], seed=6)
    q = q - q.mean()
    sheet = cell * tensor([[1], [0], [1]], backend)
    pbc = torch.tensor([[False] * 3, [True, False, True], [True] * 3])
    found = energy(*packed([(x, q, 0 * cell), (x, q, sheet), (x, q, cell)]), pbc=pbc, accuracy=1e-8)

    def patch(reach):
        steps = torch.arange(-reach, reach + 1).to(x)
        shifts = torch.cartesian_prod(steps, steps) @ cell[::2]
        r = ((x[:, None] - x[None])[:, :, None] + shifts).norm(dim=-1)
        return q @ torch.where(r > 0, 1 / r, 0).sum(-1) @ q / 2

    assert close(found[0], patch(0), 1e-12)
    assert close(found[0], energy(x, q, cell[None], pbc=False), 1e-12)
    # What lies beyond a patch of dipoles goes as 1 / its edge.
    assert close(found[1], (161 * patch(80) - 81 * patch(40)) / 80, 1e-5)
    assert close(found[2], plain_ewald(x, q, cell), 1e-8)


def test_a_charged_slab_of_gaussians_does_not_feel_the_padding(backend):
    [(x, q, cell)] = random_batch(backend, [8], seed=7)
    options = {"pbc": [True, True, False], "widths": torch.linspace(0, 0.3, 8).to(x)}
    wide, narrow = (energy(x + 50, q + 1, cell[None], accuracy=a, **options) for a in (1e-11, 1e-6))
    assert close(narrow, wide, 1e-6)


def test_gaussians_may_sit_on_each_other_and_padding_is_ignored(backend):
    x, cells = tensor([[1, 2, 3]] * 2, backend), tensor([FCC], backend)
    halves = energy(
        x, tensor([0.5, 0.5], backend), cells, widths=tensor([0.1, 0.1], backend), pbc=False
    )
    assert halves.item() == pytest.approx(1 / (2 * math.sqrt(math.pi) * 0.1))
    padded = tensor([[1, 2, 3], [0.5, 0, 0], [0.5, 0, 0]], backend), tensor([1, 0, 0], backend)
    assert close(
        energy(*padded, cells, accuracy=1e-9),
        energy(x[:1], padded[1][:1], cells, accuracy=1e-9),
        1e-9,
    )
    assert energy(x[:0], x[:0, 0], cells).tolist() == [0]


def test_the_default_prefactor_is_the_engines(backend):
    [(x, q, cell)] = random_batch("cpu", [27], seed=8)
    x, cell = 3 * x, 3 * cell.tril()
    settings = nbtwin.Settings(backend="reference")
    settings.coulomb.potential_shift = False
    settings.coulomb.pme.tolerance = 1e-9
    expected = nbtwin.Engine(nbtwin.System(q.numpy()), settings).compute(x.numpy(), cell.numpy())
    found = nbtwin.torch.coulomb_energy(x.to(backend), q, cell[None], accuracy=1e-8)
    assert found.item() == pytest.approx(expected.energy, rel=1e-7)


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("positions", (4, 1), math.nan, "system 1: the position of atom 4 is not finite"),
        ("charges", 7, math.inf, "system 2: the charge of atom 7"),
        ("widths", 0, -1, "system 0: the width of atom 0"),
        ("cells", (2, 0, 0), math.nan, "system 2: the cell is not finite"),
        ("cells", 1, [[1, 2, 3], [4, 5, 6], [7, 8, 9]], "system 1: the cell is singular"),
        ("cells", 1, [[1e-5, 0, 0], [0, 1e-5, 0], [0, 0, 1e5]], "system 1: .* too thin"),
        ("batch", 7, 0, "not sorted: atom 7 is in system 0"),
        ("batch", 8, 3, "atom 8 in a system that has no cell"),
        ("batch", 0, -1, "atom 0 in a system that has no cell"),
        ("positions", slice(4, 6), 0.25, "system 1: atom 4 is at the place of a point charge"),
    ],
)
@pytest.mark.parametrize("pbc", [True, torch.ones(3, 3)], ids=["flag", "tensor"])
def test_bad_values_name_their_system(backend, name, place, value, message, pbc):
    good = packed(random_batch(backend, [3, 3, 3], seed=9))
    given = dict(
        zip(
            ("positions", "charges", "cells", "batch"), (each.clone() for each in good), strict=True
        )
    )
    given["widths"] = torch.zeros_like(good[1])
    given[name][place] = torch.tensor(value).to(given[name])
    with pytest.raises(nbtwin.InputError, match=message):
        energy(**given, pbc=pbc)
    assert energy(*good).isfinite().all()


def test_bad_shapes_and_options_are_named():
    x, q, cells, batch = packed(random_batch("cpu", [3, 3], seed=10))
    for arguments, options, message in [
        ((x.T, q, cells, batch), {}, r"positions has the shape \(3, 6\)"),
        ((x.half(), q, cells, batch), {}, "float32 or float64"),
        ((x, q[:, None], cells, batch), {}, r"charges has the shape \(6, 1\)"),
        ((x, q.numpy(), cells, batch), {}, "charges is a ndarray"),
        ((x, q, cells.reshape(6, 3), batch), {}, r"needs \(systems, 3, 3\)"),
        ((x, q, cells, batch[1:]), {}, r"batch has the shape \(5,\)"),
        ((x, q, cells, batch.float()), {}, "must hold integers"),
        ((x, q, cells), {}, "2 systems, but nothing says"),
        ((x, q, cells, batch), {"accuracy": 0}, "accuracy is 0"),
        ((x, q, cells, batch), {"pbc": [True, False]}, r"pbc has the shape \(2,\)"),
        ((x, q, cells, batch), {"pbc": [True, False, False]}, "system 0 is periodic along one"),
    ]:
        with pytest.raises(nbtwin.InputError, match=message):
            energy(*arguments, **options)
