"""Video through map, against NumPy and SciPy. The inputs are written here, as Y4M."""

import json
import os
import select
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import ndimage

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not on PATH")

SOBEL = (
    "x = v[0,-1,1] + 2*v[0,0,1] + v[0,1,1] - v[0,-1,-1] - 2*v[0,0,-1] - v[0,1,-1];"
    "y = v[0,1,-1] + 2*v[0,1,0] + v[0,1,1] - v[0,-1,-1] - 2*v[0,-1,0] - v[0,-1,1];"
    "sqrt(x^2 + y^2)/4"
)


def sobel(frames):
    return np.array(
        [np.hypot(ndimage.sobel(f, 0), ndimage.sobel(f, 1)) / 4 for f in frames.astype(float)]
    )


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def y4m(frames, rate="25:1"):
    head = f"YUV4MPEG2 W{frames.shape[2]} H{frames.shape[1]} F{rate} Ip Cmono\n"
    return head.encode() + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames)


def save(name, frames, **how):
    Path(name).write_bytes(y4m(frames, **how))
    return frames


def ffmpeg(line, given=b""):
    command = ["ffmpeg", "-v", "error", *line.split()]
    return subprocess.run(command, input=given, capture_output=True, check=True, timeout=60).stdout


def decoded(name, shape, given=b""):
    pixels = "rgb24" if len(shape) == 4 else "gray"
    raw = ffmpeg(f"-i {name} -vsync passthrough -pix_fmt {pixels} -f rawvideo -", given)
    return np.frombuffer(raw, np.uint8).reshape(-1, *shape[1:])


