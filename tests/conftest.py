import collections
import json
import os
import re
import shutil
import subprocess

import pytest

from support.program import BUILD, ENVIRONMENT, SHARED, Program, gpu_missing
from support.selection import select

# For NumPy in this process, which the tests have yet to import.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = ENVIRONMENT["OPENBLAS_THREAD_TIMEOUT"]


@pytest.fixture(autouse=True, scope="session")
def own_launcher_folder(tmp_path_factory):
    """An mpirun that ends removes a folder in TMPDIR that one in another worker may just need."""
    os.environ["TMPDIR"] = str(tmp_path_factory.mktemp("tmp"))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cpu():
    return Program("cpu")


@pytest.fixture
def lazy():
    return Program("lazy")


@pytest.fixture
def gpu():
    if gpu_missing():
        pytest.skip(f"no GPU: {gpu_missing()}")
    return Program("gpu")


@pytest.fixture(params=["cpu", "lazy", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """The program on each of the three back ends."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def kernels(request):
    """The program on each back end that has kernels of its own."""
    return request.getfixturevalue(request.param)


@pytest.fixture(
    params=[
        pytest.param(f"{name}check", marks=pytest.mark.gpu)
        for name in ("mem", "race", "init", "sync")
    ]
)
def sanitized(request, gpu):
    """Runs the program under one of compute-sanitizer's tools, which must find nothing."""
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")

    def run(*arguments, ranks=1):
        done = gpu.run(
            *arguments, ranks=ranks, wrapper=("compute-sanitizer", "--tool", request.param)
        )
        assert done.stdout.count("SUMMARY: 0 ") == ranks, done.stdout

    return run


@pytest.fixture
def expected():
    """The listed values of the real data files."""
    if not (SHARED / "expected.json").exists():
        pytest.skip(f"the real data files are not in {SHARED}")
    return json.loads((SHARED / "expected.json").read_text())


class UnitTests(pytest.File):
    """A C file of cmocka tests, of which CMake has made a program."""

    def collect(self):
        yield UnitProgram.from_parent(self, name=self.path.stem)


class UnitProgram(pytest.Item):
    def runtest(self):
        cache = (BUILD / "CMakeCache.txt").read_text()
        if re.search("^Cmocka_.*NOTFOUND", cache, re.MULTILINE):
            pytest.skip("cmocka was not found")
        if code := subprocess.run([BUILD / "tests" / self.name], cwd=BUILD / "tests").returncode:
            pytest.fail(f"exit {code}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


def pytest_collect_file(file_path, parent):
    return UnitTests.from_parent(parent, path=file_path) if file_path.match("test_*.c") else None


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run the long tests and whole sweeps too")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """This comes before -k and -m, so that a sample is the same however its tests were chosen."""
    kept = select(items, config.getoption("all"), int(os.environ.get("DISTCOMPUTE_THIN", 1)))
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def pytest_terminal_summary(terminalreporter, config):
    """A line for each reason to skip. With -rs there would be one for each of hundreds of tests."""
    reasons = (report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in collections.Counter(reasons).most_common():
        terminalreporter.line(f"{count} skipped: {reason.removeprefix('Skipped: ')}", yellow=True)
    if not config.getoption("all"):
        terminalreporter.line("Long tests and whole sweeps run only with --all.")
