"""What `watch` serves and refuses, and what `report` takes from a run's samples."""

import base64
import html
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.live import ENDLESS, MARKUP, frames, watching, write_frames
from support.program import BUILD, FIXTURES, folder_state
from support.runs import LIVE, energy_table, running, wait_for
from support.service import TRIVIAL, drain, submit


@pytest.fixture
def run(cpu):
    cpu.run("nbody", "plummer:50", "--softening", 0.05, "--dt", 0.01, "--steps", 3, "-o", "run")


def stored_frames(program, *folders):
    program.run("report", *folders, "-o", "page.html", "--force")
    found = re.findall('<data hidden value="(.*)">(.*)</data>', Path("page.html").read_text())
    return [(json.loads(html.unescape(header)), base64.b64decode(text)) for header, text in found]


def test_it_serves_a_run_and_changes_nothing(run):
    before = folder_state()
    with watching() as site:
        tunnel = site.process.stdout.readline()
        assert f"ssh -N -L {site.port}:127.0.0.1:{site.port} " in tunnel
        state = site.state()
        assert state["status"] == "ok" and len(state["frames"]) == len(frames()) > 1
        for listed, frame in zip(state["frames"], frames(), strict=True):
            assert site.get(f"frame/{listed['id']}") == (200, frame["values"].tobytes())
        assert site.get("frame/7") == (204, b"")
        assert state["curves"][0]["points"] == [
            [row["time"], row["energy_error"]] for row in energy_table()
        ]
        assert f" 0100007F:{site.port:04X} 00000000:0000 0A " in Path("/proc/net/tcp").read_text()
        site.process.send_signal(signal.SIGINT)
        assert site.process.wait(30) == 0
    assert folder_state() == before


def test_it_tells_a_live_run_from_a_killed_one(cpu):
    with running(cpu, *ENDLESS) as process:
        wait_for(process, frames)
        with watching() as site:
            assert site.state()["status"] == "running"
            process.kill()
            process.wait()
            assert site.state()["status"] == "killed"
            shutil.rmtree("run")
            assert "cannot read run" in site.state()["error"]
            cpu.run("heat", "random:4x4", "--steps", 1, "-o", "run")
            assert [curve["title"][:3] for curve in site.state()["curves"]] == ["Sum", "Lar"]


def test_the_token_the_host_the_method_and_the_path_are_checked(run):
    Path("outside").write_text("private")
    with watching() as site, watching() as other:
        almost = site.token[:-1] + "01"[site.token[-1] == "0"]
        for token in ("", other.token, almost, site.token[:-1], site.token + "0"):
            assert {site.request(f"/{token}/{name}")[0] for name in ("", "state")} == {403}
        assert site.request("/")[0] == site.request("/state")[0] == 403
        for host in ("foreign.test", "localhost.foreign.test", "localhost:1@foreign.test", ""):
            assert site.get("state", Host=host)[0] == 403
        for host in ("localhost:9000", "127.0.0.1", "[::1]:80"):
            assert site.get("state", Host=host)[0] == 200
        assert {site.get("state", method=method)[0] for method in ("PUT", "DELETE")} == {405}
        for path in ("../outside", "%2e%2e%2foutside", "frame/../../outside", "record.json"):
            assert site.get(path)[0] == 404
        assert site.get(str(Path("outside").resolve()))[0] == 404


@pytest.mark.parametrize(
    "make", [os.symlink, lambda _, path: os.mkfifo(path)], ids=["link", "fifo"]
)
def test_only_the_folders_own_plain_files_are_read(run, make):
    identity = frames()[0]["id"]
    for name in (LIVE, "record.json", "energy.csv"):
        with watching() as site:
            if name == "energy.csv":
                Path("run/record.json").unlink()
                shutil.copy("record.json", "run")
            assert site.state()["status"] == "ok" and site.state()["curves"]
            make(Path("run", name).rename(name).resolve(), Path("run", name))
            state = site.state()
            assert not state["frames"] and site.get(f"frame/{identity}")[0] == 204
            assert (state["status"] == "ok") == (name != "record.json")
            assert bool(state["curves"]) == (name == LIVE)


