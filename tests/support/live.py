"""A run's live samples, read by their description in docs/watch.md, and `watch` itself."""

import contextlib
import http.client
import json
import re
from pathlib import Path

import numpy as np

from support.program import Program
from support.runs import LIVE, running

ENDLESS = ("nbody", "plummer:600", "--softening", 0.05, "--dt", 0.001, "--steps", 10**8)
ENDLESS += ("--checkpoint-every", "0.3s", "--threads", 1, "-o", "run")
MARKUP = "<img src=x onerror=\"document.title='ran'\"><script>'&amp;"


def frames(folder="run"):
    """The headers of the whole frames, each with its `values`."""
    found = []
    with contextlib.suppress(FileNotFoundError), Path(folder, LIVE).open("rb") as file:
        assert file.readline() == b"distcompute live 1\n"
        while (line := file.readline()).endswith(b"\n"):
            header = json.loads(line)
            if len(data := file.read(header["bytes"])) == header["bytes"]:
                values = np.frombuffer(data, "<f4").reshape(header.get("shape", (-1, 4)))
                found.append(header | {"values": values})
    return found


def write_frames(folder, written):
    with Path(folder, LIVE).open("wb") as file:
        file.write(b"distcompute live 1\n")
        for frame in written:
            header = {key: value for key, value in frame.items() if key != "values"}
            file.write(json.dumps(header).encode() + b"\n" + frame["values"].tobytes())


class Site:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        parts = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/([0-9a-f]{32})/", self.address)
        assert parts, process.stderr.read()
        self.port, self.token = int(parts[1]), parts[2]

    def request(self, path, method="GET", **headers):
        """The status and the body. The path goes out as it is."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 30)) as link:
            link.request(method, path, headers=headers)
            reply = link.getresponse()
            return reply.status, reply.read()

    def get(self, name, **how):
        return self.request(f"/{self.token}/{name}", **how)

    def state(self):
        return json.loads(self.get("state")[1])


@contextlib.contextmanager
def watching(folder="run", *options):
    with running(Program("cpu"), "watch", folder, *options) as process:
        yield Site(process)
