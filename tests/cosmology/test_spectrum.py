"""`spectrum` against NumPy's FFT of the same mesh, and against sums over the bodies."""

import itertools
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import BSpline

from support.bodies import Bodies
from support.boxes import binned, clustered, read_csv, shared_snapshot, waves, write_box
from support.formats import write_text, write_tipsy
from support.program import BUILD, RANKS
from support.readers import needs_module
from support.service import drain, states, submit_lines

pytestmark = needs_module("fft")


def mesh_modes(bodies, side, size, shift):
    x = bodies.position / side * size + shift
    density = np.zeros((size,) * 3)
    points = np.floor(x).astype(int) + np.arange(-2, 4)[:, None, None]
    weights = np.nan_to_num(BSpline.basis_element(range(-3, 4), extrapolate=False)(x - points))
    for offset in itertools.product(range(6), repeat=3):
        chosen = offset, slice(None), range(3)
        np.add.at(density, tuple(points[chosen] % size), bodies.mass * weights[chosen].prod(axis=0))
    k = waves(size) / size
    phase = np.exp(2j * np.pi * shift * k.sum(axis=0))
    return np.fft.fftn(density) * phase / np.sinc(k).prod(axis=0) ** 6 / bodies.mass.sum()


def by_mesh(bodies, side, size):
    modes = (mesh_modes(bodies, side, size, 0) + mesh_modes(bodies, side, size, 0.5)) / 2
    return binned(side**3 * abs(modes) ** 2, side)


def exact(bodies, side, size):
    """It has no window and no aliases."""
    k = np.fft.fftfreq(size) * size * 2 * np.pi / side
    x, y, z = np.exp(-1j * bodies.position.T[:, :, None] * k)
    modes = np.array([(y.T * (bodies.mass * column)) @ z for column in x.T]) / bodies.mass.sum()
    return binned(side**3 * abs(modes) ** 2, side)


def assert_spectrum(path, wanted, tolerance=1e-10):
    found = read_csv(path)
    assert found.dtype.names == ("k", "power", "modes")
    np.testing.assert_allclose(found["k"], wanted[0], rtol=1e-12)
    np.testing.assert_allclose(found["power"], wanted[1], rtol=tolerance)
    np.testing.assert_array_equal(found["modes"], wanted[2])


@pytest.mark.parametrize(
    "size", [7, *(pytest.param(size, marks=pytest.mark.long) for size in (3, 4, 12, 22, 31))]
)
def test_any_mesh_has_the_same_bytes_on_any_ranks_and_threads(cpu, size):
    bodies = clustered(1001, 7.3, seed=size)
    write_box("in.hdf5", bodies, 7.3)
    for ranks in RANKS:
        line = ("in.hdf5", "--mesh", size, "--threads", 1 + ranks % 3, "-o", f"{ranks}.csv")
        cpu.run("spectrum", *line, ranks=ranks)
        assert Path(f"{ranks}.csv").read_bytes() == Path("1.csv").read_bytes()
    assert_spectrum("1.csv", by_mesh(bodies, 7.3, size))


@pytest.mark.parametrize("size, ranks", [(13, 1), (22, 3)])
def test_each_device_measures_and_verifies_it(device, size, ranks):
    bodies = clustered(1001, 7.3, seed=size)
    line = (write_box("in.hdf5", bodies, 7.3), "--mesh", size, "--verify", "-o", "p.csv")
    assert device.record("spectrum", *line, ranks=ranks)["verify"]["passed"]
    assert_spectrum("p.csv", by_mesh(bodies, 7.3, size))


@pytest.mark.parametrize("seed", range(3))
def test_whole_boxes_and_the_unit_of_mass_change_nothing(cpu, seed):
    random = np.random.default_rng(seed)
    side, size = 10 ** random.uniform(-3, 6), random.integers(8, 21)
    bodies = clustered(random.integers(1, 500), side, seed)
    wanted = by_mesh(bodies, side, size)
    bodies.position += side * random.integers(-3, 4, bodies.position.shape)
    bodies.mass *= 10 ** random.uniform(-40, 40)
    cpu.run("spectrum", write_text("in.txt", bodies), "--box", side, "--mesh", size, "-o", "p.csv")
    assert_spectrum("p.csv", wanted, 1e-9)


@pytest.mark.long
def test_more_bodies_than_one_batch(device):
    bodies = clustered(2 * 2**18 + 1, 5)
    device.run("spectrum", write_box("in.hdf5", bodies, 5), "--mesh", 9, "-o", "p.csv", ranks=2)
    assert_spectrum("p.csv", by_mesh(bodies, 5, 9))


@pytest.mark.parametrize("number", [0, 2])
def test_every_default_bin_of_a_real_snapshot_is_right(cpu, number):
    path, bodies = shared_snapshot(number)
    record = cpu.record("spectrum", path, "--verify", "-o", "p.csv")
    assert record["result"]["length_unit"] == "Mpc/h" and record["verify"]["passed"]
    assert_spectrum("p.csv", exact(bodies, 25, 16), 0.003)


def test_shot_noise_is_noted_or_subtracted(cpu):
    random = np.random.default_rng(1)
    bodies = Bodies(random.uniform(0, 2, 3000), *random.uniform(0, 10, (2, 3000, 3)))
    noise = 1000 * (bodies.mass**2).sum() / bodies.mass.sum() ** 2
    write_box("in.hdf5", bodies, 10)
    assert "is not subtracted" in cpu.run("spectrum", "in.hdf5", "-o", "with.csv").stderr
    result = cpu.result("spectrum", "in.hdf5", "--subtract-shot-noise", "-o", "without.csv")
    assert result["shot_noise"] == pytest.approx(noise)
    assert_spectrum("with.csv", exact(bodies, 10, result["mesh"]), 0.003)
    np.testing.assert_allclose(
        read_csv("with.csv")["power"] - read_csv("without.csv")["power"], noise
    )


