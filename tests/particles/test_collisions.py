"""--collisions, against SciPy's events."""

import itertools
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from support.bodies import Bodies, cluster, gravity
from support.formats import read_hdf5
from support.runs import assert_same_results, energy_table

LINE = ("nbody", "in.csv", "--integrator", "hermite")
MERGE = (*LINE, "--collisions", "merge")


def save(bodies, radius):
    rows = np.c_[bodies.rows(), radius, 10 * bodies.id]
    np.savetxt("in.csv", rows, delimiter=",", header="m,x,y,z,vx,vy,vz,radius,age", comments="")


def log(folder="run"):
    return np.atleast_1d(np.genfromtxt(f"{folder}/collisions.csv", delimiter=",", names=True))


def by_scipy(bodies, radius, until):
    """Merges at the moment of contact. Returns the bodies that are left, and the events."""
    time, events = 0, []
    while True:
        pairs = [
            p for p in itertools.combinations(range(len(radius)), 2) if bodies.mass[[*p]].any()
        ]

        def gaps(state, pairs=pairs, radius=radius):
            x = state.reshape(2, -1, 3)[0]
            return [np.linalg.norm(x[i] - x[j]) - radius[i] - radius[j] for i, j in pairs]

        def rates(_, state, mass=bodies.mass):
            x, v = state.reshape(2, -1, 3)
            return np.ravel([v, gravity(Bodies(mass, x, v))[0].astype(float)])

        def contact(_, state, gaps=gaps):
            return min(gaps(state), default=1)

        contact.terminal = True
        state = np.ravel([bodies.position, bodies.velocity])
        how = {"events": contact, "rtol": 1e-10, "atol": 1e-12, "max_step": 0.01}
        if contact(time, state) > 0:
            path = solve_ivp(rates, (time, until), state, "DOP853", **how)
            time, state = path.t[-1], path.y[:, -1]
            bodies.position, bodies.velocity = state.reshape(2, -1, 3)
            if not path.status:
                return bodies, radius, events
        pair = sorted(pairs[np.argmin(gaps(state))], key=lambda i: -bodies.mass[i])
        events.append((time, *bodies.id[pair]))
        for values in (bodies.position, bodies.velocity):
            values[pair[0]] = np.average(values[pair], axis=0, weights=bodies.mass[pair])
        if bodies.mass[pair[1]]:
            radius[pair[0]] = np.cbrt((radius[pair] ** 3).sum())
        bodies.mass[pair[0]] += bodies.mass[pair[1]]
        kept = np.arange(len(radius)) != pair[1]
        bodies, radius = bodies[kept], radius[kept]


def infall():
    bodies = cluster(9, 5)
    bodies.velocity *= 0.2
    bodies.mass[[2, 6]] = 0
    return bodies, np.linspace(0.02, 0.05, 9)


@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
def test_mergers_agree_with_scipy(device, ranks):
    bodies, radius = infall()
    save(bodies, radius)
    line = (*MERGE, "--until", 1.5, "--track", "all", "--verify", "--pictures", "-o", "run")
    result = device.result(*line, "--energy-every", 0.25, ranks=ranks)
    wanted, radius, events = by_scipy(bodies, radius, 1.5)
    rows, found = log(), read_hdf5("run/final.hdf5")
    assert len(events) >= 4 and 0 in rows["removed_mass"]
    np.testing.assert_allclose(rows[["time", "id", "removed_id"]].tolist(), events, atol=2e-3)
    assert (found.id == wanted.id).all() and result["survivors"] == len(radius)
    np.testing.assert_allclose(found.mass, wanted.mass, rtol=1e-15)
    np.testing.assert_allclose(found.position, wanted.position, atol=2e-3)
    with h5py.File("run/final.hdf5") as file:
        np.testing.assert_allclose(file["PartType1/radius"], radius, rtol=1e-14)
        assert (file["PartType1/age"][:] == 10 * wanted.id).all()
    table = energy_table()
    energy = table["kinetic"] + table["potential"] + table["lost_energy"]
    assert np.ptp(energy) < 1e-7 * abs(energy[0]) and result["energy_error_max"] < 1e-7
    assert table["lost_energy"][-1] == pytest.approx(rows["lost_energy"].sum())
    assert max(np.ptp(table[name]) for name in ("px", "py", "pz")) < 1e-8
    tracks = np.genfromtxt("run/tracks.csv", delimiter=",", names=True)
    assert (tracks["id"][tracks["time"] == 1.5] == wanted.id).all()


