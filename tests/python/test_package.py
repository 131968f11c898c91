"""The installed package, its stub and its pages."""

import ast
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scenes import ROOT

import nbtwin
from nbtwin import _core, _errors

PACKAGE = Path(nbtwin.__file__).parent
TOOL = [sys.executable, "-m", "nbtwin"]


def signatures_in_stub(body, prefix=""):
    for node in body:
        if isinstance(node, ast.FunctionDef):
            yield prefix + node.name, [argument.arg for argument in node.args.args]
        elif isinstance(node, ast.ClassDef):
            yield from signatures_in_stub(node.body, node.name + ".")


def signatures_in_module(scope, prefix=""):
    for name, value in vars(scope).items():
        if hasattr(value, "__nb_signature__"):
            listed = re.sub(r"\[[^]]*\]", "", value.__nb_signature__[0][0]).split("(", 1)[1]
            yield prefix + name, re.findall(r"(?:^|, )(\w+)", listed.split(") ->")[0])
        elif inspect.isclass(value):
            yield from signatures_in_module(value, name + ".")


def test_the_stub_has_the_modules_functions_and_arguments():
    stub = ast.parse((PACKAGE / "_core.pyi").read_text())
    assert dict(signatures_in_stub(stub.body)) == dict(signatures_in_module(_core))
    assert (PACKAGE / "py.typed").exists()


def test_the_command_has_the_version_and_passes_on_its_status(tmp_path):
    assert subprocess.check_output([*TOOL, "--version"], text=True).split()[1] == nbtwin.__version__
    failed = subprocess.run([*TOOL, "forces"], cwd=tmp_path, capture_output=True, text=True)
    direct = subprocess.run([PACKAGE / "bin/nbtwin", "forces"], cwd=tmp_path, capture_output=True)
    assert failed.returncode == direct.returncode > 0 and "grompp.mdp" in failed.stderr


def test_importing_loads_no_optional_library():
    code = "import nbtwin, sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ase", "cupy", "openmm", "torch"} & {*modules}


def test_a_missing_library_is_explained():
    error = ImportError("libtbb.so.12: cannot open shared object file: No such file or directory")
    assert "apt-get install libtbb12" in str(_errors.explain_import(error))


def snippets(page):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "needs", "on_gpu"),
    [
        ("python.md", "numpy", False),
        ("python.md", "torch", True),
        ("ase.md", "ase", False),
        ("pytorch.md", "torch", False),
        ("fit-charges.md", "torch", False),
        ("torchsim.md", "torch_sim", False),
        ("openmm.md", "openmm", False),
    ],
)
def test_the_snippets_run_and_print_what_they_say(
    page, needs, on_gpu, request, tmp_path, monkeypatch, capsys
):
    """A comment after a call of print is its output."""
    pytest.importorskip(needs)
    if on_gpu:
        request.getfixturevalue("gpu")
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/water", tmp_path / "water"))
    code = "".join(text for text in snippets(page) if on_gpu or 'device="cuda"' not in text)
    exec(code, {})
    promised = re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == promised != []
