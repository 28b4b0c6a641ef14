"""evolve and field, through Python, against SciPy, plain sums and the command."""

import numpy as np
import pytest

from support.bodies import Bodies, cluster, figure_eight, gravity, integrate
from support.callers import script
from support.formats import read_hdf5, write_text
from support.program import RANKS

# The second rank has no rows.
RAGGED = """
        mass, position, velocity, softening = np.load("in.npz").values()
        rank, weights = world.rank, np.arange(world.size + 1) ** 2.0
        weights[1:3] = weights[1:3].min() if world.size > 2 else weights[1:3]
        own = slice(*(len(mass) * weights / weights[-1]).astype(int)[rank : rank + 2])
        def save(name, *arrays):
            parts = world.gather(np.column_stack(arrays))
            rank or np.save(name, np.vstack(parts))
"""


def save_inputs(count):
    bodies = cluster(count)
    bodies.mass[::7] = 0
    bodies.softening = np.where(np.arange(count) % 3, 0.02, 0.1)
    np.savez("in.npz", bodies.mass, bodies.position, bodies.velocity, bodies.softening)
    return bodies


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [3, *(ranks for ranks in RANKS if ranks != 3)])
def test_the_command_s_bits_and_the_field_on_ragged_parts(device, ranks):
    pytest.importorskip("mpi4py")
    bodies = save_inputs(601)
    calls = """
        given = mass[own], position[own], velocity[own]
        common = dict(softening=softening[own], until=0.045, shift=(9, 0, 0), G=2)
        common["external"] = ["point:M=1", "plummer:M=2,a=1"]
        for name, how in (
            ("leapfrog", dict(dt=0.01)),
            ("stored", dict(dt=0.01, output="stored", verify=False)),
            ("hermite", dict(integrator="hermite", output="hermite", track=[1, 2], energy_every=1)),
        ):
            later = context.evolve(*given, **common, **how)
            save(name, later.position, later.velocity)
            assert later.record["result"]["time"] == 0.045
        assert np.array_equal(position, np.load("in.npz")["arr_1"])
        save("field", *context.field(*given[:2], velocity[own], softening=softening[own]))
    """
    script(device, RAGGED + calls, ranks=ranks)
    line = ("nbody", write_text("in.txt", bodies), "--until", 0.045, "--shift", "9,0,0", "--G", 2)
    line += ("--external", "point:M=1", "--external", "plummer:M=2,a=1", "-o", "run", "--force")
    for names, how in (
        ("leapfrog stored", ("--dt", 0.01)),
        ("hermite", ("--integrator", "hermite")),
    ):
        device.run(*line, *how)
        final = read_hdf5("run/final.hdf5")
        for name in names.split():
            assert np.array_equal(
                np.load(f"{name}.npy"), np.hstack([final.position, final.velocity])
            )
    both = Bodies(
        [*bodies.mass, *np.zeros(601)], [*bodies.position, *bodies.velocity], np.zeros((1202, 3))
    )
    wanted = np.column_stack(gravity(both, np.append(bodies.softening, np.zeros(601))))[601:]
    np.testing.assert_allclose(np.load("field.npy"), wanted.astype(float), atol=1e-13)


def test_default_settings_against_scipy_with_no_file(cpu):
    bodies = figure_eight()
    np.savez("in.npz", bodies.mass, bodies.position, bodies.velocity, integrate(bodies, 6).position)
    script(
        cpu,
        """
        import os
        *start, wanted = np.load("in.npz").values()
        later = context.evolve(*start, integrator="hermite", until=6)
        assert abs(later.position - wanted).max() < 1e-6 and os.listdir() == ["in.npz"]
        """,
    )


def test_a_field_of_quantities_at_repeated_points(cpu):
    script(
        cpu,
        """
        from astropy import constants, units as u
        source = 3 * u.Msun, [[0, 0, 0]] * u.pc
        pull, potential = context.field(*source, [[4e-3, 0, 0]] * 2 * u.kpc, softening=3 * u.pc)
        assert u.allclose(potential, -constants.G * 3 * u.Msun / (5 * u.pc), 1e-12)
        assert pull.shape == (2, 3) and u.allclose(pull[:, 0], potential * 4 / (25 * u.pc), 1e-12)
        assert list(context.field(2, [[0, 0, 0]], [[0, 4, 0]] * 2).potential) == [-0.5, -0.5]
        with raises(distcompute.RefusedError, "points has none"):
            context.field(*source, [[1, 0, 0]])
        with raises(distcompute.RefusedError, "plain numbers"):
            context.evolve(1, [[0, 0, 0]], [[0, 0, 0]], dt=1, until=1 * u.Myr)
        """,
    )


def test_wrong_calls_raise_on_every_rank(cpu):
    pytest.importorskip("mpi4py")
    script(
        cpu,
        """
        odd = world.rank == 1
        x = np.array([[0, 0, 0], [1, 0, 0]]) + 5.0 * world.rank
        good = dict(mass=1, position=x, velocity=0 * x, softening=0.1, dt=0.01, until=0.1)
        for change, cause in [
            (dict(velocity=x[: 2 - odd]), "on rank 1, position has the shape"),
            (dict(mass=[1, 1 - 2 * odd]), r"mass.1. is -1"),
            (dict(softening=None if odd else 0.1), "others none"),
            (dict(until=1 + odd), "must be the same"),
            (dict(dt=None, softening=0), "a first guess is --dt"),
            (dict(untill=1), "did you mean --until"),
            (dict(track=1), "needs an output folder"),
            (dict(mass=[], position=[], velocity=[]), "holds no bodies"),
        ]:
            with raises(distcompute.RefusedError, cause):
                context.evolve(**good | change)
        with raises(distcompute.FailedError, "the energy was off"):
            context.evolve(**good | dict(softening=1e-3, dt=0.3, until=30))
        assert context.evolve(**good).position[0, 0] > x[0, 0]
        """,
        ranks=2,
    )