def test_it_lists_a_queue():
    submit(*TRIVIAL, options=("--name", MARKUP))
    with watching("Q") as site:
        (job,) = site.state()["queue"]["jobs"]
        assert (job["name"], job["state"]) == (MARKUP, "queued")
        drain()
        assert site.state()["queue"]["jobs"][0]["state"] == "done"
        Path("Q/done").symlink_to(Path("Q/done").rename("elsewhere").resolve())
        assert "is a link" in site.state()["error"] and not site.state()["queue"]


def test_markup_in_a_name_or_a_header_stays_text(cpu, run):
    Path("run").rename(MARKUP)
    write_frames(MARKUP, [frames(MARKUP)[0] | {"warnings": [MARKUP]}])
    assert stored_frames(cpu, MARKUP)[0][0]["warnings"] == [MARKUP]
    with watching(MARKUP) as site:
        for page in (site.get("")[1].decode(), Path("page.html").read_text()):
            assert "<img" not in page and page.count("<script") == 1
            assert MARKUP in html.unescape(page)


def test_bad_input(cpu, run):
    Path("empty").mkdir()
    assert "cannot read missing" in cpu.refusal("watch", "missing")
    assert "Not a directory" in cpu.refusal("watch", "run/energy.csv")
    assert "holds no run" in cpu.refusal("watch", "empty")
    assert "without a launcher" in cpu.refusal("watch", "run", ranks=2)
    with watching() as site:
        message = cpu.refusal("watch", "run", "--port", site.port)
        assert f"port {site.port}: Address already in use; give another --port" in message
    with watching("run", "--port", site.port) as again:
        assert again.port == site.port
    command = [shutil.copy(BUILD / "distcompute", "./bare"), "watch", "run"]
    done = subprocess.run(command, env=cpu.environment(), capture_output=True, timeout=60)
    assert done.returncode == 2 and b"install libmicrohttpd-dev" in done.stderr
    Path("run", LIVE).write_text("distcompute live 2\n")
    assert "later release" in cpu.refusal("watch", "run")
    assert "later release" in cpu.run("report", "run", "-o", "page.html").stderr


def test_version_1_opens_however_it_is_cut():
    whole = (FIXTURES / "live_v1.bin").read_bytes()
    Path("run").mkdir()
    Path("run", LIVE).write_bytes(whole)
    with watching() as site:
        first, last = site.state()["frames"]
        assert (first["shape"], last["step"]) == ([3, 4], 2)
        assert site.get(f"frame/{first['id']}")[1] == np.arange(12, dtype="<f4").tobytes()
        for length in range(0, len(whole), 7):
            Path("run", LIVE).write_bytes(whole[:length])
            assert len(site.state()["frames"]) == (length >= whole.rindex(b'{"kind"'))
        for size in (b"-48", b"1e99", b"9223372036854775807", b'"48"'):
            Path("run", LIVE).write_bytes(whole.replace(b'"bytes":48', b'"bytes":' + size))
            assert site.state()["frames"] == []


def test_a_report_holds_the_frames_that_fit(cpu, run):
    stored = [values for _, values in stored_frames(cpu, "run")]
    assert stored == [frame["values"].tobytes() for frame in frames()]
    large = frames()[0] | {"bytes": 5 << 20, "values": np.zeros(5 << 18, "<f4")}
    write_frames("run", [large | {"step": step} for step in range(5)])
    assert [header["step"] for header, _ in stored_frames(cpu, "run")] == [0, 2, 4]
    assert "holds 3 of the run's 5 frames" in Path("page.html").read_text()


@pytest.mark.parametrize("orbit", ["", "--external point:M=1e4 --shift 50,0,0 --boost 0,14,0"])
def test_a_cluster_on_an_orbit_shows_its_internal_error(cpu, orbit):
    cpu.run(*f"nbody plummer:50 --softening 0.1 --dt 0.01 --steps 9 {orbit} -o run".split())
    cpu.run("report", "run", "-o", "run.html")
    with watching() as site:
        assert len(site.state()["curves"]) == 1 + bool(orbit)
    assert ("Internal energy error" in Path("run.html").read_text()) == bool(orbit)
