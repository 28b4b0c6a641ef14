"""The rules of docs/architecture.md on what may include and name what."""

import graphlib
import re

import pytest

from support.program import ROOT

SOURCE = ROOT / "src"
FILES = sorted(
    path for path in SOURCE.rglob("*") if path.suffix in (".c", ".h", ".cu", ".cuh", ".cpp")
)

# From the top down. Any other folder is a feature: it lies between the two lists.
FRONT_ENDS = ["cli", "api", "study", "service"]
CORE = ["run", "io", "mpi", "host", "gpu", "kernels", "device", "base"]

WORKLOAD_WORDS = {
    *("nbody", "gravity", "particle", "particles", "bodies", "leapfrog", "hermite", "softening"),
    *("energy", "heat", "wave", "poisson", "stencil", "halo", "conductivity", "multigrid"),
    *("matmul", "transpose", "pca", "nlpca", "autoencoder"),
}


def folder_of(path):
    return path.relative_to(SOURCE).parts[0]


def depth_of(folder):
    if folder in FRONT_ENDS:
        return FRONT_ENDS.index(folder) - len(FRONT_ENDS)
    return CORE.index(folder) + 1 if folder in CORE else 0


def includes_of(path):
    names = re.findall(r'^#include "(.*/.*)"', path.read_text(), re.MULTILINE)
    return [SOURCE / name for name in names]


def test_includes_point_down():
    upward = [
        f"{path} includes {header}"
        for path in FILES
        for header in includes_of(path)
        if depth_of(folder_of(header)) < depth_of(folder_of(path))
    ]
    assert len(FILES) > 300 and not upward


@pytest.mark.parametrize("node_of", [folder_of, str], ids=["folders", "files"])
def test_includes_have_no_cycle(node_of):
    graph = graphlib.TopologicalSorter()
    for path in FILES:
        graph.add(node_of(path), *{node_of(h) for h in includes_of(path)} - {node_of(path)})
    order = list(graph.static_order())
    assert len(order) == len({node_of(path) for path in FILES})


@pytest.mark.parametrize("folder", ["device", "run", "mpi"])
def test_the_core_names_no_workload(folder):
    named = [
        f"{path.name}: {word}"
        for path in FILES
        if folder_of(path) == folder
        for word in WORKLOAD_WORDS & set(re.findall("[a-z]+", path.read_text().lower()))
    ]
    features = [
        f"{path.name}: {header}"
        for path in FILES
        if folder_of(path) == folder
        for header in includes_of(path)
        if folder_of(header) in ("host", "kernels") and header.parent.parent != SOURCE
    ]
    assert not named and not features


@pytest.mark.parametrize(
    "call, folders",
    [(r"\bMPI_[A-Z][a-z]\w*\(", {"mpi"}), (r"\b(cuda|cublas)[A-Z]\w*\(", {"gpu", "kernels"})],
)
def test_a_library_is_called_from_its_own_folders_only(call, folders):
    assert {folder_of(path) for path in FILES if re.search(call, path.read_text())} == folders
