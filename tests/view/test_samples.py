"""The samples that a run drops into its folder, against its own results."""

import os
from pathlib import Path

import numpy as np
import pytest

from support.bodies import cluster
from support.formats import read_hdf5
from support.live import ENDLESS, frames, write_frames
from support.program import BUILD
from support.runs import LIVE, assert_same_results, running, wait_for

LEAPFROG = ("--softening", 0.05, "--dt", 2**-7)
METHODS = {
    "direct": (*LEAPFROG, "--method", "direct"),
    "tree": (*LEAPFROG, "--method", "tree"),
    "blocks": ("--softening", 0.05, "--method", "direct"),
    "tree_blocks": ("--softening", 0.05, "--method", "tree"),
    "hermite": ("--integrator", "hermite"),
}
HEAT = ("heat", "random:20x30", "-o", "run", "--steps")


def save(bodies, **more):
    names = ",".join(["m,x,y,z,vx,vy,vz", *more])
    rows = np.column_stack([bodies.rows(), *more.values()])
    np.savetxt("in.csv", rows, delimiter=",", header=names, comments="")


def shown(bodies):
    return np.c_[bodies.position, np.linalg.norm(bodies.velocity, axis=1)]


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("method", METHODS)
def test_the_same_bodies_are_picked_and_no_bit_changes(device, method, ranks):
    bodies = cluster(700)
    bodies.mass[620:] = 0
    save(bodies)
    line = ("nbody", "in.csv", *METHODS[method], "--until", 2**-5)
    device.run(*line, "--live-points", 300, "-o", "run", ranks=ranks)
    first, *_, last = frames()
    picked = -(-np.arange(300) * 700 // 300)
    assert (first["time"], last["time"], last["fraction"], last["total"]) == (0, 2**-5, 1, 700)
    np.testing.assert_allclose(first["values"], shown(bodies[picked]), rtol=2e-7)
    final = shown(read_hdf5("run/final.hdf5")[picked])
    np.testing.assert_allclose(last["values"][:, :3], final[:, :3], rtol=2e-7, atol=1e-5)
    np.testing.assert_allclose(last["values"][:, 3], final[:, 3], atol=1e-3)
    device.run(*line, "--live-points", 0, "-o", "plain", ranks=ranks)
    assert_same_results("run", "plain")
    assert not Path("plain", LIVE).exists()


@pytest.mark.parametrize("option", [("--collisions", "merge"), ("--binaries", "kepler")], ids=str)
def test_a_merged_or_bound_pair_shows_as_one_body(device, option):
    bodies = cluster(3)
    bodies.mass[:] = 1
    bodies.position[:] = [[-0.01, 0, 0], [0.01, 0, 0], [100, 0, 0]]
    bodies.velocity[:] = [[0, -2, 0], [0, 2, 0], [0, 0, 1]]
    save(bodies, radius=np.full(3, 0.004))
    device.run("nbody", "in.csv", *METHODS["hermite"], *option, "--until", 1.3, "-o", "run")
    places = frames()[-1]["values"][:, :3]
    left = places[np.isfinite(places[:, 0])]
    np.testing.assert_allclose(left, [[0, 0, 0], [100, 0, 1.3]], atol=1e-3)


def binned(field, shape):
    for axis, bins in enumerate(shape):
        edges = np.arange(bins + 1) * field.shape[axis] // bins
        sums = np.add.reduceat(field.astype(float), edges[:-1], axis).swapaxes(axis, -1)
        field = (sums / np.diff(edges)).swapaxes(axis, -1)
    return field


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("shape", [(31, 43), (9, 11, 14)], ids=str)
@pytest.mark.parametrize(
    "line",
    [
        ("heat", "--steps", 9, "--precision", "single"),
        (
            "heat",
            "--until",
            3,
            "--tolerance",
            0.1,
            "--method",
            "implicit",
            "--boundary",
            "insulated",
        ),
        ("wave", "--steps", 7, "--boundary", "absorbing"),
    ],
    ids=["heat", "implicit", "wave"],
)
def test_a_field_is_binned_and_no_bit_changes(device, line, shape, ranks):
    field = np.random.default_rng(0).random(shape)
    np.save("u.npy", field)
    line = (line[0], "u.npy", *line[1:])
    device.run(*line, "--live-points", 100, "-o", "run", ranks=ranks)
    first, *_, last = frames()
    assert 300 < last["values"].size <= 400 and tuple(last["cells"]) == shape
    for frame, whole in ((first, field), (last, np.load("run/final.npy"))):
        np.testing.assert_allclose(frame["values"], binned(whole, frame["shape"]), atol=2e-7)
    device.run(*line, "--live-points", 0, "-o", "plain", ranks=ranks)
    assert_same_results("run", "plain")


def test_samples_come_while_it_runs_and_have_its_warnings(device):
    with running(device, *ENDLESS, ranks=2) as run:
        wait_for(run, lambda: len(frames()) > 1)
    assert frames()[1]["step"] > 0 and frames()[1]["seconds_left"] > 0
    record = device.record("heat", "random:2x30", "--steps", 2, "-o", "thin")
    assert frames("thin")[-1]["warnings"] == record["warnings"] != []


def test_a_resume_drops_what_it_makes_again_and_thins_a_full_file(cpu):
    cpu.run(*HEAT, 100)
    last = frames()[-1]
    times = last["time"] * np.r_[np.linspace(0, 0.99, 47) ** 2, 1.01]
    write_frames("run", [last | {"time": time} for time in times])
    with Path("run", LIVE).open("ab") as file:
        file.write(b'{"cut":')
    cpu.run(*HEAT, 104, "--resume")
    kept = np.array([frame["time"] for frame in frames()]) / last["time"]
    assert len(kept) == 25 and kept[0] == 0 and list(kept[-2:]) == [1, 1.04]
    assert np.diff(kept).min() > 0 and np.diff(kept).max() < 0.07


def test_a_finished_run_keeps_its_samples_until_it_is_replaced(cpu):
    cpu.run(*HEAT, 4)
    before = Path("run", LIVE).read_bytes()
    cpu.run(*HEAT, 4, "--resume")
    assert Path("run", LIVE).read_bytes() == before
    cpu.run(*HEAT, 4, "--force", "--live-points", 0)
    assert not Path("run", LIVE).exists()


def test_a_sample_that_cannot_be_written_costs_only_a_note(cpu):
    Path("run", LIVE, "inside").mkdir(parents=True)
    record = cpu.record(*HEAT, 4, ranks=2)
    assert record["status"] == "ok" and not record["warnings"]
    assert sum("Is a directory" in note for note in record["notes"]) == 1
    cpu.run("heat", "random:20x30", "--steps", 4, "-o", "plain")
    assert_same_results("run", "plain")


def test_samples_leave_the_room_that_the_results_need(cpu):
    need = cpu.record(*HEAT, 4, "--dry-run")["plan"]["bytes_to_write"]
    disk = {"LD_PRELOAD": BUILD / "libsmall_disk.so", "DISK_FREE": need + 100}
    assert "No space left" in cpu.run(*HEAT, 4, env=disk).stderr and not frames()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_nothing_is_written_through_a_link(cpu, link):
    cpu.run(*HEAT, 4)
    write_frames("run", frames()[:1])
    before = Path("run", LIVE).rename("copy").read_bytes()
    link(Path("copy").resolve(), Path("run", LIVE))
    cpu.run(*HEAT, 8, "--resume")
    assert Path("copy").read_bytes() == before and frames()[-1]["step"] == 8
