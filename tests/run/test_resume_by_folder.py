"""--resume with nothing but the folder."""

import os
from pathlib import Path

import numpy as np
import pytest

from support.bodies import cluster
from support.formats import write_text
from support.runs import STORED_LINE

LINES = {
    "nbody": "--softening 0.1 --dt 0.01 --steps 9"
    " --external nfw:Ms=1,a=9 --external plummer:M=1,a=2",
    "heat": "--conductivity k.npy --steps 9",
    "kmeans": "--clusters 3",
}


def line_of(command):
    np.save("k.npy", 1 + np.random.default_rng(0).random((9, 7)))
    source = write_text("-in put=.txt", cluster(20)) if command == "nbody" else "k.npy"
    return [command, *LINES[command].split()], ["--", source]


@pytest.mark.parametrize(
    ("command", "form"),
    [
        ("nbody", "--resume run"),
        ("nbody", "nbody --resume -o run"),
        ("heat", "--resume -o run"),
        ("kmeans", "kmeans run --resume"),
    ],
)
def test_it_goes_on_from_anywhere(cpu, command, form):
    options, source = line_of(command)
    cpu.run(*options, "-o", "whole", *source)
    cpu.run(*options, "-o", "run", "--force", "--time-limit", "1ms", *source, code=75)
    cpu.run(*form.split(), "--time-limit", "1ms", code=75)
    Path("elsewhere").mkdir()
    os.chdir("elsewhere")
    cpu.run(*form.replace("run", "../run").split(), ranks=2)
    name = {"nbody": "final.hdf5", "heat": "final.npy", "kmeans": "centres.npy"}[command]
    assert Path("../run", name).read_bytes() == Path("../whole", name).read_bytes()


def test_typed_options_take_the_place_of_stored_ones(cpu):
    options, source = line_of("nbody")
    cpu.run(*options, "-o", "run", *source)
    assert cpu.result("--resume", "run", "--until", 0.2)["steps"] == 20
    assert cpu.result("--resume", "run")["steps"] == 20
    assert "--dt was 0.01" in cpu.refusal("--resume", "run", "--dt", 0.02)
    assert "did you mean --until" in cpu.refusal("--resume", "run", "--untill", 1)
    assert "a run of nbody, and not of heat" in cpu.refusal("heat", "--resume", "run")


def test_a_project_that_has_moved(cpu):
    Path("old").mkdir()
    os.chdir("old")
    options, source = line_of("heat")
    cpu.run(*options, "-o", "run", *source)
    os.rename("../old", "../new")
    assert cpu.result("--resume", "run", "--steps", 12)["steps"] == 12


def test_the_format(cpu):
    options, source = line_of("heat")
    cpu.run(*options, "-o", "run", *source)
    path = Path("run", STORED_LINE)
    words = ["distcompute command line 1", "/gone", "heat", "--conductivity=k.npy", "--steps=11"]
    path.write_text("\0".join([*words, "--record=log", "--", "k.npy", ""]))
    assert cpu.result("--resume", "run")["steps"] == 11 and not Path("log").exists()
    for damaged in (words[0], "\0".join([*words[:2], "add", "--", ""]), "x" * 9999):
        path.write_text(damaged)
        assert "is damaged" in cpu.refusal("--resume", "run", ranks=2)
    assert "nowhere holds no run's command line" in cpu.refusal("--resume", "nowhere")
