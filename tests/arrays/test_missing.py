"""Missing values against NumPy's nan-functions. In a binary file they are a NaN of their own."""

import math
from pathlib import Path

import numpy as np
import pytest

from support.arrays import SMALL_TILES, assert_stats, computed, exact_stats, normal, save
from support.program import RANKS

MISSING = np.array(0x7FFAD5A000000000, "u8").view("f8")


def with_gaps(rows, columns, dtype="f8"):
    values = normal(rows, columns)
    values[normal(rows, columns, seed=1) > 1] = MISSING
    values[rows // 3 : rows // 2] = MISSING
    return values.astype(dtype)


def as_text(values):
    marks = ["", "NA", "n/a", "#N/A", "NULL", "-999"]
    rows = (
        ",".join(marks[(i + j) % 6] if math.isnan(v) else repr(v) for j, v in enumerate(row))
        for i, row in enumerate(values.tolist())
    )
    header = ",".join(f"c{j}" for j in range(values.shape[1]))
    Path("a.csv").write_text("\n".join([header, *rows]) + "\n")
    return "a.csv", "--missing", "-999"


@pytest.mark.parametrize("ranks, form", list(zip(RANKS, ["f8", "f4", "text", "f8"], strict=True)))
def test_reduce_leaves_them_out(device, ranks, form):
    values = with_gaps(3001, 7, "f4" if form == "f4" else "f8")
    source = as_text(values) if form == "text" else (save("a.npy", values),)
    result = device.result("reduce", *source, *SMALL_TILES, "--verify", ranks=ranks)
    present = values[~np.isnan(values)]
    assert (result["count"], result["missing"]) == (present.size, values.size - present.size)
    assert_stats(result, exact_stats(present))


@pytest.mark.parametrize("axis, memory", [(0, "1G"), (0, "100K"), (1, "1G")])
def test_along_an_axis(cpu, axis, memory):
    values = with_gaps(1500, 5)
    options = ("--axis", axis, "--stat", "sum,max", "--memory", memory, "--verify", "-o", "o.npy")
    result = cpu.result("reduce", save("a.npy", values), *options, ranks=2)
    assert result["missing"] == np.isnan(values).sum()
    sums, highest = np.load("o.npy").T if axis else np.load("o.npy")
    np.testing.assert_allclose(sums, np.nansum(values, axis), atol=1e-12)
    np.testing.assert_array_equal(highest, np.fmax.reduce(values, axis))


@pytest.mark.parametrize("dtype, order", [("f4", "C"), ("f8", "F"), ("i2", "C")])
def test_marks_in_a_binary_file(cpu, dtype, order):
    mark = -999 if dtype == "i2" else -999.9
    marked = normal(300, 7, seed=1) > 1
    values = np.where(marked, mark, 100 * normal(300, 7)).astype(dtype, order=order)
    options = (save("a.npy", values), "--missing", f"n.d.,{mark}", *SMALL_TILES)
    found = computed(cpu, "convert", *options, ranks=3)
    np.testing.assert_array_equal(found, np.where(marked, np.nan, values))
    assert cpu.result("reduce", *options)["missing"] == marked.sum()


def test_a_plain_nan_spreads_unless_it_is_dropped(device):
    Path("a.csv").write_text("p,q\n1,NA\nnan,3\n")
    result = device.result("reduce", "a.csv")
    assert (result["sum"], result["count"], result["missing"]) == ("nan", 3, 1)
    result = device.result("reduce", "a.csv", "--drop-missing", "--verify")
    assert (result["sum"], result["count"], result["missing"]) == (4, 2, 2)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_convert_writes_a_plain_nan(cpu, precision):
    values = with_gaps(40, 3)
    for source in (as_text(values), (save("a.npy", values),)):
        found = computed(cpu, "convert", *source, "--precision", precision, "--verify", ranks=2)
        wanted = np.where(np.isnan(values), np.nan, values).astype(found.dtype)
        assert found.tobytes() == wanted.tobytes()


def test_convert_drops_rows(cpu):
    values = with_gaps(40, 3)
    values[0], values[1] = [1, np.inf, 2], [1, np.nan, 2]
    found = computed(cpu, "convert", *as_text(values), "--drop-missing", ranks=3)
    np.testing.assert_array_equal(found, values[~np.isnan(values).any(axis=1)])


@pytest.mark.parametrize(
    "line",
    [
        "add a.npy 1",
        "add zeros:4x4 a.npy",
        "transpose a.npy",
        "matmul zeros:4x4 a.npy --transpose-b",
    ],
)
def test_other_commands_refuse_them(device, line):
    values = normal(4, 4)
    values[0, 0], values[2, 1] = np.nan, MISSING
    save("a.npy", values)
    message = device.refusal(*line.split(), "-o", "out.npy", "--quiet")
    assert "a.npy, row 2, column 1 (counting from 0): the value is missing" in message


def test_fits_fields_and_bodies_refuse_them(cpu):
    values = abs(normal(5, 7))
    values[2, 1] = MISSING
    save("a.npy", values)
    for command in ("pca", "forces"):
        assert "row 2, column 1 (counting from 0): the value is missing" in cpu.refusal(
            command, "a.npy"
        )
    assert "(2, 1)" in cpu.refusal("heat", "a.npy", "--steps", 1, "-o", "run")
    assert cpu.result("pca", "a.npy", "--drop-missing")["dropped_rows"] == 1
