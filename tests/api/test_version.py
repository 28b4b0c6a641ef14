"""What --version tells, and the version that each package declares."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from api.installed import need, output_of, with_prefix
from support.callers import python
from support.program import BUILD, ROOT

FORMATS = {
    "netcdf": "netCDF",
    "matlab": "MATLAB",
    "fits": "FITS",
    "segy": "SEG-Y",
    "parquet": "Parquet",
    "archive": "zstd",
}


def git(*arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return output_of("git", *author, "-c", "commit.gpgsign=false", *arguments).strip()


def test_it_names_what_was_built(cpu):
    shown = dict(line.split(": ") for line in cpu.run("--version").stdout.splitlines()[1:])
    assert re.fullmatch(r"[0-9a-f]{40,}(, with changes)?|unknown", shown["commit"])
    assert re.search(r"\d+(\.\d+)+", output_of("mpirun", "--version"))[0] in shown["MPI"]
    assert shown["GPU"].startswith("CUDA") == (BUILD / "libdistcompute_gpu.so").exists()
    for module, name in FORMATS.items():
        built = (BUILD / f"libdistcompute_{module}.so").exists()
        assert (name in shown["formats"]) == built != (name in shown.get("built without", ""))


def test_all_packages_have_the_program_s_version(cpu):
    version = cpu.run("--version").stdout.split()[1]
    assert python(cpu, "-c", "import distcompute; print(distcompute.__version__)") == version + "\n"
    assert f"\nVersion: {version}\n" in (ROOT / "r/DESCRIPTION").read_text()


def test_python_runs_the_program():
    def run(prefix, *arguments):
        env = with_prefix(prefix) | {"PYTHONPATH": str(ROOT / "python")}
        command = [sys.executable, "-m", "distcompute", *arguments]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    refused = run(BUILD, "reduce", "no such.csv")
    assert refused.returncode == 2 and "no such.csv" in refused.stderr
    lost = run(Path.cwd(), "--version")
    assert lost.returncode == 1 and re.fullmatch(r"distcompute: error: .*PREFIX.*\n", lost.stderr)


def test_the_commit_in_and_outside_git():
    need("git", "cmake", "tar")
    header = Path("commit.h").absolute()

    def noted(folder):
        script = f"{folder}/packaging/commit.cmake"
        output_of(
            "cmake", f"-Dsource={Path(folder).absolute()}", f"-Dheader={header}", "-P", script
        )
        return header.read_text().split('"')[1]

    shutil.copytree(ROOT / "packaging", "tree/packaging")
    if "$Format" not in Path("tree/packaging/commit.cmake").read_text():
        pytest.skip("the sources come from git archive")
    assert noted("tree") == "unknown"
    git("init", "tree")
    assert noted("tree") == "unknown"
    git("-C", "tree", "add", ".")
    git("-C", "tree", "commit", "-m", "First")
    commit = git("-C", "tree", "rev-parse", "HEAD")
    assert noted("tree") == commit
    written = header.stat().st_mtime_ns
    assert noted("tree") == commit and header.stat().st_mtime_ns == written

    shutil.copytree(ROOT / "packaging", "tree/inner/packaging")
    assert noted("tree/inner") == "unknown"
    git("-C", "tree", "archive", "--prefix=unpacked/", "-o", "../all.tar", "HEAD")
    output_of("tar", "-xf", "all.tar")
    assert noted("unpacked") == commit
    Path("tree/packaging/launch.py").unlink()
    assert noted("tree") == f"{commit}, with changes"
