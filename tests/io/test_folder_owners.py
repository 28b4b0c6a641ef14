"""In a folder, a job replaces only what its own kind of job wrote."""

import os
import shutil
from pathlib import Path

import pytest

from support.program import FIXTURES
from support.runs import MANIFEST, assert_same_results

LINES = {
    "nbody": "nbody plummer:33 --softening 0.1 --dt 0.01 --snapshot-every 0.02 -o run --steps 4",
    "heat": "heat random:9x7 --format hdf5 --dt 0.01 --snapshot-every 0.02 -o run --steps 4",
    "pca": "pca random:30x3 -o run",
    "nlpca": "nlpca random:30x2 --iterations 3 --restarts 1 -o run",
    "scale": "scale --ranks 1 --repeats 1 -o run -- reduce random:9x7",
}
USERS = ["final.png", "final.npy", "snapshot_0001.png", "snapshot_0099.hdf5", "traces.npy"]


def line(name, *more):
    first, *rest = LINES[name].split()
    return (first, *more, *rest)


def longer(name, steps, *more):
    return (*line(name, *more)[:-1], steps)


def plant(names):
    for name in names:
        Path("run", name).write_text(f"my {name}")


def intact(names):
    return all(Path("run", name).read_text() == f"my {name}" for name in names)


@pytest.mark.parametrize("lost", [[], [MANIFEST], [MANIFEST, "record.json"]], ids=len)
@pytest.mark.parametrize(
    "first, second",
    [("heat", "pca"), ("nbody", "heat"), ("nlpca", "nbody"), ("pca", "scale"), ("scale", "pca")],
)
def test_another_kind_of_folder_is_refused(cpu, first, second, lost):
    cpu.run(*line(first))
    for name in lost:
        Path("run", name).unlink(missing_ok=True)
    assert f"run holds the results of {first}" in cpu.refusal(*line(second, "--force"))


@pytest.mark.parametrize("again", ["--force", "--resume"])
@pytest.mark.parametrize("name", ["nbody", "heat"])
def test_files_that_the_run_never_wrote_stay(cpu, name, again):
    cpu.run(*longer(name, 7))
    os.rename("run", "unbroken")
    cpu.run(*line(name))
    plant(USERS)
    cpu.run(*longer(name, 7, again), ranks=2)
    assert intact(USERS)
    for user in USERS:
        os.remove(f"run/{user}")
    assert_same_results("run", "unbroken")


@pytest.mark.parametrize("again", ["--force", "--resume"])
@pytest.mark.parametrize(
    "user, more", [("final.png", ["--pictures"]), ("snapshot_0003.hdf5", [])], ids=str
)
def test_a_name_that_the_run_needs_is_refused_at_the_start(cpu, again, user, more):
    cpu.run(*line("heat"))
    plant([user])
    assert f"run/{user} was not written by heat" in cpu.refusal(*longer("heat", 7, again, *more))


@pytest.mark.parametrize(
    "name, user",
    [
        ("nbody", "energy.csv"),
        ("pca", "report.html"),
        ("heat", "record.json"),
        ("scale", ".scratch"),
    ],
)
def test_force_in_a_folder_that_no_job_made(cpu, name, user):
    os.mkdir("run")
    plant([user, "totals.csv" if name != "heat" else "energy.csv"])
    assert f"run/{user} was not written" in cpu.refusal(*line(name, "--force"))
    os.remove(f"run/{user}")
    (other,) = os.listdir("run")
    cpu.run(*line(name, "--force"))
    assert intact([other])


def test_an_emptied_folder_belongs_to_nobody(cpu):
    cpu.run(*line("heat"))
    for path in Path("run").glob("[!.]*"):
        path.unlink()
    cpu.run(*line("pca"))
    assert Path("run", MANIFEST).read_text().split("\n")[1] == "pca"


@pytest.mark.parametrize("name", ["nbody", "heat"])
def test_a_folder_without_a_manifest_is_resumed_and_replaced(cpu, name):
    cpu.run(*longer(name, 7))
    os.rename("run", "unbroken")
    cpu.run(*line(name))
    os.remove(f"run/{MANIFEST}")
    plant(["final.png"])
    cpu.run(*longer(name, 7, "--resume"))
    assert intact(["final.png"])
    os.remove("run/final.png")
    assert_same_results("run", "unbroken")
    os.remove(f"run/{MANIFEST}")
    cpu.run(*longer(name, 1, "--force"))
    assert sorted(path.name for path in Path("run").glob("snapshot*.hdf5")) == [
        "snapshot_0000.hdf5"
    ]


def test_a_released_model_is_replaced_by_its_kin(cpu):
    shutil.copytree(FIXTURES / "nlpca-1", "run")
    cpu.run(*line("pca", "--force"))
    assert not Path("run/weights.npy").exists() and Path("run/components.npy").exists()


def test_the_first_version_of_the_manifest(cpu):
    os.mkdir("run")
    shutil.copy(FIXTURES / "manifest_v1.txt", f"run/{MANIFEST}")
    plant(["final.npy", "snapshot_0007.npy", "snapshot_0008.npy"])
    cpu.run(*line("heat", "--force"))
    assert [path.name for path in Path("run").glob("*.npy")] == ["snapshot_0008.npy"]
    Path("run", MANIFEST).write_text("distcompute files 2\n")
    assert "use a later release" in cpu.refusal(*line("heat", "--force"))
