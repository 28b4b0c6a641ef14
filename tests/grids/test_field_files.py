"""What the commands on grids read, write and refuse."""

import math
import xml.etree.ElementTree as ET
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.fields import saved
from support.formats import read_png

RUN = ("--steps", 2, "-o", "run")


def test_any_format_and_any_split(cpu):
    """Eight ranks cut every axis."""
    u = np.random.default_rng(0).integers(99, size=(9, 10, 11))
    np.save("fortran.npy", np.asfortranarray(u.astype(">i2")))
    with h5py.File("u.h5", "w") as file:
        file.create_dataset("packed", data=u, chunks=(4, 3, 5), compression="gzip")
    for number, name in enumerate((saved("u", u), "fortran.npy", "u.h5")):
        cpu.run("heat", name, "--steps", 0, "-o", number, ranks=8)
        np.testing.assert_array_equal(np.load(f"{number}/final.npy"), u)
    Path("plate.csv").write_text("\ufeffa;b;c\r\n1,5;2;3\r\n\r\n4;5;6\r\n")
    cpu.run("wave", "plate.csv", "--steps", 0, "-o", "text", ranks=2)
    assert np.load("text/final.npy").tolist() == [[1.5, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    "shape, faces, ranks, blocks",
    [
        ("400x400", "fixed", 8, [4, 2]),
        ("40x4000", "fixed", 7, [1, 7]),
        ("90x100", "1=periodic", 2, [2, 1]),
        ("50x50x50", "fixed", 8, [2, 2, 2]),
        ("2x3", "fixed", 8, [2, 3]),
    ],
)
def test_the_blocks_have_the_least_surface(cpu, shape, faces, ranks, blocks):
    options = ("--boundary", faces, *RUN, "--dry-run")
    plan = cpu.record("heat", f"zeros:{shape}", *options, ranks=ranks)["plan"]
    assert [plan[f"blocks_along_{axis}"] for axis in range(len(blocks))] == blocks
    assert not Path("run").exists()


def test_the_plan_covers_the_memory(lazy):
    arguments = ("wave", "random:2000x1800", "--speed", "random:2000x1800", *RUN)
    planned = lazy.record(*arguments, "--dry-run", ranks=2)["plan"]["gpu_memory_per_rank"]
    used = lazy.record(*arguments, ranks=2)["peak_gpu_memory"]["max"]
    assert 3 * 8 * 1_800_000 < used <= planned < 1.15 * 3 * 8 * 1_800_000


def test_snapshots_totals_and_the_record(device):
    options = ("--dt", 0.1, "--until", 0.55, "--snapshot-every", 0.25, "--source", 1, "-o", "run")
    record = device.record("heat", "random:30x20", *options, ranks=3)
    rows = np.genfromtxt("run/totals.csv", delimiter=",", names=True)
    assert list(rows["time"]) == [0, 0.25, 0.5, 0.55]
    for row, name in zip(
        rows, ("snapshot_0000", "snapshot_0001", "snapshot_0002", "final"), strict=True
    ):
        u = np.load(f"run/{name}.npy")
        totals = {"sum": math.fsum(u.flat), "min": u.min(), "max": u.max()}
        assert {key: row[key] for key in totals} == totals
    assert (
        record["result"].items() >= {"shape": [30, 20], "time": 0.55, "steps": 6, **totals}.items()
    )
    assert record["rate"]["unit"] == "cells/s"


@pytest.mark.parametrize("shape, dx", [((4, 6), "2,3"), ((3, 4, 5), "2,3,4")])
def test_hdf5_comes_with_xdmf(cpu, shape, dx):
    u = np.arange(math.prod(shape), dtype=float).reshape(shape)
    options = ("--dx", dx, "--conductivity", 0, "--dt", 0.5, "--format", "hdf5", *RUN)
    cpu.run("heat", saved("u", u), *options, ranks=2)
    root = ET.parse("run/final.xdmf").getroot()
    assert root.find(".//Time").get("Value") == "1"
    name, dataset = root.find(".//Attribute/DataItem").text.split(":")
    with h5py.File(Path("run", name)) as file:
        np.testing.assert_array_equal(file[dataset], u)
    reader = pytest.importorskip("vtkmodules.vtkIOXdmf2").vtkXdmfReader()
    reader.SetFileName("run/final.xdmf")
    reader.Update()
    image = reader.GetOutputDataObject(0)
    lengths = [(n - 1) * int(h) for n, h in zip(shape, dx.split(","), strict=True)]
    assert list(image.GetPoint(u.size - 1)) == [*lengths[::-1], 0][:3]
    values = image.GetPointData().GetArray("u")
    assert [values.GetValue(i) for i in range(u.size)] == list(u.flat)


def test_pictures(cpu):
    u = np.zeros((8, 16, 32))
    u[4, :4, 8:], u[1, 8, :], u[0, 0, 0] = 1, 0.5, 9
    saved("u", u)

    def levels(*options, source="u.npy"):
        cpu.run("render", source, "--pixels", 64, *options, "-o", "u.png", "--force", ranks=3)
        return read_png("u.png")[0]

    double = np.ones((2, 2))
    np.testing.assert_array_equal(levels(), np.kron(255 * u[4], double))
    np.testing.assert_array_equal(levels("--view", "xz"), np.kron(510 * u[:, 8], double))
    assert levels("--range", "-1,4").max() == 102
    np.savetxt("u.csv", u[4], delimiter=",")
    np.testing.assert_array_equal(levels("--dx", 1, source="u.csv"), levels())
    assert levels("--dx", "1,8,1", source="random:3x16x32").shape == (64, 16)
    cpu.run("heat", "u.npy", *RUN, "--pictures", "--pixels", 64, ranks=8)
    np.testing.assert_array_equal(read_png("run/final.png")[0], levels(source="run/final.npy"))


def spoilt(value, shape=(6, 7)):
    u = np.ones(shape)
    u[4, 5:], u[5] = value, value
    return saved("bad", u)


SHOT = ("--source-at", "2,2", "--wavelet")


@pytest.mark.parametrize(
    "command, options, named",
    [
        ("heat", ("--dt", 0.26), "the limit is 0.25"),
        ("wave", ("--dt", 0.36, "--speed", 2, "--order", 2), "the limit is 0.353553"),
        ("wave", ("--dt", 0.56), "the limit is 0.554632"),
        ("wave", ("--order", 6), "--order"),
        ("wave", (*SHOT, "ricker:f=1"), "shortest waves span 0.4 cells"),
        ("heat", ("--conductivity", -1), "--conductivity must be 0 or more"),
        ("heat", ("--conductivity", "nan"), "--conductivity must be 0 or more"),
        ("heat", ("--conductivity", 0), "give --dt"),
        ("heat", ("--heat-capacity", 0), "--heat-capacity must be above 0"),
        ("heat", ("--conductivity", -2.0j), "bad.npy holds -2 at the index (4, 5); --conductivity"),
        ("wave", ("--initial-rate", complex(0, math.inf)), "holds inf at the index (4, 5)"),
        ("wave", ("--speed", 1e300j, "--precision", "single"), "finite in single precision"),
        ("heat", ("--source", "random:7x6"), "has the shape (6, 7) and random:7x6 has (7, 6)"),
        ("heat", ("--source", "nowhere.npy"), "cannot read nowhere.npy"),
        ("heat", ("--dx", "1,2,3"), "one for each of the 2 axes"),
        ("heat", ("--dx", "0"), "a length above 0"),
        ("heat", ("--boundary", "open"), "periodic, convective or flux"),
        ("heat", ("--boundary", "absorbing"), "'absorbing' is not"),
        ("heat", ("--boundary", "2=fixed"), "axes from 0 to 1"),
        ("heat", ("--boundary", "0=fixed,0=insulated"), "'0=insulated' is not"),
        ("heat", ("--boundary", "1+=periodic"), "write 1=periodic"),
        ("heat", ("--pictures", "--range", "3,1"), "two rising numbers"),
        ("heat", ("--pictures", "--view", "xz"), "needs a 3-D field"),
        ("wave", ("--absorbing-width", 2), "does nothing without"),
        ("wave", SHOT[:2], "both --source-at and --wavelet"),
        ("wave", (*SHOT, "ricker"), "lacks f"),
        ("wave", (*SHOT, "ricker:f=1,phase=2"), "f, delay (optional), amplitude (optional)"),
        ("wave", (*SHOT, "random:9"), "and then --dt"),
        ("wave", (*SHOT, "random:9x2"), "the times must rise"),
        ("wave", (*SHOT, "ricker:f=1", "--source-at", "2,7"), "at 7 along axis 1"),
        ("wave", (*SHOT, "ricker:f=1", "--source-at", "0,3"), "on a fixed face"),
        ("wave", ("--receivers", "random:4x3"), "has 3 columns"),
        ("wave", ("--receivers", "random:4x2", "--dx", 0.01), "receiver 0 of random:4x2 lies at"),
        ("wave", ("--receivers", "random:999x2", "--steps", 10**11), "the traces need"),
    ],
)
def test_refusals(cpu, command, options, named):
    """An imaginary number stands for a field that holds it in some cells."""
    ranks = 3 if any(isinstance(option, complex) for option in options) else 1
    options = [spoilt(o.imag) if isinstance(o, complex) else o for o in options]
    assert named in cpu.refusal(command, "random:6x7", *RUN, *options, ranks=ranks)


@pytest.mark.parametrize(
    "command, options, said",
    [
        ("heat", ("--source", 1e-6, "--precision", "single"), "rounding will lose"),
        ("wave", (*SHOT, "ricker:f=0.05,delay=100"), "the wavelet is 0 until"),
        ("wave", (*SHOT, "ricker:f=0.05", "--dt", 0.5), "this run needs --dt 0.14"),
        ("wave", ("--receivers", "named.csv"), "(x, z) count by position, as the field's axes"),
        ("wave", ("--receivers", "named.csv"), "1 of the receivers lie on a fixed face"),
    ],
)
def test_doubtful_runs_get_a_word(cpu, command, options, said):
    Path("named.csv").write_text("x,z\n1,2\n0,3\n")
    assert said in cpu.run(command, "random:6x7", *RUN, *options).stderr


def test_an_axis_of_one_cell_does_not_limit_the_step(cpu):
    options = ("--dx", "1e-6,1", "--boundary", "0=insulated", *RUN, "--verify")
    assert cpu.record("heat", "random:1x50", *options)["options"]["dt"] == 0.45


def test_refused_inputs(cpu):
    assert "holds nan at the index (4, 5, 0)" in cpu.refusal(
        "heat", spoilt(math.nan, (6, 7, 3)), *RUN, ranks=8
    )
    for shape in ("9", "2x2x2x2", "0x5"):
        assert "must be 2-D or 3-D" in cpu.refusal("wave", f"random:{shape}", *RUN)
    refusal = cpu.refusal("heat", "zeros:40000x40000", *RUN, "--memory", "1G", ranks=2)
    assert "it needs 38 ranks" in refusal


def test_a_field_that_overflows_writes_no_infinity(cpu):
    said = cpu.run(
        "heat",
        "zeros:5x5",
        "--source",
        1e308,
        "--boundary",
        "periodic",
        "--steps",
        99,
        "-o",
        "run",
        code=1,
    )
    assert "beyond the range of double" in said.stderr and not Path("run/final.npy").exists()


@pytest.mark.parametrize(
    "change, named",
    [
        (("--speed", 0.5), "--speed was k.npy, and is now 0.5"),
        (("--boundary", "periodic"), "--boundary was fixed, and is now periodic"),
        (("--order", 4), "--order was 8, and is now 4"),
        (("--dx", "1,2"), "--dx was 1, and is now 1,2"),
        ((*SHOT, "ricker:f=0.01"), "--source-at was not given, and is now 2,2"),
        (("--seed", 1), "the input, random:6x7, has other values now"),
    ],
)
def test_a_resume_refuses(cpu, change, named):
    run = ("random:6x7", "--speed", saved("k", np.ones((6, 7))), "--dt", 0.1, *RUN, "--resume")
    cpu.run("wave", *run)
    assert named in cpu.refusal("wave", *run, *change)
    assert "the command was wave, and is now heat" in cpu.refusal("heat", run[0], *run[3:])


def test_force_spares_a_coefficient_in_the_folder(cpu):
    cpu.run("heat", "random:6x7", *RUN)
    options = ("--conductivity", "run/final.npy", "--force")
    assert "would delete the input" in cpu.refusal("heat", "random:6x7", *RUN, *options)
