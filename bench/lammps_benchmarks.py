#!/usr/bin/env python3
"""Time LAMMPS's own benchmarks, unchanged, with and without the plug-in, in turns.

It prints the median `Loop time` of each, and the RMS error of each one's first forces against a
converged sum, over the error that the script allows.
"""

import argparse
import math
import re
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

SCRIPTS = ["in.rhodo", "POTENTIALS/in.spce", "in.lj"]
# 1e-4 of the force between two charges at 1 Angstrom, in `real` units.
ALLOWED_ERROR = 1e-4 * 332.06371


def run(command: list[str], script: Path, text: str) -> str:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(text)
        file.flush()
        words = [*command, "-in", file.name, "-log", "none"]
        return subprocess.check_output(words, cwd=script.parent, text=True)


def loop_time(command: list[str], script: Path) -> float:
    log = run(command, script, script.read_text())
    if "nbtwin" in command and "nbtwin: computed" not in log:
        raise SystemExit("LAMMPS has not loaded the plug-in; set LAMMPS_PLUGIN_PATH")
    return float(re.findall(r"^Loop time of (\S+)", log, re.MULTILINE)[-1])


def first_forces(command: list[str], script: Path, changes: str = "") -> list[float]:
    with tempfile.NamedTemporaryFile("r") as dump:
        ending = (
            f"unfix 1\n{changes}\nrun 0\n"
            f"write_dump all custom {dump.name} fx fy fz modify sort id format float %.10g"
        )
        run(command, script, re.sub(r"(?m)^run\s.*", ending, script.read_text()))
        return list(map(float, dump.read().split("fz\n")[1].split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="LAMMPS's bench folder")
    parser.add_argument("--lmp", default="lmp", help="such as 'mpirun -n 2 lmp'")
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    theirs = shlex.split(args.lmp)
    ours = [*theirs, "-sf", "nbtwin", "-var", "nbtwin_backend", args.backend]

    for name in SCRIPTS:
        script = args.folder.resolve() / name
        rounds = [[loop_time(each, script) for each in (theirs, ours)] for _ in range(args.rounds)]
        slow, fast = map(statistics.median, zip(*rounds, strict=True))
        line = f"{name}: lmp {slow:.3f} s, nbtwin {fast:.3f} s, {slow / fast:.1f} times as fast"
        if "kspace_style" in script.read_text():
            converge = "kspace_style pppm 1e-7\nkspace_modify order 7\npair_modify table 0"
            wanted = first_forces(theirs, script, converge)
            allowed = ALLOWED_ERROR * math.sqrt(len(wanted) / 3)
            errors = (math.dist(first_forces(each, script), wanted) for each in (theirs, ours))
            line += "; errors " + " and ".join(f"{error / allowed:.2f}" for error in errors)
        print(line, flush=True)


if __name__ == "__main__":
    main()
