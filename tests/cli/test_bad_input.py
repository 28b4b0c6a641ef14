"""Bad input gets one message and exit code 2, and leaves nothing. A failure loses nothing."""

import gzip
import os
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import Bodies, cluster, galaxy
from support.formats import read_hdf5, write_gadget, write_hdf5, write_text, write_tipsy
from support.program import BUILD
from support.runs import HIDDEN

RUN = ("--softening", 0.1, "--dt", 0.01, "--steps", 2, "--G", 1, "-o", "run")
WRITERS = [write_gadget, write_hdf5, write_tipsy]
EACH_EXIT_CODE = ("sh", "-c", '"$@"; echo "exit $?"', "sh")


def sample():
    return galaxy((5, 40, 0, 0, 9, 0))


def patch(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)
    return path


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("kept", [0.02, 0.3, 0.999])
def test_truncated_file(cpu, write, kept):
    os.truncate(write("in", sample()), int(kept * os.path.getsize("in")))
    assert "cut short" in cpu.refusal("nbody", "in", *RUN, ranks=3)


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "is empty"),
        (bytes(range(256)) * 9, "is not GADGET HDF5, GADGET binary, Tipsy or text"),
        (gzip.compress(b"1 2 3", mtime=0)[:-1], "cut short"),
        (b"PK\x03\x04....", "save the sheet as CSV"),
        (b"\x93NUMPY\x01\x00", "is cut short within its header"),
        (b"<html>Not found</html>\n", "no rows of numbers"),
    ],
)
def test_mislabelled_file(cpu, content, cause):
    Path("galaxy.hdf5").write_bytes(content)
    assert cause in cpu.refusal("nbody", "galaxy.hdf5", *RUN)


def test_inputs_that_are_no_files(cpu):
    os.mkfifo("pipe")
    assert "is a pipe" in cpu.refusal("forces", "pipe", ranks=2)
    assert "is a folder" in cpu.refusal("forces", ".")
    assert "cannot read no?such: No such file" in cpu.refusal("forces", "no\nsuch", ranks=8)
    for name in ("plummer:0", "plummer:ten", "plummer:1.5", "collision:3"):
        assert "must be a whole number" in cpu.refusal("forces", name)


def test_counts_that_a_binary_file_cannot_hold(cpu):
    for count, cause in ((2**31 - 1, "counts call for"), (41, "counts call for"), (-1, "damaged")):
        patch(write_gadget("in", sample()), 8, struct.pack("<i", count))
        assert cause in cpu.refusal("nbody", "in", *RUN)
    patch(write_gadget("in", sample()), 4 + 100, struct.pack("<i", 4000))
    assert "total for type 1 is 4000" in cpu.refusal("nbody", "in", *RUN)
    patch(write_gadget("in", sample()), 4 + 124, struct.pack("<i", 2**30))
    assert "the limit is" in cpu.refusal("nbody", "in", *RUN)
    patch(write_tipsy("in", sample()), 8, struct.pack(">5i", 2**30, 3, 0, 2**30, 0))
    assert "cut short" in cpu.refusal("nbody", "in", *RUN)


def unwritten_rows(file):
    file["Header"].attrs["NumPart_ThisFile"] = [5, 2**33, 0, 0, 9, 0]
    del file["PartType1/Coordinates"]
    file.create_dataset("PartType1/Coordinates", (2**33, 3), "f8", chunks=(64, 3))


def replacing(name, values):
    def change(file):
        del file[name]
        if values is not None:
            file[name] = values

    return change


