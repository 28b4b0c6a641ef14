"""Parquet, as pyarrow writes it."""

import datetime
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy import constants, units
from astropy.table import MaskedColumn, QTable

from support.arrays import assert_identical, normal
from support.program import BUILD
from support.readers import as_read, assert_read, flipped, needs_module

pytestmark = needs_module("parquet")


def write(columns, name="a.parquet", **how):
    pq.write_table(pa.table(columns), name, **how)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.long) for n in range(2, 24))]
)
def test_any_groups_pages_and_encodings(cpu, seed):
    random = np.random.default_rng(seed)
    values = normal(random.integers(9000, 20000), random.integers(2, 9), seed=seed).round(2) + 0
    gaps = random.random(values.shape) < random.choice([0, 0.01, 0.9], values.shape[1])
    write(
        {f"c{i}": pa.array(values[:, i], mask=gaps[:, i]) for i in range(values.shape[1])},
        row_group_size=int(random.integers(500, 15000)),
        data_page_size=int(random.integers(100, 9000)),
        write_batch_size=97,
        data_page_version=["1.0", "2.0"][seed % 2],
        use_dictionary=bool(random.integers(2)),
        compression=random.choice(["none", "snappy", "zstd", "gzip", "lz4"]),
    )
    assert_read(cpu, "a.parquet", np.where(gaps, np.nan, values), ranks=[3, 8, 2][seed // 2 % 3])


def test_types(cpu):
    money = [Decimal("-1234.56"), Decimal("0.07")]
    columns = {
        "bool": ([True, False], pa.bool_()),
        "i1": ([-128, 1], pa.int8()),
        "u4": ([2**32 - 1, 1], pa.uint32()),
        "i8": ([-(2**62), None], pa.int64()),
        "u8": ([2**63, 1], pa.uint64()),
        "f2": (np.float16([0.1, -2]), pa.float16()),
        "f4": ([0.25, -np.inf], pa.float32()),
        "short decimal": (money, pa.decimal128(8, 2)),
        "long decimal": (money, pa.decimal128(30, 2)),
        "nothing": ([None, None], pa.null()),
    }
    table = {name: pa.array(*column) for name, column in columns.items()}
    write(table | {"s": [{"x": 3.0}, None]}, store_decimal_as_integer=True)
    wanted = [[np.nan if v is None else float(v) for v in cells] for cells, _ in columns.values()]
    assert "rounded" not in cpu.run("convert", "a.parquet", "-o", "out.npy").stderr
    assert_identical(np.load("out.npy"), np.transpose([*wanted, [3, np.nan]]))
    write({"id": [2**53 + 1]})
    assert "beyond 2^53" in cpu.run("reduce", "a.parquet").stderr


def test_labels_and_the_index_of_pandas(cpu):
    values = normal(4, 2, dtype="f4")
    numbers = {"x": values[:, 0], "y": values[:, 1], "year": [1, 2, 3, 5]}
    pandas = {"pandas": json.dumps({"index_columns": ["year"]})}
    pq.write_table(pa.table(numbers, metadata=pandas), "a.parquet")
    assert_identical(as_read(cpu, "a.parquet"), values)
    others = {"day": [datetime.date.today()] * 4, "tags": [[1]] * 4, "name": list("abcd")}
    pq.write_table(pa.table(numbers | others, metadata=pandas), "a.parquet")
    assert "column 3 (day) holds dates or times" in cpu.refusal("reduce", "a.parquet", ranks=2)
    record = cpu.record("pca", "a.parquet")
    assert "index: year; left out as not numbers: day, tags, name" in record["notes"][0]
    assert record["result"]["variances"] == pytest.approx(
        np.linalg.eigvalsh(np.cov(values.T))[::-1]
    )


def test_damaged_and_empty_files(cpu):
    write({"x": normal(999)}, write_page_checksum=True, use_dictionary=False)
    content = Path("a.parquet").read_bytes()
    for damaged, cause in ((content[:-1], "Arrow says"), (flipped(content, 999), "CRC")):
        Path("a.parquet").write_bytes(damaged)
        assert cause in cpu.refusal("reduce", "a.parquet")
    write({"x": normal(0)})
    assert cpu.result("reduce", "a.parquet")["shape"] == [0, 1]


@pytest.mark.skipif("sanitize" in BUILD.name, reason="the sanitisers hold on to freed memory")
def test_a_row_group_larger_than_the_memory(cpu):
    def peak(rows):
        column = np.arange(rows, dtype="f8")
        write({"x": column, "y": column}, row_group_size=rows, use_dictionary=False)
        record = cpu.record("reduce", "a.parquet", "--memory", "4M", "--threads", 2)
        assert record["result"]["sum"] == rows * (rows - 1)
        return record["peak_memory"]["max"]

    assert peak(5_000_000) - peak(10) < 20 << 20


def test_astropys_masks_are_missing_values(cpu):
    values = normal(3000, 3)
    gaps = values[:, 1] > 1
    columns = [values[:, 0], MaskedColumn(values[:, 1].copy(), mask=gaps), values[:, 2]]
    QTable(columns, names=list("abc")).write("a.parquet")
    values[gaps, 1] = np.nan
    assert_read(cpu, "a.parquet", values)
    assert cpu.result("reduce", "a.parquet", ranks=2)["missing"] == gaps.sum()


def test_units_from_astropy_or_in_brackets_set_G(cpu):
    names, rows = ["m", "x", "y", "z", "vx", "vy", "vz"], abs(normal(5, 7))
    kinds = [units.Msun, *[units.pc] * 3, *[units.km / units.s] * 3]
    QTable(rows, names=names, units=kinds).write("a.parquet")
    write({f"{n} [{k}]": c for n, k, c in zip(names, kinds, rows.T, strict=True)}, "b.parquet")
    wanted = constants.G.to_value("pc km2 / (Msun s2)")
    for name in ("a.parquet", "b.parquet"):
        assert cpu.record("forces", name)["physics"]["G"] == pytest.approx(wanted, 1e-7)


def test_durations_are_no_numbers(cpu):
    pd.DataFrame({"x": [1, 2], "lap": pd.to_timedelta([3, 4], "s")}).to_parquet("a.parquet")
    assert "(lap) holds dates or times" in cpu.refusal("reduce", "a.parquet")
