"""map against NumPy and SciPy."""

import math
import os
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from support.formulas import pointed_at
from support.program import RANKS

PADDING = {
    "insulated": {"mode": "symmetric"},
    "periodic": {"mode": "wrap"},
    "nearest": {"mode": "edge"},
    "zero": {"mode": "constant"},
    "missing": {"mode": "constant", "constant_values": np.nan},
}


def shifted(array, offsets, boundary):
    reach = max(map(abs, offsets))
    window = [slice(reach + o, reach + o + n) for o, n in zip(offsets, array.shape, strict=True)]
    return np.pad(array, reach, **PADDING[boundary])[tuple(window)]


def test_any_ranks_threads_and_tiles_give_the_same_bits(cpu):
    rng = np.random.default_rng(0)
    a, c = rng.normal(size=(211, 157)), rng.normal(size=157)
    np.save("a.npy", np.asfortranarray(a))
    with h5py.File("c.h5", "w") as file:
        file.create_dataset("x", data=c, compression="gzip")
    line = ("map", "exp(a)*b + sin(c) - a[1,-1]", "a=a.npy", "b=2.5", "c=c.h5:/x", "--verify")
    right = np.exp(a) * 2.5 + np.sin(c) - shifted(a, (1, -1), "insulated")
    seen = set()
    for ranks in RANKS:
        how = ("--threads", 4 - ranks % 4, "--memory", f"{200 * ranks}K")
        cpu.run(*line, *how, "-o", f"{ranks}.npy", ranks=ranks)
        seen.add((Path(f"{ranks}.npy").read_bytes(), str(cpu.result(*line, *how, ranks=ranks))))
    assert len(seen) == 1
    np.testing.assert_allclose(np.load("8.npy"), right, rtol=0, atol=1e-13)
    assert cpu.result(*line)["sum"] == math.fsum(np.load("8.npy").flat)


@pytest.mark.parametrize("seed", range(25))
def test_random_broadcasts_and_neighbours(cpu, seed):
    """Tiles are small, so that they cut every axis."""
    rng = np.random.default_rng(seed)
    dimensions, boundary = seed % 4 + 1, list(PADDING)[seed % 5]
    shape = rng.integers(1, [3000, 90, 30, 12][dimensions - 1], dimensions)
    shape[rng.integers(dimensions)] = [2777, 411, 53, 37][dimensions - 1]
    terms, named, right = [f"i{dimensions - 1}", "7*i0"], [], np.zeros(shape)
    right += np.indices(shape)[-1] + 7 * np.indices(shape)[0]
    for name in "abcd":
        own = shape if name == "a" else np.where(rng.random(dimensions) < 0.3, 1, shape)
        array = rng.integers(-999, 999, own[rng.integers(dimensions) * (name > "b") :]) * 1.0
        np.save(name, np.asfortranarray(array) if rng.random() < 0.3 else array)
        named.append(f"{name}={name}.npy")
        for reach in (0, 2, 15):
            offsets = rng.integers(-reach, reach + 1, array.ndim)
            terms.append(f"where(isnan({name}{offsets.tolist()}), 0.5, {name}{offsets.tolist()})")
            right += np.nan_to_num(shifted(array, offsets, boundary), nan=0.5)
    small = ("--memory", "500K" if seed % 2 else "120K", "--threads", 1)
    cpu.run("map", "+".join(terms), *named, "--boundary", boundary, *small, "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), right)


def test_sobel_is_scipys_by_default(cpu):
    image = np.random.default_rng(2).random((67, 41), np.float32)
    np.save("p.npy", image)
    across = "p[-1,1] + 2*p[0,1] + p[1,1] - p[-1,-1] - 2*p[0,-1] - p[1,-1]"
    cpu.run("map", across, "p=p.npy", "-o", "edges.npy", "--verify", ranks=2)
    found = np.load("edges.npy")
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, ndimage.sobel(image), atol=1e-6)
    cpu.run("map", "p/3", "p=p.npy", "-o", "wide.npy", "--precision", "double")
    np.testing.assert_array_equal(np.load("wide.npy"), image.astype(float) / 3)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (0, 2, 2), (1, 1, 1)])
