"""The leapfrog without --dt."""

import numpy as np
import pytest

from support.bodies import Bodies, cluster, gravity, integrate
from support.formats import read_hdf5, write_text
from support.program import SHARED
from support.runs import assert_same_results, energy_table

OUT = ("-o", "run", "--force")
METHODS = {"direct": (), "tree": ("--method", "tree", "--theta", 1e-3, "--precision", "double")}


def mixed(count, seed=0):
    """A dense clump in a wide cluster, with test particles and two softenings."""
    bodies = cluster(count, seed)
    bodies.position[: count // 8] *= 0.1
    bodies.position[count // 2 :] *= 4
    bodies.mass[3::7] = 0
    bodies.softening = np.where(np.arange(count) % 3, 0.05, 0.02) * (np.arange(count) != 3)
    return bodies


def by_numpy(bodies, eta, until):
    """Each body has its own end of step. It must be one of theirs at `until`."""
    length = np.maximum(bodies.softening, bodies.softening[bodies.mass > 0].min())

    def pull():
        a = gravity(bodies, bodies.softening)[0].astype(float)
        return a, 2 ** np.floor(np.log2(np.sqrt(2 * eta * length / np.linalg.norm(a, axis=1))))

    a, wanted = pull()
    steps = np.full(len(a), wanted.min())
    ends, time, taken, owed = steps.copy(), 0, 0, 0 * steps
    bodies.velocity += a * steps[:, None] / 2
    while time < until:
        bodies.position += (ends.min() - time) * bodies.velocity
        time = ends.min()
        due, (a, wanted) = ends == time, pull()
        new = np.minimum(wanted, np.where(time % (64 * steps), steps, 2 * steps))
        gain = (new**2 - steps**2) * (new >= steps / 4)
        kick = (steps + new) / 2 + owed - gain / (12 * new)
        bodies.velocity[due] += (a * kick[:, None])[due]
        bodies.position[due] += (a * gain[:, None] / 24)[due]
        owed[due] = (gain / (12 * new))[due]
        steps[due], ends[due], taken = new[due], time + new[due], taken + due.sum()
    a = pull()[0]
    bodies.position -= a * (owed * steps / 2)[:, None]
    bodies.velocity += a * (owed - steps / 2)[:, None]
    assert due.all() and np.ptp(np.log2(steps)) >= 2
    return taken


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("ranks", "count"), [(1, 90), (2, 301), (3, 301), (8, 90)])
def test_it_is_the_plain_scheme(device, method, ranks, count):
    bodies = mixed(count, ranks)
    write_text("in.txt", bodies)
    line = ("nbody", "in.txt", *METHODS[method], "--eta", 0.002, "--until", 0.25, *OUT)
    result = device.result(*line, ranks=ranks)
    assert result["body_steps"] == by_numpy(bodies, 0.002, 0.25)
    found = read_hdf5("run/final.hdf5")
    np.testing.assert_allclose(found.position, bodies.position, atol=1e-9)
    np.testing.assert_allclose(found.velocity, bodies.velocity, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_outputs_between_steps_converge_to_scipy(kernels, method):
    bodies = mixed(24)
    write_text("in.txt", bodies)
    wanted, errors = integrate(bodies, 0.37), []
    for eta in (1e-3, 1e-3 / 16):
        line = ("nbody", "in.txt", *METHODS[method], "--eta", eta, "--until", 0.37, *OUT)
        kernels.run(*line, "--verify")
        found = read_hdf5("run/final.hdf5")
        errors.append(
            [abs(vars(found)[k] - vars(wanted)[k]).max() for k in ("position", "velocity")]
        )
    assert (np.divide(*errors) > 8).all() and max(errors[1]) < 1e-3


@pytest.mark.parametrize("precision", ["single", "double"])
def test_direct_sums_have_the_same_bits_on_any_ranks(device, precision):
    write_text("in.txt", mixed(1300))
    line = ("nbody", "in.txt", "--until", 1.1, "--precision", precision, "--energy-every", 0.43)
    record = device.record(*line, "-o", "one")
    assert record["result"]["body_steps"] < 0.6 * 1300 * record["result"]["steps"]
    for ranks in (3, 8):
        device.run(*line, *OUT, ranks=ranks, env={"LAZY_SEED": ranks})
        assert_same_results("run", "one")


@pytest.mark.parametrize(("method", "ranks"), [("direct", 2), ("tree", 1), ("tree", 3)])
def test_outputs_and_resumes_change_no_bit(device, method, ranks):
    write_text("in.txt", mixed(900))
    line = ("nbody", "in.txt", "--method", method, "--external", "plummer:M=1,a=2", "--eta", 0.01)
    device.run(*line, "--until", 0.5, "-o", "whole", ranks=ranks)
    for until in (0, 0.21, 0.5):
        more = ("--until", until, "--snapshot-every", 0.07, "-o", "run", "--resume")
        record = device.record(*line, *more, ranks=ranks)
    found, wanted = read_hdf5("run/final.hdf5"), read_hdf5("whole/final.hdf5")
    assert (found.position == wanted.position).all() and (found.velocity == wanted.velocity).all()
    assert method == "direct" or 0 < record["result"]["force_error_median"] < 0.01
    for other in (("--dt", 0.01), ("--eta", 0.02)):
        assert other[0] in device.refusal(*line[:-2], *more, *other)


def test_a_body_that_feels_no_force_at_first(cpu):
    bodies = Bodies([0], [[0, 0, 0]], [[0.5, 0, 0]])
    write_text("in.txt", bodies)
    line = ("nbody", "in.txt", "--softening", 0.01, "--external", "formula:x^2/2", "--until", 5)
    cpu.run(*line, *OUT)
    assert read_hdf5("run/final.hdf5").position[0, 0] == pytest.approx(0.5 * np.sin(5), abs=0.01)


def test_test_particles_alone_follow_kepler(cpu):
    e = np.array([0.5, 0.9, 0.99])
    bodies = Bodies(
        0 * e, np.c_[1 + e, 0 * e, 0 * e], np.c_[0 * e, ((1 - e) / (1 + e)) ** 0.5, 0 * e]
    )
    line = ("--softening", 0.01, "--external", "point:M=1", "--until", 4 * np.pi)
    cpu.run("nbody", write_text("in.txt", bodies), *line, *OUT)
    np.testing.assert_allclose(read_hdf5("run/final.hdf5").position, bodies.position, atol=1e-3)


def test_a_pair_that_falls_through_itself_keeps_its_energy(cpu):
    write_text("in.txt", Bodies([1, 0.5], [[0, 0, 0], [0.5, 0, 0]], [[0, 0, 0], [0, 0.1, 0]]))
    result = cpu.result("nbody", "in.txt", "--softening", 0.05, "--until", 2, *OUT)
    assert result["energy_error_max"] < 0.005


@pytest.mark.parametrize(("model", "limit"), [("hernquist", 5e-5), ("sphere", 4e-4)])
def test_a_cusp_and_a_collapse_keep_their_energy_by_default(kernels, model, limit):
    """At the bounce itself the error is larger, and it goes back afterwards."""
    kernels.run("nbody", f"{model}:1500", "--softening", 0.02, "--until", 3, "--verify", *OUT)
    assert 0 < abs(energy_table()["energy_error"][-8:]).max() < limit


@pytest.mark.long
def test_the_galaxies_keep_their_energy(kernels, expected):
    path = SHARED / "particles/galaxy_littleendian.dat"
    line = ("nbody", path, "--units", "gadget", "--softening", 0.4, "--until", 3, *OUT)
    line += ("--softening-kernel", "spline", *("--method", "tree") * (kernels.backend == "cpu"))
    assert kernels.result(*line)["energy_error_max"] < 1e-3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--softening 0 --until 1", "use --integrator hermite, or a fixed step"),
        ("--softening 0.1 --steps 5", "with --steps, leapfrog needs --dt"),
        ("--softening 0.1 --until 1 --dt 0.1 --eta 0.1", "leave out one of them"),
        ("--softening 0.1 --until 1 --eta 2", "--eta must be from"),
        ("--softening 0.1 --until 1 --external formula:x*t", "leapfrog needs --dt"),
    ],
)
def test_refusals(cpu, options, message):
    assert message in cpu.refusal("nbody", "plummer:20", *options.split(), *OUT)
