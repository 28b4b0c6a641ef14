import collections
import json
import os
import shutil

import pytest

from support.program import SHARED, Program, gpu_missing


@pytest.fixture(autouse=True, scope="session")
def own_launcher_folder(tmp_path_factory):
    """An mpirun that ends removes a folder in TMPDIR that one in another suite may just need."""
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


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest, by exit code 77, when every test was skipped."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    under_ctest = "DISTCOMPUTE_BUILD" in os.environ
    if under_ctest and exitstatus == 0 and reporter and not reporter.stats.get("passed"):
        session.exitstatus = 77


def pytest_collection_modifyitems(config, items):
    """DISTCOMPUTE_THIN=N keeps every Nth case of each test, for builds that run slowly."""
    stride, seen, kept = int(os.environ.get("DISTCOMPUTE_THIN", 1)), collections.Counter(), []
    for item in items:
        test = (item.path, item.originalname, item.get_closest_marker("gpu") is None)
        if seen[test] % stride == 0:
            kept.append(item)
        seen[test] += 1
    items[:] = kept
