"""Films are read back with ffmpeg. A lossless one shows each frame's exact pixels."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies
from support.fields import saved
from support.formats import read_colours, write_text

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def frames_of(path, width, height):
    line = ["ffmpeg", "-v", "error", "-i", f"file:{path}", "-f", "rawvideo", "-pix_fmt", "rgb24"]
    done = subprocess.run([*line, "-"], capture_output=True, check=True, timeout=100)
    assert not done.stderr
    return np.frombuffer(done.stdout, "u1").reshape(-1, height, width, 3).astype(int)


def spot(frame):
    """The row and the column of the brightest place."""
    brightness = frame.sum(axis=2)
    return np.argwhere(brightness > 0.97 * brightness.max()).mean(axis=0)


def run_one_body(cpu, position, velocity=(0, 0, 0), folder="run"):
    source = write_text("in.txt", Bodies([1], [position], [velocity]))
    steps = ("--softening", 1, "--dt", 1, "--steps", 2, "--snapshot-every", 1)
    cpu.run("nbody", source, *steps, "-o", folder)


def run_heat(cpu, *more):
    line = ("heat", "random:30x40", "--source", 0.2, "--dx", 2.5, "--dt", 0.25, "--until", 4)
    cpu.run(*line, "--snapshot-every", 1, *more, "-o", "run")


@needs_ffmpeg
def test_a_film_of_300_frames_plays(cpu):
    steps = ("--softening", 0.1, "--dt", 0.05, "--steps", 4, "--snapshot-every", 0.05)
    cpu.run("nbody", "plummer:300", *steps, "-o", "run")
    camera = ("--turn", 360, "--zoom", 2, "--centre", "density", "--pixels", 65)
    result = cpu.result("film", "run", "--frames", 300, *camera, "-o", "run/film.mp4", ranks=2)
    assert (result["frames"], result["duration"]) == (300, 12)
    frames = frames_of("run/film.mp4", 66, 66)
    assert len(frames) == 300 and frames.max(axis=(1, 2, 3)).min() > 150
    probe = ["ffprobe", "-v", "error", "-of", "csv=p=0", "run/film.mp4", "-show_entries"]
    shown = subprocess.check_output([*probe, "stream=codec_name,pix_fmt,duration"], text=True)
    assert shown.strip() == "h264,yuv420p,12.000000"


@needs_ffmpeg
def test_the_frames_of_bodies_do_not_depend_on_the_ranks(cpu):
    steps = ("--softening", 0.1, "--dt", 0.1, "--steps", 2, "--snapshot-every", 0.1)
    cpu.run("nbody", "plummer:1500", *steps, "-o", "run")
    line = ("film", "run", "--frames", 7, "--turn", 90, "--centre", "density", "--pixels", 256)
    for ranks in (1, 3):
        cpu.run(*line, "-o", f"{ranks}.mkv", ranks=ranks)
    one, three = (frames_of(f"{ranks}.mkv", 256, 256) for ranks in (1, 3))
    assert len({frame.tobytes() for frame in one}) == 7
    np.testing.assert_array_equal(one, three)


@needs_ffmpeg
@pytest.mark.parametrize(
    "form, ranks", [("npy", 3), pytest.param("hdf5", 1, marks=pytest.mark.long)]
)
def test_a_field_s_frames_are_the_pictures_of_its_run(cpu, form, ranks):
    run_heat(cpu, "--pictures", "--pixels", 320, "--format", form)
    cpu.run("film", "run", "--pixels", 320, "--fps", 2, "-o", "f.mkv", ranks=ranks)
    pictures = [read_colours(f"run/snapshot_000{number}.png") for number in range(5)]
    np.testing.assert_array_equal(frames_of("f.mkv", 320, 240), np.repeat(pictures, 2, axis=0))


@needs_ffmpeg
@pytest.mark.parametrize(
    "camera, places",
    [
        pytest.param(
            ("--turn", 180, "--tilt", 0), [(0, 2), (-2, 0), (0, -2)], marks=pytest.mark.long
        ),
        pytest.param(
            ("--turn", 180, "--view", "xz"), [(1, 2), (1, 0), (1, -2)], marks=pytest.mark.long
        ),
        (("--turn", 180), [(0.87, 2), (-0.13, 0), (0.87, -2)]),
        (("--zoom", 1.69), [(0, 2), (0, 2.6), (0, 3.38)]),
    ],
)
def test_the_camera_turns_and_zooms(cpu, camera, places):
    run_one_body(cpu, [2, 0, 1])
    frame = ("--centre", "0,0,0", "--width", 8, "--pixels", 80, "--frames", 3)
    cpu.run("film", "run", *frame, *camera, "-o", "f.mkv")
    found = [spot(frame) for frame in frames_of("f.mkv", 80, 80)]
    wanted = [(39.5 - 10 * up, 39.5 + 10 * across) for up, across in places]
    np.testing.assert_allclose(found, wanted, atol=0.8)


@needs_ffmpeg
def test_the_camera_follows_or_warns_of_empty_frames(cpu):
    run_one_body(cpu, [0, 0, 0], [10, 0, 0])
    line = ("film", "run", "--width", 8, "--pixels", 32, "--frames", 3)
    assert "2 of the 3 frames are empty" in cpu.run(*line, "-o", "a.mkv", ranks=2).stderr
    assert "warning" not in cpu.run(*line, "--centre", "density", "-o", "b.mkv").stderr
    np.testing.assert_allclose([spot(frame) for frame in frames_of("b.mkv", 32, 32)], 16, atol=1)


@needs_ffmpeg
def test_a_wave_zooms_in_on_a_place_in_its_slice(cpu):
    u = np.zeros((8, 32, 32))
    u[2, 8:12, 20:24] = 1
    cpu.run("wave", saved("u", u), "--dx", 2, "--steps", 0, "--snapshot-every", 1, "-o", "run")
    camera = ("--centre", "4,19,43", "--zoom", 4, "--frames", 2, "--pixels", 32)
    cpu.run("film", "run", *camera, "-o", "f.mkv", ranks=2)
    first, last = frames_of("f.mkv", 32, 32)[..., 2] < 100
    np.testing.assert_array_equal(first, u[2])
    np.testing.assert_array_equal(last, np.kron(u[2, 6:14, 18:26], np.ones((4, 4))))


@needs_ffmpeg
@pytest.mark.parametrize("name", ["-a b;$(touch x)'%d.mp4", "pipe:1.mp4"])
def test_any_name_is_only_a_name(cpu, name):
    run_one_body(cpu, [0, 0, 0], folder="a run; 100%")
    before = set(os.listdir())
    cpu.run("film", "a run; 100%", "--pixels", 16, "--frames", 2, f"--output={name}")
    assert set(os.listdir()) - before == {name}
    assert len(frames_of(name, 16, 16)) == 2


def test_without_ffmpeg_one_message_says_what_to_do(cpu):
    run_heat(cpu)
    os.mkdir("empty")
    without = ("env", f"PATH={Path('empty').resolve()}")
    message = cpu.refusal("film", "run", "-o", "f.mp4", wrapper=without, ranks=2)
    assert "ffmpeg" in message and "install" in message


@needs_ffmpeg
def test_bad_input_is_refused_and_leaves_nothing(cpu):
    run_heat(cpu)
    run_one_body(cpu, [0, 0, 0], folder="bodies")
    os.mkdir("empty")
    Path("old.mp4").write_text("mine")
    for line, words in [
        (("nowhere",), "cannot read nowhere"),
        (("empty",), "--snapshot-every"),
        (("run", "--turn", 90), "holds a field"),
        (("run", "--zoom", 0.5), "1 or more"),
        (("run", "--centre", "500,1"), "within the field"),
        (("bodies", "--range", "0,1"), "holds particles"),
        (("bodies", "--types", 5), "no body has a type"),
    ]:
        assert words in cpu.refusal("film", *line, "-o", "f.mp4")
    assert "must end in .mp4" in cpu.refusal("film", "run", "-o", "f.gif")
    assert "--force" in cpu.refusal("film", "run", "-o", "old.mp4")


@needs_ffmpeg
def test_a_bad_snapshot_in_the_middle_leaves_no_film(cpu):
    run_heat(cpu)
    line = ("film", "run", "--range", "0,2", "--pixels", 32, "--quiet", "-o", "f.mp4")
    np.save("run/snapshot_0003.npy", np.zeros((4, 4)))
    assert "snapshot_0003.npy has the shape" in cpu.refusal(*line, ranks=2)
    os.truncate("run/snapshot_0002.npy", 500)
    assert "snapshot_0002.npy" in cpu.refusal(*line, ranks=2)


@needs_ffmpeg
def test_a_film_takes_the_run_s_picture_options(cpu):
    style = ("--view", "xz", "--centre", "density", "--pixels", 64)
    steps = ("--softening", 0.1, "--dt", 0.1, "--steps", 2, "--snapshot-every", 0.1)
    cpu.run("nbody", "plummer:300", *steps, "--pictures", *style, "-o", "styled")
    cpu.run("nbody", "plummer:300", *steps, "-o", "plain")
    said = cpu.run("film", "styled", "--frames", 3, "--pixels", 80, "-o", "a.mkv", ranks=3).stderr
    cpu.run("film", "plain", "--frames", 3, *style[:4], "--pixels", 80, "-o", "b.mkv")
    assert "taking --centre density --view xz from the run" in said
    np.testing.assert_array_equal(frames_of("a.mkv", 80, 80), frames_of("b.mkv", 80, 80))
