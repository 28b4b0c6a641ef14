"""A format's library is loaded only when a file calls for it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.program import BUILD

LIBRARIES = ("libnetcdf", "libmatio", "libcfitsio", "libarchive", "libarrow", "libsegyio")


def test_plain_files_load_none_of_them(cpu):
    Path("a.csv").write_text("1,2\n")
    loaded = cpu.run("reduce", "a.csv", env={"LD_DEBUG": "files"}).stderr
    assert "libhdf5" in loaded and not [name for name in (*LIBRARIES, "libHYPRE") if name in loaded]


@pytest.mark.parametrize(
    "content, package",
    [
        (b"CDF\x01", "libnetcdf-dev"),
        (b"MATLAB 5.0".ljust(124) + b"\0\1IM", "libmatio-dev"),
        (b"SIMPLE  =".ljust(80) + b"BITPIX  =", "libcfitsio-dev"),
        (b"\x28\xb5\x2f\xfd", "libarchive-dev"),
        (b"PAR1\x15\0", "pip install pyarrow"),
        (b"C 1".ljust(3224) + b"\0\5", "libsegyio-dev"),
    ],
    ids=LIBRARIES,
)
def test_a_build_without_one_names_what_to_install(cpu, content, package):
    Path("in").write_bytes(content)
    command = [shutil.copy(BUILD / "distcompute", "./bare"), "reduce", "in"]
    done = subprocess.run(command, env=cpu.environment(), capture_output=True, text=True)
    assert done.returncode == 2 and package in done.stderr
