"""describe against pandas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support.arrays import normal, save
from support.program import RANKS

FIGURES = ["count", "mean", "sd", "min", "q1", "median", "q3", "max"]


def awkward_frame(rows):
    random = np.random.default_rng(rows)
    values = normal(rows, 4)
    return pd.DataFrame(
        {
            "plain": values[:, 0],
            "gaps": np.where(values[:, 1] > 0.5, np.nan, values[:, 1]),
            "far": 1e9 + values[:, 2] * 1e-3,
            "wide": values[:, 3] * 10.0 ** random.integers(-100, 100, rows),
            "ties": random.integers(-1, 2, rows),
            "constant": 7.5,
            "label": [f"row {i}" for i in range(rows)],
        }
    )


def assert_described(columns, frame):
    wanted = frame.describe()
    assert [column["name"] for column in columns] == [str(name) for name in wanted]
    for column, name in zip(columns, wanted, strict=True):
        found = [float(column[figure]) for figure in FIGURES]
        np.testing.assert_allclose(found[:3], wanted[name][:3], 1e-6, 1e-12, err_msg=str(name))
        np.testing.assert_allclose(found[3:], wanted[name][3:], 1e-15, err_msg=str(name))
        assert column["missing"] == frame[name].isna().sum()


@pytest.mark.parametrize("ranks, rows", list(zip(RANKS, [20002, 1, 20003, 5], strict=True)))
def test_a_table_larger_than_memory(cpu, ranks, rows):
    frame = awkward_frame(rows)
    frame.to_csv("a.csv", index=False)
    result = cpu.result("describe", "a.csv", "--memory", "200K", ranks=ranks)
    assert_described(result["columns"], frame)
    assert result["read_as"]["left_out"] == ["label"]


def test_more_columns_than_fit_at_once(cpu):
    values = normal(37, 300)
    result = cpu.result("describe", save("a.npy", values), "--memory", "200K", ranks=2)
    assert_described(result["columns"], pd.DataFrame(values))


def test_a_plain_nan_spreads_unless_it_is_dropped(cpu):
    save("a.npy", np.array([1, np.nan, 2, 4]))
    assert cpu.result("describe", "a.npy")["columns"][0]["median"] == "nan"
    assert cpu.result("describe", "a.npy", "--drop-missing")["columns"][0]["median"] == 2


def test_it_shows_how_the_file_was_read(cpu):
    Path("a.csv").write_text("Prices\n\nort;preis\nUlm;1.480,75\nAue;3,25\n\nQuelle: wir\n")
    assert cpu.result("describe", "a.csv")["read_as"] == {
        "delimiter": ";",
        "decimal": ",",
        "thousands": ".",
        "header_line": 3,
        "units_line": None,
        "first_line": 4,
        "skipped_above": 1,
        "skipped_below": 1,
        "left_out": ["ort"],
    }
    shown = " ".join(cpu.run("describe", "a.csv").stdout.split())
    assert "preis 2 0 742 1044.75 3.25 372.625 742 1111.38 1480.75" in shown
    assert "cells between semicolons numbers 1.234,5 header line 3" in shown


def test_a_cube_is_refused(cpu):
    assert "describe takes a table" in cpu.refusal("describe", "random:2x2x2", ranks=2)