@pytest.mark.parametrize(("miss", "hits"), [(0.98, 1), (1.02, 0)])
def test_a_quick_graze_between_light_bodies(kernels, miss, hits):
    save(
        Bodies([1e-12, 1e-12], [[0, 0, 0], [-30, 2e-6 * miss, 0]], [[0, 0, 0], [7, 0, 0]]),
        [1e-6] * 2,
    )
    assert kernels.result(*MERGE, "--until", 10, "--eta", 0.02, "-o", "run")["collisions"] == hits
    assert hits == 0 or log()["time"][0] == pytest.approx(30 / 7, abs=1e-6)


def test_ranks_outputs_and_resumes_change_no_bit(device):
    bodies = cluster(600, 1)
    bodies.mass[::5] = 0
    save(bodies, np.full(600, 0.012))
    line = (*MERGE, "--energy-every", 0.03125)
    assert device.result(*line, "--until", 0.125, "-o", "whole")["collisions"] > 5
    device.run(*line, "--until", 0.0625, "-o", "run", ranks=2)
    shutil.copy("whole/collisions.csv", "run")  # as if it had been killed later
    device.run(*line, "--until", 0.125, "-o", "run", "--resume", ranks=3)
    assert_same_results("run", "whole")
    assert "--collisions" in device.refusal(*LINE, "--until", 1, "-o", "run", "--resume")


def test_stop_ends_the_run_at_the_first_contact_of_masses(device):
    bodies, radius = infall()
    save(bodies, radius)
    line = (*LINE, "--collisions", "stop", "--until", 2, "-o", "run", "--resume")
    record = device.record(*line, ranks=2)
    rows, found = log(), read_hdf5("run/final.hdf5")
    assert (rows["removed_mass"] > 0).tolist() == [False] * (len(rows) - 1) + [True]
    assert rows["time"][-1] == pytest.approx(
        by_scipy(bodies, radius, 2)[2][len(rows) - 1][0], abs=2e-3
    )
    assert found.time == rows["time"][-1] == record["result"]["time"] == energy_table()["time"][-1]
    assert len(found.mass) == 10 - len(rows) and "collided" in record["warnings"][0]
    shutil.copytree("run", "first")
    device.run(*line)
    assert_same_results("run", "first")


def test_radii_with_units(cpu):
    def save_in(unit, radius):
        header = f"m [Msun],x [au],y [au],z [au],vx [au/yr],vy [au/yr],vz [au/yr],radius [{unit}]"
        Path("in.csv").write_text(f"{header}\n1,0,0,0,0,0,0,{radius}\n0.001,1,0,0,0,6,0,\n")

    line = (*MERGE, "--until", 0.1, "-o", "run", "--resume")
    save_in("km", 7e5)
    assert "the input has radius_km" in cpu.refusal(*line)
    save_in("AU", 0.005)
    assert "1 of the bodies have none" in cpu.run(*line).stderr
    assert Path("run/collisions.csv").read_text().startswith("time,id,") and not len(log())
    save_in("AU", 2)
    assert "the radii" in cpu.refusal(*line, ranks=2)
    assert "overlap from the start" in cpu.run(*line[:-1], "--force").stderr


def test_refusals(cpu):
    end = ("--until", 1, "-o", "run")
    save(*infall())
    assert "needs --integrator hermite" in cpu.refusal(*MERGE[:2], *MERGE[4:], *end)
    assert "--binaries kepler" in cpu.refusal(*MERGE, "--binaries", "kepler", *end)
    for radius, message in ((0, "named radius"), (-1, "id 1 has the radius -1")):
        save(infall()[0], np.full(9, radius))
        assert message in cpu.refusal(*MERGE, *end, ranks=2)
    assert not Path("run").exists()
