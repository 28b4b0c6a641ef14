"""--external formula, logarithmic and milky-way."""

from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from support.bodies import Bodies, cluster
from support.formats import read_hdf5, write_text
from support.formulas import by_numpy, pointed_at
from support.runs import assert_same_results

START = Bodies([0, 1e-30], [[1, 0.2, 0.3], [-0.4, 1.5, -0.2]], [[0.1, 1, 0.3], [-0.9, 0, 0.5]])
BAR = "0.5*log(0.1 + x**2 + y**2 + 2*z**2) + 0.2*(x*cos(2*t) + y*sin(2*t))**2/(1 + x**2 + y**2)"
INTEGRATORS = {
    "leapfrog": (("--dt", 1e-3, "--softening", 0), 2e-5),
    "hermite": (("--integrator", "hermite", "--eta", 1e-4, "--dt", 0.5), 2e-8),
}


def by_scipy(formula, span):
    """The forces come from a complex step, which is exact to rounding."""

    def slopes(t, state):
        x, y, z = (state[:3] + 1e-30j * np.eye(3)).T
        return [*state[3:], *-by_numpy(formula, x=x, y=y, z=z, t=t).imag / 1e-30]

    starts = np.hstack([START.position, START.velocity])
    ends = [solve_ivp(slopes, span, s, "DOP853", rtol=1e-12, atol=1e-13).y[:3, -1] for s in starts]
    return np.array(ends)


def evolved(program, source, spec, integrator, until, *more, folder="run", **how):
    external = ("--external", spec) if spec else ()
    line = (source, *external, *INTEGRATORS[integrator][0], "--until", until, "-o", folder)
    record = program.record("nbody", *line, *more, **how)
    return record, read_hdf5(f"{folder}/final.hdf5").position


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_turning_bar_goes_on_from_a_snapshot(device, integrator):
    record, _ = evolved(device, write_text("in.txt", START), f"formula:{BAR}", integrator, 1)
    assert "energy_error" not in record["result"] and "--verify checks" in str(record["warnings"])
    device.run("convert", "run/final.hdf5", "-o", "later.txt")
    record, end = evolved(device, "later.txt", None, integrator, 3, "--verify", folder="later")
    assert record["options"]["external"] == [f"formula:{BAR}"] and record["verify"]["passed"]
    np.testing.assert_allclose(end, by_scipy(BAR, (0, 3)), atol=INTEGRATORS[integrator][1])


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize(
    "spec", ["logarithmic:v=2,a=0.3,q=0.8", "formula:q = 0.8; 2*G*log(R^2 + (z/q)^2 + 0.09)"]
)
def test_a_logarithmic_halo(cpu, spec, integrator):
    record, end = evolved(cpu, write_text("in.txt", START), spec, integrator, 2, "--verify")
    right = by_scipy("2*log(x*x + y*y + (z/0.8)**2 + 0.09)", (0, 2))
    np.testing.assert_allclose(end, right, atol=5 * INTEGRATORS[integrator][1])
    assert record["result"]["energy_error_max"] < 1e-5 and not record["warnings"]


def test_verify_finds_steps_that_miss_a_quick_change(cpu):
    run = ("nbody", "plummer:50", "--softening", 0.5, "--until", 2, "--verify", "-o", "run")
    shaken = ("--external", "formula:3*x*cos(60*t)")
    assert "against finer steps" in cpu.run(*run, *shaken, "--dt", 0.1, code=1).stderr
    cpu.run(*run, *shaken, "--dt", 0.001, "--force")


def test_ranks_and_a_resume_keep_the_bits(cpu):
    line = ("nbody", write_text("in.txt", cluster(700)), "--softening", 0.05, "--dt", 0.01)
    line += ("--external", "point:M=0.01", "--energy-every", 0.05, "--external")
    cpu.run(*line, f"formula:{BAR}", "--until", 0.1, "-o", "whole")
    cpu.run(*line, f"formula:{BAR}", "--until", 0.05, "-o", "parts", ranks=3)
    resumed = ("--until", 0.1, "-o", "parts", "--resume")
    assert "--external" in cpu.refusal(*line, f"formula:2*{BAR}", *resumed)
    cpu.run(*line, f"formula:{BAR}", *resumed, ranks=2)
    assert_same_results("whole", "parts")


def test_the_milky_way_is_galpys(kernels):
    potential, orbit = pytest.importorskip("galpy.potential"), pytest.importorskip("galpy.orbit")
    speeds = [[0, 220, 20], [40, 90, 70], [-30, 100, 0]]
    start = Bodies([0, 0, 0], [[8, 0, 0], [0.7, 0, 0], [40, 0, 0]], speeds)
    kpc = (write_text("in.txt", start), "milky-way", "hermite", 0.5, "--units", "kpc-msun-kms")
    for end, x, v in zip(evolved(kernels, *kpc)[1], start.position, speeds, strict=True):
        path = orbit.Orbit([x[0] / 8, v[0] / 220, v[1] / 220, 0, v[2] / 220, 0])
        path.integrate(np.array([0, t := 0.5 * 220 / 8]), potential.MWPotential2014, "dop853")
        np.testing.assert_allclose(end / 8, [path.x(t), path.y(t), path.z(t)], atol=1e-6)


def test_the_milky_way_has_its_speed_and_keeps_energy(kernels):
    bodies = Bodies([1e-9, 1e-9], [[8000, 0, 0], [300, 0, 0]], [[0, 220, 0], [0, 60, 90]])
    run = (write_text("in.txt", bodies), "milky-way", "hermite", 30, "--units", "pc-msun-kms")
    record, end = evolved(kernels, *run)
    angle = 30 * 220 / 8000
    np.testing.assert_allclose(end[0], [8000 * np.cos(angle), 8000 * np.sin(angle), 0], atol=1e-4)
    assert record["result"]["energy_error_max"] < 1e-9


def test_bad_potentials(cpu):
    line = ("nbody", "plummer:9", "--integrator", "hermite", "--until", 1, "-o", "run")
    for specs, cause in [
        (["milky-way"], "needs physical units"),
        (["formula:x", "formula:y"], "takes one formula"),
        (["formula:x*t"], "hermite needs --dt"),
        (["formula:abs(z)"], "cannot follow a kink"),
        (["formula:log(x)"], "no finite force on the body"),
        (["formula:" + "x+" * 2000 + "x"], "of up to 2047 bytes"),
        (["logarithmic:a=1"], "lacks v"),
    ]:
        assert cause in cpu.refusal(*line, *(f"--external={spec}" for spec in specs))
    assert pointed_at(cpu.run(*line, "--external", "formula:-M/r", code=2).stderr) == "M/r"
    assert not Path("run").exists()


def test_test_particles_alone_are_judged_by_their_own_energies(cpu):
    write_text("in.txt", Bodies([0, 0], [[8, 0, 0], [1, 0, 0.1]], [[10, 230, 20], [30, 180, 20]]))
    line = ("nbody", "in.txt", "--units", "kpc-msun-kms", "--external", "milky-way", "--until", 1)
    line += ("-o", "run", "--force")
    guess = cpu.refusal(*line).split("a first guess is")[1].split()
    assert 0 < cpu.result(*line, *guess)["test_particle_error_max"] < 1e-4
    line += ("--softening", 0)
    assert (
        "with id 2 is off by"
        in cpu.run(*line, "--dt", 0.008, "--energy-tolerance", 1, ranks=2).stderr
    )
    assert "on average" in cpu.run(*line, "--dt", 1, code=1).stderr
