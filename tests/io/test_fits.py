"""FITS images and tables, against astropy."""

import os

import numpy as np
import pytest
from astropy.io import fits

from support.arrays import assert_identical, normal
from support.readers import as_read, assert_read, needs_module

pytestmark = needs_module("fits")


def write(*units, name="a.fits"):
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto(name, overwrite=True)


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u2", "u4", "i8", "u8", "f4", "f8"])
def test_images_of_each_type(cpu, dtype):
    image = (np.arange(24).reshape(2, 3, 4) - 5 * (dtype[0] != "u")).astype(dtype)
    if dtype[0] == "f":
        image[0, 0, :3] = np.nan, np.inf, np.finfo(dtype).smallest_subnormal
    fits.writeto("a.fits", image)
    assert_identical(as_read(cpu, "a.fits"), image.astype("f4" if dtype == "f4" else "f8"))


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_scaled_images_with_blanks(cpu, kind):
    stored = (30 * normal(131, 77)).astype("i2")
    unit = kind(stored)
    unit.header.update(BSCALE=0.5, BZERO=100, BLANK=7)
    write(unit)
    wanted = fits.getdata("a.fits").astype("f8")
    assert np.isnan(wanted).any() and abs(np.nanmean(wanted) - 100) < 1
    assert_read(cpu, "a.fits", wanted)


def test_quantised_tiles(cpu):
    cube = normal(9, 40, 33, dtype="f4")
    cube[3, 4, 5] = np.nan
    write(fits.CompImageHDU(cube, tile_shape=(2, 16, 16), quantize_method=1))
    assert_read(cpu, "a.fits", fits.getdata("a.fits").astype("f4"))


def test_hdus_go_by_number_or_name(cpu):
    write(
        *(fits.ImageHDU(normal(2, 2, seed=i), name=n) for i, n in enumerate(["SCI", "ERR", "SCI"]))
    )
    assert_identical(as_read(cpu, "a.fits:err"), normal(2, 2, seed=1))
    assert_identical(as_read(cpu, "a.fits:/3"), normal(2, 2, seed=2))
    assert "holds 3 HDUs: /1 (SCI), /2 (ERR), /3 (SCI)" in cpu.refusal("reduce", "a.fits")
    assert "2 HDUs named SCI" in cpu.refusal("reduce", "a.fits:SCI")
    os.truncate("a.fits", 3 * 2880 + 100)
    assert "cut short" in cpu.refusal("reduce", "a.fits")


def test_a_binary_table(cpu):
    rows = 3001
    place, count = normal(rows, 3, dtype="f4"), np.arange(rows, dtype="i4") % 9
    columns = [
        fits.Column("pos", "3E", "pc", array=place),
        fits.Column("count", "J", null=4, array=count),
        fits.Column("id", "K", bzero=2**63, array=np.arange(rows, dtype="u8")),
        fits.Column("seen", "L", array=count > 2),
    ]
    write(fits.BinTableHDU.from_columns(columns))
    wanted = np.c_[place, np.where(count == 4, np.nan, count), np.arange(rows), count > 2]
    assert_read(cpu, "a.fits", wanted)
    os.truncate("a.fits", 9 * 2880)
    assert "cut short" in cpu.refusal("reduce", "a.fits")


def stars(unit="pc", name="a.fits"):
    columns = [
        fits.Column("name", "4A", array=["a", "b", "c"]),
        fits.Column("pos", "2E", unit, array=normal(3, 2)),
    ]
    write(fits.BinTableHDU.from_columns(columns), name=name)


def test_text_and_units(cpu):
    stars(), stars("kpc", "b.fits")
    assert "column 0 (name) holds text" in cpu.refusal("reduce", "a.fits")
    record = cpu.record("pca", "a.fits")
    assert record["result"]["shape"] == [3, 2] and "not numbers: name" in record["notes"][0]
    assert "different units" in cpu.refusal("pca", "?.fits")


def test_an_ascii_table(cpu):
    columns = [
        fits.Column("n", "I4", null="-99", array=[1, -99, 0]),
        fits.Column("x", "F8.2", array=[0.25, 77.75, 0]),
    ]
    write(fits.TableHDU.from_columns(columns))
    with open("a.fits", "r+b") as file:
        file.seek(file.read().rindex(b"77.75"))
        file.write(b"     ")
    np.testing.assert_array_equal(as_read(cpu, "a.fits"), [[1, 0.25], [np.nan, np.nan], [0, 0]])