@pytest.mark.parametrize(
    "change, cause",
    [
        (unwritten_rows, "never written"),
        (replacing("PartType1/Velocities", np.zeros((39, 3))), "has 39 rows"),
        (replacing("PartType1/Velocities", np.zeros((40, 2))), "a row of 3 numbers"),
        (replacing("PartType4/Masses", [b"heavy"] * 9), "one number"),
        (replacing("PartType4/Masses", None), "has no Masses"),
        (replacing("PartType4", None), "counts 9 bodies of type 4"),
        (replacing("PartType4/ParticleIDs", -np.arange(9)), "ids count from 0 up"),
        (replacing("PartType4/ParticleIDs", None), "others none"),
        (lambda file: file.create_dataset("PartType1/Masses", data=[2] * 40), "its Masses hold 2"),
        (replacing("Header", None), "no Header group"),
        (lambda file: file["Header"].attrs.update(Time=np.nan), "its time is nan"),
        (lambda file: file["Header"].attrs.update(DistcomputeFormat=4), "newer distcompute"),
    ],
)
def test_hdf5_that_is_no_whole_snapshot(cpu, change, cause):
    with h5py.File(write_hdf5("in", sample()), "a") as file:
        change(file)
    assert cause in cpu.refusal("nbody", "in", *RUN, ranks=2)


@pytest.mark.parametrize("write", [write_gadget, write_tipsy, write_text])
def test_damage_anywhere_ends_in_a_result_or_a_refusal(cpu, write):
    random, sound = np.random.default_rng(7), Path(write("in", sample())).read_bytes()
    for _ in range(25):
        data = bytearray(sound)
        for at in random.integers(0, 330, 3):
            data[at] = random.integers(256)
        Path("in").write_bytes(data)
        done = cpu.run("forces", "in", "--G", 1, "--json", code=None)
        assert done.returncode in (0, 2), done.stderr
        assert '"nan"' not in done.stdout


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    "field, value, cause",
    [("mass", -1, "mass is negative"), ("position", np.nan, "position is not finite")],
)
def test_bad_values_name_the_body(cpu, write, field, value, cause):
    bodies = sample()
    getattr(bodies, field)[50] = value
    name = 51 if write is write_tipsy else bodies.id[50]
    assert f"id {name}: the {cause}" in cpu.refusal("nbody", write("in", bodies), *RUN, ranks=8)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (("--softenning", 1), "did you mean --softening?"),
        (("--snapshot", 1), "did you mean --snapshot-every?"),
        (("-dt", 1), "did you mean --dt?"),
        (("--zzzzzz",), "see distcompute nbody --help"),
        (("--particles",), "does not apply to nbody"),
        (("--dt",), "--dt needs a value"),
        (("--dt", 0), "--dt must be a number above 0"),
        (("--dt", "nan"), "--dt must be a number above 0"),
        (("--steps", -1), "whole number from 0 up"),
        (("--steps", "1e15"), "the limit is"),
        (("--until", 1), "either --until T or --steps N"),
        (("--precision", "half"), "one of 'single', 'double'"),
        (("--softening", -1), "a length from 0 up"),
        (("--softening", "1=0.1,1=0.2"), "a length from 0 up"),
        (("--softening", "2=0.1"), "add 1=LENGTH"),
        (("--snapshot-every", 1e-12), "the limit is"),
        (("--memory", "lots"), "such as 64M"),
        (("--verify=yes",), "takes no value"),
        (("--types", 2), "without --pictures"),
        (("--pictures", "--types", 3), "no body has a type"),
        (("--columns", "0-6"), "is not text"),
        (("--device", "gpu"), "needs a GPU, but"),
        (("extra",), "one argument too many"),
        (("--record", "no/such/file"), "there is no folder no/such"),
    ],
)
def test_bad_options(cpu, arguments, cause):
    assert cause in cpu.refusal("nbody", "plummer:10", *RUN, *arguments)


def test_missing_words(cpu):
    assert "did you mean nbody?" in cpu.refusal("nbdoy", ranks=3)
    assert "needs an input" in cpu.refusal("nbody")
    assert "needs -o" in cpu.refusal("nbody", "plummer:10")
    assert "the command comes first" in cpu.refusal("--quiet", "nbody")
    assert "--units gadget" in cpu.refusal("forces", write_gadget("in", sample()))
    assert "own clock" in cpu.refusal("nbody", "in", "--G", 1, "--dt", 1, "--until", 1, "-o", "run")


