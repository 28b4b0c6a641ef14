"""Against LAMMPS, ASE and OVITO."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import atoms as md

pytestmark = pytest.mark.long

SCRIPT = """units {units}
{style}
read_data in.data
write_data saved.data
timestep {dt}
neigh_modify delay 0 every 1 check yes
fix 1 all nve
thermo_modify norm no
run 100
write_dump all custom end.txt id type x y z vx vy vz modify sort id format float %.17g
print "$(pe:%.17g) $(ke:%.17g) $(temp:%.17g) $(press:%.17g)" file totals.txt
"""
CHARGED = """atom_style charge
pair_style lj/cut/coul/long {}
pair_modify table 0
kspace_style ewald 1e-9"""


@pytest.mark.parametrize("charged", [False, True])
@pytest.mark.parametrize(
    "units, length, energy, mass, speed, dt, charge",
    [
        ("lj", 1, 1, 1, 1, 0.004, 1),
        ("real", 3.4, 0.24, 40, 1e-3, 8, 0.05),
        ("metal", 3.4, 0.01, 40, 1, 0.008, 0.05),
    ],
)
def test_100_steps_agree_with_lammps(
    kernels, units, length, energy, mass, speed, dt, charge, charged
):
    if not shutil.which("lmp"):
        pytest.skip("LAMMPS is not on PATH as lmp")
    start = md.ions() if charged else md.mixture((9, 10, 11), 937)
    if charged:
        start.charge *= charge
    start.box *= length
    start.position *= length
    start.velocity *= speed
    md.write_data(start, epsilon=md.EPSILON * energy, sigma=md.SIGMA * length, mass=md.MASS * mass)
    Path("in.data").write_text(Path("in.data").read_text().replace(" # lj/cut", ""))
    style = (CHARGED if charged else "pair_style lj/cut {}").format(2.5 * length)
    Path("script").write_text(SCRIPT.format(units=units, style=style, dt=dt))
    subprocess.run(
        ["lmp", "-in", "script", "-screen", "none"], env=kernels.environment(), check=True
    )
    line = ("md", "saved.data", "--units", units, "--dt", dt, "--steps", 100, "-o", "run")
    result = kernels.result(*line, "--mixing", "geometric", ranks=3)
    rows = np.loadtxt("end.txt", skiprows=9)
    end = md.Atoms(start.box, rows[:, 2:5], rows[:, 5:], rows[:, 1] - 1, rows[:, 0])
    md.assert_close(md.read_xyz("run/final.xyz"), end, 1e-4 if charged else 1e-8)
    got = [result[key] for key in ("potential", "kinetic", "temperature", "pressure")]
    assert got == pytest.approx(np.loadtxt("totals.txt"), rel=2e-5 if charged else 1e-8)


def test_ase_writes_the_input_and_reads_the_output(cpu):
    io = pytest.importorskip("ase.io", reason="ASE is not installed")
    argon = pytest.importorskip("ase.build").bulk("Ar", cubic=True) * (4, 4, 5)
    argon.rattle(0.1)
    argon.set_momenta(np.random.default_rng(0).normal(size=(320, 3)))
    io.write("in.xyz", argon)
    line = ("md", "in.xyz", "--units", "metal", "--pair", "0.0103,3.4", "--mass", "Ar=39.948")
    result = cpu.result(*line, "--steps", 0, "-o", "run")
    assert result["kinetic"] == pytest.approx(argon.get_kinetic_energy(), rel=1e-6)
    back = io.read("run/final.xyz")
    assert back.symbols.get_chemical_formula() == "Ar320" and back.pbc.all()
    assert np.allclose(back.cell, argon.cell) and np.allclose(back.get_masses(), 39.948)
    assert np.allclose(back.positions, argon.get_positions(wrap=True, eps=0), atol=1e-7)
    assert (back.arrays["id"] == np.arange(1, 321)).all()

    cpu.run("md", md.write_data(md.mixture()), "--steps", 5, "-o", "mixture")
    back, own = io.read("mixture/final.xyz"), md.read_xyz("mixture/final.xyz")
    assert (back.arrays["velo"] == own.velocity).all() and (
        back.arrays["type"] == own.kind + 1
    ).all()


def test_ase_writes_and_reads_charges(cpu):
    io = pytest.importorskip("ase.io", reason="ASE is not installed")
    salt = pytest.importorskip("ase.build").bulk("NaCl", "rocksalt", 5.64, cubic=True) * (2, 2, 2)
    salt.set_initial_charges([1, -1] * 32)
    io.write("in.xyz", salt)
    line = ("md", "in.xyz", "--units", "metal", "--pair", "0.005,2", "--mass", 30, "--steps", 0)
    first = cpu.result(*line, "-o", "run")
    back = io.read("run/final.xyz")
    assert (back.get_charges() == [1, -1] * 32).all()
    del back.arrays["id"]
    for copies, atoms in (1, back), (2, back * (2, 1, 1)):
        io.write("again.xyz", atoms)
        again = cpu.result("md", "again.xyz", "--steps", 0, "--force", "-o", "again")
        assert again["potential"] == pytest.approx(copies * first["potential"], rel=2e-5)


def test_ovito_keeps_the_types_and_writes_the_input(cpu):
    io = pytest.importorskip("ovito.io", reason="OVITO is not installed")
    start = md.ions()
    wanted = cpu.result("md", md.write_data(start), "--steps", 0, "-o", "first")
    pipeline = io.import_file("first/final.xyz")
    assert (pipeline.compute().particles.particle_types[...] == start.kind + 1).all()

    pipeline = io.import_file("in.data")
    columns = ["Particle Identifier", "Particle Type", "Charge", "Mass"]
    columns += [f"{name}.{axis}" for name in ("Position", "Velocity") for axis in "XYZ"]
    io.export_file(pipeline, "saved.xyz", "xyz", columns=columns)
    io.export_file(pipeline, "saved.data", "lammps/data", atom_style="full")
    pairs = [f"--pair={k + 1},{k + 1}={md.EPSILON[k]},{md.SIGMA[k]}" for k in range(3)]
    for name in ("xyz", "data"):
        got = cpu.result("md", f"saved.{name}", *pairs, "--steps", 0, "-o", name)
        assert got == pytest.approx(wanted, rel=1e-7)
