#!/usr/bin/env python3
"""Time nbtwin through PyTorch: batches of small cells, a training step, and one large system."""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from systems import write_system

import nbtwin
from nbtwin.torch import Nonbonded, coulomb_energy

WATERS_ALONG = 4
EDGE = 1.243  # Of 64 waters at the liquid's density


def microseconds(call: Callable[[], Any], device: str, calls: int) -> float:
    """The median of five rounds, after one to warm up."""
    rounds = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if device == "cuda":
            torch.cuda.synchronize()
        rounds.append(1e6 * (time.perf_counter() - start) / calls)
    return statistics.median(rounds[1:])


def water_cells(count: int, device: str) -> list[Any]:
    """Positions, charges, cells and batch of so many cells of 192 atoms, each unlike the others."""
    sites = torch.cartesian_prod(*[torch.arange(float(WATERS_ALONG))] * 3) / WATERS_ALONG
    cells = EDGE * (torch.eye(3) + 0.02 * torch.randn(count, 3, 3))
    oxygens = (sites + 0.012 * torch.randn(count, len(sites), 3)) @ cells
    bonds = 0.1 * torch.nn.functional.normalize(torch.randn(count, len(sites), 3), dim=2)
    other = torch.linalg.cross(bonds, torch.randn_like(bonds))
    other = 0.1 * torch.nn.functional.normalize(other, dim=2)
    positions = torch.stack([oxygens, oxygens + bonds, oxygens + other], 2).reshape(-1, 3)
    charges = torch.tensor([-0.8476, 0.4238, 0.4238]).repeat(count * len(sites))
    batch = torch.arange(count).repeat_interleave(3 * len(sites))
    return [each.to(device) for each in (positions, charges, cells, batch)]


def time_autograd(args: argparse.Namespace) -> None:
    """What PyTorch itself takes for a gradient, on this host and at this moment."""
    x = torch.zeros(1000, 3, device=args.device, requires_grad=True)
    took = microseconds(lambda: torch.autograd.grad((x * x).sum(), x), args.device, args.calls)
    print(f"PyTorch alone, the gradient of a sum of squares: {took:.0f} us")


def time_small_cells(args: argparse.Namespace) -> None:
    batches = itertools.cycle([water_cells(args.cells, args.device) for _ in range(8)])

    def step(trains: bool) -> None:
        positions, charges, cells, batch = next(batches)
        positions, charges = (
            positions.detach().requires_grad_(),
            charges.detach().requires_grad_(trains),
        )
        energy = coulomb_energy(positions, charges, cells, batch, accuracy=3e-4).sum()
        (gradient,) = torch.autograd.grad(energy, positions, create_graph=trains)
        if trains:
            gradient.square().mean().backward()

    for name, call in ("forces", lambda: step(False)), ("training", lambda: step(True)):
        took = microseconds(call, args.device, args.calls)
        print(f"coulomb_energy, {args.cells} cells, {name}: {took:.0f} us")


def time_one_system(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "water"
        write_system(args.system, folder)
        water = nbtwin.gromacs.load(*(folder / f for f in ("grompp.mdp", "conf.gro", "topol.top")))
    module, box = Nonbonded(water.system, water.settings), water.frame.box
    positions = torch.tensor(water.frame.positions, dtype=torch.float32, device=args.device)
    positions.requires_grad_()
    took = microseconds(
        lambda: torch.autograd.grad(module(positions, box), positions), args.device, args.calls
    )
    print(f"Nonbonded, {args.system}, energy and forces: {took:.0f} us")


def time_large_batches(args: argparse.Namespace) -> None:
    bonded = 3 * np.arange(WATERS_ALONG**3)[:, None, None] + np.array([(0, 1), (0, 2), (1, 2)])
    settings = nbtwin.Settings()
    settings.coulomb.cutoff = settings.lj.cutoff = 0.6
    for count in args.batches:
        positions, charges, cells, _ = water_cells(count, args.device)
        system = nbtwin.System(charges[: len(charges) // count], exclusions=bonded.reshape(-1, 2))
        batch, boxes = nbtwin.Batch([system] * count, settings), cells.cpu().numpy()
        forces = torch.empty_like(positions)
        step = partial(batch.compute, positions, boxes, forces=forces, energies=False)
        took = microseconds(step, args.device, max(args.calls // 10, 1))
        memory = batch.statistics().device_bytes / len(positions)
        each = 1e3 * took / len(positions)
        print(f"Batch of {count}: {took:.0f} us; for an atom {each:.2f} ns and {memory:.0f} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--calls", type=int, default=200, help="in each round")
    parser.add_argument("--cells", type=int, default=256)
    parser.add_argument("--system", default="water-24k")
    parser.add_argument("--batches", type=int, nargs="*", default=[256, 1000, 10000])
    args = parser.parse_args()
    torch.manual_seed(1)
    for has_threads in True, False:
        print("As PyTorch runs it" if has_threads else "With backward on the calling thread")
        with torch.autograd.set_multithreading_enabled(has_threads):
            time_autograd(args)
            time_small_cells(args)
            time_one_system(args)
    time_large_batches(args)


if __name__ == "__main__":
    main()
