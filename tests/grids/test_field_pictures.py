"""The pictures of heat and waves, and the plot of their traces."""

from pathlib import Path

import numpy as np
import pytest

from support.fields import saved
from support.formats import read_colours, read_legend, read_png
from support.runs import assert_same_results

HEAT = ("heat", "zeros:16x32", "--source", 1, "--boundary", "insulated", "--dt", 0.125)
SHOT = ("wave", "zeros:60x80", "--source-at", "30,40", "--wavelet", "ricker:f=0.08", "--dt", 0.1)


def test_one_scale_spans_a_run_that_warms(cpu):
    line = ("--until", 3.5, "--snapshot-every", 1, "--pictures", "--pixels", 32)
    cpu.run(*HEAT, *line, "-o", "run", ranks=2)
    names = [f"snapshot_000{number}" for number in range(4)] + ["final"]
    levels = [np.unique(read_png(f"run/{name}.png")[0]).item() for name in names]
    assert levels == [round(255 * time / 3.5) for time in (0, 1, 2, 3, 3.5)]


@pytest.mark.long
def test_a_picture_of_the_user_s_is_not_drawn_again(cpu):
    line = (*HEAT, "--snapshot-every", 1, "-o", "run")
    cpu.run(*line, "--until", 1)
    Path("run/snapshot_0000.png").write_text("mine")
    cpu.run(*line, "--until", 3, "--resume", "--pictures", "--pixels", 32)
    assert Path("run/snapshot_0000.png").read_text() == "mine"
    assert read_png("run/snapshot_0002.png")[0].max() == 170


@pytest.mark.parametrize("form", ["npy", pytest.param("hdf5", marks=pytest.mark.long)])
def test_pictures_and_traces_survive_a_resume_on_other_ranks(cpu, form):
    receivers = saved("r", np.array([[10.0, x] for x in range(5, 75, 5 if form == "npy" else 30)]))
    line = (*SHOT, "--snapshot-every", 10, "--receivers", receivers, "--pictures", "--pixels", 400)
    line += ("--format", form)
    cpu.run(*line, "--until", 45, "-o", "unbroken")
    cpu.run(*line, "--until", 20, "-o", "run", ranks=2)
    cpu.run(*line, "--until", 45, "--resume", "-o", "run", ranks=3)
    assert_same_results("run", "unbroken")
    assert Path("run/traces.png").exists()


def test_a_wave_is_white_at_rest_red_above_and_blue_below(cpu):
    u = np.zeros((16, 32))
    u[4:8, 4:8], u[4:8, 20:24] = 2, -1
    cpu.run("wave", saved("u", u), "--steps", 0, "--pictures", "--pixels", 32, "-o", "run")
    levels, palette = read_png("run/final.png")
    assert [levels[5, 5], levels[5, 21], levels[12, 12]] == [255, 64, 128]
    assert palette[128].min() > 240 and (palette[127] == palette[128]).all()
    assert palette[255].argmax() == 0 and palette[0].argmax() == 2
    cpu.run("render", "u.npy", "--colours", "diverging", "--pixels", 32, "-o", "u.png")
    assert Path("u.png").read_bytes() == Path("run/final.png").read_bytes()


def test_the_legend_is_true_and_hides_no_cell(cpu):
    u = np.full((40, 80), 10.0)
    u[-1], u[0, 0] = 95, -5
    cpu.run("render", saved("u", u), "--dx", 0.5, "-o", "u.png")
    colours = read_colours("u.png")
    assert colours.shape == (400, 800, 3)
    last_row = (colours[:340, :, 1] > 240).sum(axis=1).max()
    assert 600 < last_row < 800
    scale_bar, ticks = read_legend("u.png")
    assert scale_bar == pytest.approx(last_row * 5 / 40, abs=1)
    assert ticks == pytest.approx((np.arange(0, 95, 20) + 5) / 100, abs=0.005)


@pytest.mark.parametrize(
    "low, high", [(3, 3), (1, 1 + 1e-15), (-1.7e308, 1.7e308), (0, 5e-324), (np.nan, np.inf)]
)
def test_any_range_has_a_legend(cpu, low, high):
    cpu.run("render", saved("u", np.array([[low, high]] * 2)), "--pixels", 300, "-o", "u.png")
    assert (read_colours("u.png")[-12:, 168:] > 120).all(axis=2).any()


def test_a_range_that_holds_no_value_gets_a_warning(cpu):
    line = ("render", "random:8x8", "--pixels", 16, "--force", "-o", "u.png")
    assert "no value lies within --range" in cpu.run(*line, "--range", "50,60").stderr
    assert "warning" not in cpu.run(*line, "--range", "0.5,60").stderr


def test_the_plot_shows_each_trace_s_peak_at_its_time(cpu):
    receivers = saved("r", np.array([[30.0, 50], [30, 70]]))
    cpu.run(*SHOT, "--until", 60, "--receivers", receivers, "--pictures", "-o", "run")
    traces, plot = np.load("run/traces.npy"), read_colours("run/traces.png")[40:]
    for trace, colour in zip(traces.T, ([86, 180, 233], [230, 159, 0]), strict=True):
        rows, columns = np.nonzero((plot == colour).all(axis=2))
        peak = columns[rows == rows.min()].mean()
        assert (peak - 88) / 680 == pytest.approx(trace.argmax() / 600, abs=0.01)