def levels(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def assert_holds(name, right, given=b""):
    np.testing.assert_array_equal(decoded(name, right.shape, given), levels(right))


def piped(program, *arguments, given, ranks=1):
    command = program.command(arguments, ranks)
    return subprocess.run(
        command, env=program.environment(), input=given, capture_output=True, timeout=60
    )


def test_sobel_agrees_with_scipy_on_any_ranks(device):
    """It takes three rounds, and the last is short."""
    right = sobel(save("in.y4m", noise(70, 45, 67)))
    for ranks, threads in ((1, 3), (3, 1)):
        line = ("map", SOBEL, "v=in.y4m", "-o", f"{ranks}.mkv", "--verify", "--threads", threads)
        record = device.record(*line, ranks=ranks)
        assert record["result"]["shape"] == [70, 45, 67]
        assert record["result"]["clipped"] == (right >= 255.5).sum() > 0
        assert "were clipped" in record["warnings"][-1]
        assert record["verify"]["passed"]
        tiles = record["pipeline"]
        assert tiles["gpu_tiles"] == (0 if device.backend == "cpu" else tiles["tiles"])
    assert_holds("1.mkv", right)
    assert Path("1.mkv").read_bytes() == Path("3.mkv").read_bytes()


@pytest.mark.long
def test_sobel_on_1080p(device):
    right = sobel(save("in.y4m", noise(6, 1080, 1920)))
    device.run("map", SOBEL, "v=in.y4m", "-o", "out.mkv", ranks=2)
    assert_holds("out.mkv", right)


@pytest.mark.parametrize(
    ("boundary", "mode", "frames"),
    [
        ("insulated", "reflect", 64),
        ("insulated", "reflect", 2),
        pytest.param("insulated", "reflect", 1, marks=pytest.mark.long),
        pytest.param("nearest", "nearest", 101, marks=pytest.mark.long),
        ("zero", "constant", 97),
    ],
)
def test_neighbours_in_time(cpu, boundary, mode, frames):
    video = save("in.y4m", noise(frames, 5, 8)).astype(float)
    line = ("map", "(v[-3,0,0] + 2*v[2,0,0] + v)/4", "v=in.y4m", "--boundary", boundary)
    cpu.run(*line, "-o", "out.mkv", ranks=2)
    weights = np.array([1, 0, 0, 1, 0, 2, 0]) / 4
    assert_holds("out.mkv", ndimage.correlate1d(video, weights, 0, mode=mode))


def test_videos_arrays_and_indices_broadcast_into_an_array_or_statistics(cpu):
    a, b = save("a.y4m", noise(40, 6, 9)), save("b.y4m", noise(40, 6, 9, seed=1))
    mask = noise(6, 9) / 7
    with h5py.File("mask.h5", "w") as file:
        file["mask"] = mask
    line = ("map", "(a - b)*m + i0", "a=a.y4m", "b=b.y4m", "m=mask.h5")
    right = (a.astype(float) - b) * mask + np.arange(40)[:, None, None]
    cpu.run(*line, "-o", "out.npy", "--verify", ranks=2)
    np.testing.assert_array_equal(np.load("out.npy"), right)
    result = cpu.result(*line, "--first-frames", 35)
    assert (result["shape"], result["max"]) == ([35, 6, 9], right[:35].max())
    assert result["mean"] == pytest.approx(right[:35].mean(), rel=1e-12)


def test_colour(cpu):
    video = noise(3, 7, 5, 3)
    ffmpeg("-f rawvideo -pix_fmt rgb24 -s 5x7 -i - -c:v ffv1 in.mkv", video.tobytes())
    cpu.run("map", "v*(i3 + 1)/3", "v=in.mkv", "--colour", "-o", "out.mkv")
    assert_holds("out.mkv", video * np.arange(1.0, 4) / 3)


def test_an_mp4_plays_with_its_colours_and_has_the_same_bytes_on_any_ranks(cpu):
    line = ("map", "40 + 60*i3 + i0 + i1", "--shape", "40x21x33x3", "--fps", 12.5)
    cpu.run(*line, "-o", "1.mp4")
    cpu.run(*line, "-o", "3.mp4", ranks=3)
    assert Path("1.mp4").read_bytes() == Path("3.mp4").read_bytes()
    head = ffmpeg("-i 1.mp4 -f yuv4mpegpipe -").split(b"\n")[0]
    assert b"W34 H22 F25:2" in head
    assert b"C420" in head
    frame, row, _, colour = np.indices((40, 18, 30, 3))
    shown = decoded("1.mp4", (40, 22, 34, 3))[:, :18, :30]
    assert np.abs(shown - (40 + 60 * colour + frame + row)).mean() < 3


def test_frames_at_uneven_times_are_neither_repeated_nor_left_out(cpu):
    video = save("in.y4m", noise(12, 4, 6))
    ffmpeg("-i in.y4m -vf settb=1/1000,setpts=N*N*9 -enc_time_base 1/1000 -vsync 0 -c:v ffv1 a.mkv")
    cpu.run("map", "v", "v=a.mkv", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), video)


@pytest.mark.parametrize("kind", ["mp4", "mkv"])
def test_a_screen_recording_keeps_its_length_and_wide_pixels_their_shape(cpu, kind):
    """Of 91 frames at 30 a second, the first 31 and then each 15th are left."""
    chosen = "select=lt(n\\,30)+not(mod(n\\,15)),setsar=64/45"
    ffmpeg(f"-f lavfi -i testsrc=90x72:30 -frames 35 -vf {chosen} -vsync vfr in.{kind}")
    record = cpu.record("map", "v", f"v=in.{kind}", "-o", f"out.{kind}", ranks=2)
    assert record["options"]["fps"] == pytest.approx(34 / 3, rel=1e-3)
    assert "uneven times" in record["warnings"][0]
    assert b" A64:45 " in ffmpeg(f"-i out.{kind} -f yuv4mpegpipe -")[:60]
    record = cpu.record("map", "v", f"v=in.{kind}", "--first-frames", 20, "-o", "even.mkv")
    assert record["options"]["fps"] == 30 and not record["warnings"]


