"""`groups` against SciPy's periodic k-d tree and connected components."""

from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from support.bodies import Bodies
from support.boxes import clustered, read_csv, shared_snapshot, write_box
from support.formats import write_tipsy
from support.program import RANKS

OUTPUTS = ("-o", "groups.csv", "--membership", "members.npy", "--force")


def labels_of(bodies, side, length, linking=None):
    linking = np.arange(len(bodies.mass)) if linking is None else np.flatnonzero(linking)
    tree = cKDTree(bodies.position[linking] % side, boxsize=side)
    pairs = tree.query_pairs(length, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(tree.n, tree.n))
    distance, nearest = tree.query(bodies.position % side)
    alone = tree.n + np.arange(len(distance))
    return np.where(distance <= length, connected_components(links)[1][nearest], alone)


def assert_groups(bodies, side, labels, fewest=20, centres=True):
    groups = [np.flatnonzero(labels == i) for i in np.flatnonzero(np.bincount(labels) >= fewest)]
    found, number = read_csv("groups.csv"), np.load("members.npy")[:, 1]
    assert list(found["group"]) == list(range(1, len(groups) + 1))
    assert np.all(np.diff(found["mass"]) <= 0)
    assert np.count_nonzero(number) == sum(map(len, groups)) > 0
    for members in groups:
        row, mass = found[number[members[0]] - 1], bodies.mass[members]
        np.testing.assert_array_equal(np.flatnonzero(number == row["group"]), members)
        assert row["members"] == len(members) and row["mass"] == pytest.approx(mass.sum(), 1e-13)
        velocity = np.average(bodies.velocity[members], 0, mass)
        np.testing.assert_allclose([row["vx"], row["vy"], row["vz"]], velocity, atol=1e-10)
        offset = bodies.position[members] - [row["x"], row["y"], row["z"]]
        offset -= side * np.rint(offset / side)
        assert not centres or abs(np.average(offset, 0, mass)).max() < 1e-13 * side
    return found


def at_rest(position):
    return Bodies(np.ones(len(position)), position, 0 * position)


def test_the_same_bytes_on_any_ranks_and_threads(cpu):
    bodies = clustered(3001, 7.3)
    write_box("in.hdf5", bodies, 7.3)
    outputs = set()
    for ranks in RANKS:
        cpu.run("groups", "in.hdf5", *OUTPUTS, "--verify", "--threads", 1 + ranks % 3, ranks=ranks)
        outputs.add(Path("groups.csv").read_bytes() + Path("members.npy").read_bytes())
    assert len(outputs) == 1
    assert_groups(bodies, 7.3, labels_of(bodies, 7.3, 0.2 * 7.3 / 3001 ** (1 / 3)))
    np.testing.assert_array_equal(np.load("members.npy")[:, 0], bodies.id)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 24))]
)
def test_any_length_on_any_bodies(cpu, seed):
    random = np.random.default_rng(seed)
    side, count, b = (
        10 ** random.uniform(-3, 6),
        random.integers(30, 4000),
        random.uniform(0.05, 1.4),
    )
    bodies = clustered(count, side, seed)
    bodies.position[::7] = bodies.position[0]
    bodies.position[:, 0] *= 10.0 ** -random.choice([0, 0, 1, 9])  # slabs thinner than a link
    line = (write_box("in.hdf5", bodies, side), "--linking-length", b, "--min-members", 2)
    done = cpu.run("groups", *line, *OUTPUTS, "--verify", ranks=RANKS[(seed + 1) % 4])
    labels = labels_of(bodies, side, b * side / count ** (1 / 3))
    assert_groups(bodies, side, labels, 2, centres=b < 0.5 and "no true centre" not in done.stderr)