def test_the_suggested_step_and_softening_work(cpu):
    arguments = ("nbody", "plummer:1000", "--until", 1, "-o", "run")
    advice = cpu.refusal(*arguments, ranks=2).split("a first guess is")[1].split()
    assert advice[::2] == ["--softening"]
    assert cpu.result(*arguments, *advice)["energy_error_max"] < 1e-3
    few = ("nbody", "plummer:20", "--until", 1, "-o", "few")
    assert cpu.refusal(*few).split("a first guess is")[1].split()[::2] == ["--dt", "--softening"]


def test_outputs_that_exist_or_cannot_be_written(cpu):
    cpu.run("nbody", "plummer:10", *RUN)
    assert "--force" in cpu.refusal("nbody", "plummer:10", *RUN, ranks=3)
    assert "would delete the input" in cpu.refusal("nbody", "run/final.hdf5", *RUN, "--force")
    for output in ("run/energy.csv", "run/energy.csv/run", "/proc/run", "x" * 300):
        assert output in cpu.refusal("nbody", "plummer:10", *RUN, "--force", "-o", output)
    Path("folder.txt").mkdir()
    for output, cause in (
        ("run/energy.csv", "--force"),
        ("./run/final.hdf5", "also an input"),
        ("folder.txt", "not a regular file"),
        ("none/out.txt", "no folder none"),
        ("/proc/out.txt", "cannot write"),
        ("out.xyz", "use one of .hdf5"),
    ):
        assert cause in cpu.refusal("convert", "run/final.hdf5", "-o", output, ranks=2)
    assert "also an input" in cpu.refusal("forces", "run/final.hdf5", "--record", "run/final.hdf5")
    assert "other than records" in cpu.refusal("forces", "plummer:9", "--record", "run/final.hdf5")
    assert "belongs to the output" in cpu.refusal("nbody", "plummer:9", *RUN, "--record", "run/log")


@pytest.mark.parametrize("option", ["--record", "--trace"])
@pytest.mark.parametrize("name", ["./z.csv", "{}/z.csv", "deep/../../z.csv", "here//z.csv", "link"])
def test_no_spelling_lets_a_side_file_damage_an_output_to_come(cpu, option, name):
    Path("a/b").mkdir(parents=True)
    for link, target in (("deep", "a/b"), ("here", Path.cwd()), ("link", "here/z.csv")):
        Path(link).symlink_to(target)
    line = ("transpose", "random:3x3", "-o", "z.csv", option, name.format(Path.cwd()))
    cause = "belongs to the output" if option == "--record" else "also named by -o"
    assert cause in cpu.refusal(*line)
    assert cause in cpu.refusal("submit", "Q", "--", *line)
    assert not Path("z.csv").exists()


def test_a_record_that_is_a_loop_of_links_is_refused(cpu):
    Path("loop").symlink_to("loop")
    assert "loop" in cpu.refusal("transpose", "random:3x3", "-o", "z.csv", "--record", "loop")


@pytest.mark.parametrize("cap", ["--memory", "--gpu-memory"])
def test_a_problem_too_big_says_how_many_ranks_it_needs(lazy, cap):
    arguments = ("nbody", "plummer:200000", *RUN, cap, "24M", "--dry-run")
    needed = int(lazy.refusal(*arguments).split("it needs ")[1].split()[0])
    assert cap in lazy.refusal(*arguments, ranks=needed - 1)
    lazy.run(*arguments, ranks=needed)


