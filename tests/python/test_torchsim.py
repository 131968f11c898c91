"""The TorchSim model, against the ASE calculator."""

import numpy as np
import pytest
from scenes import error

import nbtwin

ts = pytest.importorskip("torch_sim")
import torch  # noqa: E402
from ase import Atoms  # noqa: E402
from ase.build import bulk  # noqa: E402
from torch_sim.models.interface import validate_model_outputs  # noqa: E402

from nbtwin.ase import NbtwinCalculator  # noqa: E402
from nbtwin.torchsim import NbtwinModel  # noqa: E402

FIELD = dict(charges={"Na": 1, "Cl": -1}, lj={"Na": (2.16, 0.0153), "Cl": (4.83, 0.00055)})


def salt(seed, cubic=True, pbc=True):
    atoms = bulk("NaCl", "rocksalt", a=5.8, cubic=cubic)
    atoms.rattle(0.1, seed=seed)
    atoms.rotate(30 * seed, (1, 2, 3), rotate_cell=True)
    atoms.pbc = pbc
    return atoms


def test_a_state_of_crystals_slabs_and_molecules(backend):
    model = NbtwinModel(**FIELD, device=backend)
    far = Atoms("NaCl", [(0, 0, 0), (0, 30, 0)])
    for structures in [salt(1), salt(2, pbc=(1, 0, 1)), far, salt(3, False)], [salt(4), salt(5)]:
        state = ts.io.atoms_to_state(structures, model.device, model.dtype)
        found = {name: values.cpu() for name, values in model(state).items()}
        for k, atoms in enumerate(structures):
            atoms.calc = NbtwinCalculator(**FIELD)
            assert found["energy"][k].item() == pytest.approx(
                atoms.get_potential_energy(), rel=1e-5
            )
            assert error(found["forces"][state.system_idx.cpu() == k], atoms.get_forces()) < 2e-4
            assert atoms is far or error(found["stress"][k], atoms.get_stress(voigt=False)) < 2e-3


def test_it_passes_torchsims_own_checks():
    lj = dict.fromkeys(["Si", "Mg", "Fe", "C", "H", "O", "Cu"], (1.0, 0.01))
    validate_model_outputs(NbtwinModel(lj=lj, device="cpu"), torch.device("cpu"), torch.float64)


def test_cells_relax_to_one_lattice_constant():
    model = NbtwinModel(**FIELD, device="cpu")
    relaxed = ts.optimize(
        [salt(1), salt(2, cubic=False)],
        model,
        optimizer=ts.Optimizer.fire,
        convergence_fn=ts.generate_force_convergence_fn(2e-3, include_cell_forces=True),
        cell_filter=ts.CellFilter.frechet,
        max_steps=400,
    )
    assert np.cbrt(relaxed.volume.numpy() * [1, 4]) == pytest.approx(5.72, abs=0.02)


def test_an_error_names_the_states_system():
    state = ts.io.atoms_to_state([salt(1, pbc=False), salt(2)], torch.device("cpu"), torch.float64)
    state.positions[11] = np.nan
    with pytest.raises(nbtwin.InputError, match="system 1: the position of atom 3"):
        NbtwinModel(**FIELD, device="cpu")(state)
