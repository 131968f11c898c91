"""The scripts of test_lammps.py. Each is run by LAMMPS's own styles and by the plug-in's."""

# Salt water from examples/lammps, with no styles yet.
WATER = """
units ${units}
atom_style full
bond_style zero nocoeff
angle_style zero nocoeff
read_data salt.data nocoeff extra/bond/per/atom 6 extra/special/per/atom 150
bond_style harmonic
bond_coeff * 0 1.0
angle_style harmonic
angle_coeff * 0 109.47
group oxygens type 1
group water type 1 2
region left block INF 14 INF INF INF INF units box
group left region left
"""
# Joins neighbouring molecules, so that there are 1-3 and 1-4 pairs.
CHAINS = """
pair_style lj/cut 4.0
pair_coeff * * 0 1
special_bonds lj/coul 0 1 1
create_bonds many oxygens oxygens 1 2.0 2.66
special_bonds lj 0 0.3 0.5 coul 0.1 0 0.8333
"""
TILT = "change_box all triclinic xy final 4 xz final -3 yz final 2 remap units box\n"
SLAB = """
variable astride atom type==1&&(z<2||z>29)
group astride variable astride
delete_atoms group astride mol yes bond yes compress no
set group all image NULL NULL 0
change_box all boundary p p f
"""
LJ = """
pair_coeff 1 1 0.1553 3.166
pair_coeff 2 2 0.02 0.8
pair_coeff 3*4 3*4 0.1 2.6
"""
BUCKINGHAM = """
pair_coeff * * 0 1 0
pair_coeff 1 1 90000 0.27 600
pair_coeff 1 3*4 30000 0.29 0
pair_coeff 3*4 3*4 20000 0.3 100
"""
LONG = "pair_style lj/cut/coul/long 9.0 10.0" + LJ
PPPM = "kspace_style pppm ${accuracy}\nkspace_modify order 7\n"
TIP4P = "pair_style lj/cut/tip4p/long 1 2 1 1 0.15 9.0 8.5" + LJ + "pair_coeff 2 2 0 1\n"
# LAMMPS leaves a site's self term with the oxygen, so pe/atom depends on g_ewald.
TIP4P += "kspace_style pppm/tip4p ${accuracy}\nkspace_modify order 7 gewald 0.42\n"
EXCLUDE = "neigh_modify exclude "
# What `neigh_modify` leaves of an Ewald sum depends on g_ewald.
FIXED = PPPM + "kspace_modify gewald 0.36\n"

