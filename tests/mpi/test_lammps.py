"""test_lammps.py LAMMPS_BIN NBTWIN_LAMMPS: holds nbtwin-lammps against LAMMPS's own styles."""

import math
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LAMMPS_BIN, OURS = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
THEIRS = LAMMPS_BIN / "lmp"
EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "lammps"
TWO_CHARGES = {"real": 332.06371, "metal": 14.399645}

START = """
units ${units}
atom_style full
pair_style lj/cut/coul/long 9.0 10.0
pair_modify mix arithmetic tail yes table 0
kspace_style pppm ${accuracy}
bond_style zero nocoeff
angle_style zero nocoeff
read_data salt.data extra/bond/per/atom 6 extra/special/per/atom 150
bond_coeff *
angle_coeff *
"""
MEASURE = """
compute p all pressure NULL virial
thermo_style custom pe c_p[*] vol
thermo_modify format float %.12g
dump f all custom 1 ${name}.forces fx fy fz
dump_modify f sort id format float %.12g
run 0 post no
"""
CASES = {
    "plain": ("real", ""),
    "metal_units": (
        "metal",
        "pair_coeff 1 1 0.006734 3.166\ndielectric 2\npair_modify mix geometric\n",
    ),
    "triclinic_with_chains": (
        "real",
        """
change_box all triclinic xy final 4 xz final -3 yz final 2 remap units box
kspace_style none
pair_style lj/cut 4.0
pair_coeff * * 0 1
group oxygens type 1
special_bonds lj/coul 0 1 1
create_bonds many oxygens oxygens 1 2.0 2.66
pair_style lj/cut/coul/long 10.0 9.0
pair_modify mix sixthpower shift yes table 0
pair_coeff 1 1 0.1553 3.166
pair_coeff 2 2 0.02 0.8
pair_coeff 3*4 3*4 0.1 2.6
pair_coeff 3 4 0.2 3.1
kspace_style pppm ${accuracy}
special_bonds lj 0 0.3 0.5 coul 0.1 0 0.8333
""",
    ),
}

CRYSTAL = """
units real
atom_style full
lattice sc 3.2
region box block 0 6 0 6 0 6
create_box 2 box bond/types 1 extra/bond/per/atom 6 extra/special/per/atom 80
create_atoms 1 box
mass * 30
variable odd atom (round(x/3.2)+round(y/3.2)+round(z/3.2))%2
group odd variable odd
group two id 1 2
set group odd type 2
set type 1 charge 1
set type 2 charge -1
displace_atoms all random 0.2 0.2 0.2 7 units box
pair_style lj/cut/coul/long 8.0
pair_coeff 1 1 0.1 2.6
pair_coeff 2 2 0.1 4.4
pair_modify table 0
bond_style zero
bond_coeff *
kspace_style pppm 1e-6
thermo_style custom step pe press temp
"""
BY_TERM = "compute c all {}\nthermo_style custom step c_c\nrun 0"
BOND = "create_bonds single/bond 1 1 2"
# What follows CRYSTAL, and who computes each run: n for nbtwin, L for LAMMPS.
SEQUENCES = [
    ("run 0\ncompute s all stress/atom NULL\nrun 0", "nL"),
    ("compute s all pe/atom\nrun 0\nuncompute s\nrun 0", "Ln"),
    ("velocity all create 300 1\nfix 1 all npt temp 300 300 100 iso 1 1 500\nrun 10\n"
     "compute s all pe/atom\nrun 10", "nL"),
    ("dump d all custom 1 frame x y z id\nrun 0\nundump d\nrerun frame dump x y z", "n"),
    (BY_TERM.format("pe pair kspace"), "L"),
    (BY_TERM.format("pe fix"), "L"),
    (BY_TERM.format("pe pair kspace fix"), "n"),
    (BY_TERM.format("pe bond"), "n"),
    (BY_TERM.format("pressure NULL kspace"), "L"),
    (BY_TERM.format("pressure thermo_temp ke pair"), "L"),
    (BY_TERM.format("pressure NULL virial pair"), "n"),
    ("fix hold odd setforce 0 0 0\nfix move all nve\nreplicate 1 1 2\nrun 10", "L"),
    ("fix move all nve\nreplicate 1 1 2\nfix hold odd setforce 0 0 0\nrun 10", "n"),
    ("fix 1 all nph iso 1 1 500 ptemp 300\nreplicate 1 1 2\nrun 10", "L"),
    (f'run 2 every 1 "{BOND}"\nrun 0', "Ln"),
    (f'{BOND}\nrun 2 every 1 "delete_bonds two multi remove special"', "L"),
    ('run 2 every 1 "set atom 1 charge 0.5"', "L"),
    ('run 1 every 1 "neigh_modify exclude group two two"\nrun 0', "LL"),
    ("""fix move all nve\nrun 4 every 2 "print 'half'" """, "n"),
]  # fmt: skip


def table(log, first):
    """The rows of numbers under the last thermo header that starts with `first`."""
    lines = re.split(rf"\n *{first} .*\n", log)[-1].split("Loop time")[0].splitlines()
    return [list(map(float, line.split())) for line in lines if re.fullmatch(r"[-+. \de]+", line)]


