"""--columns and --exclude-columns for what is not text."""

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits

from support.arrays import assert_identical, computed, normal, save
from support.readers import as_read, assert_read, needs_module


def chunked(array):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=array, chunks=(9, 40), compression=1)
    return "a.h5"


WRITERS = {
    "rows": lambda array: save("a.npy", array),
    "columns": lambda array: save("a.npy", np.asfortranarray(array)),
    "chunks": chunked,
}


@pytest.mark.parametrize("layout", WRITERS)
def test_any_columns_of_a_matrix(cpu, layout):
    array, random = normal(61, 1500), np.random.default_rng(len(layout))
    scattered = random.permutation(700)[:150].tolist()
    listed = ",".join([*map(str, scattered), "800-1499", "799"])
    chosen = [c for c in [*scattered, *range(800, 1500), 799] if c != 1000]
    options = ("--columns", listed, "--exclude-columns", 1000)
    assert_read(cpu, WRITERS[layout](array), array[:, chosen], *options)


def test_which_inputs_the_lists_are_for(cpu):
    a, b = save("a.npy", normal(4, 3)), save("b.npy", normal(4, 2, seed=1))
    found = computed(cpu, "add", a, b, "--columns", "1,0")
    assert_identical(found, (normal(4, 3)[:, :2] + normal(4, 2, seed=1))[:, ::-1])
    np.savetxt("a.csv", normal(4, 3), delimiter=",")
    found = computed(cpu, "add", b, "a.csv", "--columns", "2,0")
    assert_identical(found, normal(4, 3)[:, [2, 0]] + normal(4, 2, seed=1))
    assert "has no column '3'" in cpu.refusal("reduce", a, "--columns", 3, ranks=2)
    assert "only a matrix" in cpu.refusal("reduce", "random:2x2x2", "--exclude-columns", 0)
    assert "no column left" in cpu.refusal("reduce", a, "--exclude-columns", "0-2")


@needs_module("parquet")
@needs_module("fits")
def test_tables_of_several_formats_stack_by_name(cpu):
    pq.write_table(pa.table({"y": [2.0], "label": ["a"], "v_1": [1]}), "t1")
    columns = [fits.Column("v", "2D", array=[[0, 3]]), fits.Column("Y", "J", array=[4])]
    fits.BinTableHDU.from_columns(columns).writeto("t2")
    np.savetxt("t3", [[5, 6]], header="v_1 y", comments="")
    assert as_read(cpu, "t?", "--columns", "v_1,y", ranks=2).tolist() == [[1, 2], [3, 4], [5, 6]]
