"""Columns' names and rows' labels reach text outputs, as pandas reads them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support.arrays import computed, normal
from support.program import RANKS

NAMES = ["mass, kg", 'the "x"', "2020", "#hits", "größe"]
DELIMITERS = {".csv": ",", ".tsv": "\t"}


def table(rows=5):
    labels = pd.Index([f'plot "{i}", north' for i in range(rows)], name="site")
    return pd.DataFrame(normal(rows, len(NAMES)), columns=NAMES, index=labels)


def written(path, **how):
    return pd.read_csv(path, sep=DELIMITERS[Path(path).suffix], **how)


@pytest.mark.parametrize("extension", [".csv", ".tsv", ".txt"])
def test_convert_keeps_the_names(cpu, extension):
    frame = table().reset_index(drop=True)
    frame.to_csv("a.csv", index=False)
    cpu.run("convert", "a.csv", "-o", "b" + extension, ranks=2)
    if extension == ".txt":
        np.testing.assert_array_equal(np.loadtxt("b.txt"), frame)
    else:
        pd.testing.assert_frame_equal(written("b" + extension), frame)
    again = cpu.result("describe", "b" + extension)["columns"]
    assert [(c["name"], c["count"]) for c in again] == [(name, 5) for name in NAMES]
    cpu.run("convert", "a.csv", "-o", "bare.csv", "--no-names")
    np.testing.assert_array_equal(np.loadtxt("bare.csv", delimiter=","), frame)


def test_transposes_products_and_statistics(cpu):
    frame = table().reset_index(drop=True)
    frame.to_csv("a.csv", index=False)
    cpu.run("transpose", "a.csv", "-o", "t.csv", ranks=3)
    assert list(written("t.csv", index_col=0).index) == NAMES
    np.testing.assert_allclose(written("t.csv", index_col=0), frame.T, 1e-12)
    cpu.run("matmul", "a.csv", "a.csv", "--transpose-a", "-o", "p.csv")
    pd.testing.assert_frame_equal(written("p.csv"), (frame.T @ frame).reset_index(drop=True))
    cpu.run("reduce", "a.csv", "--axis", 0, "-o", "s.csv", "--verify")
    pd.testing.assert_frame_equal(written("s.csv"), frame.sum().to_frame().T)


def test_add_matches_columns_by_name(cpu):
    frame = table()
    frame.to_csv("a.csv", index=False)
    frame[NAMES[::-1]].to_csv("b.csv", index=False)
    np.testing.assert_array_equal(computed(cpu, "add", "a.csv", "b.csv", ranks=2), 2 * frame)
    by_place = computed(cpu, "add", "a.csv", "b.csv", "--no-names")
    np.testing.assert_array_equal(by_place, frame.values + frame.values[:, ::-1])
    frame.rename(columns={"größe": "size"}).to_csv("b.csv", index=False)
    message = cpu.refusal("add", "a.csv", "b.csv", "-o", "c.csv", ranks=2)
    assert "no column 'größe'" in message and "--no-names" in message


@pytest.mark.parametrize("ranks", RANKS)
def test_scores_keep_the_labels_of_complete_rows(cpu, ranks):
    frame = table(9001)
    frame.iloc[::7, 2] = np.nan
    frame.to_csv("a.csv")
    cpu.run("pca", "a.csv", "--components", 2, "--drop-missing", "-o", "model", ranks=ranks)
    wanted = pd.DataFrame(np.load("model/scores.npy"), frame.dropna().index, ["pc1", "pc2"])
    pd.testing.assert_frame_equal(written("model/scores.csv", index_col=0), wanted)
    cpu.run("project", "model", "a.csv", "--drop-missing", "-o", "s.tsv", ranks=ranks)
    pd.testing.assert_frame_equal(written("s.tsv", index_col=0), wanted)
