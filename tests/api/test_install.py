"""The installed tree at another prefix, the examples built against it, and the wheel."""

import json
import os
import re
import sys
from pathlib import Path

import pyarrow.parquet
import pytest

from api.installed import EXAMPLES, check_ring, need, output_of
from support.callers import launch, preloaded, python, sanitizer
from support.program import BUILD, ROOT


def pkg_config(prefix, *options):
    env = os.environ | {"PKG_CONFIG_PATH": str(next(prefix.rglob("distcompute.pc")).parent)}
    return output_of("pkg-config", *options, "distcompute", env=env).split()


def linking(prefix):
    (folder,) = pkg_config(prefix, "--variable=libdir")
    # An ASan that is only preloaded starts at the first malloc. If that is in newlocale, as in
    # p11-kit's constructor, it spoils the locale's lock and the program hangs at its end.
    early_start = ["-fsanitize=address"] if sanitizer() else []
    return [*pkg_config(prefix, "--libs"), f"-Wl,-rpath,{folder}", *early_start]


def check_program(cpu, program):
    def result(*arguments):
        return json.loads(launch(cpu, [program, *arguments, "--json", "--quiet"]))["result"]

    run = result("nbody", "plummer:99", "--softening", 0.1, "--dt", 0.01, "--steps", 9, "-o", "run")
    assert run["steps"] == 9 and abs(run["energy_error"]) < 1e-3
    assert len(result("pca", "random:9x3")["variances"]) == 3
    if (BUILD / "libdistcompute_parquet.so").exists():
        pyarrow.parquet.write_table(pyarrow.table({"x": [1, 2]}), "a.parquet")
        assert result("reduce", "a.parquet")["sum"] == 3
    # With the cards hidden, a module that was found names the driver or the cards.
    assert result("devices")["problems"][0] == cpu.result("devices")["problems"][0]


def test_the_program(cpu, prefix):
    Path("link").symlink_to(prefix / "bin/distcompute")
    check_program(cpu, "./link")


def test_no_file_leads_back_to_the_build(prefix):
    need("readelf")
    for path in filter(Path.is_file, prefix.rglob("*")):
        binary = path.read_bytes().startswith(b"\x7fELF")
        text = output_of("readelf", "-d", path) if binary else path.read_text()
        for place in (BUILD, ROOT, prefix.parent):
            assert not re.search(rf"{re.escape(str(place))}(/|\b)", text), path


@pytest.mark.parametrize("language", ["c", "fortran"])
def test_an_example_by_cmake(cpu, prefix, language):
    need(*(["gfortran", "mpifort"] if language == "fortran" else []))
    output_of("cmake", "-S", EXAMPLES / language, "-B.", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", ".")
    check_ring(launch(cpu, [*preloaded(), "./ring"], ranks=3), 3)


def test_the_header_as_cxx_by_pkg_config(cpu, prefix):
    need("pkg-config", "c++")
    Path("main.cpp").write_text(
        "#include <distcompute.h>\n#include <cstdio>\n"
        "int main() { std::puts(distcompute_version()); }\n"
    )
    flags = ["-Wall", "-Wpedantic", "-Werror", *pkg_config(prefix, "--cflags")]
    output_of("c++", *flags, "main.cpp", *linking(prefix))
    assert launch(cpu, [*preloaded(), "./a.out"]).split() == pkg_config(prefix, "--modversion")


def test_the_fortran_module_by_pkg_config(cpu, prefix):
    need("pkg-config", "gfortran")
    flags = ["-std=f2018", "-Wall", "-Werror", "-fcheck=all", "-ffpe-trap=invalid,zero,overflow"]
    sources = [
        *pkg_config(prefix, "--variable=fortran_source"),
        ROOT / "tests/support/programs/fortran_caller.f90",
    ]
    output_of("gfortran", *flags, *sources, *linking(prefix))
    assert launch(cpu, [*preloaded(), "./a.out"]).split() == pkg_config(prefix, "--modversion")


def test_the_python_example(cpu, prefix):
    pytest.importorskip("mpi4py")
    env = {"DISTCOMPUTE_PREFIX": prefix}
    check_ring(python(cpu, EXAMPLES / "python/ring.py", ranks=2, env=env), 2)


def listed_commands(cpu):
    commands = cpu.run("--help").stdout.split("General:\n")[0]
    return re.findall(r"^  (\w+) ", commands, re.MULTILINE)


def listed_options(cpu, command):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", cpu.run(command, "--help").stdout, re.MULTILINE)


def test_the_man_page(cpu, prefix):
    need("groff")
    command = [
        "groff",
        "-man",
        "-ww",
        "-Tascii",
        "-P-cbou",
        prefix / "share/man/man1/distcompute.1",
    ]
    page = launch(cpu, command)
    for name in listed_commands(cpu):
        assert re.search(rf"^   {name}\b", page, re.MULTILINE), name
    for option in listed_options(cpu, "nbody"):
        assert re.search(rf"^ +(-\w, )?{option}\b", page, re.MULTILINE), option


def test_completion(cpu, prefix):
    def offered(*words):
        code = """source "$0"; COMP_WORDS=(distcompute "$@"); COMP_CWORD=$#
                  _distcompute; echo "${COMPREPLY[@]}" """
        path = prefix / "share/bash-completion/completions/distcompute"
        return output_of("bash", "-c", code, path, *words).split()

    assert offered("") == ["--help", "--version", *listed_commands(cpu)]
    assert offered("pca", "x.csv", "--") == listed_options(cpu, "pca")
    assert offered("forces", "--method", "t") == ["tree"]
    assert offered("scale", "--", "nb") == ["nbody"]
    assert offered("scale", "--", "nbody", "--sof") == ["--softening", "--softening-kernel"]
    assert offered("reduce", "") == []


def check_jobs(folder):
    """A copy of them must run the program on PATH, and not one beside the folder."""
    names = {path.name for path in (ROOT / "jobs").iterdir()}
    assert {path.name for path in folder.iterdir()} == names
    code = '. "$0/site.sh"; echo "$DISTCOMPUTE_JOBS" "$DISTCOMPUTE_PROGRAM"'
    assert output_of("bash", "-c", code, folder) == f"{folder.absolute()} distcompute\n"


def test_the_job_scripts(prefix):
    check_jobs(prefix / "share/distcompute/jobs")


@pytest.mark.long
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(cpu, source):
    """The wheel is of the files as they stand, and the git URL gives the last commit."""
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("the sources are not in git")
    output_of(sys.executable, "-m", "venv", "venv")
    if source == "git":
        commit = output_of("git", "-C", ROOT, "rev-parse", "HEAD").strip()
        output_of("venv/bin/pip", "install", f"git+{ROOT.as_uri()}@{commit}", "mpi4py")
        assert f"\ncommit: {commit}\n" in launch(cpu, ["venv/bin/distcompute", "--version"])
    else:
        output_of("venv/bin/pip", "wheel", "--no-deps", "--wheel-dir", "wheels", ROOT)
        (wheel,) = Path("wheels").iterdir()
        output_of("venv/bin/pip", "install", f"{wheel}[mpi]")
    check_program(cpu, "venv/bin/distcompute")
    check_jobs(Path("venv/share/distcompute/jobs"))
    own_python = ["venv/bin/python", "-I"]
    check_ring(launch(cpu, [*own_python, EXAMPLES / "python/ring.py"], ranks=2), 2)
    version = launch(cpu, [*own_python, "-c", "import distcompute as d; print(d.__version__)"])
    shown = launch(cpu, [*own_python, "-m", "distcompute", "--version"])
    assert shown.startswith(f"distcompute {version}")
