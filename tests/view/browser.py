"""Headless Chromium, driven by its DevTools protocol through a pair of pipes."""

import base64
import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

# Chromium reads commands from descriptor 3, and replies on 4. It can look up no name.
LAUNCH = ("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh")
FLAGS = (
    *("--headless", "--no-sandbox", "--remote-debugging-pipe", "--user-data-dir=profile"),
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--window-size=1100,1100"),
    *("--disable-background-networking", "--disable-component-update", "--no-first-run"),
    *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
    "--disable-dev-shm-usage",
)
PATIENCE = 90


class Browser:
    def __init__(self, process):
        self.process, self.unread, self.calls, self.session = process, b"", 0, {}
        self.errors, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Log", "Runtime", "Network", "Page"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event, about = message.get("method"), message.get("params")
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
            self.errors.append(about)
        # WebGL's errors are warnings. The driver also remarks on the tests' reading of pixels.
        elif event == "Log.entryAdded" and "GPU stall" not in about["entry"]["text"]:
            self.errors.append(about["entry"])
        elif event == "Network.requestWillBeSent":
            self.requests.append(about["request"]["url"])
        return message

    def call(self, method, **parameters):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def value(self, script):
        how = {"returnByValue": True, "awaitPromise": True}
        result = self.call("Runtime.evaluate", expression=script, **how)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def open(self, address):
        self.call("Page.navigate", url=address)

    def text(self, selector):
        return self.value(f"document.querySelector({selector!r})?.innerText") or ""

    def drawn(self):
        return int(self.value("document.querySelector('canvas')?.dataset.drawn") or 0)

    def wait(self, condition):
        end = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < end, (self.text("body"), self.errors)
            time.sleep(0.05)

    def slide(self, selector, to):
        self.value(
            f"{{const input = document.querySelector({selector!r}); input.value = {to};"
            "input.dispatchEvent(new Event('input'))}"
        )

    def screenshot(self, name):
        Path(name).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def chromium(*flags):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on PATH")
    with subprocess.Popen(
        [*LAUNCH, program, *FLAGS, *flags],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        # A socket's path in pytest's folders would be too long.
        env=os.environ | {"HOME": str(Path.cwd()), "TMPDIR": "."},
        start_new_session=True,
    ) as process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
