"""Files as people save them, and those that must be refused."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support import atoms as md

ATOMS = md.mixture(count=7, kinds=2)
DATA = md.data_text(ATOMS)
ONCE = ("md", "in", "--steps", 0, "-o", "run")
BOX = 'Lattice="9 0 0 0 8 0 0 0 7"'


def with_atoms(style, row, text=DATA):
    """The data file with other rows of atoms, in which {0} is the id, {1} the type, {2} x y z."""
    head, rows, foot = re.split(r"Atoms # atomic\n\n|(?=\nVelocities)", text)
    rows = "".join(row.format(*line.split(" ", 2)) + "\n" for line in rows.splitlines())
    return f"{head}Atoms{style}\n\n{rows}{foot}"


def xyz(comment=BOX, rows=("Ar 0 0 0", "Ar 1.2 0 0"), count=2):
    return "\n".join([str(count), comment, *rows]) + "\n"


SAVED = {
    "windows": "\ufeff" + DATA.replace("\n", "\r\n").replace(" ", "\t  ").rstrip(),
    "comments": with_atoms("", "{0} {1} {2} # an atom").replace("Masses", "# next\nMasses # amu"),
    "images": with_atoms(" # atomic", "{0} {1} {2} 0 -1 2"),
    "full": with_atoms("", "{0} 1 {1} 0.0 {2}").replace(
        "7 atoms", "7 atoms\n0 bonds\n0 bond types"
    ),
    "charge": with_atoms(" # charge", "{0} {1} 0 {2} 0 0 0").replace("zhi", "zhi\n0 0 0 xy xz yz"),
    "vectors": re.sub(
        r"0 (\S+) xlo xhi\n0 (\S+) ylo yhi\n0 (\S+) zlo zhi",
        r"\1 0 0 avec\n0 \2 0 bvec\n4e-16 0 \3 cvec\n-1 -2 0.5 abc origin",
        DATA,
    ),
    "cosine": DATA.replace("zhi", "zhi\n4.2e-16 4.8e-16 4.8e-16 xy xz yz"),
    "accelerated": with_atoms(" # bond/kk", "{0} 1 {1} {2}").replace(
        "lj/cut", "lj/cut/coul/long/kk/device"
    )
    + "\nBond Coeffs # harmonic\n\n1 300 1.0\n",
    "centred": re.sub(r"0 (\S+) xlo", r"-\1 0 xlo", DATA),
}


@pytest.mark.parametrize("kind", SAVED)
def test_data_files(cpu, kind):
    Path("in").write_bytes(SAVED[kind].encode())
    energy = md.evaluate(ATOMS, md.lennard_jones(ATOMS), 2.5)[1]
    assert cpu.result(*ONCE)["potential"] == pytest.approx(energy, rel=1e-12)
    md.assert_close(md.read_xyz("run/final.xyz"), ATOMS, 1e-14)


def test_each_pair_may_have_its_own_coefficients(cpu):
    atoms = md.mixture(kinds=2)
    pairs = "PairIJ Coeffs # lj/cut\n\n1 1 1 1 2.5\n1 2 1.5 0.8 2\n2 2 1 1 1\n\nAtoms"
    Path("in").write_text(re.sub("Pair Coeffs.*?Atoms", pairs, md.data_text(atoms), flags=re.S))
    result = cpu.result(*ONCE, "--pair", "2,2=0.5,0.88,2.2", "--verify")
    table = np.array([[1, 1, 2.5], [1.5, 0.8, 2], [0.5, 0.88, 2.2]])
    epsilon, sigma, cutoff = table[np.add.outer(atoms.kind, atoms.kind)].T
    r = md.separations(atoms)[1]
    energy = (4 * epsilon * ((sigma / r) ** 12 - (sigma / r) ** 6))[r < cutoff].sum() / 2
    assert result["potential"] == pytest.approx(energy, rel=1e-12)


def test_type_labels_stand_for_numbers_in_the_file_and_in_options(cpu):
    text = with_atoms(" # atomic", "{0} type{1} {2}").replace("\n1 1.0\n", "\ntype1 1.0\n")
    Path("in").write_text(text.replace("Masses", "Atom Type Labels\n\n1 type1\n2 type2\n\nMasses"))
    result = cpu.result(*ONCE, "--pair", "type2,2=2,0.9", "--mass", "type2=3")
    potential = md.lennard_jones(ATOMS, epsilon=np.array([1, 2]), sigma=np.array([1, 0.9]))
    assert result["potential"] == pytest.approx(md.evaluate(ATOMS, potential, 2.5)[1])
    assert result["kinetic"] == pytest.approx((1 + 2 * ATOMS.kind) @ (ATOMS.velocity**2).sum(1) / 2)


def test_a_type_without_atoms_outlasts_a_final_state(cpu):
    atoms = md.mixture(count=7)
    atoms.kind[atoms.kind == 1] = 0
    cpu.run("md", md.write_data(atoms), "--steps", 0, "-o", "first")
    cpu.run("md", "first/final.xyz", *ONCE[2:])
    assert "Properties=symbols:" in Path("run/final.xyz").read_text()  # or OVITO merges the types
    assert Path("run/thermo.csv").read_text() == Path("first/thermo.csv").read_text()


@pytest.mark.parametrize("options, mass", [(("--units", "lj"), 39.948), (("--mass", 1), 1)])
def test_momenta_hold_the_masses_that_ase_leaves_out(cpu, options, mass):
    rows = ["Ar 0 0 0 19.974 0 0", "Ar 2 0 0 0 -39.948 0"]
    Path("in").write_text(xyz(BOX + " Properties=species:S:1:pos:R:3:momenta:R:3", rows))
    assert "give --units" in cpu.refusal(*ONCE)
    assert cpu.result(*ONCE, *options)["kinetic"] == pytest.approx(mass * (0.5**2 + 1) / 2)


def test_the_last_frame_of_extended_xyz(cpu):
    keys = 'note="pbc=F" Properties=id:I:1:tags:I:2:pos:R:3:species:S:1:momenta:R:3 flag '
    keys += "lattice = [[9, 0, 0], [0, 8, 0], [0, 0, 7]] Time=3"
    Path("in").write_text(xyz() + xyz(keys, ["9 0 0 -0.5 0 0 B 4 0 0", "4 0 0 18.5 0 0 A 0 0 0"]))
    record = cpu.record(*ONCE, "--pair", "1,0.9", "--mass", "A=1", "--mass", "B=2", ranks=3)
    assert "2 frames; using the last" in str(record["notes"])
    got = [record["result"][key] for key in ("time", "kinetic", "potential")]
    assert got == pytest.approx([3, 4, 4 * (0.9**12 - 0.9**6)])
    rows = [row.split() for row in Path("run/final.xyz").read_text().splitlines()[2:]]
    assert [(row[0], float(row[1]), row[-1]) for row in rows] == [("X", 0.5, "4"), ("B", 8.5, "9")]


@pytest.mark.parametrize("name", ["1", "Ar"])
def test_coefficients_without_quotes_as_ase_rewrites_them(cpu, name):
    keys = f"{BOX} units=real pair_coeffs={name},{name}=0.2,1.1,3 Time=4"
    Path("in").write_text(xyz(keys, [f"{name} 0 0 0", f"{name} 2.8 0 0"]))
    result = cpu.result(*ONCE, "--mass", 40)
    assert result["potential"] == pytest.approx(0.8 * ((1.1 / 2.8) ** 12 - (1.1 / 2.8) ** 6))
    assert result["time"] == 4


PLAIN = BOX + " Properties=species:S:1:pos:R:3"
CHARGED = PLAIN + ":initial_charges:R:1"
PAIR = ["H 0 0 0 1", "H 2 0 0 -1"]
BAD = {
    "beyond half the box": (xyz(), "--cutoff", 3.6),
    "below sigma": (xyz(), "--units", "lj", "--pair", "1,3.4", "--cutoff", 2.5),
    "atoms 1 and 2 overlap: they are 0.2 apart": (xyz(rows=["H 0.1 0 0", "H 8.9 0 0"]),),
    "they are 0 apart": (xyz(rows=["H 1 0 0", "H 1 0 0"]),),
    "line 2: the box is tilted": (xyz('Lattice="9 0 0 1 8 0 0 0 7"'),),
    "line 9: the box is tilted": (DATA.replace("zhi", "zhi\n0.5 0 0 xy xz yz"),),
    "line 7: the box is tilted": (SAVED["vectors"].replace("\n0 6.7", "\n0.5 6.7"),),
    "0.3 is no image flag": (with_atoms("", "{0} {1} {2} 0.3 -1.2 0.8"),),
    "section 'Nonbond Coeffs'": (DATA.replace("Pair Coeffs", "Nonbond Coeffs"),),
    "not periodic": (xyz(BOX + ' pbc="T T F"'),),
    "no periodic box": (xyz("a molecule"),),
    "has 3 bonds": (DATA.replace("7 atoms", "7 atoms\n3 bonds"),),
    "section 'Bonds'": (DATA + "\nBonds\n\n1 1 2 5\n",),
    "a net charge of -5.6,": (with_atoms(" # full", "{0} 1 {1} -0.8 {2}"),),
    "a net charge of 1,": (xyz(CHARGED, ["Na 0 0 0 0", "Na 2 0 0 1"]),),
    "line 3: this atom has two charges": (xyz(CHARGED + ":charge:R:1", ["H 0 0 0 1 0.9"] * 2),),
    "is 1e+200, which is out": (xyz(CHARGED, ["H 0 0 0 -1e200", "H 2 0 0 1e200"]),),
    "the charges' mesh": (xyz(re.sub("([789])", r"\g<1>0", CHARGED), PAIR), "--memory", "100MiB"),
    "--accuracy is for charges": (xyz(), "--accuracy", 1e-4),
    "--coulomb-cutoff is for charges": (xyz(), "--coulomb-cutoff", 3),
    "longest cutoff, 2.5": (xyz(CHARGED, PAIR), "--coulomb-cutoff", 2),
    "a shorter --coulomb-cutoff": (xyz(CHARGED, PAIR), "--coulomb-cutoff", 3.6),
    "--accuracy must be from": (xyz(), "--accuracy", 0.5),
    "do not tell the atom style": (with_atoms("", "{0} {1} 1 {2}"),),
    "two atoms with the id 1": (with_atoms("", "1 {1} {2}"),),
    "Atoms has only 7 whole rows": (DATA.replace("7 atoms", "8 atoms"),),
    "more than the 6 rows": (DATA.replace("7 atoms", "6 atoms"),),
    "ends after 2 of the 3 atoms": (xyz(count=3),),
    "correct the count": (xyz(count=1),),
    "'nan' is not a finite number": (xyz(rows=["H 0 0 0", "H nan 0 0"]),),
    "another potential (morse)": (DATA.replace("lj/cut", "morse"),),
    "give --units": (md.data_text(ATOMS, mass=[40, 84]),),
    "its units are real": (
        DATA.replace("A mixture", "version 2, units = real"),
        "--units",
        "metal",
    ),
    "--mass A=MASS": (xyz(BOX, ["A 0 0 0", "A 2.8 0 0"]), "--units", "real"),
    "--pair Ar,Ar=EPSILON,SIGMA": (xyz(), "--units", "metal", "--mass", 40),
    "--pair A,A=EPSILON,SIGMA": (xyz(rows=["A 0 0 0", "B 2 0 0"]),),
    "the input's types are Ar": (xyz(), "--pair", "Kr,Kr=1,1"),
    "masses do not look like lj's": (xyz(), "--mass", 40),
    "sigmas do not look like lj's": (xyz(), "--pair", "0.2,3.4"),
    "both velocities and momenta": (xyz(PLAIN + ":velo:R:3:momenta:R:3"),),
    "holds atoms fixed": (xyz(PLAIN + ":move_mask:L:1"),),
    "is Kr, and its type Ar": (xyz(PLAIN + ":type:S:1", ["Kr 0 0 0 Ar", "Kr 2 0 0 Ar"]),),
    "is Kr, and its type 1": (xyz(PLAIN + ":type:I:1", ["Ar 0 0 0 1", "Kr 2 0 0 1"]),),
    "whether the types 1 and 2 were mixed": (DATA.replace("A mixture", "Data via write_data"),),
    "needs --temperature": (xyz(), "--thermostat", "langevin"),
    "needs --cutoff": (xyz(), "--potential", "formula:1/r"),
    "cannot name a type": (xyz(rows=["A=1 0 0 0", "B 2 0 0"]),),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input(cpu, cause):
    text, *options = BAD[cause]
    Path("in").write_text(text)
    assert cause in cpu.refusal(*ONCE, *options, ranks=2 if "overlap" in cause else 1)


def test_bad_lattices(cpu):
    assert "such as 864 or 1372" in cpu.refusal("md", "fcc:1000", "--density", 1, *ONCE[2:])
    assert "needs --density" in cpu.refusal("md", "fcc:864", *ONCE[2:])


def test_doubtful_defaults_are_warned_of(cpu):
    Path("in").write_text(xyz())
    assert "may be in angstroms" in cpu.run(*ONCE, "--quiet").stderr
    Path("in").write_text(DATA)
    cpu.run(*ONCE, "--force")
    line = ("md", "run/final.xyz", "--pair", "1,1=2,1", "--steps", 0, "-o", "next", "--quiet")
    assert "the pair 1,2 keeps the file's" in cpu.run(*line).stderr


def test_new_coefficients_keep_the_files_cutoff(cpu):
    keys = f'{BOX} units=real pair_coeffs="Ar,Ar=0.2,1.1,3"'
    Path("in").write_text(xyz(keys, ["Ar 0 0 0", "Ar 2.8 0 0"]))
    result = cpu.result(*ONCE, "--pair", "0.4,1")
    assert result["potential"] == pytest.approx(1.6 * (2.8**-12 - 2.8**-6))


@pytest.mark.parametrize("units", ["real", "metal"])
def test_an_element_has_its_weight_and_wrong_units_show(cpu, units):
    rows = ["Ar 0 0 0 0.0016 0 0", "Ar 2.8 0 0 -0.0016 0 0"]
    Path("in").write_text(xyz(PLAIN + ":velo:R:3", rows))
    done = cpu.run(*ONCE, "--units", units, "--pair", "0,3", "--cutoff", 2, "--json")
    per_mv2 = {"real": 2390.05736, "metal": 1.0364269e-4}[units]
    assert json.loads(done.stdout)["result"]["kinetic"] == pytest.approx(
        39.948 * 0.0016**2 * per_mv2
    )
    assert ("are those its units?" in done.stderr) == (units == "metal")


def test_a_sigma_in_nanometres_or_in_epsilon_s_place(cpu):
    argon = ("md", "fcc:256", "--density", 0.021, "--units", "real", "--mass", 39.948)
    argon += ("--steps", 0, "-o", "run", "--pair")
    for slip in "0.238,0.3405", "3.405,0.238":
        assert "less than any atom's" in cpu.refusal(*argon, slip)
    assert "less than any atom's" not in cpu.run(*argon, "0.238,3.405").stderr
