"""Many shots in one job, and SEG-Y. The tests lay its bytes out by the standard, without segyio."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.fields import listed, saved

SHOTS = [[10, 50 + 31.7 * i] for i in range(5)]
RECEIVERS = [[5, 20], [12.5, 151.25], [100, 290]]
FORMATS = {1: "u4", 2: "i4", 3: "i2", 5: "f4", 8: "i1"}


def survey(*options):
    line = ("wave", "zeros:41x61", "--dx", 5, "--speed", 1500, "--wavelet", "ricker:f=15")
    line += ("--boundary", "absorbing,0-=fixed", "--receivers", saved("receivers", RECEIVERS))
    return (*line, "--until", 0.25, *options)


def header_type(size, order, **fields):
    formats, offsets = zip(
        *((order + kind, byte - 1) for byte, kind in fields.values()), strict=True
    )
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


def file_header(order=">"):
    return header_type(3600, order, interval=(3217, "i2"), samples=(3221, "i2"), code=(3225, "i2"))


def trace_type(samples, code, order=">"):
    places = {"record": 9, "offset": 37, "elevation": 41, "depth": 49, "sx": 73, "gx": 81}
    fields = {name: (byte, "i4") for name, byte in (places | {"il": 189, "xl": 193}).items()}
    header = header_type(240, order, **fields, scalar=(71, "i2"), interval=(117, "i2"))
    return np.dtype([("header", header), ("data", order + FORMATS[code], samples)])


def write_segy(name, model, code=5, order=">", by_crossline=False):
    """The model has whole numbers from 1 to 127, and its samples along axis 0."""
    columns = (model.transpose(0, 2, 1) if by_crossline else model).reshape(len(model), -1).T
    traces = np.zeros(len(columns), trace_type(len(model), code, order))
    exponent = 1 + (columns >= 16)
    ibm = (64 + exponent) << 24 | columns << 24 - 4 * exponent
    traces["data"] = ibm if code == 1 else columns
    if model.ndim == 3:
        numbers = np.indices(model.shape[1:]) * 2 + 100
        for key, values in zip(("il", "xl"), numbers, strict=True):
            traces["header"][key] = (values.T if by_crossline else values).ravel()
    header = np.zeros(1, file_header(order))
    header["samples"], header["code"] = len(model), code
    Path(name).write_bytes(header.tobytes() + traces.tobytes())


@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
def test_each_shot_is_as_if_fired_alone(device, ranks):
    line = survey("--shots", saved("shots", SHOTS), "--verify", "-o", "all")
    result = device.result(*line, ranks=ranks)
    assert (result["shots"], result["side_by_side"]) == (5, min(ranks, 5))
    for shot in (0, 4):
        device.run(*survey("--source-at", listed(SHOTS[shot]), "-o", "one", "--force"))
        for name in ("traces.npy", "final.npy"):
            assert Path(f"all/shot_000{shot}", name).read_bytes() == Path("one", name).read_bytes()
    used = [json.loads(path.read_text())["ranks"] for path in sorted(Path().glob("all/*/rec*"))]
    assert used == {1: [1] * 5, 2: [1, 1, 1, 1, 2], 3: [1, 1, 1, 2, 1], 8: [2, 2, 2, 1, 1]}[ranks]


def test_a_shot_that_needs_more_memory_gets_more_ranks(cpu):
    line = ("wave", "zeros:3000x3000", "--wavelet", "ricker:f=0.01", "--steps", 2, "--dry-run")
    line += ("--shots", saved("shots", SHOTS), "--receivers", "shots.npy", "-o", "all")
    need = cpu.record(*line)["plan"]["memory_per_rank"]
    assert cpu.result(*line, "--memory", need * 3 // 4, ranks=4)["side_by_side"] == 2
    assert not Path("all").exists()


def test_a_survey_stops_and_resumes(cpu):
    line = survey("--shots", saved("shots", SHOTS))
    cpu.run(*line, "-o", "whole")
    cpu.run(*line, "-o", "all", "--time-limit", "0.001s", ranks=2, code=75)
    assert "--resume" in cpu.refusal(*line, "-o", "all")
    cpu.run(*line, "-o", "all", "--resume", ranks=3)
    for shot in range(5):
        name = f"shot_000{shot}/traces.npy"
        assert Path("all", name).read_bytes() == Path("whole", name).read_bytes()
    saved("shots", SHOTS[:3])
    assert "longer survey" in cpu.refusal(*line, "-o", "all", "--force")


@pytest.mark.parametrize(
    ("last", "options", "message"),
    [
        ([10, 900], (), "shot 5 of shots.npy lies at 900"),
        ([0, 100], (), "shot 5 of shots.npy lies on a fixed face"),
        ([10, 100], ("--source-at", "10,10"), "does not go with --shots"),
        ([10, 100], ("--dt", 1), "is unstable"),
        ([10, 100], ("--segy", "--dt", 3.1415926e-4), "whole number of microseconds"),
    ],
)
def test_a_bad_survey_fires_no_shot(cpu, last, options, message):
    line = survey("--shots", saved("shots", [*SHOTS, last]), *options, "-o", "all")
    assert message in cpu.refusal(*line, ranks=2)


@pytest.mark.parametrize(("ranks", "dt", "stride"), [(1, 4.3e-4, 1), (3, 3.125e-4, 2)])
def test_traces_as_segy(cpu, ranks, dt, stride):
    line = survey("--shots", saved("shots", SHOTS[:2]), "--segy", "--dt", dt, "-o", "all")
    cpu.run(*line, ranks=ranks)
    wanted = np.load("all/shot_0001/traces.npy")[::stride].astype(np.float32)
    content = Path("all/shot_0001/traces.sgy").read_bytes()
    assert content[:3200].decode("cp037").startswith("C 1 ")
    microseconds = round(1e6 * dt * stride)
    assert np.frombuffer(content, file_header(), 1).item() == (microseconds, len(wanted), 5)
    traces = np.frombuffer(content, trace_type(len(wanted), 5), offset=3600)
    header, (depths, along) = traces["header"], np.transpose(RECEIVERS)
    assert (traces["data"] == wanted.T).all() and abs(wanted).max() > 0
    assert (header["record"] == 2).all() and (header["interval"] == microseconds).all()
    assert (header["offset"] == np.rint(along - SHOTS[1][1])).all()
    places = {"gx": along, "elevation": -depths, "sx": SHOTS[1][1], "depth": 10}
    for key, value in places.items():
        np.testing.assert_allclose(header[key] / -header["scalar"], value)
    cpu.run("convert", "all/shot_0001/traces.sgy", "-o", "back.npy")
    assert (np.load("back.npy") == wanted).all()


@pytest.mark.parametrize("seed", range(10))
def test_models_are_read_with_depth_first(cpu, seed):
    random = np.random.default_rng(seed)
    model = random.integers(1, 128, random.integers(2, 30, 3 if seed % 3 else 2))
    write_segy("v.sgy", model, [*FORMATS][seed % 5], "><"[seed // 5], seed % 3 == 2)
    cpu.run("convert", "v.sgy", "-o", "v.npy", ranks=(1, 2, 3, 8)[seed % 4])
    assert np.array_equal(np.load("v.npy"), model)


def test_speeds_from_segy(cpu):
    model = np.random.default_rng(0).integers(1, 128, (17, 12, 9))
    write_segy("v.SEGY", model, 1)
    for speeds, folder in (("v.SEGY", "a"), (saved("v", model), "b")):
        cpu.run("wave", "random:17x12x9", "--speed", speeds, "--steps", 5, "-o", folder, ranks=8)
    assert Path("a/final.npy").read_bytes() == Path("b/final.npy").read_bytes()


def test_damaged_segy(cpu):
    write_segy("v.sgy", np.ones((10, 4, 3), int))
    content = Path("v.sgy").read_bytes()
    for damaged, message in (
        (content[:-7], "cut short"),
        (content[:3400], "cut short"),
        (content[:3600], "cut short"),
        (content[:3225] + b"\4" + content[3226:], "sample format 4"),
    ):
        Path("v.sgy").write_bytes(damaged)
        assert message in cpu.refusal("reduce", "v.sgy", ranks=2)
    Path("v.sgy").write_bytes(content[:-280])
    assert "fill no cube" in cpu.run("reduce", "v.sgy").stderr