def test_a_cut_gif_is_refused(cpu):
    ffmpeg("-f lavfi -i testsrc2=160x120:30:1 in.gif")
    assert cpu.result("map", "v", "v=in.gif")["shape"][0] == 30
    os.truncate("in.gif", os.path.getsize("in.gif") * 6 // 10)
    assert "cut short" in cpu.refusal("map", "v", "v=in.gif")


@pytest.mark.long
@pytest.mark.parametrize("kind", ["mp4", "mov", "webm", "avi", "mpg", "ts", "flv", "ogv", "gif"])
def test_containers_are_known_by_their_content(cpu, kind):
    ffmpeg(f"-f lavfi -i testsrc=64x48:25:0.4 -pix_fmt yuv420p in.{kind}")
    Path(f"in.{kind}").rename("in")
    cpu.run("map", "v", "v=in", "-o", "out.npy")
    assert_holds("in", np.load("out.npy"))
    assert cpu.record("map", "v", "v=in", "-o", "out.mkv")["options"]["fps"] == 25


def test_from_pipe_to_pipe(cpu):
    video = noise(9, 6, 10)
    line = ("map", "abs(v - v[-1,0,0])", "v=-", "-o", "-")
    done = piped(cpu, *line, given=y4m(video, "30000:1001"), ranks=2)
    assert done.returncode == 0, done.stderr
    assert_holds("-", np.abs(np.diff(video.astype(int), axis=0, prepend=video[:1])), done.stdout)
    assert b"F30000:1001" in ffmpeg("-i - -f yuv4mpegpipe -", done.stdout)[:60]
    assert b"shape" not in done.stdout
    assert not os.listdir()


def test_frames_come_out_while_the_pipe_is_still_open(cpu):
    video = noise(12, 32, 32)
    command = cpu.command(["map", "255 - v", "v=-", "-o", "-"])
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=cpu.environment(), stdin=pipe, stdout=pipe) as job:
        os.write(job.stdin.fileno(), y4m(video))
        seen = b""
        while (255 - video[5]).tobytes() not in seen:
            assert select.select([job.stdout], [], [], 30)[0], "no frame came"
            more = os.read(job.stdout.fileno(), 1 << 16)
            assert more
            seen += more
        job.communicate(timeout=30)
    assert job.returncode == 0


def test_a_named_pipe_without_an_end(cpu):
    os.mkfifo("live.y4m")
    source = "-v quiet -f lavfi -i color=white:8x6 -pix_fmt gray -y live.y4m"
    with subprocess.Popen(["ffmpeg", "-nostdin", *source.split()]) as writer:
        try:
            result = cpu.result("map", "v", "v=live.y4m", "--first-frames", 5)
        finally:
            writer.kill()
    assert (result["shape"], result["min"]) == ([5, 6, 8], 255)


@pytest.mark.long
@pytest.mark.heavy
def test_memory_does_not_grow_with_the_length(cpu):
    peaks = []
    for frames in (100, 1000):
        ffmpeg(f"-f lavfi -i color=red:320x180 -frames {frames} -preset ultrafast {frames}.mp4")
        record = cpu.record("map", "v - v[-1,0,0]", f"v={frames}.mp4", "-o", f"out{frames}.mp4")
        peaks.append(record["peak_memory"]["max"])
    assert peaks[1] - peaks[0] < 900 * 320 * 180 / 10


def test_ffmpeg_sees_no_name(cpu):
    Path("bin").mkdir()
    spy = Path("bin/ffmpeg")
    spy.write_text(f'#!/bin/sh\necho "$@" >> lines\nexec {shutil.which("ffmpeg")} "$@"\n')
    spy.chmod(0o755)
    name = "-i concat:odd|$(touch made);%d"
    video = save(f"{name}.y4m", noise(2, 4, 4))
    path = {"PATH": f"{spy.parent.resolve()}:{os.environ['PATH']}"}
    cpu.run("map", "v", f"v={name}.y4m", f"--output={name}.mkv", env=path)
    lines = Path("lines").read_text()
    assert lines.count("\n") == 2
    assert "odd" not in lines
    assert sorted(os.listdir()) == [f"{name}.mkv", f"{name}.y4m", "bin", "lines"]
    Path(f"{name}.mkv").rename("out.mkv")
    assert_holds("out.mkv", video)


