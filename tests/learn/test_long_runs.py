"""What the commands that keep their rows in memory have in common."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from support.learning import saved
from support.program import FIXTURES

LINES = {
    "knn": "knn x.npy",
    "mi": "mi x.npy",
    "kmeans": "kmeans x.npy --clusters 4 --restarts 2",
    "mds": "mds x.npy --iterations 9",
    "layout": "layout edges.npy --iterations 9",
    "svm": "svm x.npy --label 3",
    "nlpca": "nlpca x.npy --layers 3,1,3 --iterations 30 --restarts 2",
}
LONG = [name for name in LINES if name not in ("knn", "mi")]


def line_of(name, rows=40):
    t = np.arange(rows)
    saved(np.c_[np.sin(t), np.cos(3 * t), np.sin(t * t), t % 4])
    saved(np.c_[t, t * t % rows], "edges.npy")
    return LINES[name].split()


def arrays_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.npy")}


@pytest.mark.parametrize("name", LONG)
def test_a_stopped_run_goes_on_to_the_same_bits(device, name):
    line = line_of(name, 1700 if name == "svm" else 40)
    if name == "svm":  # two classes, with more rows than a working set
        saved(np.load("x.npy") % 2)
    device.run(*line, "-o", "whole")
    for _ in range(3):
        device.run(*line, "-o", "run", "--resume", "--time-limit", "1ms", code=75)
    device.run(*line, "-o", "run", "--resume")
    assert arrays_in("run") == arrays_in("whole") != {}
    saved(np.load("x.npy") + 1)
    saved(np.load("edges.npy")[5:], "edges.npy")
    assert "the input" in device.refusal(*line, "-o", "run", "--resume")


@pytest.mark.parametrize("name", LONG[:-1])
def test_a_stored_checkpoint_goes_on_on_other_ranks(cpu, name):
    line = line_of(name)
    Path("run").mkdir()
    shutil.copy(FIXTURES / f"checkpoint_{name}_v1.hdf5", "run/checkpoint.hdf5")
    cpu.run(*line, "-o", "run", "--resume", ranks=3)
    cpu.run(*line, "-o", "whole")
    for file in arrays_in("whole"):
        np.testing.assert_allclose(np.load(f"run/{file}"), np.load(f"whole/{file}"), atol=0.01)


def test_a_checkpoint_without_the_searchs_state_goes_on(cpu):
    line = (*line_of("nlpca"), "--iterations", 300)
    Path("run").mkdir()
    shutil.copy(FIXTURES / "checkpoint_nlpca_v1.hdf5", "run/checkpoint.hdf5")
    record = cpu.record(*line, "-o", "run", "--resume", "--verify")
    assert record["checkpoints"]["resumed_step"] > 0
    assert record["result"]["mse"] < 0.95 * record["result"]["linear_mse"]


@pytest.mark.parametrize("name", ["kmeans", "svm"])
def test_a_stored_model_opens(cpu, name):
    cpu.run(*line_of(name), "-o", "model")
    cpu.run("project", FIXTURES / f"{name}-3", "x.npy", "-o", "stored.npy", "--verify")
    cpu.run("project", "model", "x.npy", "-o", "new.npy")
    assert (np.load("stored.npy") == np.load("new.npy")).all() and np.ptp(np.load("new.npy")) == 3


@pytest.mark.parametrize("name", list(LINES)[:-1])
def test_a_wrong_kernel_fails_the_check(lazy, name):
    line = (*line_of(name), "--iterations", 300) if name == "mds" else line_of(name)
    lazy.run(*line, "--verify", "-o", "right")
    said = lazy.run(*line, "--verify", "-o", "wrong", env={"LAZY_SCALE": 1.01}, code=1).stderr
    assert "--verify failed" in said and not arrays_in("wrong")


@pytest.mark.parametrize("name", list(LINES)[:-1])
def test_a_card_that_fails_on_one_rank(lazy, name):
    env = {"LAZY_FAIL_AT": 2, "LAZY_FAIL_RANK": 1}
    line = ["mi", "random:4x5000"] if name == "mi" else [*line_of(name), "-o", "run"]
    said = lazy.run(*line, "--quiet", ranks=3, env=env, code=1).stderr
    assert said.count("error") == 1 and "fell off the bus (rank 1 on" in said


@pytest.mark.parametrize("name", list(LINES)[:-1])
def test_the_plan_covers_the_card_and_the_folder_is_its_own(lazy, name):
    line = (*line_of(name, 1500), "-o", "run")
    planned = lazy.record(*line, "--dry-run")["plan"]["gpu_memory_per_rank"]
    assert not Path("run").exists()
    assert 0 < lazy.record(*line)["peak_gpu_memory"]["max"] <= planned
    assert "<figure" in Path("run/report.html").read_text()
    Path("run/notes.txt").write_text("mine")
    assert "--force" in lazy.refusal(*line)
    lazy.run(*line, "--force")
    assert Path("run/notes.txt").read_text() == "mine"
