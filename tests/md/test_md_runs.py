"""Checkpoints, runs that go wrong, and md under the other commands."""

import re
import shutil
from pathlib import Path

import h5py
import pytest

from support import atoms as md
from support.program import FIXTURES

BATH = ("md", "fcc:3x3x4", "--density", 0.7, "--temperature", 1.5, "--thermostat", "langevin")
BATH += ("--snapshot-every", 0.1, "--thermo-every", 0.05, "--dt", 0.005)


def test_a_resume_on_other_ranks_has_the_same_bits(kernels):
    kernels.run(*BATH, "--steps", 90, "-o", "whole")
    kernels.run(*BATH, "--steps", 30, "-o", "run", ranks=2)
    assert "--seed was 0" in kernels.refusal(
        *BATH, "--steps", 90, "--seed", 1, "--resume", "-o", "run"
    )
    assert not kernels.record(*BATH, "--steps", 90, "--resume", "-o", "run", ranks=3)["warnings"]
    assert md.results_in("run") == md.results_in("whole") and len(md.results_in("run")) == 8
    kernels.run("--resume", "run")
    assert md.results_in("run") == md.results_in("whole")


def test_a_stopped_run_goes_on_by_its_folder(cpu):
    line = ("md", md.write_data(md.mixture()), "--steps", 300, "--precision", "single")
    cpu.run(*line, "-o", "whole")
    Path("run").mkdir()
    cpu.run(*line, "-o", "run", "--time-limit", "0.001s", code=75)
    cpu.run("--resume", "run", "--time-limit", "1h")
    assert md.results_in("run") == md.results_in("whole")


def test_a_stored_checkpoint_goes_on(cpu):
    Path("run").mkdir()
    shutil.copy(FIXTURES / "checkpoint_md_v1.hdf5", "run/checkpoint.hdf5")
    assert "after step 20" in cpu.run(*BATH, "--steps", 40, "--resume", "-o", "run").stderr
    cpu.run(*BATH, "--steps", 40, "-o", "whole")
    md.assert_close(md.read_xyz("run/final.xyz"), md.read_xyz("whole/final.xyz"), 1e-9)


def test_a_run_goes_on_exactly_from_its_final_state(cpu):
    first = ("md", md.write_data(md.mixture()), "--cutoff", 2.7, "--dt", 2**-8)
    cpu.run(*first, "--steps", 50, "-o", "whole")
    cpu.run(*first, "--steps", 20, "-o", "half")
    cpu.run("md", "half/final.xyz", "--dt", 2**-8, "--steps", 30, "-o", "rest")
    whole, rest = (Path(name, "final.xyz").read_text() for name in ("whole", "rest"))
    assert whole == rest


@pytest.mark.parametrize("ranks, dt, cause", [(1, 0.04, "moved more than"), (2, 0.001, "ran into")])
def test_a_run_that_blows_up_names_the_atom_and_keeps_its_state(device, ranks, dt, cause):
    start = md.mixture(count=2, kinds=1, box=(30, 8, 8))
    start.position[:] = [[11, 4, 4], [19, 4, 4]]
    start.velocity[:] = [[0.2 / dt, 0, 0], [0, 0, 0]]
    line = ("md", md.write_data(start), "--dt", dt, "--steps", 100, "-o", "run")
    message = device.run(*line, ranks=ranks, code=1).stderr
    assert re.search(rf"blew up at step \d+: atom 5 {cause}", message)
    with h5py.File("run/checkpoint.hdf5") as file:
        step, saved = file.attrs["Step"], file["State/Positions"][:]
    assert step > 0 and f"hold step {step};" in message and not Path("run/final.xyz").exists()
    assert (saved == md.read_xyz("run/before_failure.xyz").position).all()
    assert saved[0, 0] == pytest.approx(11 + 0.2 * step, abs=0.01)
    assert cause in device.run(*line, "--resume", code=1).stderr


def test_a_run_whose_energy_alone_goes_wrong_keeps_its_state_too(cpu):
    """Below r = 1 this potential has no value, but it has a derivative."""
    start = md.mixture(count=2, kinds=1, box=(8, 8, 8))
    start.position[:] = [[1, 4, 4], [2.45, 4, 4]]
    start.velocity[:] = [[1, 0, 0], [0, 0, 0]]
    line = ("md", md.write_data(start), "--potential", "formula:-1e-12*log(r-1)", "--cutoff", 2)
    line += ("--dt", 0.1, "--thermo-every", 0.1, "--steps", 9, "-o", "run")
    for again in ((), ("--resume",)):
        message = cpu.run(*line, *again, code=1).stderr
        assert "at step 5: the energy of atom 5" in message and "hold step 4;" in message
    assert md.read_xyz("run/before_failure.xyz").position[0, 0] == pytest.approx(1.4)
    assert list(md.table("run/thermo.csv")["step"]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("atoms, kernel", [(md.mixture(), 9), (md.mixture(), 10), (md.ions(), 14)])
def test_a_card_that_fails_ends_all_ranks(lazy, atoms, kernel):
    env = {"LAZY_FAIL_AT": kernel, "LAZY_FAIL_RANK": 1}
    line = ("md", md.write_data(atoms), "--steps", 30, "-o", "run")
    assert "fell off the bus" in lazy.run(*line, ranks=2, env=env, code=1).stderr


def test_a_step_that_is_too_long_fails_the_check(cpu):
    line = ("md", "fcc:108", "--density", 0.8, "--temperature", 2, "--dt", 0.021, "--steps", 1500)
    message = cpu.run(*line, "--verify", "-o", "run", code=1).stderr
    assert "warning: by time" in message and "use a smaller --dt" in message


def test_times_are_whole_steps(cpu):
    line = ("md", "fcc:108", "--density", 0.8, "--dt", 0.003, "--until", 0.1)
    assert "--until 0.099," in cpu.run(*line, "--snapshot-every", 0.04, "-o", "run").stderr
    assert list(md.table("run/thermo.csv")["step"]) == [0, 13, 26, 33]


def test_the_plan_and_the_device(lazy):
    line = ("md", "fcc:4000", "--density", 0.8, "--dry-run", "--device", "auto", "-o", "run")
    record = lazy.record(*line, "--steps", 10)
    assert record["plan"]["atoms"] == 4000 and record["device"] == "cpu"
    assert lazy.record(*line, "--until", 500)["device"] == "gpu"
    assert lazy.record("md", "fcc:500", *line[2:], "--until", 1e5)["device"] == "cpu"
    assert not Path("run").exists()
    huge = ("md", "fcc:4000000000", *line[2:], "--steps", 0, "--memory", "1GiB")
    assert "ranks" in lazy.refusal(*huge)


def test_report_and_queue(kernels):
    kernels.run("submit", "queue", "--", *BATH, "--steps", 20, "-o", "run")
    kernels.run("serve", "queue", "--idle-exit", "0.1s")
    kernels.run("report", "run", "-o", "page.html")
    page = Path("page.html").read_text()
    assert all(title in page for title in ("Temperature", "Pressure", "Radial distribution"))
    assert Path("run/.distcompute-live").exists()


@pytest.mark.long
@pytest.mark.parametrize("kind", [(), ("--weak",)])
def test_scale(kernels, kind):
    kernels.run(
        "scale", "--ranks", "1,2", "--repeats", 1, *kind, "-o", "study", "--", *BATH, "--steps", 20
    )
