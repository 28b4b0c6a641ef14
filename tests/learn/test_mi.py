"""mi against scikit-learn, on the bins that the manual defines."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import rankdata

from support.learning import LABELLED, labelled_table, saved
from support.program import RANKS, SHARED

OUT = ("-o", "net", "--force")


def assert_agrees(x, bins, pairs=40):
    from sklearn.metrics import mutual_info_score

    found = np.load("net/mi.npy")
    assert found.shape == (x.shape[1],) * 2 and (found == found.T).all()
    codes = bins * (2 * rankdata(x, axis=0) - 1).astype(int) // (2 * len(x))
    for i, j in [(0, 0), *np.random.default_rng(0).integers(x.shape[1], size=(pairs, 2))]:
        assert found[i, j] == pytest.approx(mutual_info_score(codes[:, i], codes[:, j]), abs=1e-12)
    return found


@pytest.mark.parametrize("ranks", RANKS)
def test_on_any_ranks(device, ranks):
    rows, columns, bins = {1: (300, 131, 70), 2: (11, 1, 2), 3: (257, 67, 9), 8: (999, 5, 256)}[
        ranks
    ]
    x = np.random.default_rng(ranks).normal(size=(rows, columns)).round(1).cumsum(axis=1)
    line = ("mi", saved(x), "--bins", bins, "--verify", *OUT)
    device.run(*line, ranks=ranks)
    found, pairs = assert_agrees(x, bins), Path("net/pairs.csv").read_text()
    if ranks == 3:
        device.run(*line)
        assert found.tobytes() == np.load("net/mi.npy").tobytes()
        assert pairs == Path("net/pairs.csv").read_text()
    listed = [float(line.split(",")[2]) for line in pairs.splitlines()[1:]]
    assert listed == sorted(found[np.triu_indices(columns, 1)], reverse=True)[:100]


@pytest.mark.parametrize("name", LABELLED)
def test_real_tables(kernels, expected, name):
    x, _ = labelled_table(name)
    result = kernels.result("mi", SHARED / "tables" / name, "--exclude-columns", x.shape[1], *OUT)
    assert result["bins"] == int(len(x) ** (1 / 3))
    assert_agrees(x, result["bins"])


def test_names_constants_and_rare_values(cpu):
    t = np.arange(1, 101)
    rows = np.c_[t, 0 * t, np.sin(t), (t - 50) ** 2, t > 3]
    np.savetxt("x.csv", rows, delimiter=",", header="t,flat,noise,<b>=u,mostly", comments="")
    done = cpu.run("mi", "x.csv", *OUT)
    assert "1 of the columns are constant" in done.stderr and "t & <b>=u" in done.stdout
    with open("net/pairs.csv") as file:
        assert list(csv.reader(file))[1][:2] == ["t", "<b>=u"]
    assert "<b>" not in Path("net/report.html").read_text()
    found = np.load("net/mi.npy")
    assert not found[1].any()
    assert found[4, 4] == pytest.approx(-0.03 * np.log(0.03) - 0.97 * np.log(0.97))


def test_more_bins_than_rows(cpu):
    assert "9 bins need as many rows" in cpu.refusal("mi", "random:8x3", "--bins", 9, *OUT)


def test_compute_sanitizer_is_clean(sanitized):
    sanitized("mi", "random:101x131")
