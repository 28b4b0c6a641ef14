from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies
from support.formats import read_png, write_text


def two_clumps():
    """A light one of type 2 up and to the right of one that is ten times as heavy."""
    shape = np.random.default_rng(0).uniform(-0.5, 0.5, (20000, 3))
    position = np.r_[shape + np.array([-2, -1, 1]), shape + np.array([2, 1, -1])]
    bodies = Bodies(np.repeat([1, 0.1], 20000), position, 0 * position)
    bodies.type[20000:] = 2
    return bodies


@pytest.mark.parametrize("view, heavy, light", [("xy", 40, 24), ("xz", 24, 40)])
def test_levels_are_the_log_of_the_surface_density(cpu, view, heavy, light):
    options = ("--width", 8, "--pixels", 64, "--view", view, "-o", "p.png")
    cpu.run("render", write_text("in.txt", two_clumps()), *options, ranks=3)
    levels, _ = read_png("p.png")
    assert levels.shape == (64, 64) and levels[32, 32] == 0
    step = levels[heavy - 2 : heavy + 2, 14:18].mean() - levels[light - 2 : light + 2, 46:50].mean()
    assert step == pytest.approx(255 / 4, abs=2)


def test_lightness_rises_evenly(cpu):
    cpu.run("render", "plummer:100", "--pixels", 16, "-o", "p.png")
    colours = read_png("p.png")[1] / 255
    linear = np.where(colours < 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    lightness = 116 * np.cbrt(linear @ [0.2126, 0.7152, 0.0722]) - 16
    steps = np.diff(lightness[16::16])
    assert steps.min() > 0.7 * steps.max() > 0


def test_types_choose_the_bodies_and_the_frame(cpu):
    source = write_text("in.txt", two_clumps())
    assert cpu.result("render", source, "--types", 2, "-o", "a.png")["width"] < 2
    assert cpu.result("render", source, "-o", "b.png")["width"] > 5
    assert "must end in .png" in cpu.refusal("render", source, "-o", "c.jpg")


def test_a_few_bodies_are_framed_about_their_centre_of_mass(cpu):
    bodies = Bodies([1, 1e-6, 1e-6], [[0, 0, 0], [1, 0, 0], [5, 0, 0]], np.zeros((3, 3)))
    width = cpu.result("render", write_text("in.txt", bodies), "--pixels", 140, "-o", "p.png")[
        "width"
    ]
    levels = read_png("p.png")[0]
    assert width == pytest.approx(14, 1e-3)
    assert levels[70, 69] > 240 and levels[70, 119] > 100 and levels[70, 20] == 0


def test_the_frame_stays_fixed_over_a_run(cpu):
    bodies = two_clumps()[:2000]
    bodies.velocity[:, 0] = 2
    options = ("--G", 1e-20, "--softening", 1, "--dt", 1, "--steps", 1, "--snapshot-every", 1)
    options += ("--pictures", "--width", 8, "--pixels", 64, "-o", "run")
    cpu.run("nbody", write_text("in.txt", bodies), *options, ranks=2)
    before, after = (read_png(f"run/snapshot_000{number}.png")[0] for number in (0, 1))
    assert before[32, 32] > 200
    np.testing.assert_array_equal(after[24:40, 44:52], before[24:40, 28:36])
    assert Path("run/final.png").read_bytes() == Path("run/snapshot_0001.png").read_bytes()
