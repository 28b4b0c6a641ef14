"""Text with so many columns that no command may read a whole row for a few of its cells."""

import re
from pathlib import Path

import numpy as np
import pytest

from support.arrays import assert_identical, computed
from support.program import RANKS


def table(rows, columns):
    return np.random.default_rng(columns).integers(-999, 999, (rows, columns)) / 4


def text_of(values, delimiter=",", cell="{}", end="\n"):
    return "".join(delimiter.join(map(cell.format, row)) + end for row in values.tolist())


STYLES = {
    "plain": lambda values: text_of(values).rstrip().encode(),
    "spaces": lambda values: text_of(values, "  ", " {}", " # a, b\r\n\n# c\n").encode(),
    "quoted": lambda values: text_of(values, cell='"{}"', end=",\n").replace(".", ",").encode(),
    "utf-16": lambda values: text_of(values, "\t").encode("utf-16"),
}


@pytest.mark.parametrize(
    ("style", "shape", "ranks"),
    list(zip(STYLES, [(70, 4097), (5, 5120), (3, 7169), (9, 6001)], RANKS, strict=True)),
)
def test_columns_are_read_in_pieces(cpu, style, shape, ranks):
    values = table(*shape)
    Path("a.txt").write_bytes(STYLES[style](values))
    found = computed(cpu, "reduce", "a.txt", "--axis", 0, "--verify", ranks=ranks)
    assert_identical(found, values.sum(0))
    options = ("--columns", f"3000-{shape[1] - 1},0-2999", "--memory", "300K", "--threads", 2)
    assert_identical(computed(cpu, "transpose", "a.txt", *options), np.roll(values, -3000, 1).T)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("x", "line 7, column 4500 .*'x' is not a number"), ("1,2", "line 7: .* has 5001 cells")],
)
def test_a_bad_cell_is_named(cpu, cell, message):
    cells = table(9, 5000).astype(object)
    cells[6, 4500] = cell
    Path("a.csv").write_text(text_of(cells))
    assert re.search(
        message, cpu.refusal("reduce", "a.csv", "--axis", 0, "-o", "out.npy", "--quiet", ranks=2)
    )


@pytest.mark.parametrize("command", ["reduce", "transpose", "matmul"])
@pytest.mark.heavy
def test_the_file_is_read_only_a_few_times(cpu, command):
    values = table(4, 600_000 if command == "reduce" else 100_000)
    size = Path("a.csv").write_text(text_of(values))
    options, wanted = {
        "reduce": (("--axis", 0), values.sum(0)),
        "transpose": (("--memory", "500K"), values.T),
        "matmul": (("zeros:100000x64", "--memory", "4M"), np.zeros((4, 64))),
    }[command]
    # A shell's counters include those of the children that it has waited for.
    wrapper = ("sh", "-c", '"$@" && cat /proc/$$/io >read.txt', "sh")
    found = computed(cpu, command, "a.csv", *options, "--threads", 2, wrapper=wrapper)
    np.testing.assert_array_equal(found, wanted)
    assert int(re.search(r"rchar: (\d+)", Path("read.txt").read_text())[1]) < 12 * size