def test_playlists_are_not_followed(cpu):
    save("other.y4m", noise(2, 4, 4))
    playlist = "ffconcat version 1.0\nfile other.y4m\n"
    Path("list.mp4").write_text(playlist)
    assert len(decoded("list.mp4", (2, 4, 4))) == 2  # as ffmpeg would by itself
    assert "playlists are not followed" in cpu.refusal("map", "v", "v=list.mp4")
    Path("list").write_text(playlist)
    cpu.refusal("map", "v", "v=list", "-o", "out.mp4")


def test_without_ffmpeg(cpu):
    save("in.y4m", noise(2, 4, 4))
    Path("bin").mkdir()
    for tool in ("orted", "prted", "ssh"):
        if found := shutil.which(tool):
            Path("bin", tool).symlink_to(found)
    for line in (("v", "v=in.y4m"), ("i0", "--shape", "2x4x4", "-o", "out.mp4")):
        message = cpu.refusal("map", *line, env={"PATH": Path("bin").resolve()})
        assert "not on the PATH; install it" in message


@pytest.mark.parametrize(
    "making",
    [
        "-c:v ffv1 -f matroska",
        "-f mp4",
        pytest.param("-g 5 -movflags +faststart -f mp4", marks=pytest.mark.long),
        pytest.param("-c:v mjpeg -f avi", marks=pytest.mark.long),
        "-f yuv4mpegpipe",
    ],
)
def test_a_cut_video(cpu, making):
    save("in.y4m", noise(50, 48, 64))
    ffmpeg(f"-i in.y4m {making} cut")
    os.truncate("cut", os.path.getsize("cut") * 7 // 9)
    message = cpu.refusal("map", "v", "v=cut", "-o", "out.mp4", ranks=2)
    assert "cut is cut short" in message
    assert "copy it again" in message
    if making != "-f mp4":
        whole = int(message.split("--first-frames ")[1])
        assert 25 < whole < 50
        assert cpu.result("map", "v", "v=cut", "--first-frames", whole)["shape"][0] == whole


def test_an_encoder_that_fails_leaves_nothing(cpu):
    Path("bin").mkdir()
    Path("bin/ffmpeg").write_text("#!/bin/sh\necho \"Unknown encoder 'libx264'\" >&2\nexit 1\n")
    Path("bin/ffmpeg").chmod(0o755)
    path = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}
    done = cpu.run("map", "i0", "--shape", "99x400x400", "-o", "a.mp4", env=path, ranks=2, code=1)
    assert done.stderr.count("error: ") == 1
    assert "or write a .mkv" in done.stderr
    assert os.listdir() == ["bin"]


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("map v-w v=a.y4m w=short.y4m -o o.mkv", "one length, as --first-frames 3 does"),
        ("map v v=short.y4m --shape 9x1x1", "fewer than the result's 9"),
        ("map v[1,0,0] v=a.y4m --boundary periodic", "choose another --boundary"),
        ("map v v=a.y4m --shape 2x1x1x1", "must be the result's first axis"),
        ("map v[9999999,0,0] v=a.y4m --memory 100M", "memory"),
        ("map i0 --shape 4x4 -o o.mp4", "(frames, rows, columns)"),
        ("map i0 --shape 4x4 --colour", "there is none"),
        ("map v v=a.y4m -o o.avi", "written as .mp4"),
        ("map v v=a.y4m -o - --profile", "--record"),
        ("reduce a.y4m", "only map reads"),
    ],
)
def test_refusals(cpu, line, remedy):
    save("a.y4m", noise(40, 4, 4))
    save("short.y4m", noise(3, 4, 4))
    assert remedy in cpu.refusal(*line.split())


def test_a_queue_has_no_standard_output(cpu):
    message = cpu.refusal("submit", "queue", "--", "map", "i0", "--shape", "2x4x4", "-o", "-")
    assert "name a file in -o" in message


def test_refusals_of_a_pipe(cpu):
    for line, remedy in (
        ("map v v=- -o o.npy", "--first-frames"),
        ("map v-w v=- w=-", "only once"),
        ("reduce -", "only map reads"),
    ):
        done = piped(cpu, *line.split(), "--json", given=y4m(noise(3, 4, 4)))
        assert done.returncode == 2
        assert remedy in json.loads(done.stdout)["error"]
