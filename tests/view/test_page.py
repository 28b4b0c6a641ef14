"""The page in headless Chromium. Each test leaves screenshots in its folder."""

import base64
import re
from pathlib import Path

import numpy as np
import pytest
from browser import chromium

from support.live import ENDLESS, MARKUP, frames, watching, write_frames
from support.runs import running, wait_for
from support.service import TRIVIAL, drain, submit

pytestmark = pytest.mark.long

SHORT = ("nbody", "plummer:500", "--softening", 0.05, "--dt", 0.01, "--steps", 3)
PIXELS = """new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => {
    const copy = new OffscreenCanvas(160, 100).getContext("2d");
    copy.drawImage(document.querySelector("canvas"), 0, 0, 160, 100);
    done(btoa(String.fromCharCode(...copy.getImageData(0, 0, 160, 100).data)));
})))"""


@pytest.fixture
def browser():
    with chromium() as started:
        yield started
        started.value("0")
        assert started.errors == []


def pixels(browser):
    data = base64.b64decode(browser.value(PIXELS))
    return np.frombuffer(data, np.uint8).reshape(100, 160, 4)[..., :3].astype(int)


def shown_step(browser):
    found = re.search(r"step (\d+)", browser.text(".caption"))
    return int(found[1]) if found else -1


def open_report(browser, program, *folders):
    program.run("report", *folders, "-o", "page.html", "--force")
    browser.open(Path("page.html").resolve().as_uri())
    browser.wait(browser.drawn)


def drag(browser, steps):
    mouse = {"y": 400, "button": "left", "buttons": 1}
    browser.call("Input.dispatchMouseEvent", type="mousePressed", x=400, **mouse)
    for step in range(1, steps + 1):
        browser.call("Input.dispatchMouseEvent", type="mouseMoved", x=400 + 30 * step, **mouse)
    browser.call("Input.dispatchMouseEvent", type="mouseReleased", x=400 + 30 * steps, **mouse)


def test_it_follows_a_run_through_a_kill_and_a_resume(cpu, browser):
    with running(cpu, *ENDLESS) as run:
        wait_for(run, frames)
        with watching() as site:
            browser.open(site.address)
            browser.wait(lambda: shown_step(browser) > 0)
            first, picture = shown_step(browser), pixels(browser)
            browser.wait(lambda: shown_step(browser) > first)
            assert re.fullmatch(r"Running\. At step .* left\.", browser.text(".status"))
            assert browser.drawn() == 600 and (pixels(browser) != picture).any()
            run.kill()
            browser.wait(lambda: "killed" in browser.text(".status"))
            browser.screenshot("killed.png")
            last = frames()[-1]["step"]
            with running(cpu, *ENDLESS, "--resume"):
                browser.wait(lambda: shown_step(browser) > last)
                assert browser.text(".status").startswith("Running")
                assert "Energy error" in browser.value("document.querySelector('svg').textContent")
                browser.screenshot("resumed.png")
                browser.slide(".time", 0)
                browser.wait(lambda: shown_step(browser) == 0)
                Path("run/stop").touch()
                browser.wait(lambda: "Stopped" in browser.text(".status"))
            assert shown_step(browser) == 0
            assert all(url.startswith((site.address, "data:")) for url in browser.requests)
            browser.open("about:blank")


def test_a_report_shows_a_surface_and_needs_no_network(cpu, browser):
    y, x = np.mgrid[-1:1:300j, -1.5:1.5:450j]
    np.save("u.npy", np.exp(-60 * ((x - 0.4) ** 2 + y**2)))
    cpu.run("wave", "u.npy", "--until", 110, "-o", "run")
    open_report(browser, cpu, "run")
    last = pixels(browser)
    red, blue = last[..., 0] - last[..., 2], last[..., 2] - last[..., 0]
    assert (red > 60).sum() > 50 and (blue > 40).sum() > 50
    browser.screenshot("surface.png")
    assert browser.value("document.querySelector('.slices').offsetHeight") == 0
    browser.slide(".time", 0)
    browser.wait(lambda: shown_step(browser) == 0)
    assert (pixels(browser) != last).any()
    browser.value("document.querySelector('.play').click()")
    browser.wait(lambda: browser.text(".play") == "Play" and shown_step(browser) > 0)
    assert (pixels(browser) == last).all()
    assert [url for url in browser.requests if not url.startswith(("file:", "data:"))] == []