def test_shapes_with_one_value_or_none(cpu, shape):
    np.save("a.npy", np.full(shape, 2.0))
    cpu.run("map", "a + 1", "a=a.npy", "-o", "out.npy", "--verify", ranks=2)
    np.testing.assert_array_equal(np.load("out.npy"), np.full(shape, 3.0), strict=True)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_tables_columns_are_names(cpu, kind):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(
        {"who": [f"p{k}" for k in range(5003)], "mass": rng.uniform(50, 90, 5003), "age": 1.0}
    )
    table["body height"] = rng.uniform(1.5, 2, len(table))
    table.loc[[7, 4000], "mass"] = table.loc[9, "age"] = None
    getattr(table, f"to_{kind}")(f"people.{kind}", index=False)
    line = ("map", "bmi = mass/`body height`^2 + 0*`body height`[-1]", "--table", f"people.{kind}")
    right = table["mass"] / table["body height"] ** 2
    record = cpu.record(*line, "-o", "bmi.csv", ranks=3)
    assert record["result"] == {"shape": [5003], "missing": 2, "nan": 0, "infinite": 0}
    assert "2 of 5003" in record["warnings"][0]
    found = pd.read_csv("bmi.csv")
    np.testing.assert_allclose(found["bmi"], right, rtol=1e-14)
    assert kind != "csv" or found["who"].equals(table["who"])
    result = cpu.result(*line)
    assert (result["count"], result["missing"]) == (5001, 2)
    assert result["sd"] == pytest.approx(right.std(), rel=1e-13)


def test_a_column_in_text_is_a_vector(cpu):
    np.savetxt("w.csv", [1, 2, 3])
    np.save("m.npy", np.ones((3, 3)))
    record = cpu.record("map", "w*m", "w=w.csv", "m=m.npy", "-o", "out.npy")
    assert np.load("out.npy").tolist() == [[1, 2, 3]] * 3
    assert "w fits several axes" in record["warnings"][0]