def test_a_chain_that_winds_through_every_rank_and_a_face(cpu):
    along = np.random.default_rng(0).permutation(np.linspace(0, 1, 4000) ** 1.1)
    chain = np.c_[0.9 + 0.4 * np.sin(30 * along), 0.7 * along - 0.2, 0.5 + 0 * along]
    cpu.run("groups", write_box("in.hdf5", at_rest(chain % 1), 1), *OUTPUTS, ranks=8)
    (row,) = read_csv("groups.csv")
    assert row["members"] == 4000
    np.testing.assert_allclose([row["x"], row["y"], row["z"]], chain.mean(axis=0) % 1)


def test_a_ring_round_the_box_has_no_centre(cpu):
    ring = at_rest(np.outer(np.arange(200) / 200, [1, 0, 0]))
    assert "no true centre" in cpu.run("groups", write_box("in.hdf5", ring, 1), *OUTPUTS).stderr


def test_other_types_join_the_nearest_dark_body(cpu):
    bodies = clustered(3000, 10)
    bodies.type = np.repeat([0, 1, 4], [1200, 1000, 800])
    write_box("in.hdf5", bodies, 10)
    assert "only type 1 links" in cpu.run("groups", "in.hdf5", *OUTPUTS, "--verify", ranks=3).stderr
    assert_groups(bodies, 10, labels_of(bodies, 10, 0.2, bodies.type == 1))
    cpu.run("groups", "in.hdf5", "--link-types", "0,1,4", *OUTPUTS)
    assert_groups(bodies, 10, labels_of(bodies, 10, 2 / 3000 ** (1 / 3)))


@pytest.mark.parametrize(("kind", "count", "mass"), [(2, 100, 70), (5, 100, 70), (5, 1, 7)])
def test_a_zoom_run_has_the_spacing_of_its_fine_bodies(cpu, kind, count, mass):
    """The last case is a black hole, and no zoom run."""
    bodies, counts = clustered(1000 + count, 10), [1000, count]
    bodies.type, bodies.mass = np.repeat([1, kind], counts), np.repeat([1.0, mass], counts)
    result = cpu.result("groups", write_box("in.hdf5", bodies, 10), *OUTPUTS)
    assert result["mean_spacing"] == pytest.approx(0.5 if count > 1 else 1)


def test_tipsy_centres_stay_in_its_own_cube(cpu):
    bodies = clustered(1000, 1)
    bodies.position, bodies.mass, bodies.time = bodies.position % 1 - 0.5, bodies.mass / 5000, 0.5
    bodies.softening = np.zeros(1000)
    bodies = bodies.rounded()
    cpu.run("groups", write_tipsy("in.tipsy", bodies), *OUTPUTS)
    found = assert_groups(bodies, 1, labels_of(bodies, 1, 0.02))
    assert all(abs(found[axis]).max() <= 0.5 for axis in "xyz")


def test_a_real_snapshot(cpu):
    path, bodies = shared_snapshot(2)
    cpu.run("groups", path, *OUTPUTS, ranks=2)
    assert_groups(bodies, 25, labels_of(bodies, 25, 0.2 * 25 / 16))


def test_no_group_is_an_empty_table(cpu):
    write_box("in.hdf5", clustered(5, 1), 1)
    cpu.run("groups", "in.hdf5", "--linking-length", 0.1, *OUTPUTS, ranks=8)
    assert Path("groups.csv").read_text() == "group,members,mass,x,y,z,vx,vy,vz\n"
    cpu.run("groups", "in.hdf5", "-o", "groups.npy")
    assert np.load("groups.npy").shape == (0, 9)


def test_bad_input(cpu):
    write_box("in.hdf5", clustered(50, 10), 10)
    Path("old.csv").touch()
    for line, cause in [
        ("plummer:100", "gives no periodic box"),
        ("in.hdf5 --linking-length 200", "half the box"),
        ("in.hdf5 --link-types 4", "no bodies of the --link-types 4"),
        ("in.hdf5 --link-types dark", "must list types"),
        ("in.hdf5 --membership ./g.csv", "its own file"),
        ("in.hdf5 --membership old.csv", "--force"),
        ("in.hdf5 --membership in.hdf5 --force", "input"),
    ]:
        assert cause in cpu.refusal("groups", *line.split(), "-o", "g.csv")
