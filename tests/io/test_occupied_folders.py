"""The first refusal of a folder names its real cause, and gives only advice that works."""

from pathlib import Path

import pytest

NBODY = ("--softening", 0.1, "--dt", 0.01, "--steps", 2, "--snapshot-every", 1, "-o", "r")
FIELD = ("random:6x7", "--steps", 2, "-o", "r")


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_input_in_the_folder(cpu, ranks):
    cpu.run("nbody", "plummer:20", *NBODY)
    assert cpu.refusal("nbody", "r/final.hdf5", *NBODY, ranks=ranks).endswith(
        "r holds the input, r/final.hdf5, which this run would delete; choose another folder\n"
    )


def test_the_first_snapshot_may_stand_in_for_the_input(cpu):
    cpu.run("convert", "plummer:20", "-o", "start.hdf5")
    cpu.run("nbody", "start.hdf5", *NBODY)
    message = cpu.refusal("nbody", "r/snapshot_0000.hdf5", *NBODY)
    assert "--resume" in message and "--force" not in message
    cpu.run("nbody", "r/snapshot_0000.hdf5", *NBODY, "--resume")


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_results_of_another_kind_of_command(cpu, ranks):
    cpu.run("pca", "random:9x3", "-o", "r")
    message = cpu.refusal("heat", *FIELD, ranks=ranks)
    assert "r holds the results of pca, which heat does not replace" in message
    assert "--" not in message


def test_a_file_of_the_user_s_that_has_an_output_s_name(cpu):
    Path("r").mkdir()
    Path("r/final.npy").write_text("mine")
    assert "r/final.npy was not written by heat" in cpu.refusal("heat", *FIELD)


@pytest.mark.parametrize("command, remedies", [("heat", "--resume --force"), ("wave", "--force")])
def test_each_advised_option_works(cpu, command, remedies):
    cpu.run("heat", *FIELD)
    advised = [word for word in cpu.refusal(command, *FIELD).split() if word.startswith("--")]
    assert advised == remedies.split()
    for option in advised:
        cpu.run(command, *FIELD, option)
