"""profile against sums in NumPy, and against unbinding by the exact potential."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from support.bodies import Bodies, galaxy
from support.formats import read_hdf5, write_gadget, write_text
from support.program import RANKS


def test_each_column_on_any_ranks(cpu):
    bodies = galaxy((0, 700, 301))
    bodies.velocity += np.cross([0, 0, 0.3], bodies.position) + np.array([1e4, 0, 0])
    centre = np.array([0.1, 0, -0.05])
    line = ("profile", write_text("in.txt", bodies), "--G", 3, "--centre", "0.1,0,-0.05")
    line += ("--radii", "0.2,3", "--shells", 6, "-o", "out.csv", "--force")
    seen = {(str(r := cpu.result(*line, ranks=n)), Path("out.csv").read_text()) for n in RANKS}
    assert len(seen) == 1
    x, v = bodies.position - centre, bodies.velocity - r["velocity"]
    radius = np.linalg.norm(x, axis=1)
    outward = x / radius[:, None]
    around = np.cross([0, 0, 1], outward)
    around /= np.linalg.norm(around, axis=1)[:, None]
    parts = np.column_stack([(v * e).sum(1) for e in (outward, np.cross(around, outward), around)])
    table, edges = pd.read_csv("out.csv"), [0, *np.geomspace(0.2, 3, 6)]
    assert list(table["type"]) == ["all"] * 6 + ["1"] * 6 + ["2"] * 6
    for index, row in table.iterrows():
        inner, outer = edges[index % 6], edges[index % 6 + 1]
        within = (radius <= outer) & ((bodies.type == index // 6) | (index < 6))
        shell = within & (radius > inner)
        mass, enclosed = bodies.mass[shell], bodies.mass[within].sum()
        mean = np.average(parts[shell], axis=0, weights=mass)
        spread = np.average((parts[shell] - mean) ** 2, axis=0, weights=mass) ** 0.5
        density = mass.sum() / (4 * np.pi / 3 * (outer**3 - inner**3))
        right = [shell.sum(), inner, outer, density, enclosed, (3 * enclosed / outer) ** 0.5]
        assert list(row[1:]) == pytest.approx([*right, mean[0], mean[2], *spread], rel=1e-9)


def test_plummers_formulas_with_default_settings(cpu):
    result = cpu.result("profile", "plummer:200000:a=1", "-o", "out.csv")
    table = pd.read_csv("out.csv")
    assert table["bodies"].sum() == 200000 and result["bound_mass"] > 0.999
    full = table[table["bodies"] > 5000]
    np.testing.assert_allclose(full["enclosed_mass"], (1 + full["outer"] ** -2) ** -1.5, rtol=0.02)
    sigma = (6 * np.sqrt(1 + full["inner"] * full["outer"])) ** -0.5
    for axis in ("r", "theta", "phi"):
        np.testing.assert_allclose(full[f"sigma_{axis}"], sigma, rtol=0.03)


def test_the_bound_mass_of_a_heated_cluster_with_a_stream(cpu):
    cpu.run("convert", "plummer:2500", "-o", "in.hdf5")
    bodies = read_hdf5("in.hdf5")
    bodies.velocity[::2] *= 1.4
    bodies.position[:700, 0] += np.linspace(5, 60, 700)
    bodies.velocity[:700, 0] += 2
    with np.errstate(divide="ignore"):
        inverse = np.nan_to_num(1 / cdist(bodies.position, bodies.position), posinf=0)
    bound, drift = np.arange(2500) >= 700, 0
    for _ in range(50):
        bound &= ((bodies.velocity - drift) ** 2).sum(1) / 2 < inverse @ (bodies.mass * bound)
        drift = bodies.velocity[bound].mean(axis=0)
    bodies.position += [1e3, 0, 0]
    bodies.velocity += [0, 200, 0]
    result = cpu.result("profile", write_text("in.txt", bodies), ranks=3)
    assert 0.3 < bound.mean() < 0.65
    assert result["bound_mass"] == pytest.approx(bound.mean(), rel=0.02)
    assert result["centre"] == pytest.approx([1e3, 0, 0], abs=0.1)
    assert result["velocity"] == pytest.approx(drift + np.array([0, 200, 0]), abs=0.03)


def test_a_satellite_is_told_from_its_host(cpu):
    satellite = ("king:2000:M=1:rh=2", "--units", "gadget")
    place = ("--shift", "100,0,0", "--boost", "0,150,0", "-o", "both.hdf5")
    cpu.run("combine", "nfw:20000:M=100:R=200:c=12", *satellite, *place)
    shells = ("--radii", "1,4", "--shells", 3, "--force", "-o")
    cpu.run("profile", *satellite, "--centre", "0,0,0", *shells, "alone.csv")
    line = ("profile", "both.hdf5", "--centre", "100,0,0", *shells, "out.csv")
    records = [cpu.record(*line, ranks=ranks) for ranks in RANKS]
    assert all(record["result"] == records[0]["result"] for record in records)
    assert "another system" in records[0]["notes"][0]
    assert records[0]["result"]["bound_mass"] == pytest.approx(1, rel=0.05)
    assert records[0]["result"]["velocity"] == pytest.approx([0, 150, 0], abs=8)
    columns = ["sigma_r", "sigma_theta", "sigma_phi"]
    found, alone = (pd.read_csv(name)[columns] for name in ("out.csv", "alone.csv"))
    np.testing.assert_allclose(found, alone, rtol=0.15)
    assert cpu.result("profile", "both.hdf5")["bound_mass"] > 130
    assert cpu.result(*line, "--velocity", "1,2,3")["velocity"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("line", "bound"),
    [
        (("king:1000:rh=1", "plummer:20000:M=20:a=100", "--boost", "5,0,0"), 1),
        (("hernquist:9000", "hernquist:9000", "--pericentre", 5, "--eccentricity", 0.8), 1),
        (("hernquist:20000", "plummer:1:M=0.01"), 1.01),
        (("plummer:1", "plummer:50:M=1e-3:a=1", "--boost", "9,0,0"), 0),
    ],
    ids=["in a wind", "with a companion", "with a black hole", "a lone body"],
)
def test_the_bound_mass_is_that_of_one_clump(cpu, line, bound):
    cpu.run("combine", *line, "-o", "both.hdf5")
    assert cpu.result("profile", "both.hdf5")["bound_mass"] == pytest.approx(bound, rel=0.04)


def test_bad_input(cpu):
    write_gadget("bare.dat", galaxy())
    write_text("dust.txt", Bodies([0, 0], np.eye(2, 3), np.eye(2, 3)))
    for line, cause in [
        (("bare.dat",), "does not give its units"),
        (("dust.txt",), "have no mass"),
        (("plummer:1",), "lie at one point"),
        (("plummer:9", "--radii", "2,1"), "a larger outer one"),
        (("plummer:9", "--centre", "1,2"), "three numbers"),
        (("plummer:9", "-o", "out.npy"), "written as .csv"),
    ]:
        assert cause in cpu.refusal("profile", *line)
