"""The tutorial's commands give what it says, and the manual's links lead somewhere."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.program import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"]


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_the_tutorial(cpu):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    results = {}
    for line in "".join(blocks).splitlines():
        ranks, words = re.fullmatch(r"(?:mpirun -np (\d) )?distcompute (.*)", line).groups()
        words = shlex.split(words)
        record = json.loads(cpu.run(*words, "--json", ranks=int(ranks or 1)).stdout)
        assert record["warnings"] == [], line
        results[words[0]] = record["result"]
    assert results["nbody"]["energy_error_max"] < 3e-4 and results["--resume"]["time"] == 16
    assert 1.1 < results["profile"]["bound_mass"] < 1.3
    assert results["fit"]["parameters"]["k"] == pytest.approx(2 * np.pi**2, abs=0.005)
    assert Path("passage.mp4").stat().st_size and "<canvas" in Path("passage.html").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_to_every_page():
    reached = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
            if page == ROOT / "README.md":
                reached.add(target)
    assert set(PAGES) - reached == {ROOT / "README.md"}
