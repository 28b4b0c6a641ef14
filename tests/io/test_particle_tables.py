"""Bodies from tables: declared units, epochs, count lines, and arrays in binary formats."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy import constants
from astropy import units as u
from astropy.table import QTable

from support.bodies import cluster
from support.formats import read_hdf5
from support.program import RANKS
from support.readers import needs_module

NAMES = ["m", "x", "y", "z", "vx", "vy", "vz"]
ROWS = cluster(9).rows()


def save(*header, rows=ROWS, delimiter=" "):
    lines = [*header, *(delimiter.join(map(repr, row)) for row in rows.tolist())]
    Path("in.txt").write_text("\n".join(lines) + "\n")
    return "in.txt"


def in_brackets(mass, length, velocity, delimiter=" "):
    units = [mass, *[length] * 3, *[velocity] * 3]
    return delimiter.join(f"{n} [{unit}]" for n, unit in zip(NAMES, units, strict=True))


def G_in(mass, length, velocity):
    return float((constants.G * mass / length / velocity**2).decompose())


def physics(program, *arguments, **how):
    return program.record("forces", *arguments, **how)["physics"]


@pytest.mark.parametrize(
    "form, options, units",
    [
        ("ascii.ecsv", {}, (u.Msun, u.pc, u.km / u.s)),
        ("ascii.ecsv", {"delimiter": ","}, (u.Unit(1e10 * u.Msun), u.Mpc, u.pc / u.Myr)),
        ("ascii.ipac", {}, (u.Mearth, u.au, u.au / u.day)),
        pytest.param("fits", {}, (u.Msun, u.kpc, u.km / u.s), marks=needs_module("fits")),
    ],
)
def test_astropys_tables_set_G(cpu, form, options, units):
    table = QTable(ROWS, names=NAMES, units=[units[0], *[units[1]] * 3, *[units[2]] * 3])
    table["x"].info.description = "a long account of this column, with unit: km in it, " * 3
    table.write("in.txt", format=form, **options)
    record = cpu.record("forces", "in.txt", ranks=2)
    assert record["physics"]["G"] == pytest.approx(G_in(*units), 1e-7)
    plain = cpu.result("forces", save(), "--G", record["physics"]["G"])
    assert record["result"]["potential"] == plain["potential"]


@pytest.mark.parametrize(
    "header, units",
    [
        ([in_brackets("Msun", "kpc", "km s^-1")], (u.Msun, u.kpc, u.km / u.s)),
        (["# " + in_brackets("10^10 M_sun", "pc", "km.s-1")], (1e10 * u.Msun, u.pc, u.km / u.s)),
        (["m x y z vx vy vz", "kg km km km m/s m/s m/s"], (u.kg, u.km, u.m / u.s)),
        (
            ["# m x y z vx vy vz", "# [g] [cm] [cm] [cm] [cm/s] [cm/s] [cm/s]"],
            (u.g, u.cm, u.cm / u.s),
        ),
        (["m/Msun x/au y/au z/au vx/au/yr vy/au/yr vz/au/yr"], (u.Msun, u.au, u.au / u.yr)),
    ],
)
def test_units_in_a_header_set_G(cpu, header, units):
    assert physics(cpu, save(*header))["G"] == pytest.approx(G_in(*units), 1e-7)


@pytest.mark.parametrize("name, length", [("pc-msun-kms", u.pc), ("kpc-msun-kms", u.kpc)])
def test_systems_in_km_per_s(cpu, name, length):
    found = physics(cpu, save(), "--units", name)
    assert found["G"] == pytest.approx(G_in(u.Msun, length, u.km / u.s), 1e-12)
    assert physics(cpu, save(in_brackets("Msun", length, "km/s"))) == found


@pytest.mark.parametrize(
    "header, cause",
    [
        (in_brackets("Msun/h", "pc", "km/s"), "'Msun/h' is no unit of mass"),
        (in_brackets("Msun", "deg", "km/s"), "'deg' is no unit of length"),
        (in_brackets("Msun", "pc", "km"), "'km' is no unit of velocity"),
        ("m x[pc] y[pc] z[pc] vx vy vz", "none of mass"),
    ],
)
def test_units_that_give_no_G_need_an_option(cpu, header, cause):
    assert cause in cpu.refusal("forces", save(header))
    assert physics(cpu, "in.txt", "--G", 2)["G"] == 2


def test_axes_in_different_units(cpu):
    header = in_brackets("Msun", "kpc", "km/s").replace("z [kpc]", "z [pc]")
    assert "one length in kpc and another in pc" in cpu.refusal("forces", save(header), "--G", 1)


@pytest.mark.parametrize("ranks", RANKS)
def test_one_epoch_of_several(cpu, ranks):
    """The rows are sorted by body, and fill several blocks."""
    bodies = cluster(3000).rows()
    rows = np.c_[np.tile([0, 0.5, 1], 1000), bodies]
    save("time," + ",".join(NAMES), rows=rows, delimiter=",")
    line = ("convert", "in.txt", "--particles", "-o", "out.h5")
    assert "goes from 0 to 1" in cpu.refusal(*line, ranks=ranks)
    cpu.run(*line, "--epoch", 0.5, ranks=ranks)
    np.testing.assert_array_equal(read_hdf5("out.h5").rows(), bodies[1::3])


def test_what_counts_as_an_epoch(cpu):
    save("t m x y z vx vy vz", rows=np.c_[np.arange(9) // 5, ROWS])
    assert "several epochs" in cpu.refusal("forces", "in.txt", "--columns", "m,x,y,z,vx,vy,vz")
    assert "no row whose t is 7" in cpu.refusal("forces", "in.txt", "--epoch", 7)
    assert cpu.result("forces", "in.txt", "--epoch", "all")["bodies"] == 9
    for name, values in [("t", np.full(9, 2.5)), ("T", np.linspace(10, 90, 9))]:
        save(f"{name} m x y z vx vy vz", rows=np.c_[values, ROWS])
        assert cpu.result("forces", "in.txt")["bodies"] == 9
    block = Path(save()).read_text()
    Path("in.txt").write_text(f"# t = 0\n{block}\n# t = 0.5\n{block}")
    assert "several epochs" in cpu.refusal("forces", "in.txt")


def test_a_count_line_must_be_right(cpu):
    assert cpu.result("forces", save("9 0 0"))["bodies"] == 9
    for count in ("10 0 0", "10"):
        assert "nor the count of its 9 rows" in cpu.refusal("forces", save(count))


@pytest.mark.parametrize("ranks", RANKS)
def test_bodies_from_arrays(cpu, ranks):
    np.save("a.npy", np.asfortranarray(ROWS))
    with h5py.File("a.h5", "w") as file:
        file["stars/all"] = np.c_[ROWS[:, ::-1], np.arange(9) + 50]
    sources = [("a.npy",), ("a.h5:/stars/all", "--columns", "vz,vy,vx,z,y,x,m,id")]
    for source in sources:
        cpu.run("convert", *source, "--particles", "-o", "out.h5", "--force", ranks=ranks)
        np.testing.assert_array_equal(read_hdf5("out.h5").rows(), ROWS)
    with h5py.File("out.h5") as file:
        assert list(file["PartType1/ParticleIDs"]) == list(range(50, 59))


@needs_module("parquet")
def test_bodies_from_parquet(cpu):
    bodies = cluster(300).rows()
    frame = pd.DataFrame(bodies, columns=NAMES).assign(time=np.tile([0, 0.5, 1], 100), name="a")
    frame.to_parquet("a.parquet", row_group_size=70)
    line = ("convert", "a.parquet", "--particles", "-o", "out.h5")
    assert "goes from 0 to 1" in cpu.refusal(*line, ranks=3)
    assert "picks rows of text" in cpu.refusal(*line, "--epoch", 0.5)
    cpu.run(*line, "--epoch", "all", ranks=3)
    np.testing.assert_array_equal(read_hdf5("out.h5").rows(), bodies)


def test_arrays_that_are_no_bodies(cpu):
    for array, cause in [(ROWS[:, :5], "has 5 columns"), (ROWS[0], "has the shape (7,)")]:
        np.save("a.npy", array)
        assert cause in cpu.refusal("forces", "a.npy")
