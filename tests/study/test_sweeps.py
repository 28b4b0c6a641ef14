"""A report of runs that differ in their options."""

from pathlib import Path

import numpy as np


def test_results_against_the_options_that_vary(cpu):
    results = {}
    for dt in (0.02, 0.005, 0.01):
        for softening in (0.1, 0.2):
            line = ("nbody", "plummer:30", "--softening", softening, "--dt", dt, "--until", 0.2)
            results[softening, dt] = cpu.result(*line, "-o", f"runs/{dt}-{softening}")
    folders = sorted(Path("runs").iterdir())
    (sweep,) = cpu.result("report", *folders)["sweeps"]
    assert set(sweep["varies"]) == {"dt", "softening"} and "mass" not in sweep["results"]
    settings = [[row["settings"][name] for name in sweep["varies"]] for row in sweep["rows"]]
    assert settings == sorted(settings) and len(settings) == 6
    for row in sweep["rows"]:
        own = results[row["settings"]["softening"], row["settings"]["dt"]]
        assert row["result"]["energy_error"] == own["energy_error"]
    shown = cpu.run("report", *folders, "-o", "sweep.html").stdout
    page = Path("sweep.html").read_text()
    error = f"{results[0.2, 0.01]['energy_error']:.6g}"
    assert error in shown and f"<td>{error}</td>" in page
    assert page.count("<title>energy_error</title>") == 2 and ">softening 0.2</text>" in page


def test_inputs_stay_text_and_repeats_are_no_sweep(cpu):
    for name, value in (("<b>.npy", 1), ("c.npy", 2), ("c.npy", 2)):
        np.save(name, [value, 5.0])
        cpu.run("reduce", name, "--record", "log", *["--record", "same"] * (name == "c.npy"))
    cpu.run("reduce", "c.npy", "--record", "log")
    assert cpu.result("report", "same")["sweeps"] == []
    assert cpu.result("report", "log", "-o", "a.html")["sweeps"][0]["varies"] == ["input"]
    assert "<b>" not in Path("a.html").read_text()


def test_files_of_one_name_and_two_sizes_make_two_series(cpu):
    for side in (9, 9, 20):
        np.save("u.npy", np.ones((side, side)))
        cpu.run("heat", "u.npy", "--steps", 1, "-o", "run", "--force", "--record", "log")
    assert [series["rows"][0]["runs"] for series in cpu.result("report", "log")["series"]] == [2, 1]
