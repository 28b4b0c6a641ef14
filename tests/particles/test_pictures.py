from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies
from support.formats import read_colours, read_legend, read_png, write_text
from support.runs import assert_same_results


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


def sheet(side):
    """A lattice with a mass of 3 on each unit of area, from -10 to 10."""
    x, y = np.meshgrid(*2 * [(np.arange(side) + 0.5) * 20 / side - 10])
    position = np.c_[x.ravel(), y.ravel(), np.zeros(side**2)]
    return Bodies(np.full(side**2, 1200 / side**2), position, 0 * position)


def test_an_even_sheet_is_as_bright_at_the_edge_as_in_the_middle(cpu):
    options = ("--width", 8, "--pixels", 160, "--bare", "-o", "p.png")
    cpu.run("render", write_text("in.txt", sheet(100)), *options, ranks=2)
    levels = read_png("p.png")[0]
    assert levels.min() >= 253


def test_the_legend_is_true_and_changes_nothing_above_it(cpu):
    options = (write_text("in.txt", sheet(100)), "--width", 16, "--pixels", 640)
    cpu.run("render", *options, "-o", "p.png")
    cpu.run("render", *options, "--bare", "-o", "bare.png")
    colours, bare = read_colours("p.png"), read_colours("bare.png")
    assert colours.shape == bare.shape == (640, 640, 3)
    np.testing.assert_array_equal(colours[:580], bare[:580])
    scale_bar, ticks = read_legend("p.png")
    assert scale_bar == 640 * 2 / 16
    decades = np.log10([1e-3, 1e-2, 0.1, 1])
    assert ticks == pytest.approx(1 + (decades - np.log10(3)) / 4, abs=0.01)


def test_the_legend_shows_the_time(cpu):
    options = ("--G", 1e-30, "--softening", 1, "--dt", 1, "--steps", 1, "--snapshot-every", 1)
    cpu.run("nbody", write_text("in.txt", sheet(10)), *options, "--pictures", "-o", "run")
    before, after = (read_colours(f"run/snapshot_000{number}.png") for number in (0, 1))
    rows, columns, _ = np.nonzero(before != after)
    assert len(rows) and rows.min() > 736 and columns.max() < 200


def test_centre_places_the_frame(cpu):
    source, options = write_text("in.txt", two_clumps()), ("--width", 4, "--pixels", 64)
    cpu.run("render", source, *options, "--centre", "1,2,0", "-o", "p.png")
    lit = np.argwhere(read_png("p.png")[0] > 230)
    assert lit.mean(axis=0) == pytest.approx([47.5, 47.5], abs=0.5)
    for types, centre in (("1,2", [-2, -1, 1]), ("2", [2, 1, -1])):
        line = ("--centre", "density", "--types", types, "-o", f"{types}.png")
        found = cpu.result("render", source, *options, *line, ranks=3)["centre"]
        assert found == pytest.approx(centre, abs=0.1)
    assert "or density" in cpu.refusal("render", source, "--centre", "1,2", "-o", "q.png")


FAST_CLUSTER = ("nbody", "plummer:1000", "--boost", "100,0,0", "--softening", 0.1, "--dt", 0.05)
FAST_CLUSTER += ("--snapshot-every", 0.1, "--pictures")


def test_the_frame_follows_the_density_centre_also_after_a_resume(cpu):
    line = (*FAST_CLUSTER, "--pixels", 300, "--centre", "density")
    assert not cpu.record(*line, "--steps", 4, "-o", "unbroken")["warnings"]
    cpu.run(*line, "--steps", 2, "-o", "run", ranks=3)
    cpu.run(*line, "--steps", 4, "--resume", "-o", "run", ranks=2)
    assert_same_results("run", "unbroken")
    bright = np.argwhere(read_colours("run/final.png")[:250, :, 1] > 200)
    assert bright.mean(axis=0) == pytest.approx([150, 150], abs=12)


def test_an_empty_frame_gets_one_warning(cpu):
    line = (*FAST_CLUSTER, "--pixels", 16, "--steps", 8, "--width", 1, "-o", "run")
    (warning,) = cpu.record(*line, ranks=2)["warnings"]
    assert "is empty" in warning and "--centre density" in warning
    far = ("--centre", "1e3,0,0", "--width", 1, "-o", "p.png")
    assert "is empty" in cpu.run("render", "plummer:100", *far).stderr
