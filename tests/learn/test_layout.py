"""layout against ForceAtlas2 in NumPy, and its readers against files as people save them."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from support.learning import saved
from support.program import RANKS, SHARED

OUT = ("-o", "graph", "--force")

# Zachary (1977): those who stayed with the instructor, counting from 1.
INSTRUCTORS = [1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 14, 17, 18, 20, 22]


def lay_out(program, *arguments, **how):
    result = program.result("layout", *arguments, *OUT, **how)
    return result, np.load("graph/positions.npy")


@pytest.mark.parametrize("ranks", RANKS)
def test_at_rest_the_forces_balance(device, ranks):
    random = np.random.default_rng(0)
    ring = np.arange(12)
    edges = np.c_[ring, (ring + 1) % 12, random.uniform(1, 3, 12)]
    result, z = lay_out(device, saved(edges), "--verify", ranks=ranks)
    assert (result["nodes"], result["edges"]) == (12, 12)
    weights = np.zeros((12, 12))
    weights[ring, (ring + 1) % 12] = edges[:, 2] / edges[:, 2].mean()
    gaps = z[:, None] - z
    pushes = 10 * 3 * 3 / (cdist(z, z, "sqeuclidean") + np.eye(12))
    forces = ((pushes - weights - weights.T)[..., None] * gaps).sum(axis=1)
    forces -= 3 * z / np.linalg.norm(z, axis=1)[:, None]
    assert abs(forces).max() < 0.02 * (pushes[..., None] * abs(gaps)).sum(axis=1).mean()


def test_the_same_bits_on_any_ranks(kernels):
    line = (saved(np.random.default_rng(0).integers(1500, size=(3000, 2))), "--iterations", 9)
    first = lay_out(kernels, *line, "--verify")[1]
    assert first.tobytes() == lay_out(kernels, *line, ranks=3)[1].tobytes()


@pytest.mark.parametrize("seed", range(3))
def test_the_karate_club_parts(kernels, expected, seed):
    from sklearn.svm import SVC

    result, z = lay_out(kernels, SHARED / "matrices/karate.mtx", "--seed", seed)
    assert (result["nodes"], result["edges"]) == (34, 78)
    faction = np.isin(np.arange(1, 35), INSTRUCTORS)
    assert SVC(kernel="linear", C=1e3).fit(z, faction).score(z, faction) == 1
    assert Path("graph/layout.png").read_bytes().startswith(b"\x89PNG")


def test_parts_stay_apart_and_near(cpu):
    cliques = [(10 * k + i, 10 * k + j) for k in range(3) for i in range(10) for j in range(i)]
    z = lay_out(cpu, saved([*cliques, (30, 30)]))[1]
    distances, same = cdist(z, z), np.arange(31)[:, None] // 10 == np.arange(31) // 10
    assert distances[same].max() < distances[~same].min() and distances.max() < 1e4


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("# Nodes: 3\n# FromNodeId\tToNodeId\n10\t9\n9\t200\n200\t9\n", ["9", "10", "200"]),
        ("\ufeffSource,Target,Type,Weight\r\nb,a,Undirected,1\r\na,c,Undirected,2", "abc"),
        ("b a {'weight': 1}\na c {'colour': 'red', 'weight': 2.0}\nc c {}\n", "abc"),
        ("% sym\nb a 1 1999\n\na c 2 2001\nb c 0 2002\n", "abc"),
        ('from;to;weight\n"b; x";a;0,5\na;=c;1,0\n', ["a", "b; x", "'=c"]),
        (",weight,target,source\n0,1,a,b\n1,2,c,a\n", "abc"),
        ("18446744073709551602 18446744073709551601\n", None),
    ],
)
def test_text_as_people_save_it(cpu, text, names):
    Path("edges.txt").write_text(text)
    result, z = lay_out(cpu, "edges.txt", ranks=2)
    with open("graph/positions.csv") as file:
        found = {row["node"]: [float(row["x"]), float(row["y"])] for row in csv.DictReader(file)}
    np.testing.assert_allclose(list(found.values()), z, rtol=1e-8)
    if names is None:
        assert (result["nodes"], result["edges"]) == (2, 1)
        return
    hub, light, heavy = (np.array(found[name]) for name in names)
    assert result["edges"] == 2 and np.linalg.norm(hub - light) > 1.2 * np.linalg.norm(hub - heavy)


@pytest.mark.parametrize("name", ["edges.csv", "edges.parquet"])
def test_columns_by_name(cpu, name):
    frame = pd.DataFrame({"year": [1990, 2020], "a": ["NA", "#x"], "b": ["ZA", "NA"], "n": [1, 5]})
    options = ["--missing", "none"]
    if name.endswith("csv"):
        frame.to_csv(name)
        options += ["--header", "--comment", "none"]
    else:
        frame.to_parquet(name)
    assert "does not call its columns source" in cpu.refusal("layout", name, *options, *OUT)
    result, (x, hub, z) = lay_out(cpu, name, *options, "--columns", "a,b,n")
    assert result["nodes"] == 3 and np.linalg.norm(hub - z) > 1.5 * np.linalg.norm(hub - x)


def test_a_matrix_keeps_its_lone_nodes_and_is_never_dense(cpu):
    banner = "%%MatrixMarket matrix coordinate real general\n"
    Path("a.mtx.gz").write_bytes(gzip.compress(f"{banner}5 5 3\n1 2 -4\n2 1 -4\n3 3 1\n".encode()))
    result, z = lay_out(cpu, "a.mtx.gz")
    assert (result["nodes"], result["edges"], z.shape) == (5, 1, (5, 2))
    Path("b.mtx").write_text(f"{banner}3000000 3000000 1\n1 2 1\n")
    assert cpu.result("layout", "b.mtx", *OUT, "--dry-run")["nodes"] == 3000000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1\n1,\n", "line 2: the edge has no target"),
        ("0 1\n2\n", "line 2: the edge has no target"),
        ("0,1\nNA,1\n", "line 2: the edge has no source"),
        ("0 1 2\n1 2 -1\n", "line 2: an edge's weight must be"),
        ("0 1 2\n1 2\n", "line 2: an edge's weight must be"),
        ("3 2\n0 1 5\n", "line 2 has 3 cells, and line 1 has 2"),
        ("gene,partner\na,b\nb,c\n", "may be nodes, or name the columns"),
        ("source,target\nai,ml\n#ai,#ml\n", "may be an edge or a comment"),
        ("0 1 1 0 1\n1 0 0 0 1\n", "line 1 is no edge"),
        (",0,1\n0,5,6\n", "line 1 is no edge"),
        ("My graph\n0,1\n", "line 2: the edge has no target"),
        ("# nothing\n", "holds no edge"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 3\n", "lies outside"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 3\n", "is square"),
    ],
)
def test_refusals(cpu, text, message):
    Path("edges.txt").write_text(text)
    assert message in cpu.refusal("layout", "edges.txt", *OUT)


def test_compute_sanitizer_is_clean(sanitized):
    edges = np.random.default_rng(0).integers(301, size=(900, 2))
    sanitized("layout", saved(edges), "--iterations", 2, *OUT)
