"""test_lammps.py LAMMPS_BIN NBTWIN_LAMMPS PLUGIN_FOLDER: the plug-in against LAMMPS's styles."""

import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from itertools import chain
from pathlib import Path

from lammps_cases import CRYSTAL, ERRORS, MEASURE, SEQUENCES, STYLES, WATER

LAMMPS_BIN, LAUNCHER, PLUGIN_FOLDER = (Path(word).resolve() for word in sys.argv[1:4])
BACKEND = "cuda" if "NBTWIN_REQUIRE_GPU" in os.environ else "cpu"
THEIRS = [LAMMPS_BIN / "lmp"]
WITH_PLUGIN = ["env", f"LAMMPS_PLUGIN_PATH={PLUGIN_FOLDER}"]
OURS = [*WITH_PLUGIN, *THEIRS, "-sf", "nbtwin", "-var", "nbtwin_backend", BACKEND]
EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "lammps"
TWO_CHARGES = {"real": 332.06371, "metal": 14.399645}
ACCURACY = 1e-6


def table(log, first="Step"):
    """The rows of numbers under the last thermo header that starts with `first`."""
    lines = re.split(rf"\n *{first} .*\n", log)[-1].split("Loop time")[0].splitlines()
    return [list(map(float, line.split())) for line in lines if re.fullmatch(r"[-+. \de]+", line)]


def units_of(name):
    return "metal" if name == "metal_units" else "real"


def columns(rows, first, end):
    return list(chain(*(row[first:end] for row in rows)))