# What follows WATER, for one step.
STYLES = {
    "long": LONG + "pair_modify mix arithmetic tail yes\n" + PPPM,
    "metal_units": LONG + "pair_coeff 1 1 0.006734 3.166\ndielectric 2\n" + PPPM,
    "ewald": LONG + "kspace_style ${ewald} ${accuracy}\n",
    "triclinic_with_chains": TILT + CHAINS + "pair_style lj/cut/coul/long 10.0 9.0" + LJ
    + "pair_modify mix sixthpower shift yes\npair_coeff 3 4 0.2 3.1\n" + PPPM,
    "lj": CHAINS + "pair_style lj/cut 9.0" + LJ,
    "three_cutoffs": CHAINS + "pair_style lj/cut 9.0" + LJ
    + "pair_coeff 1 2 0.05 1.5 1.683693072\npair_coeff 1 3 0.1 2.8 6\npair_modify shift yes\n",
    "coulomb_cutoff": CHAINS + "pair_style lj/cut/coul/cut 9.0 11.0" + LJ,
    "no_box": SLAB + "pair_style lj/cut/coul/cut 9.0" + LJ,
    "charmm": CHAINS + "pair_style lj/charmm/coul/long 8.0 10.0" + LJ + PPPM,
    "charmmfsw": CHAINS + "pair_style lj/charmmfsw/coul/long 8.0 10.0" + LJ + PPPM,
    "tip4p": TIP4P,
    "tip4p_with_chains": TILT + CHAINS + "comm_modify cutoff 14\n" + TIP4P,
    "buckingham": CHAINS + "pair_style buck/coul/long 10.0" + BUCKINGHAM + PPPM,
    "shifted_buckingham": "pair_style buck/coul/cut 9.0" + BUCKINGHAM + "pair_modify shift yes\n",
    "plain_buckingham": "pair_style buck 9.0" + BUCKINGHAM + "pair_modify tail yes\n",
    "class2": CHAINS + "pair_style lj/class2/coul/long 10.0" + LJ + "pair_modify tail yes\n" + PPPM,
    "class2_cutoff": "pair_style lj/class2/coul/cut 9.0" + LJ,
    "plain_class2": "pair_style lj/class2 9.0" + LJ,
    "slab": SLAB + LONG + PPPM + "kspace_modify slab 3\n",
    "excluded_types": CHAINS + LONG + FIXED + EXCLUDE + "type 1 3 exclude type 3 4\n",
    "excluded_groups": CHAINS + LONG + FIXED
    + EXCLUDE + "group left left exclude group left oxygens\n",
    "excluded_molecules": "set group left mol 9999\n" + CHAINS + LONG + FIXED
    + EXCLUDE + "molecule/intra water\n",
    "excluded_tip4p": TIP4P + EXCLUDE + "molecule/intra water exclude group left left\n",
    "foreign_pair_style": "pair_style coul/long 10.0\npair_coeff * *\n" + PPPM,
    "foreign_kspace_style": LONG + PPPM.replace("pppm", "pppm/cg"),
    "hybrid": "pair_style hybrid/overlay lj/cut 9.0 coul/long 10.0\n"
    "pair_coeff * * coul/long\npair_coeff 1 1 lj/cut 0.1553 3.166\n" + PPPM,
}  # fmt: skip
MEASURE = """
pair_modify table 0
compute p all pressure NULL virial
compute e all pe/atom
compute s all stress/atom NULL virial
thermo_style custom step evdwl epair vol c_p[*]
thermo_modify format float %.12g
dump f all custom 1 ${name}.atoms fx fy fz
dump_modify f sort id format float %.12g
run 0 post no
undump f
dump f all custom 1 ${name}.values c_e c_s[*] fx fy fz
dump_modify f sort id format float %.12g
run 0 post no
"""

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
thermo_style custom step evdwl ecoul elong press temp
"""
MELT = """
clear
lattice fcc 0.8442
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 1.44 8 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix move all nve
"""
FLAT = "clear\ndimension 2\nlattice hex 0.8\nregion box block 0 12 0 8 -0.5 0.5"
SHOW = "compute c {}\nthermo_style custom step c_c\nrun 0"
BOND = "create_bonds single/bond 1 1 2"
MOVE = "velocity all create 300 1 loop geom\nfix move all nve\n"
# What follows CRYSTAL. The last row of thermo output must be LAMMPS's.
SEQUENCES = [
    "run 0\ncompute s all stress/atom NULL\n" + SHOW.format("odd reduce sum c_s[1]"),
    "change_box all triclinic\nkspace_style pppm 1e-6\nvelocity all create 300 1 loop geom\n"
    "fix 1 all npt temp 300 300 100 tri 1 1 500\nrun 10\nrun 10",
    MOVE + "dump d all custom 5 frames id x y z\nrun 10\nundump d\nrerun frames dump x y z",
    SHOW.format("all pe pair"),
    SHOW.format("all pe kspace"),
    SHOW.format("all pressure NULL kspace"),
    SHOW.format("all pressure thermo_temp ke pair"),
    SHOW.format("two group/group odd kspace yes"),
    "fix hold odd setforce 0 0 0\nfix move all nve\nreplicate 1 1 2\nrun 10",
    MOVE + "run 5\nreplicate 2 1 1\nrun 5",
    f'run 2 every 1 "{BOND}"\nrun 0',
    f'{BOND}\nrun 2 every 1 "delete_bonds two multi remove special"',
    'run 2 every 1 "set atom 1*2 type 2"',
    'run 2 every 1 "set atom 1 charge 0.5" "set atom 2 charge -0.5"',
    'run 1 every 1 "neigh_modify exclude group two two"\nrun 0\nneigh_modify exclude none\nrun 0',
    *(
        f"group one id 1\ngroup twin id 100\nneigh_modify exclude group one twin\n{styles}"
        f"set atom 1 x 1.6 y 1.6 z 1.6\nset atom 100 x {x} y 1.6 z 1.6\n{MOVE}run 3"
        for x in (1.6, 1.6001)
        for styles in ("", "kspace_style none\npair_style lj/cut 8\npair_coeff * * 0.1 3\n")
    ),
    "run 0\npair_coeff 1 1 0.3 2.9\nrun 0",
    "run 0\npair_style lj/cut/coul/long 9.0\nrun 0",
    "run 0\ndelete_atoms group two\nrun 0",
    MOVE + "run 5\nwrite_restart state\nclear\nread_restart state\nkspace_style pppm 1e-6\n"
    "thermo_style custom step evdwl ecoul elong\nfix move all nve\nrun 5",
    "pair_modify shift yes mix arithmetic\nwrite_restart state\nclear\nread_restart state\n"
    "kspace_style pppm 1e-6\nthermo_style custom step evdwl\nrun 0",
    "minimize 0 0 5 50\nthermo_style custom step pe\nrun 0",
    MOVE + "variable e equal ramp(0.1,0.4)\n"
    "fix a all adapt 2 pair lj/cut/coul/long epsilon 1 1 v_e\nrun 6",
    MOVE + "variable s equal ramp(1,0.5)\nfix a all adapt 1 kspace v_s\nrun 4",
    MOVE + "run_style respa 2 2 pair 1 kspace 2\nrun 6",
    MOVE + "kspace_modify compute no\nrun 4",
    MOVE + "pair_modify compute no\nrun 4",
    MOVE + "fix swap all atom/swap 2 3 1 1e7 types 1 2\nrun 4",
    "pair_style lj/cut/coul/long 12.0\n" + MOVE + "run 4",
    "variable gone atom z>5&&z<17.6\ngroup gone variable gone\n"
    "delete_atoms group gone\n" + MOVE + "run 4",
    MOVE + "compute r all rdf 8\nvariable g equal c_r[5][2]\n"
    "thermo_style custom step pe v_g\nrun 4",
    MOVE + "compute n all coord/atom cutoff 3.3\n" + SHOW.format("all reduce sum c_n"),
    "compute l all pair/local eng\n" + SHOW.format("all reduce sum c_l inputs local"),
    MOVE + "comm_style tiled\nfix even all balance 2 0.9 rcb\nrun 6",
    "set group odd mol 1\ngroup even subtract all odd\n" + MOVE.replace("all nve", "even nve")
    + "fix body odd rigid molecule\nneigh_modify exclude molecule/intra odd\nkspace_style none\n"
    "pair_style lj/cut/coul/cut 7\npair_coeff * * 0.1 3\nrun 6",
    MELT + "fix g all gcmc 5 20 0 1 7 2 3 0.1 full_energy\n"
    "thermo_style custom step atoms pe\nrun 10",
    MELT + "region hole sphere 3 3 3 2\nfix e all evaporate 5 3 hole 9\nrun 20",
    MELT + "fix d all deform 1 x erate 0.5 remap x\nrun 40",
    MELT + "run 50",
    "clear\nnewton off" + MELT.replace("clear", "") + "run 50",
    "clear\nboundary s s p" + MELT.replace("clear", "") + "run 50",
    FLAT + MELT[MELT.index("\ncreate_box") :] + "fix flat all enforce2d\nrun 50",
]  # fmt: skip

# What follows CRYSTAL, and the words of its error.
ERRORS = [
    ("set atom 1 x 5 y 5 z 5\nset atom 100 x 5 y 5 z 5", "atom 1 and atom 100"),
    ("neigh_modify exclude molecule/inter all", "molecule/inter is not supported"),
    ("change_box all boundary p p f\nkspace_modify slab 1.2", "narrower than the cut-off"),
    ("kspace_style none\npair_style lj/cut/coul/cut 8\npair_coeff * * 0.1 3\n"
     "pair_coeff 2 2 0.1 3 8 7", "Coulomb cut-off that differs between types"),
    ("variable nbtwin_threads string many", "many is not a number of threads"),
]  # fmt: skip
