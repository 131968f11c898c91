import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scenes import ROOT, WATER

import nbtwin
from nbtwin import gromacs


def test_water_loads_and_has_the_tools_energy():
    water = gromacs.load(*WATER)
    assert water.system.charges[:3] == pytest.approx([-0.8476, 0.4238, 0.4238])
    assert water.masses.shape == (3000,) and len(water.settles) == 1000
    assert water.settings.lj.dispersion_correction == "energy_and_pressure"
    assert (water.dynamics.tcoupl, water.dynamics.ref_t) == ("v-rescale", [300])
    assert list(water.frame.atom_names[:3]) == ["OW", "HW1", "HW2"]
    assert pickle.loads(pickle.dumps(water)) == water

    water.settings.exact = True
    engine = nbtwin.Engine(water.system, water.settings)
    energy = engine.compute(water.frame.positions, water.frame.box).energy
    tool = [sys.executable, "-m", "nbtwin", "forces", "--exact", "--json"]
    report = json.loads(subprocess.check_output(tool, cwd=WATER[0].parent))
    assert energy == pytest.approx(report["energies"]["total"], rel=1e-12)


def test_the_grid_is_grompps_and_the_virial_is_the_true_one():
    pme = gromacs.load(*WATER).settings.coulomb.pme
    assert tuple(pme.grid) == (28, 28, 28)
    assert not pme.gromacs_background_virial


def test_a_fault_names_file_and_line_whatever_their_bytes(tmp_path):
    mdp = tmp_path / "r\udcfcn.mdp"
    mdp.write_bytes(b"dt = 0.002\nrcoulomb = \xff\n")
    with pytest.raises(nbtwin.InputError, match=r"n\.mdp:2: "):
        gromacs.load(mdp, *WATER[1:])
    with pytest.raises(nbtwin.InputError, match=r"absent\.gro"):
        gromacs.read_gro(tmp_path / "absent.gro")
    with pytest.raises(nbtwin.InputError, match="null character"):
        gromacs.read_gro(f"{WATER[1]}\0.txt")


def test_includes_are_found_in_the_given_folders(tmp_path):
    (tmp_path / "library").mkdir()
    shutil.copy(WATER[2], tmp_path / "library/all.itp")
    top = tmp_path / "topol.top"
    top.write_text('#include "all.itp"\n')
    with pytest.raises(nbtwin.InputError, match=r"all\.itp"):
        gromacs.load(*WATER[:2], top)
    for folders in ([tmp_path / "library"], str(tmp_path / "library")):
        loaded = gromacs.load(*WATER[:2], top, include_directories=folders)
        assert loaded.system == gromacs.load(*WATER).system


def test_an_index_file_names_the_groups(tmp_path):
    mdp, ndx = tmp_path / "groups.mdp", tmp_path / "index.ndx"
    mdp.write_text(WATER[0].read_text() + "energygrps = Second\n")
    ndx.write_text("[ Second ]\n4 5 6\n[ System ]\n" + "\n".join(map(str, range(1, 3001))))
    water = gromacs.load(mdp, *WATER[1:], ndx=ndx)
    assert water.group_names[0] == "Second"
    assert list(np.flatnonzero(water.system.groups == 0)) == [3, 4, 5]


def test_a_tpr_file_gives_the_energy_of_its_text_files():
    folder = ROOT / "tests/io/tpr"
    sources = (folder / name for name in ("mutate.mdp", "conf.gro", "topol.top"))
    text = gromacs.load(*sources, ndx=folder / "index.ndx")
    binary = gromacs.load_tpr(folder / "mutate-2025-double.tpr", folder / "conf.gro")
    assert binary.frame == text.frame and binary.system.perturbed_atoms
    energies = []
    for each in (text, binary):
        each.settings.backend = "reference"
        engine = nbtwin.Engine(each.system, each.settings)
        energies.append(engine.compute(each.frame.positions, each.frame.box).energy)
    assert energies[0] == pytest.approx(energies[1], rel=1e-9)


def test_sites_get_no_force_once_they_are_enabled():
    run = gromacs.load_tpr(ROOT / "tests/io/tpr/mutate-2025-double.tpr")
    run.settings.backend = "reference"
    for enabled in (False, True):
        engine = nbtwin.Engine(run.system, run.settings)
        forces = engine.compute(run.frame.positions, run.frame.box).forces
        assert forces[run.virtual_sites].any() != enabled
        assert any("virtual sites" in note for note in run.notes) != enabled
        run.enable_sites()


def test_a_frame_is_written_and_read_back(tmp_path):
    frame = gromacs.read_gro(WATER[1])
    frame.title = "Wässer"
    frame.velocities = np.round(np.random.default_rng(1).normal(size=(3000, 3)), 4)
    gromacs.write_gro(tmp_path / "out.gro", frame)
    again = gromacs.read_gro(tmp_path / "out.gro")
    assert again.velocities == pytest.approx(frame.velocities, abs=1e-12)
    again.velocities = frame.velocities
    assert again == frame
    first = (tmp_path / "out.gro").read_text().splitlines()[2]
    assert first[:44] == WATER[1].read_text().splitlines()[2][:44]


def test_a_frame_that_does_not_fit_leaves_the_old_file(tmp_path):
    out = tmp_path / "out.gro"
    out.write_text("old")
    frame = gromacs.read_gro(WATER[1])
    frame.positions[2000, 0] = 1e6
    with pytest.raises(nbtwin.InputError, match="atom 2001"):
        gromacs.write_gro(out, frame)
    frame = gromacs.read_gro(WATER[1])
    frame.atom_names = ["oxygen", *frame.atom_names[1:]]
    with pytest.raises(nbtwin.InputError, match=r"atom_names\[0\], 'oxygen'"):
        gromacs.write_gro(out, frame)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_input_names_its_files_and_its_lambdas_move():
    assert {*WATER} <= {*gromacs.load(*WATER).files}
    schedule = gromacs.LambdaSchedule(start=0.25, per_step=0.125)
    assert schedule.at(2).nonbonded == nbtwin.Lambdas(0.5, 0.5)
