import copy
import dataclasses
import pickle
import re
import typing

import numpy as np
import pytest
from scenes import BOX, ROOT, ions

import nbtwin
from nbtwin import _core, _results, _system


def members_in_header(header, struct):
    text = re.sub(r"//.*", "", (ROOT / "include/nbtwin" / header).read_text())
    body = re.search(rf"^struct {struct} {{\n(.*?)^}};", text, re.DOTALL | re.MULTILINE)[1]
    return re.findall(r"^  [\w:<>, *]+ (\w+)(?: = [^;]+|\{[^;]*\})?;", body, re.MULTILINE)


def names(cls):
    return [field.name for field in dataclasses.fields(cls)]


@pytest.mark.parametrize(
    ("header", "cls"),
    [
        *(("settings.hpp", getattr(nbtwin, n)) for n in nbtwin.__all__ if n.endswith("Settings")),
        ("buffers.hpp", nbtwin.Energies),
        ("buffers.hpp", nbtwin.GroupEnergies),
        ("system.hpp", nbtwin.PairTable),
        ("engine.hpp", nbtwin.EngineInfo),
        ("engine.hpp", nbtwin.EngineStatistics),
        ("gromacs.hpp", nbtwin.gromacs.Dynamics),
    ],
)
def test_a_class_has_the_members_of_its_struct_in_order(header, cls):
    assert names(cls) == members_in_header(header, cls.__name__)


def test_system_input_and_outputs_lack_no_member():
    assert {*names(nbtwin.System), "type_count"} == {*members_in_header("system.hpp", "System")}
    assert {*names(nbtwin.gromacs.Input)} == {*members_in_header("gromacs.hpp", "Input")}
    outputs = {*members_in_header("buffers.hpp", "Outputs")} - {"totals_memory", "energy_stride"}
    assert outputs == nbtwin.Engine.compute.__kwdefaults__.keys()
    assert names(_results.LambdaSlopes) == members_in_header("settings.hpp", "Lambdas")


@pytest.mark.parametrize(
    ("header", "enum", "choices"),
    [
        ("settings.hpp", "CoulombMethod", nbtwin.CoulombSettings.__annotations__["method"]),
        ("settings.hpp", "LjMethod", nbtwin.LjSettings.__annotations__["method"]),
        ("settings.hpp", "LjModifier", nbtwin.LjSettings.__annotations__["modifier"]),
        (
            "settings.hpp",
            "DispersionCorrection",
            nbtwin.LjSettings.__annotations__["dispersion_correction"],
        ),
        ("settings.hpp", "SoftCore", nbtwin.FreeEnergySettings.__annotations__["soft_core"]),
        ("system.hpp", "SiteKind", _system.SiteKind),
    ],
)
def test_choices_are_those_of_the_header_in_its_order(header, enum, choices):
    text = re.sub(r"//.*", "", (ROOT / "include/nbtwin" / header).read_text())
    values = re.findall(r"\w+", re.search(rf"enum class {enum}\b[^{{]*{{([^}}]*)", text)[1])
    assert list(typing.get_args(choices)) == values
    bad = nbtwin.Settings()
    system = nbtwin.System([0])
    match enum:
        case "CoulombMethod":
            bad.coulomb.method = "?"
        case "LjMethod":
            bad.lj.method = "?"
        case "LjModifier":
            bad.lj.modifier = "?"
        case "DispersionCorrection":
            bad.lj.dispersion_correction = "?"
        case "SoftCore":
            bad.free_energy.soft_core = "?"
        case "SiteKind":
            system.sites = [nbtwin.VirtualSite(0, "?", [])]
    with pytest.raises(nbtwin.InputError) as caught:
        nbtwin.Engine(system, bad)
    assert re.findall(r"'(\w+)'", str(caught.value)) == values


def test_the_list_of_settings_lacks_none():
    def paths(record, prefix):
        for name in names(record):
            value = getattr(record, name)
            nested = dataclasses.is_dataclass(value)
            yield from paths(value, f"{prefix}{name}.") if nested else [prefix + name]

    listed = re.findall(
        r"^  SETTING\(([\w.]+),", (ROOT / "include/nbtwin/fields.hpp").read_text(), re.MULTILINE
    )
    assert sorted(listed) == sorted(paths(nbtwin.Settings(), ""))


def test_the_defaults_are_the_librarys():
    assert _core.default_settings() == nbtwin.Settings()


def test_every_setting_reaches_the_library_and_comes_back():
    pme = nbtwin.PmeSettings(
        tolerance=1e-6, order=5, grid=(20, 21, 22), spacing=0.1, gromacs_background_virial=True,
        slab=True, epsilon_surface=80,
    )  # fmt: skip
    settings = nbtwin.Settings(
        coulomb=nbtwin.CoulombSettings(
            cutoff=1.2, potential_shift=False, epsilon_r=2, pme=pme,
        ),
        lj=nbtwin.LjSettings(
            cutoff=1.1, modifier="force_switch", switch_from=0.8, dispersion_correction="energy",
            pme_tolerance=2e-3,
        ),
        list=nbtwin.ListSettings(
            drift_tolerance=0.01, time_step=0.002, inner_buffer=0.1, outer_buffer=0.2
        ),
        backend="cpu", threads=1, simd=nbtwin.available_simd()[0], exact=True, tune=True,
        force_error=1e-3, device="0",
        debug=nbtwin.DebugSettings(checks=True, check_every=7, capture="é\udcff.capture"),
        free_energy=nbtwin.FreeEnergySettings(
            lambdas=nbtwin.Lambdas(0.1, 0.2), other_states=[nbtwin.Lambdas(0.3, 0.4)],
            soft_core_alpha=0.5, soft_core_power=2, soft_core_sigma=0.25,
            soft_core_least_sigma=0.2, soft_core_coulomb=True,
            gapsys_lj_scale=0.8, gapsys_coulomb_scale=0.4,
        ),
    )  # fmt: skip
    assert nbtwin.Engine(nbtwin.System([0]), settings).settings == settings != nbtwin.Settings()
    settings.coulomb = nbtwin.CoulombSettings(method="reaction_field", cutoff=1.2, epsilon_rf=60)
    assert nbtwin.Engine(nbtwin.System([0]), settings).settings == settings


