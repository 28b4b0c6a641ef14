"""netCDF 3 and 4, against netCDF4-python's masked and unpacked values."""

import os
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from support.arrays import SMALL_TILES, assert_identical, normal, save
from support.readers import as_read, assert_read, needs_module

pytestmark = needs_module("netcdf")
CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def add(group, name, stored, unlimited=False, attributes=None, **how):
    """Stores the numbers as they are."""
    sides = [f"{name}{axis}" for axis in range(stored.ndim)]
    sides[: int(unlimited)] = ["time"] * unlimited
    for side, length in zip(sides, stored.shape, strict=True):
        if side not in group.dimensions:
            group.createDimension(side, None if side == "time" else length)
    attributes = dict(attributes or {})
    how["fill_value"] = attributes.pop("_FillValue", None)
    variable = group.createVariable(name, stored.dtype, sides, **how)
    variable.set_auto_maskandscale(False)
    variable[...] = stored
    variable.setncatts(attributes)
    return variable


def as_netcdf4_reads(name, path="a.nc"):
    with netCDF4.Dataset(path) as file:
        values = file[name][...]
    return values.astype("f4" if values.dtype == "f4" else "f8").filled(np.nan)


@pytest.mark.sweep
@pytest.mark.parametrize("version", [*CLASSIC, "NETCDF4", "NETCDF4_CLASSIC"])
@pytest.mark.parametrize("shape", [(211, 97), (21, 9, 11, 13)], ids=str)
def test_versions_and_shapes(cpu, version, shape):
    packed = {"zlib": True, "chunksizes": [7] * len(shape)} if "4_" in version + "_" else {}
    with netCDF4.Dataset("a.nc", "w", format=version) as file:
        add(file, "before", np.arange(shape[0], dtype="i2"), unlimited=True)
        add(file, "t", normal(*shape, dtype="f4"), unlimited=True, **packed)
    assert_read(cpu, "a.nc:t", normal(*shape, dtype="f4"))


WHOLE = np.arange(-128, 128)
CODINGS = {
    "packed": (WHOLE.astype("i2"), {"scale_factor": 0.01, "add_offset": 273.15, "_FillValue": 7}),
    "offset alone": (WHOLE.astype("i4"), {"add_offset": 0.5}),
    "several marks": (WHOLE.astype("f4"), {"missing_value": np.float32([-9, 99]), "_FillValue": 0}),
    "default fill": (np.float32([1, netCDF4.default_fillvals["f4"]]), {}),
    "default fill of integers": (np.int16([1, -32767, -32768]), {}),
    "no default beside a fill value": (np.int16([1, -32767, 5]), {"_FillValue": 5}),
    "unsigned": (WHOLE.astype("i1"), {"_Unsigned": "true", "_FillValue": -1, "scale_factor": 2.0}),
    "unsigned range": (WHOLE.astype("i2"), {"_Unsigned": "true", "valid_range": np.int16([5, -6])}),
    "range": (WHOLE.astype("i2"), {"valid_range": np.int16([-5, 9]), "scale_factor": -2.0}),
    "minimum": (WHOLE.astype("f8"), {"valid_min": -3.0}),
    "maximum": (WHOLE.astype("f4"), {"valid_max": np.float32(3)}),
    "long": (np.int64([3, netCDF4.default_fillvals["i8"]]), {}),
    "unsigned long": (np.uint64([3, netCDF4.default_fillvals["u8"]]), {}),
}


@pytest.mark.parametrize("version", ["NETCDF3_64BIT_DATA", "NETCDF4"])
@pytest.mark.sweep
@pytest.mark.parametrize("name", CODINGS)
def test_packing_and_missing_values(cpu, version, name):
    stored, attributes = CODINGS[name]
    with netCDF4.Dataset("a.nc", "w", format=version) as file:
        add(file, "t", stored, attributes=attributes)
    assert "rounded" not in cpu.run("convert", "a.nc", "-o", "out.npy").stderr
    assert_identical(np.load("out.npy"), as_netcdf4_reads("t"))


@pytest.mark.parametrize(
    "stored, attributes, wanted",
    [
        (np.float32([1e20, 2]), {"missing_value": 1e20}, [np.nan, 2]),
        (np.int16([-999, 2]), {"missing_value": "-999", "scale_factor": "0.5"}, [np.nan, 1]),
        (np.uint8([255, 2]), {}, [255, 2]),
        (np.uint8([255, 254]), {"_Unsigned": "false", "_FillValue": 254}, [-1, np.nan]),
        (
            np.int16([-600, -500, 0, 1000, 1001]),
            {"scale_factor": 0.1, "add_offset": 200.0, "valid_range": [150.0, 300.0]},
            [np.nan, 150, 200, 300, np.nan],
        ),
    ],
    ids=["double mark", "text", "bytes", "signed", "unpacked range"],
)
def test_what_the_conventions_or_common_files_mean(cpu, stored, attributes, wanted):
    """netCDF4-python passes over these attributes, or takes them otherwise."""
    with netCDF4.Dataset("a.nc", "w") as file:
        add(file, "t", stored, attributes=attributes)
    np.testing.assert_array_equal(as_read(cpu, "a.nc"), wanted)