def test_a_problem_too_big_for_the_machine(kernels):
    assert "ranks with that much each" in kernels.refusal("nbody", "plummer:3e10", *RUN, ranks=2)
    assert "the limit is" in kernels.refusal("convert", "plummer:1e15", "-o", "out.hdf5")


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("first, second, mass", [(3, 4, 1e-3), (10, 2900, 1e-3), (2900, 10, 0)])
def test_two_bodies_at_one_point_are_named(device, precision, first, second, mass):
    bodies = cluster(3000)
    bodies.id += np.uint64(5000)
    bodies.position[second], bodies.mass[second] = bodies.position[first], mass
    options = (*RUN, "--softening", 0, "--precision", precision)
    message = device.refusal("nbody", write_text("in.txt", bodies), *options, ranks=3)
    assert f"ids {5001 + min(first, second)} and {5001 + max(first, second)} are at one" in message


def test_a_collision_later_on_leaves_sound_snapshots(device):
    bodies = Bodies([1e-30, 1e-30, 1], [[-1, 0, 0], [1, 0, 0], [0, 1e12, 0]], np.zeros((3, 3)))
    bodies.velocity[:2, 0] = 1, -1
    options = (
        "--softening",
        0,
        "--G",
        1e-30,
        "--dt",
        0.125,
        "--until",
        3,
        "--snapshot-every",
        0.75,
    )
    done = device.run("nbody", write_text("in.txt", bodies), *options, "-o", "run", ranks=2, code=1)
    assert "ids 1 and 2 are at one point in step 8" in done.stderr
    assert sorted(os.listdir("run")) == [
        *(*sorted(HIDDEN), "checkpoint.hdf5"),
        *("energy.csv", "record.json", "snapshot_0000.hdf5", "snapshot_0001.hdf5"),
    ]
    assert read_hdf5("run/snapshot_0001.hdf5").position[0, 0] == -0.25


def test_a_run_that_overflows_writes_no_nan(kernels):
    done = kernels.run("nbody", "plummer:10", *RUN, "--dt", 1e200, code=1)
    assert done.stderr.count("error:") == 1
    assert not Path("run/final.hdf5").exists()
    assert np.isfinite(np.loadtxt("run/energy.csv", delimiter=",", skiprows=1)).all()


def assert_failed_everywhere(program, cause, **how):
    arguments = ("nbody", "plummer:2000", *RUN, "--steps", 30, "--snapshot-every", 0.02)
    done = program.run(*arguments, ranks=3, wrapper=EACH_EXIT_CODE, **how)
    assert done.stdout.splitlines() == ["exit 1"] * 3
    assert done.stderr.count("\n") == 1 and cause in done.stderr
    program.run(*arguments, "-o", "sound")
    left = sorted(
        set(os.listdir("run")) - HIDDEN - {"checkpoint.hdf5", "energy.csv", "record.json"}
    )
    assert 2 <= len(left) < 15
    assert left == [f"snapshot_{number:04}.hdf5" for number in range(len(left))]
    for name in left:
        assert Path("run", name).read_bytes() == Path("sound", name).read_bytes()


@pytest.mark.parametrize("rank", [0, 2])
def test_a_full_disk_on_one_rank(device, rank):
    env = {
        "LD_PRELOAD": BUILD / "libfull_disk.so",
        "FULL_DISK_RANK": rank,
        "FULL_DISK_AFTER": 200000,
    }
    assert_failed_everywhere(device, "No space left on device", env=env)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_card_that_fails_on_one_rank(lazy, rank):
    env = {"LAZY_FAIL_AT": 53, "LAZY_FAIL_RANK": rank}
    assert_failed_everywhere(lazy, f"fell off the bus (rank {rank} on ", env=env)


@pytest.mark.parametrize("ending", ["hdf5", "gadget", "tipsy", "txt"])
@pytest.mark.parametrize("room", [0, 9000])
def test_a_full_disk_keeps_the_older_file(cpu, ending, room):
    Path(f"out.{ending}").write_text("older")
    env = {"LD_PRELOAD": BUILD / "libfull_disk.so", "FULL_DISK_AFTER": room}
    done = cpu.run("convert", "plummer:999", "-o", f"out.{ending}", "--force", env=env, code=1)
    assert f"cannot write out.{ending}: No space left" in done.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {f"out.{ending}": "older"}