class Lammps(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.work = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copytree(EXAMPLE, cls.work, dirs_exist_ok=True)
        script = (EXAMPLE / "in.build").read_text()
        built = cls.launch([LAUNCHER, "--backend", BACKEND], 2, script, settle=150)
        assert built.stdout.count("nbtwin: computed") == 2, built.stdout + built.stderr

    @classmethod
    def launch(cls, program, ranks, script, **variables):
        (cls.work / "in.test").write_text(script)
        line = [LAMMPS_BIN / "mpirun", "-n", str(ranks), *program, "-in", "in.test", "-log", "none"]
        line += [word for name, value in variables.items() for word in ("-var", name, str(value))]
        return subprocess.run(
            line, cwd=cls.work, capture_output=True, text=True, timeout=280, check=False
        )

    def log(self, *arguments, **variables):
        done = self.launch(*arguments, **variables)
        self.assertEqual(done.returncode, 0, done.stdout[-600:] + done.stderr)
        return done.stdout

    def logs(self, program, ranks, scripts, **variables):
        script = "clear\n".join(f"{each}\nprint END\n" for each in scripts)
        return self.log(program, ranks, script, **variables).split("\nEND\n")[:-1]

    def dumped(self, name):
        lines = (self.work / name).read_text().split("fz\n")[1].splitlines()
        return [list(map(float, line.split())) for line in lines]

    def measure_styles(self, styles, program, ranks, **variables):
        """For each style, its tables of forces and of values for each atom, and two thermo rows."""
        scripts = (
            f"variable units string {units_of(name)}\nvariable name string {name}\n"
            + WATER + changes + MEASURE
            for name, changes in styles.items()
        )  # fmt: skip
        results = {}
        for name, log in zip(styles, self.logs(program, ranks, scripts, **variables), strict=True):
            self.assertEqual("nbtwin: computed" in log, program is OURS)
            rows = [table(run)[0] for run in log.split("Loop time")[:2]]
            results[name] = self.dumped(f"{name}.atoms"), self.dumped(f"{name}.values"), rows
        return results

    def expect_close(self, found, wanted, first, end, share):
        found, wanted = columns(found, first, end), columns(wanted, first, end)
        self.assertLess(math.dist(found, wanted) / math.hypot(*wanted), share, (first, end))

    def expect_converged(self, name, ours, theirs):
        (plain_forces, values, rows), (forces, their_values, their_rows) = ours, theirs
        allowed = ACCURACY * TWO_CHARGES[units_of(name)] * math.sqrt(len(forces))
        for found in columns(plain_forces, 0, 3), columns(values, 7, 10):
            self.assertLess(math.dist(found, columns(forces, 0, 3)), allowed)
        self.expect_close(values, their_values, 0, 1, 3e-5)  # pe/atom
        self.expect_close(values, their_values, 1, 7, 1e-4)  # stress/atom
        self.expect_close(rows, their_rows, 1, 3, 2e-5)  # evdwl and epair
        self.expect_close(rows, their_rows, 4, 10, 1e-4)  # The pressure

    def test_each_style_gives_the_converged_results(self):
        wider = {"wider": STYLES["slab"].replace("slab 3", "slab 6")}
        theirs = self.measure_styles(STYLES | wider, THEIRS, 2, accuracy=1e-8, ewald="pppm")
        # LAMMPS's virial lacks the slab correction, which falls as one over the factor.
        theirs["slab"] = [
            [[2 * b - a for a, b in zip(*rows, strict=True)] for rows in zip(*tables, strict=True)]
            for tables in zip(theirs["slab"], theirs["wider"], strict=True)
        ]
        for ranks in 1, 4:
            ours = self.measure_styles(STYLES, OURS, ranks, accuracy=ACCURACY, ewald="ewald")
            for name in STYLES:
                with self.subTest(name, ranks=ranks):
                    self.expect_converged(name, ours[name], theirs[name])

    def test_npt_follows_lammps(self):
        script = (EXAMPLE / "in.npt").read_text().replace("thermo 100", "thermo 20")
        theirs = table(self.log(THEIRS, 2, script, steps=60, accuracy=1e-6))
        ours = table(self.log(OURS, 4, script, steps=60, accuracy=1e-6))
        self.assertEqual(len(ours), 4)
        for found, wanted in zip(ours, theirs, strict=True):
            # Step, temperature, pressure, density, potential and conserved energy.
            for a, b, limit in zip(found, wanted, [0, 0.05, 5, 1e-5, 0.5, 0.5], strict=True):
                self.assertAlmostEqual(a, b, delta=limit, msg=f"{found} against {wanted}")

    def test_sequences_of_commands_end_as_in_lammps(self):
        scripts = [CRYSTAL + commands for commands in SEQUENCES]
        for ranks in 1, 2:
            theirs, ours = (self.logs(program, ranks, scripts) for program in (THEIRS, OURS))
            for commands, our_log, their_log in zip(SEQUENCES, ours, theirs, strict=True):
                with self.subTest(commands, ranks=ranks):
                    self.assertIn("nbtwin: computed", our_log)
                    found, wanted = table(our_log)[-1], table(their_log)[-1]
                    for a, b in zip(found, wanted, strict=True):
                        self.assertAlmostEqual(a, b, delta=1e-3 * abs(b), msg=f"{found} {wanted}")

    def test_errors_name_the_cause_and_end_all_ranks(self):
        for commands, words in ERRORS:
            with self.subTest(commands):
                done = self.launch([LAUNCHER], 2, f"{CRYSTAL}{commands}\nrun 1\n")
                self.assertEqual(done.returncode, 2, done.stdout[-1000:])
                self.assertIn(words, done.stdout)

    def test_the_launcher_passes_on_lammpss_exit_status(self):
        self.assertEqual(self.launch([LAUNCHER], 2, "no_such\n").returncode, 1)
        self.assertEqual(self.launch([LAUNCHER], 2, CRYSTAL + "run 0\nquit 7\n").returncode, 7)
        without_gpu = ["env", "CUDA_VISIBLE_DEVICES=", LAUNCHER, "--backend", "cuda"]
        self.assertEqual(self.launch(without_gpu, 1, CRYSTAL + "run 0\n").returncode, 3)

    def test_python_has_several_instances_and_goes_on_after_an_error(self):
        program = f"""
from lammps import lammps
def start(*flags):
    instance = lammps(cmdargs=["-log", "none", *flags])
    instance.commands_string({CRYSTAL!r} + "variable nbtwin_backend string {BACKEND}")
    instance.command("kspace_style ewald 1e-6")  # Closing one pppm ends FFTW for the others.
    return instance
theirs, one, two = start(), start("-sf", "nbtwin"), start("-sf", "nbtwin")
try:
    one.commands_string("neigh_modify exclude molecule/inter all\\nrun 0")
except Exception as error:
    one.command("neigh_modify exclude none")
for instance in theirs, one, two:
    instance.command("run 0")
    instance.command(f'print "RESULT {{instance.extract_global("pair_style")}} $(pe)"')
"""
        line = [*WITH_PLUGIN, LAMMPS_BIN / "python", "-c", program]
        said = subprocess.check_output(line, cwd=self.work, text=True, timeout=200)
        theirs, *ours = re.findall(r"^RESULT (\S+) (\S+)", said, re.MULTILINE)
        self.assertEqual([style for style, _ in ours], 2 * [theirs[0] + "/nbtwin"])
        for _, energy in ours:
            self.assertAlmostEqual(float(energy), float(theirs[1]), delta=0.3)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[4:])
