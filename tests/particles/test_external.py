"""--external: forces, orbits and energies in fixed potentials."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies, cluster, gravity, integrate
from support.formats import read_hdf5, read_png, write_text
from support.runs import assert_same_results, energy_table

G = 1.5
POTENTIALS = {
    "point:M=2": lambda R2, z: -2 / np.sqrt(R2 + z * z),
    "plummer:M=2,a=0.5": lambda R2, z: -2 / np.sqrt(R2 + z * z + 0.25),
    "hernquist:M=3,a=0.7": lambda R2, z: -3 / (np.sqrt(R2 + z * z) + 0.7),
    "nfw:Ms=40,a=8": lambda R2, z: -40 * np.log(1 + (r := np.sqrt(R2 + z * z)) / 8) / r,
    "miyamoto-nagai:M=4,a=1,b=0.3": lambda R2, z: (
        -4 / np.sqrt(R2 + (1 + (z * z + 0.09) ** 0.5) ** 2)
    ),
}
ALL = [word for spec in POTENTIALS for word in ("--external", spec)]
START = Bodies([0, 0], [[1, 0.2, 0.3], [-0.4, 1.5, -0.2]], [[0.1, 1, 0.3], [-0.9, 0, 0.5]])
INTEGRATORS = {
    "leapfrog": (("--dt", 1e-4, "--softening", 0), 2e-5),
    "hermite": (("--integrator", "hermite", "--eta", 1e-4), 2e-8),
}


def potential(position, specs=POTENTIALS):
    x, y, z = position.T
    return G * sum(POTENTIALS[spec](x * x + y * y, z) for spec in specs)


def acceleration(position, specs=POTENTIALS):
    """By a complex step, which is exact to rounding."""
    steps = 1e-30j * np.eye(3)
    return np.column_stack([-potential(position + step, specs).imag / 1e-30 for step in steps])


def orbit(program, spec, integrator):
    options, tolerance = INTEGRATORS[integrator]
    arguments = (write_text("in.txt", START), "--G", G, "--external", spec, "--until", 3)
    program.run("nbody", *arguments, *options, "--energy-every", 3, "-o", integrator)
    return read_hdf5(f"{integrator}/final.hdf5").rows(), tolerance


@pytest.mark.parametrize("spec", POTENTIALS)
def test_orbits_agree_with_scipy(cpu, spec):
    wanted = integrate(START, 3, field=lambda position: acceleration(position, [spec]))
    for integrator in INTEGRATORS:
        found, tolerance = orbit(cpu, spec, integrator)
        np.testing.assert_allclose(found, wanted.rows(), rtol=0, atol=tolerance)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("spec", POTENTIALS)
def test_orbits_agree_with_galpy(cpu, spec):
    kinds, orbits = pytest.importorskip("galpy.potential"), pytest.importorskip("galpy.orbit")
    theirs = {
        "point": kinds.KeplerPotential(amp=2 * G),
        "plummer": kinds.PlummerPotential(amp=2 * G, b=0.5),
        "hernquist": kinds.HernquistPotential(amp=2 * 3 * G, a=0.7),
        "nfw": kinds.NFWPotential(amp=40 * G, a=8),
        "miyamoto-nagai": kinds.MiyamotoNagaiPotential(amp=4 * G, a=1, b=0.3),
    }[spec.split(":")[0]]
    found, tolerance = orbit(cpu, spec, "hermite")
    for (_, x, y, z, vx, vy, vz), row in zip(START.rows(), found, strict=True):
        R = np.hypot(x, y)
        path = orbits.Orbit(
            [R, (x * vx + y * vy) / R, (x * vy - y * vx) / R, z, vz, np.arctan2(y, x)]
        )
        path.integrate(np.linspace(0, 3, 4), theirs, method="dop853_c")
        wanted = [getattr(path, name)(3.0) for name in ("x", "y", "z", "vx", "vy", "vz")]
        np.testing.assert_allclose(row[1:], wanted, rtol=0, atol=tolerance)


def test_forces_and_energies(device):
    bodies = cluster(600)
    bodies.mass[::7] = 0
    options = ("--G", G, "--softening", 0.1, *ALL, "--shift", "-1,0,0.5", "--boost", "0,2,0")
    source = write_text("in.txt", bodies)
    record = device.record("forces", source, *options, "--verify", "-o", "out.hdf5", ranks=3)
    assert record["options"]["external"] == list(POTENTIALS)
    found, result = read_hdf5("out.hdf5"), record["result"]
    np.testing.assert_array_equal(found.rows(), bodies.rows() + np.array([0, -1, 0, 0.5, 0, 2, 0]))
    pull, depth = (values.astype(float) for values in gravity(found, 0.1, G))
    outer = potential(found.position)
    np.testing.assert_allclose(found.acceleration, pull + acceleration(found.position), atol=1e-11)
    np.testing.assert_allclose(found.potential, depth + outer, rtol=1e-13)
    assert result["external_potential"] == pytest.approx(found.mass @ outer, 1e-13)
    assert result["potential"] == pytest.approx(found.mass @ (depth / 2 + outer), 1e-13)


def test_at_and_near_the_centre(kernels):
    radii = np.array([0, *np.logspace(-12, 1, 27)])
    bodies = Bodies(0 * radii, np.outer(radii, [0.6, 0, 0.8]), np.zeros((len(radii), 3)))
    source = write_text("in.txt", bodies)
    kernels.run("forces", source, "--external", "nfw:Ms=40,a=8", "--verify", "-o", "nfw.hdf5")
    found = read_hdf5("nfw.hdf5")
    assert np.linalg.norm(found.acceleration[1]) == pytest.approx(40 / 2 / 64, 1e-12)
    assert (
        kernels.run("forces", source, *ALL[2:], "--verify", "-o", "all.hdf5").stderr.count("warn")
        == 0
    )
    found = read_hdf5("all.hdf5")
    assert found.acceleration[0].tolist() == [0, 0, 0]
    assert found.potential[0] == pytest.approx(-(2 / 0.5 + 3 / 0.7 + 40 / 8 + 4 / 1.3), 1e-15)
    assert "body with id 1, at 0,0,0, as at the centre" in kernels.refusal("forces", source, *ALL)


@pytest.mark.parametrize("spec", list(POTENTIALS)[1:])
def test_hermite_leaves_the_centre(cpu, spec):
    start = Bodies([1], [[0, 0, 0]], [[1, 0.5, 1]])
    options = ("--integrator", "hermite", "--eta", 1e-3, "--external", spec, "--until", 0.3)
    result = cpu.result("nbody", write_text("in.txt", start), *options, "-o", "run")
    assert result["energy_error_max"] < 1e-4 and result["energy_error_internal"] == "nan"


def test_a_boost_does_not_hide_a_poor_cluster(cpu):
    arguments = ("nbody", "plummer:100", "--softening", 0.01, "--dt", 0.1, "--steps", 3, "--force")
    arguments += ("--energy-tolerance", 9)
    at_rest = cpu.result(*arguments, "-o", "run")
    done = cpu.run(*arguments, "--boost", "0,100,0", "--json", "-o", "run")
    assert done.stderr.count("warning") == 1 and "of the bodies' internal energy" in done.stderr
    moving = json.loads(done.stdout)["result"]
    assert moving["energy_error_internal"] == pytest.approx(at_rest["energy_error"], rel=1e-5)
    assert moving["energy_error_max"] < 1e-3 and "energy_error_internal" not in at_rest


def test_the_orbit_does_not_hide_a_poor_cluster(cpu):
    options = ("--external", "point:M=1e9", "--shift", "1e5,0,0", "--boost", "0,100,0")
    arguments = ("nbody", "plummer:100", *options, "--softening", 0.01, "--dt", 0.1, "--until", 3)
    arguments += ("--energy-tolerance", 9)
    done = cpu.run(*arguments, "--energy-every", 0.5, "-o", "run")
    assert done.stderr.count("warning") == 1 and "of the bodies' internal energy" in done.stderr
    result = cpu.result(*arguments, "--energy-every", 0.5, "-o", "run", "--force")
    table = energy_table()
    energy = table["kinetic"] + table["potential"]
    internal = energy[0] - table["external_potential"][0] - 100**2 / 2
    wanted = (energy - energy[0]) / abs(internal)
    np.testing.assert_allclose(table["energy_error_internal"], wanted, rtol=1e-8)
    assert result["energy_error_internal"] == table["energy_error_internal"][-1]
    assert result["energy_error_max"] < 1e-3 < 0.01 < result["energy_error_internal_max"]


def test_a_resume_must_keep_it(cpu):
    base = ("nbody", "plummer:300", "--softening", 0.1, "--dt", 0.01, "--energy-every", 0.02)
    first, second = ("--external", "nfw:Ms=9,a=4"), ("--external", "point:M=2")
    moved, resume = (*base, "--shift", "5,0,0"), ("--steps", 4, "-o", "run", "--resume")
    cpu.run(*moved, *first, *second, "--steps", 2, "-o", "run")
    assert "and point:M=2, and is now nfw" in cpu.refusal(*moved, *first, *resume)
    message = cpu.refusal(*base, *resume)
    assert "is now not given; --shift was 5,0,0" in message
    cpu.run(*moved, *second, "--external", "NFW:a=4.0,Ms=9", *resume, ranks=2)
    cpu.run(*moved, *first, *second, "--steps", 4, "-o", "unbroken")
    for folder in ("run", "unbroken"):
        Path(folder, "checkpoint.hdf5").unlink()  # it shows the spelling
    assert_same_results("run", "unbroken")


def test_pictures_hold_the_whole_orbit(cpu):
    options = ("--external", "point:M=1e5", "--shift", "1e3,0,0", "--boost", "0,10,0", "--pictures")
    steps = ("--softening", 1, "--dt", 0.1, "--until", 100 * np.pi, "--pixels", 100)
    cpu.run("nbody", "sphere:2", *options, *steps, "-o", "run")
    levels = read_png("run/final.png")[0]
    assert np.argwhere(levels == levels.max()).mean(axis=0) == pytest.approx([50, 10], abs=2)


def test_scale_passes_each_one_on(cpu):
    inner = ("forces", "plummer:50", "--device", "cpu", *ALL[:4])
    cpu.run("scale", "--ranks", 1, "--repeats", 1, "-o", "study", "--", *inner)
    assert f'"external": ["{ALL[1]}", "{ALL[3]}"]' in Path("study/records.jsonl").read_text()


@pytest.mark.parametrize(
    "options, words",
    [
        (("--external", "king:W=6"), "hernquist:M=N,a=N, nfw:Ms=N,a=N, miyamoto-nagai:M=N,a=N,b=N"),
        (("--external", "nfw:M=1,a=1"), "as name=number: Ms, a"),
        (("--external", "plummer:M=1"), "lacks a"),
        (("--external", "point:M=-1"), "M must be a number above 0"),
        (("--external", "point:M=1e300", "--G", 1e300), "beyond the range"),
        (("--external", "point:M=1") * 17, "16 times at most"),
        (("--shift", "1,2"), "three numbers"),
        (("--boost", "1,2,3,4"), "three numbers"),
    ],
)
def test_bad_options(cpu, options, words):
    assert words in cpu.refusal("forces", "plummer:10", *options)