def test_slices_move_through_a_volume(cpu, browser):
    field = np.zeros((40, 50, 60))
    field[30:36, 5:45, 5:55] = 1
    np.save("u.npy", field)
    cpu.run("heat", "u.npy", "--steps", 2, "-o", "run")
    open_report(browser, cpu, "run")

    def hot():
        return (pixels(browser)[..., 0] > 180).sum()

    beside = hot()
    browser.slide(".slices input", 0.82)
    assert hot() > 1.5 * beside > 0
    browser.screenshot("slices.png")


def test_a_million_points_thin_out_while_the_camera_moves(cpu, browser):
    cpu.run(*SHORT, "-o", "run")
    random = np.random.default_rng(1)
    points = random.normal(size=(10**6, 4)) * random.lognormal(0, 0.5, (10**6, 1))
    points[:, 2] *= 0.1
    points[:, 3] = np.hypot(points[:, 0], points[:, 1])
    many = {"total": 10**6, "bytes": 16 * 10**6, "values": points.astype("<f4")}
    write_frames("run", [frames()[0] | many])
    with watching() as site:
        browser.open(site.address)
        browser.wait(lambda: browser.drawn() == 10**6)
        before = pixels(browser)
        browser.screenshot("million.png")
        browser.value("""window.counts = []; const canvas = document.querySelector("canvas");
            new MutationObserver(() => counts.push(+canvas.dataset.drawn))
                .observe(canvas, {attributes: true})""")
        drag(browser, 5)
        browser.wait(lambda: browser.value("counts[0] <= 1e5 && counts.at(-1) == 1e6"))
        turned = pixels(browser)
        assert (turned != before).any()
        browser.call("Input.dispatchKeyEvent", type="keyDown", code="KeyW", key="w")
        browser.wait(lambda: browser.drawn() == 10**6 and (pixels(browser) != turned).any())
        browser.open("about:blank")


def test_markup_stays_text(cpu, browser):
    def assert_text(selector):
        browser.wait(lambda: MARKUP in browser.text(selector))
        assert browser.value("[document.images.length, document.scripts.length]") == [0, 1]

    cpu.run(*SHORT, "-o", MARKUP)
    Path(MARKUP, "record.json").unlink()
    write_frames(MARKUP, [frames(MARKUP)[0] | {"warnings": [MARKUP], "total": MARKUP}])
    open_report(browser, cpu, MARKUP)
    assert_text("h2")
    assert_text(".caption")
    submit(*TRIVIAL, options=("--name", MARKUP))
    drain()
    submit(*TRIVIAL)
    for folder, selector in ((MARKUP, ".warnings"), ("Q", ".queue")):
        with watching(folder) as site:
            browser.open(site.address)
            assert_text(selector)
            assert browser.value("document.title") == folder
            browser.screenshot(f"{selector[1:]}.png")
            browser.open("about:blank")


def test_without_webgl_it_says_what_to_do_and_shows_the_rest(cpu):
    cpu.run(*SHORT, "-o", "run")
    with chromium("--disable-3d-apis") as browser, watching() as site:
        browser.open(site.address)
        browser.wait(lambda: "no WebGL 2" in browser.text(".trouble"))
        assert browser.text(".status") == "Finished."
        assert browser.value("!!document.querySelector('polyline')") and browser.errors == []
        site.process.terminate()
        browser.wait(lambda: "start it again" in browser.text(".status"))
