"""The R package, installed outside the checkout. Its own tests are in r/tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from api.installed import EXAMPLES, check_five_calls, need, output_of, with_prefix
from support.callers import launch, sanitizer
from support.program import ROOT

pytestmark = pytest.mark.xdist_group("r")


def need_r(package):
    need("R", "Rscript", "pkg-config")
    if sanitizer():
        pytest.skip("R does not load a library with ASan")
    if not output_of("Rscript", "-e", f"cat(system.file(package = '{package}'))"):
        pytest.skip(f"R lacks {package}")


@pytest.fixture(scope="module")
def library(prefix, tmp_path_factory):
    need_r("jsonlite")
    folder = tmp_path_factory.mktemp("r")
    source = shutil.copytree(ROOT / "r", folder / "source")
    (folder / "flags").write_text("CFLAGS = -O1 -Wall -Wextra -Werror\n")
    env = with_prefix(prefix) | {"R_MAKEVARS_USER": str(folder / "flags")}
    quick = ["--no-docs", "--no-byte-compile", "--no-test-load"]
    output_of("R", "CMD", "INSTALL", "--preclean", *quick, "-l", folder, source, env=env)
    return {"R_LIBS": f"{folder}:{os.environ.get('R_LIBS', '')}", "LC_ALL": "C.UTF-8"}


def test_the_example(cpu, library):
    check_five_calls(launch(cpu, ["Rscript", EXAMPLES / "r/ring.R"], env=library))


def test_the_calls_against_those_of_r(cpu, library):
    launch(cpu, ["Rscript", ROOT / "r/tests/calls.R"], env=library)


def test_installing_without_the_library_says_what_to_do():
    env = with_prefix(Path.cwd()) | {"PKG_CONFIG_LIBDIR": "", "PKG_CONFIG_PATH": ""}
    done = subprocess.run([ROOT / "r/configure"], env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "set DISTCOMPUTE_PREFIX" in done.stderr


@pytest.mark.long
def test_r_cmd_check(prefix):
    need_r("jsonlite")
    output_of("R", "CMD", "build", ROOT / "r")
    # With an empty repository of its own, it does not ask CRAN for a list of packages.
    Path("src/contrib").mkdir(parents=True)
    Path("src/contrib/PACKAGES").touch()
    Path("profile").write_text(f"options(repos = c(CRAN = '{Path.cwd().as_uri()}'))\n")
    env = with_prefix(prefix) | {"R_PROFILE_USER": str(Path("profile").absolute())}
    env |= {"LC_ALL": "C.UTF-8"}
    report = output_of("R", "CMD", "check", "--no-manual", *Path().glob("*.tar.gz"), env=env)
    assert "Status: OK" in report, report