def test_the_variable_among_coordinates_and_groups(cpu):
    with netCDF4.Dataset("a.nc", "w") as file:
        add(file, "time", normal(6), unlimited=True, attributes={"bounds": "edges"})
        add(file, "edges", normal(6, 2), unlimited=True)
        add(file, "height", np.array(2.0))
        add(file, "t", normal(4, 3), unlimited=True, attributes={"coordinates": "height"})
    wanted = as_netcdf4_reads("t")
    assert np.isnan(wanted[4:]).sum() == 6
    assert_identical(as_read(cpu, "a.nc", ranks=2), wanted)
    assert as_read(cpu, "a.nc:height") == 2
    with netCDF4.Dataset("a.nc", "a") as file:
        add(file.createGroup("g/h"), "u", normal(3))
        file.createVariable("names", str, "time")
    assert_identical(as_read(cpu, "a.nc:/g/h/u"), normal(3))
    assert "/names, /g/h/u; name one, as in a.nc:/t" in cpu.refusal("reduce", "a.nc")
    assert "has no variable /t1" in cpu.refusal("reduce", "a.nc:/t1")
    assert "plain real numbers" in cpu.refusal("reduce", "a.nc:/names")


def test_each_file_of_a_pattern_has_its_own_packing(cpu):
    for day in range(12):
        with netCDF4.Dataset(f"{day}.nc", "w", format=["NETCDF4", CLASSIC[0]][day % 2]) as file:
            add(file, "t", WHOLE.astype("i2").reshape(2, -1), True, {"scale_factor": day + 2.0})
    assert_read(cpu, "*.nc:t", np.vstack([as_netcdf4_reads("t", f"{d}.nc") for d in range(12)]))


def test_a_file_from_before_the_librarys_mark(cpu):
    with netCDF4.Dataset("a.nc", "w") as file:
        add(file, "t", np.float32([1, netCDF4.default_fillvals["f4"]]))
    with h5py.File("a.nc", "a") as file:
        del file.attrs["_NCProperties"]
    assert_identical(as_read(cpu, "a.nc:t"), np.float32([1, np.nan]))


@pytest.mark.parametrize("version", CLASSIC)
@pytest.mark.parametrize("records", [0, 1, 2])
def test_a_file_that_lacks_its_last_byte(cpu, version, records):
    with netCDF4.Dataset("a.nc", "w", format=version) as file:
        file.history = "odd"
        add(file, "first", np.int8([1, 2, 3]), records > 1, {"note": np.int16([1, 2, 3])})
        add(file, "t", np.ones((3, 4 if records != 1 else 1), "i1"), records > 0)
    os.truncate("a.nc", len(Path("a.nc").read_bytes().rstrip(b"\x81\x00")))
    assert cpu.result("reduce", "a.nc:t")["min"] == 1
    os.truncate("a.nc", os.path.getsize("a.nc") - 1)
    assert "is cut short" in cpu.refusal("reduce", "a.nc:t")


def test_bad_files(cpu):
    Path("a.nc").write_bytes(b"CDF\x01" + bytes(range(99)))
    assert "a.nc cannot be read" in cpu.refusal("reduce", "a.nc", ranks=2)
    with netCDF4.Dataset("a.nc", "w") as file:
        add(file, "t", normal(999), attributes={"scale_factor": [1.0, 2.0]})
    assert "scale_factor must be one finite number" in cpu.refusal("reduce", "a.nc")
    os.truncate("a.nc", 5000)
    assert "cut short" in cpu.refusal("reduce", "a.nc")


@pytest.mark.parametrize(
    "shape, dtype", [((201, 7, 15), "f8"), ((), "f4"), ((0, 3), "f8")], ids=str
)
def test_netcdf4_reads_what_we_write(cpu, shape, dtype):
    array, files = normal(*shape, dtype=dtype), set()
    array.flat[:1] = netCDF4.default_fillvals[dtype]
    for ranks in (1, 3):
        cpu.run("convert", save("a.npy", array), "-o", f"{ranks}.nc", *SMALL_TILES, ranks=ranks)
        files.add(Path(f"{ranks}.nc").read_bytes())
    assert len(files) == 1
    assert_identical(as_netcdf4_reads("data", "3.nc"), array)
    assert_identical(as_read(cpu, "3.nc"), array)


def test_three_dimensions_are_not_those_of_tipsy(cpu):
    with netCDF4.Dataset("a.nc", "w", format=CLASSIC[0]) as file:
        add(file, "t", normal(2, 3, 4))
    assert_identical(as_read(cpu, "a.nc"), normal(2, 3, 4))
