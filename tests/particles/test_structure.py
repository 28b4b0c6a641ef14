"""The virial ratio, the density centre and the mass radii in energy.csv."""

from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies, cluster, gravity
from support.formats import read_hdf5, write_text
from support.program import RANKS
from support.runs import energy_table

LOOK = ("--softening", 0.01, "--dt", 1, "--steps", 0, "-o", "run", "--force")
RADII, CENTRE = ["r10", "r50", "r90"], ["centre_x", "centre_y", "centre_z"]


def first_row(program, source, *options, **how):
    program.run("nbody", source, *LOOK, *options, **how)
    return energy_table()[0]


def mass_radii(bodies, centre):
    distance = np.linalg.norm(bodies.position - centre, axis=1)
    order = np.argsort(distance)
    within = np.cumsum(bodies.mass[order]) / bodies.mass.sum()
    return distance[order][np.searchsorted(within, np.array([0.1, 0.5, 0.9]) - 1e-12)]


def test_against_numpy_on_any_ranks(cpu):
    bodies = cluster(1501)
    bodies.mass[::4] = 0
    bodies.velocity += [5, 0, 0]
    rows = [first_row(cpu, write_text("in.txt", bodies), ranks=ranks) for ranks in RANKS]
    assert all(row == rows[0] for row in rows)
    assert list(rows[0][RADII]) == pytest.approx(mass_radii(bodies, list(rows[0][CENTRE])), 1e-7)
    relative = bodies.velocity - np.average(bodies.velocity, axis=0, weights=bodies.mass)
    binding = -float(bodies.mass @ gravity(bodies, 0.01)[1]) / 2
    assert rows[0]["virial_ratio"] == pytest.approx(bodies.mass @ (relative**2).sum(1) / binding)


def test_a_plummer_sphere_far_from_the_origin(cpu):
    row = first_row(cpu, "plummer:20000", "--shift", "1e6,-3e5,0", "--precision", "single")
    assert list(row[CENTRE]) == pytest.approx([1e6, -3e5, 0], abs=0.03)
    assert list(row[RADII]) == pytest.approx([0.30868, 0.76857, 2.18367], 0.03)
    assert list(row[RADII]) == pytest.approx(
        mass_radii(read_hdf5("run/final.hdf5"), list(row[CENTRE]))
    )
    assert row["virial_ratio"] == pytest.approx(1, 0.03)


def test_a_remnant_between_its_tails_and_an_escaping_binary(cpu):
    bodies = cluster(4000)
    angles = np.random.default_rng(3).uniform(0, 5, 4000) * (np.arange(4000) >= 400)
    bodies.position += 30 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    bodies.position[-2:] = [[0, 0, 90], [0, 1e-6, 90]]
    bodies.mass[-2:] *= 20
    row = first_row(cpu, write_text("in.txt", bodies))
    assert list(row[CENTRE]) == pytest.approx([30, 0, 0], abs=0.2)


def test_few_bodies_and_none_with_mass(cpu):
    pair = Bodies([3, 1], [[1, 0, 0], [5, 0, 0]], np.zeros((2, 3)))
    row = first_row(cpu, write_text("in.txt", pair), ranks=3)
    assert list(row[CENTRE + RADII]) == pytest.approx([2, 0, 0, 1, 1, 3])
    pair.mass[:] = 0
    row = first_row(cpu, write_text("in.txt", pair))
    assert np.isnan(list(row[[*CENTRE, *RADII, "virial_ratio"]])).all()
    cpu.run("report", "run", "-o", "page.html")


@pytest.mark.heavy
def test_a_cold_sphere_collapses_on_time(cpu):
    options = ("--softening", 0.02, "--dt", 0.005, "--until", 1.3, "--energy-every", 0.02)
    cpu.run("nbody", "sphere:1500", *options, "-o", "run")
    table = energy_table()
    assert list(table[0][RADII]) == pytest.approx(np.cbrt([0.1, 0.5, 0.9]), 0.06)
    assert table[0]["virial_ratio"] == 0 and table[0]["potential"] == pytest.approx(-0.6, 0.02)
    assert table["time"][table["r50"].argmin()] == pytest.approx(1.110721, abs=0.06)


def test_an_older_table_keeps_its_columns(cpu):
    arguments = ("nbody", "plummer:20", "--softening", 0.1, "--dt", 0.01, "-o", "run", "--resume")
    cpu.run(*arguments, "--steps", 1)
    table = Path("run/energy.csv")
    table.write_text(
        "".join(",".join(line.split(",")[:10]) + "\n" for line in table.read_text().split())
    )
    cpu.run(*arguments, "--steps", 2)
    assert [line.count(",") for line in table.read_text().split()] == [9] * 4
