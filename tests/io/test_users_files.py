"""A job replaces a named output only with --force, never an input, and only if the result fits."""

import os
import shutil
import stat
import struct
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.program import BUILD, RANKS

FIELD = np.random.default_rng(1).uniform(1, 2, (23, 17))
HEAT = ("--format", "hdf5", "--steps", 2, "-o", "run", "--force")


def preloaded(fault):
    return ("env", f"LD_PRELOAD={BUILD / f'lib{fault}.so'}")


def meanwhile(command):
    return {"wrapper": preloaded("interloper"), "env": {"MEANWHILE": command}}


def disk_with(free):
    return {"wrapper": preloaded("small_disk"), "env": {"DISK_FREE": free}}


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.fixture(autouse=True)
def field(in_scratch_folder):
    np.save("k.npy", FIELD)
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize(
    "inputs",
    [
        "run/final.hdf5:/data",
        "run/fin*.hdf5",
        "run/../run/f?nal.hdf5:data",
        "k.npy --source run/final.hdf5:/data",
        "k.npy --conductivity run/fin*.hdf5:/data",
        "link.h5:/data",
        "external.h5:/data",
        "virtual.h5",
    ],
)
def test_an_input_in_the_folder_is_kept_however_it_is_spelt(cpu, inputs):
    cpu.run("heat", "k.npy", *HEAT)
    os.symlink("run/final.hdf5", "link.h5")
    with h5py.File("external.h5", "w") as file:
        file["data"] = h5py.ExternalLink("run/final.hdf5", "/data")
    with h5py.File("virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(FIELD.shape, "f8")
        layout[:] = h5py.VirtualSource("run/final.hdf5", "data", FIELD.shape)
        file.create_virtual_dataset("data", layout)
    assert "would delete the input" in cpu.refusal("heat", *inputs.split(), *HEAT, ranks=2)


def test_a_link_into_another_file_reads_that_file(cpu):
    with h5py.File("values.h5", "w") as file:
        file["data"] = FIELD
    with h5py.File("index.h5", "w") as file:
        file["other"] = np.zeros((100, 100))
        file["data"] = h5py.ExternalLink("values.h5", "/data")
    cpu.run("transpose", "index.h5:/data", "-o", "t.npy")
    assert np.array_equal(np.load("t.npy"), FIELD.T)


def split_snapshot():
    for part in range(2):
        with h5py.File(f"snap.{part}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(
                NumPart_ThisFile=[0, 3, 0, 0, 0, 0],
                NumPart_Total=[0, 6, 0, 0, 0, 0],
                MassTable=[0, 1.0, 0, 0, 0, 0],
                NumFilesPerSnapshot=2,
                Time=0.0,
            )
            file["PartType1/Coordinates"] = np.eye(3) + part
            file["PartType1/Velocities"] = np.zeros((3, 3))


@pytest.mark.parametrize(
    "line",
    [
        "convert snap.0.hdf5 -o snap.1.hdf5",
        "convert snap -o snap.0.hdf5",
        "forces snap.1.hdf5 --G 1 -o snap.0.hdf5",
        "forces snap.0.hdf5 --G 1 --trace snap.1.hdf5",
        "heat random:23x17 --conductivity k.npy --steps 1 -o run --trace k.npy",
        "wave random:23x17 --speed k.npy --steps 1 -o run --trace k.npy",
        "poisson random:23x17 --conductivity k.np? -o u.npy --trace k.npy",
        "transpose k.npy -o hard.npy",
    ],
)
def test_a_named_output_is_never_an_input(cpu, line):
    split_snapshot()
    os.link("k.npy", "hard.npy")
    assert "is also an input" in cpu.refusal(*line.split(), "--force", ranks=3)


def test_project_keeps_every_file_of_its_model(cpu):
    cpu.run("pca", "k.npy", "-o", "model")
    for name in ("model.json", "mean.npy"):
        line = ("project", "model", "k.npy", "-o", "s.npy", "--trace", f"model/{name}", "--force")
        assert "is also an input" in cpu.refusal(*line)


@pytest.mark.parametrize("name", ["scaling.csv", ".scratch/table.csv"])
def test_scale_keeps_an_input_in_its_folder(cpu, name):
    os.makedirs(Path("study", name).parent)
    np.savetxt(f"study/{name}", FIELD, delimiter=",")
    line = ("--ranks", 1, "--repeats", 1, "-o", "study", "--force", "--", "reduce", f"study/{name}")
    assert "would delete the input" in cpu.refusal("scale", *line)


@pytest.mark.parametrize("ranks", RANKS)
def test_a_late_result_gets_another_name(cpu, ranks):
    Path("t.late-1.npy").write_text("taken")
    line = ("transpose", "k.npy", "-o", "t.npy")
    done = cpu.run(*line, ranks=ranks, code=1, **meanwhile("echo first > t.npy"))
    assert "this job's result is in t.late-2.npy" in done.stderr
    assert (Path("t.npy").read_text(), Path("t.late-1.npy").read_text()) == ("first\n", "taken")
    assert np.array_equal(np.load("t.late-2.npy"), FIELD.T)
    assert len(os.listdir()) == 4


def test_concurrent_jobs_with_one_output_lose_nothing(cpu):
    gate = "touch at-$PPID; until [ $(ls at-* | wc -l) = 3 ]; do sleep 0.01; done"
    jobs = []
    for factor in (1, 2, 3):
        np.save(f"{factor}.npy", factor * FIELD)
        line = ["add", "k.npy", f"{factor}.npy", "-o", "c.npy"]
        command = cpu.command(line, wrapper=preloaded("interloper"))
        jobs.append(subprocess.Popen(command, env=cpu.environment({"MEANWHILE": gate})))
    assert sorted(job.wait(60) for job in jobs) == [0, 1, 1]
    ratios = [np.mean(np.load(path) / FIELD) for path in Path().glob("c*.npy")]
    assert sorted(ratios) == pytest.approx([2, 3, 4])


@pytest.mark.parametrize(
    "ranks, change",
    [
        (1, "dd if=new.npy of=k.npy conv=notrunc status=none"),
        (2, "touch -r k.npy new.npy; cp -p new.npy k.npy"),
        (3, "truncate -s 500 k.npy"),
        (8, "mv new.npy k.npy"),
    ],
)
def test_an_input_that_changes_fails_the_job(cpu, ranks, change):
    np.save("new.npy", -FIELD)
    Path("t.npy").write_text("older")
    line = ("transpose", "k.npy", "-o", "t.npy", "--force")
    done = cpu.run(*line, ranks=ranks, code=1, **meanwhile(change))
    assert "k.npy changed while the job read it" in done.stderr
    assert Path("t.npy").read_text() == "older"
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("change", ["chmod 400 k.npy", "ln k.npy too.npy", "rm k.npy"])
def test_what_leaves_an_input_as_it_was_does_no_harm(cpu, change):
    cpu.run("transpose", "k.npy", "-o", "t.npy", **meanwhile(change))
    assert np.array_equal(np.load("t.npy"), FIELD.T)


def test_a_run_that_has_loaded_its_input_goes_on(cpu):
    cpu.run("heat", "k.npy", "--format", "hdf5", "--steps", 2, "-o", "calm")
    cpu.run("heat", "k.npy", *HEAT, **meanwhile("echo > k.npy"))
    assert Path("run/final.hdf5").read_bytes() == Path("calm/final.hdf5").read_bytes()


def test_a_fit_whose_table_changes_keeps_the_old_model(cpu):
    cpu.run("pca", "k.npy", "-o", "model")
    before = {path: path.read_bytes() for path in Path("model").iterdir()}
    cpu.run(
        "pca", "k.npy", "-o", "model", "--force", code=1, **meanwhile("touch -d 2001-01-01 k.npy")
    )
    assert {path: path.read_bytes() for path in Path("model").iterdir()} == before


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_force_keeps_the_mode(cpu, mode):
    Path("t.npy").touch()
    os.chmod("t.npy", mode)
    line = ("transpose", "k.npy", "-o", "t.npy", "--force")
    cpu.run(*line, ranks=2, **meanwhile("stat -c %a .*.partial > draft"))
    assert mode_of("t.npy") == mode
    assert not int(Path("draft").read_text(), 8) & 0o077 & ~mode


def test_force_keeps_the_access_list(cpu):
    entries = [(1, 6, -1), (2, 4, 4321), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    Path("t.npy").touch()
    try:
        os.setxattr("t.npy", "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("this file system has no access lists")
    cpu.run("transpose", "k.npy", "-o", "t.npy", "--force")
    assert os.getxattr("t.npy", "system.posix_acl_access") == acl


@pytest.mark.parametrize("again", ["--force", "--resume"])
def test_a_private_run_stays_private(cpu, again):
    cpu.run("heat", "k.npy", *HEAT)
    for path in Path("run").iterdir():
        path.chmod(0o600)
    cpu.run("heat", "k.npy", "--steps", 4, "--pictures", "-o", "run", again)
    assert {mode_of(path) for path in Path("run").iterdir()} == {0o600}


def test_force_writes_through_a_link(cpu):
    os.mkdir("store")
    Path("store/t.npy").write_text("older")
    os.symlink("store/t.npy", "t.npy")
    cpu.run("transpose", "k.npy", "-o", "t.npy", "--force", ranks=3)
    assert os.readlink("t.npy") == "store/t.npy"
    assert np.array_equal(np.load("store/t.npy"), FIELD.T)
    assert os.listdir("store") == ["t.npy"]


LARGE = [
    "pca random:20000x30 -o run",
    "nlpca random:400000x2 --iterations 1 --restarts 1 -o run",
    "heat random:300x300 --steps 3 -o run",
    "wave random:50x50 --dt 0.1 --steps 100 --snapshot-every 0.1 -o run",
    "nbody plummer:300 --softening 0.1 --dt 0.01 --steps 100 --snapshot-every 0.01 -o run",
    "transpose random:500x500 -o t.npy",
    "poisson random:500x500 -o t.npy",
    "convert plummer:30000 -o t.hdf5",
    "forces plummer:30000 -o t.txt",
]


@pytest.mark.parametrize("line", LARGE)
def test_a_result_that_does_not_fit_is_refused_at_the_start(cpu, line):
    for trial in ((), ("--dry-run",)):
        assert "has 1.0 MiB free" in cpu.refusal(*line.split(), *trial, **disk_with(2**20))


@pytest.mark.parametrize(
    "small, large",
    [("pca k.npy -o run", LARGE[0]), ("heat k.npy --steps 1 -o run", LARGE[2])],
)
def test_force_keeps_the_old_result_if_the_new_one_does_not_fit(cpu, small, large):
    cpu.run(*small.split())
    assert "free" in cpu.refusal(*large.split(), "--force", **disk_with(2**20))


def test_the_plan_is_what_a_run_writes_and_old_files_count_as_room(cpu):
    for line in LARGE[3:5]:
        shutil.rmtree("run", ignore_errors=True)
        plan = cpu.record(*line.split(), "--dry-run")["plan"]["bytes_to_write"]
        cpu.run(*line.split(), **disk_with(plan))
        written = sum(path.stat().st_size for path in Path("run").iterdir())
        assert written <= plan < 1.5 * written
        cpu.run(*line.split(), "--force", **disk_with(plan // 2))


def test_a_limit_on_file_size_is_refused_at_the_start(cpu):
    limited = ("prlimit", "--fsize=100000")
    assert "ulimit -f" in cpu.refusal(*LARGE[2].split(), wrapper=limited)
