"""Small periodic structures, for the tests of coulomb_energy."""

from functools import partial

import torch

from nbtwin.torch import coulomb_energy

energy = partial(coulomb_energy, prefactor=1.0)


def tensor(values, device):
    return torch.tensor(values, dtype=torch.float64, device=device)


def random_batch(device, sizes, seed, dtype=torch.float64, jitter=0.3):
    """Positions, charges and a skewed cell of about 1 for each size. No two atoms are close."""
    random = torch.Generator().manual_seed(seed)

    def noise(*shape):
        return 2 * torch.rand(*shape, generator=random, dtype=torch.float64) - 1

    systems = []
    for size in sizes:
        edge = next(n for n in range(1, 99) if n**3 >= size)
        sites = torch.cartesian_prod(*[torch.arange(edge, dtype=torch.float64)] * 3)[:size]
        cell = torch.eye(3) + 0.15 * noise(3, 3)
        charges = (-1) ** sites.sum(1) + jitter * noise(size)
        system = (sites + jitter * noise(size, 3)) / edge @ cell, charges, cell
        systems.append(tuple(each.to(device, dtype) for each in system))
    return systems


def packed(systems):
    x, q, cells = zip(*systems, strict=True)
    batch = torch.cat([torch.full_like(each, k, dtype=torch.int64) for k, each in enumerate(q)])
    return torch.cat(x), torch.cat(q), torch.stack(cells), batch


def forces_of(x, *others, **options):
    x = x.detach().requires_grad_()
    return -torch.autograd.grad(energy(x, *others, **options).sum(), x)[0]


def close(found, expected, share):
    return (found - expected).abs().max() <= share * expected.abs().max()