def test_values_survive_pickling_and_copies_are_their_own():
    system, _ = ions(sites=[nbtwin.VirtualSite(1, "two", [0, 2], [0.4])], groups=[1] * 64)
    settings = nbtwin.Settings(lj=nbtwin.LjSettings(cutoff=0.9))
    assert pickle.loads(pickle.dumps((system, settings))) == (system, settings)
    other = copy.deepcopy(system)
    other.pairs[0].c6 *= 2
    assert other != system
    other = copy.deepcopy(system)
    other.charges[3] = 0
    assert other != system


def test_an_error_survives_pickling():
    error = nbtwin.DeviceError("lost")
    error.cuda_code = 700
    again = pickle.loads(pickle.dumps(error))
    assert (type(again), str(again), again.cuda_code) == (nbtwin.DeviceError, "lost", 700)


def test_a_misspelt_field_is_refused():
    with pytest.raises(AttributeError):
        nbtwin.Settings().coulomb.cut_off = 1.2


@pytest.mark.parametrize(
    ("rule", "mixed"),
    [
        ("geometric_c6_c12", (0.4, 2)),
        ("lorentz_berthelot", (8 * 0.5**6, 8 * 0.5**12)),
        ("geometric_sigma", (8 * 0.4**6, 8 * 0.4**12)),
    ],
)
def test_lj_types_combine(rule, mixed):
    table = nbtwin.combine_lj(rule, [(0.2, 1), (0.8, 4)])
    assert table.shape == (2, 2, 2) and table.flags.writeable
    assert table[0, 1] == pytest.approx(mixed)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (dict(charges=[[1, 2]]), r"charges has the shape \(1, 2\); it must be \(n,\)"),
        (dict(charges=["1", "2"]), "charges must hold real numbers"),
        (dict(charges=[1j, 2]), "charges must hold real numbers"),
        (dict(charges=[1, [2, 3]]), "charges is not an array"),
        (dict(charges=[1, np.inf]), "atom 1 has the charge inf"),
        (dict(types=[0, 0.5]), "types holds 0.5"),
        (dict(types=[0, 2**32]), "types holds 4294967296"),
        (dict(types=[0]), "2 charges but 1 types"),
        (dict(types=[0, 1]), "atom 1 has the LJ type 1"),
        (dict(lj_table=np.zeros((2, 2, 2))), "need `types`"),
        (dict(lj_table=np.zeros((1, 2, 2))), r"must be \(n, n, 2\)"),
        (dict(exclusions=[0, 1]), r"must be \(n, 2\)"),
        (dict(exclusions=[(0, 2)]), "names atom 2"),
        (dict(pairs=[(0, 1)]), r"system.pairs\[0\] is \(0, 1\); it must be .* ScaledPair"),
        (dict(pairs=[nbtwin.ScaledPair(0, 1.5)]), r"system.pairs\[0\].j is 1.5"),
        (dict(pairs=[nbtwin.ScaledPair(0, 2**32 + 1)]), "an integer of 32 bits"),
        (dict(charge_limit="2"), "system.charge_limit is '2'; it must be a number"),
    ],
)
def test_a_bad_system_is_refused_by_name(fields, message):
    with pytest.raises(nbtwin.InputError, match=message):
        nbtwin.Engine(nbtwin.System(**{"charges": [1, -1], **fields}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "settings is {}; it must be an instance of Settings"),
        (nbtwin.Settings(backend="gpu"), "'auto', 'cuda', 'cpu' or 'reference'"),
        (nbtwin.Settings(exact="no"), "settings.exact is 'no'; it must be True or False"),
        (nbtwin.Settings(device=0), "settings.device is 0; it must be a string"),
        (nbtwin.Settings(lj=nbtwin.CoulombSettings()), "settings.lj is .* LjSettings"),
        (nbtwin.Settings(lj=nbtwin.LjSettings(cutoff=0)), "lj.cutoff is 0"),
        (
            nbtwin.Settings(coulomb=nbtwin.CoulombSettings(pme=nbtwin.PmeSettings(grid=(9, 9)))),
            r"settings.coulomb.pme.grid is \(9, 9\); it must be 3 numbers",
        ),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(nbtwin.InputError, match=message):
        nbtwin.Engine(nbtwin.System([0]), settings)


def test_a_site_needs_all_its_atoms():
    with pytest.raises(nbtwin.InputError, match="needs 3 atoms and 2 parameters"):
        nbtwin.VirtualSite(3, "three", [0, 1], [0.1, 0.1])
    site = nbtwin.VirtualSite(3, "two", np.array([0, 1]), np.array([0.5]))
    assert site == nbtwin.VirtualSite(3, "two", (0, 1, 0, 0), (0.5, 0, 0))


def test_numpy_scalars_serve_as_numbers():
    system, positions = ions()
    plain = nbtwin.Engine(system, nbtwin.Settings(exact=True)).compute(positions, BOX)
    system.pairs[0].i = np.int64(2)
    system.pairs[0].charge_scale = np.float32(0.5)
    settings = nbtwin.Settings(exact=np.True_, threads=np.int32(1))
    assert nbtwin.Engine(system, settings).compute(positions, BOX).energy == plain.energy
