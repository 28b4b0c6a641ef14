"""ESRI's ASCII grids."""

from pathlib import Path

import numpy as np
import pytest

from support.arrays import assert_identical, normal
from support.readers import as_read, assert_read

PLACE = "xllcorner 10\nyllcorner 20.5\ncellsize 5\n"


@pytest.mark.parametrize(
    "each_line, encoding", [(157, "utf-8-sig"), (10, "ascii"), (9999, "utf-16")]
)
def test_lines_may_break_anywhere(cpu, each_line, encoding):
    cells = np.where(normal(83, 157, seed=1) > 1, -32768, normal(83, 157))
    words = [repr(float(cell)) for cell in cells.ravel()]
    lines = (" ".join(words[at : at + each_line]) for at in range(0, len(words), each_line))
    text = f"NCOLS\t157\nNROWS  83\n{PLACE}NODATA_value -32768\n " + "\n".join(lines)
    Path("a.asc").write_text(text, encoding, newline="\r\n")
    assert_read(cpu, "a.asc", np.where(cells == -32768, np.nan, cells))


@pytest.mark.parametrize(
    "nodata, cells",
    [
        ("", "1.5 -9999.0"),
        ("NODATA_value -1\n", "1,5 -1"),
        ("NODATA_value nan\n", "1.5 nan"),
        ("NODATA_value -3.4028234663852886e+38\n", "1.5 -3.40282e+38"),
    ],
)
def test_marks_for_no_data(cpu, nodata, cells):
    Path("a.asc").write_text(f"ncols 2\nnrows 1\n{PLACE}{nodata}{cells}\n")
    assert_identical(as_read(cpu, "a.asc"), np.array([[1.5, np.nan]]))


@pytest.mark.parametrize(
    "text, cause",
    [
        (f"ncols 2\nnrows 2\n{PLACE}1 2\n3", "has 3 cells, and its header calls for 2 rows of 2"),
        (f"ncols 1\nnrows 1\n{PLACE}1 2", "remove what does not belong"),
        (f"ncols 1e15\nnrows 1e15\n{PLACE}", "cut short"),
        (f"ncols 2\nnrows 1\n{PLACE}1 x", "row 0, column 1 (counting from 0): 'x' is not"),
        (f"ncols 2.5\nnrows 1\n{PLACE}1 2", "whole numbers above 0"),
        ("ncols 1\nnrows 1\nNODATA_value none\n1", "no number follows NODATA_value"),
    ],
)
def test_bad_grids(cpu, text, cause):
    Path("a.asc").write_text(text)
    assert cause in cpu.refusal("reduce", "a.asc")


def test_a_table_may_have_the_same_words_as_names(cpu):
    Path("a.txt").write_text("ncols nrows cellsize\n1 2 3\n4 5 6\n")
    assert as_read(cpu, "a.txt").tolist() == [[1, 2, 3], [4, 5, 6]]