@pytest.mark.parametrize(
    "options, warning",
    [
        (("--mesh", 20), "may spoil single bins"),
        (("--mesh", 32), "beyond k = 0.503 the bins show the bodies' lattice"),
        (("--subtract-shot-noise",), "power that is not there"),
    ],
)
def test_a_lattice_gets_a_warning_where_bins_mislead(cpu, options, warning):
    assert warning in cpu.run("spectrum", "lcdm:4096", "--box", 100, *options, "-o", "p.csv").stderr


def test_the_box_of_swift_and_of_tipsy(cpu):
    bodies = clustered(512, 1).rounded()
    bodies.position = (bodies.position % 1 - 0.5).astype("f4").astype(float)
    bodies.mass[:], bodies.softening = 2**-11, np.zeros(512)
    swift = {"Cosmology": {"Cosmological run": [1]}, "Header": {"Scale-factor": [0.25]}}
    for path in write_box("in.hdf5", bodies, [1] * 3, **swift), write_tipsy("in.tipsy", bodies):
        cpu.run("spectrum", path, "-o", "p.csv", "--force")
        assert_spectrum("p.csv", by_mesh(bodies, 1, 8))
    write_box("flat.hdf5", bodies, [1, 1, 2], **swift)
    assert "not a cube" in cpu.refusal("spectrum", "flat.hdf5", "--box", 1, "-o", "q.csv")


def test_bad_input(cpu):
    bodies = clustered(50, 10)
    write_box("stray.hdf5", bodies, 1, Header={"Redshift": 15})
    bodies.mass[:] = 0
    write_box("light.hdf5", bodies, 10)
    for line, cause in [
        ("plummer:100 -o p.csv", "gives no periodic box"),
        ("stray.hdf5 -o p.csv", "where its BoxSize is 1"),
        ("light.hdf5 -o p.csv", "total mass of 0"),
        ("plummer:100 --box 9 -o p.npy", "written as .csv"),
        ("plummer:100 --box 9 --sigma8 1 -o p.csv", "is not lcdm:N"),
        ("plummer:100 --box 9 --mesh 4096 --memory 1G -o p.csv", "of host memory"),
    ]:
        assert cause in cpu.refusal("spectrum", *line.split())
    assert "in one unit?" in cpu.run("spectrum", "sphere:99", "--box", 50, "-o", "p.csv").stderr


def test_a_build_without_the_library_says_what_to_install(cpu):
    line = [shutil.copy(BUILD / "distcompute", "./bare"), "spectrum", "lcdm:64", "-o", "p.csv"]
    done = subprocess.run([*line, "--box", "9"], env=cpu.environment(), capture_output=True)
    assert done.returncode == 2 and b"install libkissfft-dev" in done.stderr


def test_the_queue_a_dry_run_and_a_report(cpu):
    Path("out").mkdir()
    write_box("in.hdf5", clustered(1000, 10), 10)
    for command in "spectrum", "groups":
        assert cpu.record(command, "in.hdf5", "--dry-run", "-o", "out/no.csv")["plan"]
    assert not any(Path("out").iterdir())
    lines = [
        "convert lcdm:512 --box 100 -o ics.hdf5",
        "spectrum ics.hdf5 -o out/spectrum.csv",
        "groups in.hdf5 --membership members.npy -o out/groups.csv",
        "describe members.npy",
    ]
    submit_lines(line.split() for line in lines)
    drain()
    assert list(states().values()) == ["done"] * 4
    assert not cpu.run("report", "out", "-o", "out.html").stderr
    page = Path("out.html").read_text()
    assert "Power spectrum" in page and "Mass function" in page


@pytest.mark.parametrize("command", ["spectrum", "groups"])
def test_a_study_gets_the_same_answer_or_grows_the_box(cpu, command):
    study = ("scale", "--ranks", "1,3", "--repeats", 1, "-o", "study")
    line = ("--", command, "lcdm:1000", "--box", 50)
    result = json.loads(cpu.run(*study, "--json", *line).stdout)["result"]
    assert result["series"][0]["agreement"] == "bits"
    cpu.run(*study, "--weak", "--force", *line)
    last = json.loads(Path("study/records.jsonl").read_text().splitlines()[-1])
    assert last["inputs"] == ["lcdm:2744"] and last["result"]["box"] == pytest.approx(70)
    assert last["rate"]["value"] * last["seconds"]["work"] == pytest.approx(2744)


def test_a_table_of_places_alone_has_equal_masses(cpu):
    places = np.random.default_rng(0).uniform(0, 10, (301, 3))
    np.savetxt("places.csv", places, delimiter=",", header="x,y,z", comments="")
    np.savetxt(
        "ones.csv", np.c_[places, np.ones(301)], delimiter=",", header="x,y,z,m", comments=""
    )
    for name in ("places", "ones"):
        record = cpu.record(
            "spectrum", f"{name}.csv", "--box", 10, "-o", f"{name}.out.csv", ranks=2
        )
        assert not record["warnings"] and "at rest" not in str(record["notes"])
    assert Path("places.out.csv").read_bytes() == Path("ones.out.csv").read_bytes()
    assert "both in one unit" in cpu.run("groups", "places.csv", "--box", 7, "-o", "g.csv").stderr
    assert "no column for m" in cpu.refusal("forces", "places.csv")