class Lammps(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.work = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copytree(EXAMPLE, cls.work, dirs_exist_ok=True)
        built = cls.launch(OURS, 2, (EXAMPLE / "in.build").read_text(), settle=150)
        assert built.stdout.count("nbtwin: computed") == 2, built.stdout + built.stderr

    @classmethod
    def launch(cls, program, ranks, script, **variables):
        (cls.work / "in.test").write_text(script)
        line = [LAMMPS_BIN / "mpirun", "-n", str(ranks), program, "-in", "in.test", "-log", "none"]
        line += ["--backend", "cpu"] if program == OURS else []
        line += [word for name, value in variables.items() for word in ("-var", name, str(value))]
        return subprocess.run(
            line, cwd=cls.work, capture_output=True, text=True, timeout=200, check=False
        )

    def log(self, *arguments, **variables):
        done = self.launch(*arguments, **variables)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def forces(self, name):
        return list(map(float, (self.work / f"{name}.forces").read_text().split("fz\n")[1].split()))

    def test_forces_energy_and_pressure_are_the_converged_ones(self):
        def script(who):
            each = (
                f"variable units string {units}\nvariable name string {who}_{name}\n"
                + START + changes + MEASURE
                for name, (units, changes) in CASES.items()
            )  # fmt: skip
            return "clear\n".join(each)

        accuracy = 1e-6
        theirs = self.log(THEIRS, 1, script("theirs").replace("pppm", "ewald"), accuracy=1e-8)
        ours = self.log(OURS, 4, script("ours"), accuracy=accuracy)
        self.assertEqual(ours.count("nbtwin: computed"), len(CASES))
        runs = zip(CASES.items(), ours.split("Loop time"), theirs.split("Loop time"), strict=False)
        for (name, (units, _)), our_log, their_log in runs:
            with self.subTest(name):
                found, wanted = self.forces(f"ours_{name}"), self.forces(f"theirs_{name}")
                error = math.dist(found, wanted) / math.sqrt(len(wanted) / 3)
                self.assertLess(error, accuracy * TWO_CHARGES[units])
                found, wanted = table(our_log, "PotEng")[0], table(their_log, "PotEng")[0]
                self.assertAlmostEqual(found[0], wanted[0], delta=2e-5 * abs(wanted[0]))
                self.assertLess(math.dist(found[1:7], wanted[1:7]), 1e-4 * math.hypot(*wanted[1:7]))

    def test_npt_follows_lammps(self):
        script = (EXAMPLE / "in.npt").read_text().replace("thermo 100", "thermo 20")
        theirs = table(self.log(THEIRS, 2, script, steps=60, accuracy=1e-6), "Step")
        ours = table(self.log(OURS, 4, script, steps=60, accuracy=1e-6), "Step")
        self.assertEqual(len(ours), 4)
        for found, wanted in zip(ours, theirs, strict=True):
            # Step, temperature, pressure, density, potential and conserved energy.
            for a, b, limit in zip(found, wanted, [0, 0.05, 5, 1e-5, 0.5, 0.5], strict=True):
                self.assertAlmostEqual(a, b, delta=limit, msg=f"{found} against {wanted}")

    def test_loops_branches_and_other_styles(self):
        (self.work / "in.part").write_text('run 0 pre no post no\nprint "energy $(pe:%.1f)"\n')
        script = START + """
thermo_style custom step pe
variable k loop 3
label again  # with a comment
if "$k == 1" then "include in.part" &
  elif "$k == 2" "compute each all pe/atom" "include in.part" "uncompute each" &
  else "pair_coeff 1 1 0.2 3.166" "include in.part"
next k
jump SELF again
write_restart salt.restart
clear
read_restart salt.restart
kspace_style pppm 1e-6
include in.part
quit 7
print "unreached"
"""  # fmt: skip
        done = self.launch(OURS, 2, script, units="real", accuracy=1e-6)
        self.assertEqual(done.returncode, 7, done.stdout + done.stderr)
        said = re.findall(r"^nbtwin: (computed|LAMMPS.*)", done.stdout, re.MULTILINE)
        itself = "LAMMPS computes this run itself, because of compute pe/atom"
        self.assertEqual(said, ["computed", itself, "computed", "computed"])
        energies = list(map(float, re.findall(r"^energy (\S+)", done.stdout, re.MULTILINE)))
        self.assertAlmostEqual(energies[0], energies[1], delta=0.3)
        self.assertGreater(energies[2], energies[1] + 100)
        self.assertAlmostEqual(energies[2], energies[3], delta=0.3)
        self.assertNotIn("unreached", done.stdout)

    def test_sequences_of_commands_end_as_in_lammps(self):
        script = "clear\n".join(f"{CRYSTAL}{commands}\nprint END\n" for commands, _ in SEQUENCES)
        theirs = self.log(THEIRS, 1, script).split("\nEND\n")[:-1]
        ours = self.log(OURS, 1, script).split("\nEND\n")[:-1]
        for (commands, who), our_log, their_log in zip(SEQUENCES, ours, theirs, strict=True):
            with self.subTest(commands):
                said = re.findall(r"^nbtwin: (computed|LAMMPS)", our_log, re.MULTILINE)
                self.assertEqual("".join("L" if each == "LAMMPS" else "n" for each in said), who)
                found, wanted = table(our_log, "Step")[-1], table(their_log, "Step")[-1]
                for a, b in zip(found, wanted, strict=True):
                    self.assertAlmostEqual(a, b, delta=1e-3 * abs(b), msg=f"{found}, not {wanted}")

    def test_errors_end_all_ranks(self):
        overlap = "set atom 1 x 5 y 5 z 5\nset atom 400 x 5 y 5 z 5\nrun 1\n"
        for script, words in [
            (overlap, "interacting atoms overlap"),
            ("no_such\n", "Unknown command"),
        ]:
            done = self.launch(OURS, 2, START + script, units="real", accuracy=1e-4)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(words, done.stdout + done.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