def test_new_axes_and_two_variables_of_one_netcdf_file(cpu):
    netCDF4 = pytest.importorskip("netCDF4")
    rng = np.random.default_rng(4)
    t, lat, surface = rng.random((5, 40, 40)), rng.random(40), rng.random((5, 40))
    with netCDF4.Dataset("f.nc", "w") as file:
        for name, size in zip(("time", "lat", "lon"), t.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("t", "f8", ("time", "lat", "lon"), zlib=True)[:] = t
        file.createVariable("lat", "f8", ("lat",))[:] = lat
        file.createVariable("s", "f8", ("time", "lon"))[:] = surface
    named = ("t=f.nc:/t", "lat=f.nc:/lat", "s=f.nc:/s")
    formula = "t*lat[:,None] + lat[None,None,:] + s[:,np.newaxis,:] + lat[None,1,None]"
    record = cpu.record("map", formula, *named, "-o", "out.npy", "--verify", ranks=3)
    right = t * lat[:, None] + lat + surface[:, None, :] + shifted(lat, [1], "insulated")[:, None]
    np.testing.assert_array_equal(np.load("out.npy"), right)
    assert not record["warnings"]


def test_a_comparison_that_hides_a_gap_is_told(cpu):
    Path("t.csv").write_text("t,u\n300,1\n,1\n250,1\n")
    record = cpu.record("map", "t > 280", "--table", "t.csv")
    assert "1 results are numbers though an input is missing" in record["warnings"][0]
    record = cpu.record("map", "where(isnan(t), nan, t > 280)", "--table", "t.csv")
    assert (record["result"]["mean"], record["warnings"]) == (0.5, [])


def test_nan_is_counted_and_told(cpu):
    record = cpu.record("map", "log(i0 - 2)", "--shape", 5, "-o", "out.npy")
    assert (record["result"]["nan"], record["result"]["infinite"]) == (2, 1)
    assert "2 are NaN and 1 infinite" in record["warnings"][0]
    assert cpu.result("map", "sqrt(i0 - 2)", "--shape", 4)["sum"] == "nan"
    assert cpu.result("map", "sqrt(i0 - 2)", "--shape", 4, "--drop-missing")["sum"] == 1


def test_verify_fails_where_a_formula_cancels_its_digits(cpu):
    line = ("map", "exp(a) - expm1(a) - 1", "a=random:999", "--verify", "-o", "out.npy")
    assert "--verify failed" in cpu.run(*line, code=1).stderr
    assert not os.listdir()


def test_bad_input(cpu):
    Path("one.csv").write_text("x,y,town\n1,2,Ulm\n3,4,Linz\n")
    Path("two.csv").write_text("x,y\n1,2\n3,4\n")
    Path("swapped.csv").write_text("y,x\n2,1\n4,3\n")
    np.save("a.npy", np.ones((2, 3)))
    for line, cause, place in [
        (("a + b", "a=a.npy", "b=zeros:2"), "(2,), which does not broadcast with (2, 3)", "b"),
        (("a[1]", "a=a.npy"), "2 offsets, not 1", "a[1]"),
        (("a - a[0,0]", "a=a.npy"), "not indices", "a[0,0]"),
        (("a + i2", "a=a.npy"), "no axis 2", "i2"),
        (("x + z", "--table", "one.csv"), "the columns of one.csv are x, y", "z"),
        (("town", "--table", "one.csv"), "left out, as text", "town"),
    ]:
        message = cpu.run("map", *line, "-o", "out.npy", ranks=2, code=2).stderr
        assert cause in message and pointed_at(message) == place
    for line, cause in [
        (("a", "a=a.npy", "-o", "a.npy", "--force"), "input"),
        (("a", "a=1", "a=2"), "given twice"),
        (("a", "a=", "2"), "no space"),
        (("a", "a.npy"), "one argument too many"),
        (("a", "a=absent.npy"), "absent.npy"),
        (("a - b", "a=two.csv", "b=swapped.csv"), "--no-names"),
        (("1", "--shape", "3xx"), "--shape needs"),
        (("1", "--shape", "1e9x1e9"), "2^50"),
        ((), "needs a formula"),
    ]:
        assert cause in cpu.refusal("map", *line)


def test_the_interpreter_does_not_claim_a_card(lazy):
    record = lazy.record("map", "i0", "--shape", 4, "--evaluator", "interpreter")
    assert (record["device"], record["result"]["sum"]) == ("cpu", 6)
    assert "a card has no interpreter" in record["notes"][0]


def test_a_card_takes_tiles_that_several_threads_load(device):
    rng = np.random.default_rng(0)
    a, c = rng.normal(size=(211, 157)), rng.normal(size=157)
    a[7, 9] = np.inf
    np.save("a.npy", a)
    np.save("c.npy", c)
    line = ("map", "exp(a)*b + sin(c) - a[1,-1] + i0", "a=a.npy", "b=2.5", "c=c.npy", "--verify")
    right = np.exp(a) * 2.5 + np.sin(c) - shifted(a, (1, -1), "insulated") + np.c_[:211]
    for ranks in (1, 3):
        how = ("--threads", 5 - ranks, "--memory", f"{900 * ranks}K", "-o", f"{ranks}.npy")
        record = device.record(*line, *how, ranks=ranks)
        assert record["result"]["infinite"] == 2
        assert bool(record["pipeline"]["gpu_tiles"]) == (device.backend != "cpu")
    assert Path("1.npy").read_bytes() == Path("3.npy").read_bytes()
    np.testing.assert_allclose(np.load("3.npy"), right, rtol=1e-14, atol=1e-13)
