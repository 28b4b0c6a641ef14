"""The installed tree at another prefix, the examples built against it, and the wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

from support.callers import launch, preloaded, python, sanitizer
from support.program import BUILD, ROOT

EXAMPLES = ROOT / "examples"


def output_of(*command, **how):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    need("cmake")
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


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


def check_ring(output, ranks):
    angles = 2 * np.pi * np.arange(1, 500 * ranks) / (500 * ranks)
    energy = -np.sum((2 - 2 * np.cos(angles) + 0.01) ** -0.5) / (2 * 500 * ranks)
    assert float(output.removeprefix("energy")) == pytest.approx(energy, abs=1e-13)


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


@pytest.mark.long
def test_a_wheel(cpu):
    output_of(sys.executable, "-m", "venv", "venv")
    output_of("venv/bin/pip", "wheel", "--no-deps", "--wheel-dir", "wheels", ROOT)
    output_of("venv/bin/pip", "install", *Path("wheels").iterdir())
    check_program(cpu, "venv/bin/distcompute")
    code = "import distcompute; print(distcompute.Context().matmul([[2]], [[3]]))"
    assert launch(cpu, ["venv/bin/python", "-I", "-c", code]) == "[[6.]]\n"
