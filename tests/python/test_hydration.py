"""The tutorial in docs/hydration.md."""

import math
import re
import shutil
import subprocess
import sys

import pytest
from scenes import ROOT

pytest.importorskip("alchemlyb")


def test_the_free_energy_agrees_with_gromacs(backend, tmp_path, monkeypatch):
    """The CPU takes 12 ps of each state, and so has wider error bars."""
    page = (ROOT / "docs/hydration.md").read_text()
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/hydration", tmp_path / "run"))
    command = re.search(r"^nbtwin md.*", page, re.MULTILINE)[0].split()
    shorter = ["--nsteps", "6000"] if backend == "cpu" else []
    subprocess.run(
        [sys.executable, "-m", *command, "--backend", backend, "--exact", *shorter], check=True
    )
    found = {}
    exec(re.search(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1], found)
    value, error = re.search(r"GROMACS 2026.* \| \N{MINUS SIGN}(\S+) ± (\S+) \|", page).groups()
    # Pieces of 12 ps from GROMACS's run scatter by 3 kJ/mol, twice what MBAR estimates for them.
    scatter = 3 if backend == "cpu" else found["uncertainty"]
    assert found["uncertainty"] < (2.5 if backend == "cpu" else 0.7)
    assert abs(found["hydration"] + float(value)) < 2.5 * math.hypot(scatter, float(error))
