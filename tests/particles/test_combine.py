"""combine against SciPy's rotations and integrated orbits."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.bodies import Bodies, cluster, galaxy, integrate
from support.formats import read_hdf5, read_text, write_gadget, write_text
from support.program import RANKS


def combined(cpu, *line, **how):
    record = cpu.record("combine", *line, "-o", "both.txt", "--force", **how)
    return read_text("both.txt"), record


def test_scaled_turned_and_placed_on_any_ranks(cpu):
    a, b = galaxy(), galaxy((0, 3, 2), seed=2)
    line = (write_text("a.txt", a), write_text("b.txt", b), "--scale-mass", "2,0.5")
    line += ("--scale-size", "3,8", "--inclination", "30,-100", "--node", "70,5")
    files = set()
    for ranks in RANKS:
        both, record = combined(cpu, *line, "--shift", "1,2,3", "--boost", "-4,5,6", ranks=ranks)
        files.add(Path("both.txt").read_text())
    assert len(files) == 1 and "ids overlap" in " ".join(record["notes"])
    count = len(a.mass)
    for part, old, mass, size, angles, x, v in [
        (both[:count], a, 2, 3, (30, 70), 0, 0),
        (both[count:], b, 0.5, 8, (-100, 5), [1, 2, 3], [-4, 5, 6]),
    ]:
        turn = Rotation.from_euler("xz", angles, degrees=True).apply
        np.testing.assert_allclose(part.mass, mass * old.mass)
        np.testing.assert_allclose(part.softening, size * old.softening)
        np.testing.assert_allclose(part.position, size * turn(old.position) + x)
        np.testing.assert_allclose(part.velocity, (mass / size) ** 0.5 * turn(old.velocity) + v)
        np.testing.assert_array_equal(part.type, old.type)
    np.testing.assert_array_equal(both.id, [*a.id, *(b.id - b.id.min() + a.id.max() + 1)])


@pytest.mark.parametrize(
    ("eccentricity", "separation", "time"),
    [(0.6, None, np.pi * (5**3 / 8) ** 0.5), (1, 4, 4 / 3 * 2**0.5), (2.5, 2, 0)],
)
def test_two_points_reach_the_pericentre(cpu, eccentricity, separation, time):
    """The times are half a period, and Barker's for a true anomaly of 90 degrees."""
    for name, mass in (("a.txt", 3), ("b.txt", 1)):
        write_text(name, Bodies([mass], [[7, 8, 9]], [[1, 1, mass]]))
    orbit = ("--pericentre", 2, "--eccentricity", eccentricity)
    orbit += ("--separation", separation) if separation else ()
    both, _ = combined(cpu, "a.txt", "b.txt", "--G", 2, *orbit, ranks=3)
    end = integrate(both, time, G=2) if time else both
    speed = (8 * (1 + eccentricity) / 2) ** 0.5
    np.testing.assert_allclose(end.position, [[-0.5, 0, 0], [1.5, 0, 0]], atol=1e-7)
    np.testing.assert_allclose(end.velocity, [[0, -speed / 4, 0], [0, speed * 0.75, 0]], atol=1e-7)


def test_the_orbit_is_that_of_the_cusps(cpu):
    orbit = ("--pericentre", 30, "--eccentricity", 0)
    both, _ = combined(cpu, "hernquist:5000", "hernquist:5000", *orbit)
    assert not np.allclose(both.position[5000:] - both.position[:5000], [30, 0, 0], atol=1)
    for half, x in ((both[:5000], -15), (both[5000:], 15)):
        np.testing.assert_allclose(np.median(half.position, axis=0), [x, 0, 0], atol=0.1)


def test_other_units_are_converted_and_a_model_is_made_for_them(cpu):
    bodies = cluster(9)
    write_text("in.txt", bodies)
    for name, units in (("a", "pc-msun-myr"), ("b", "au-msun-yr")):
        cpu.run("convert", "in.txt", "--particles", "--units", units, "-o", f"{name}.hdf5")
    both, record = combined(cpu, "a.hdf5", "b.hdf5")
    au = np.pi / 648000
    np.testing.assert_allclose(both.position[9:], au * bodies.position)
    np.testing.assert_allclose(both.velocity[9:], au * 1e6 * bodies.velocity)
    assert record["physics"]["G"] == pytest.approx(4.498502e-3)

    assert not record["warnings"]
    _, record = combined(cpu, "a.hdf5", "plummer:9", "--G", 1)
    assert "made for G = 0.0044985" in record["warnings"][0]

    both, _ = combined(cpu, "king:50:M=900:rh=2", "a.hdf5")
    cpu.run("convert", "king:50:M=900:rh=2", "--units", "pc-msun-myr", "-o", "king.hdf5")
    np.testing.assert_allclose(both[:50].rows(), read_hdf5("king.hdf5").rows())


def test_softenings_and_potentials_are_kept_only_where_they_suit_both(cpu):
    write_text("soft.txt", galaxy())
    both, record = combined(cpu, "soft.txt", "plummer:9")
    assert both.softening is None and "only one input" in record["warnings"][0]
    both, record = combined(cpu, "soft.txt", "plummer:9", "--softening", 0.25)
    assert set(both.softening) == {0.25} and not record["warnings"]
    for name, mass in (("one", 1), ("two", 2)):
        cpu.run("convert", "plummer:9", "--external", f"point:M={mass}", "-o", f"{name}.hdf5")
    combined(cpu, "plummer:9", "two.hdf5")
    assert "point:M=2" in Path("both.txt").read_text()
    _, record = combined(cpu, "plummer:9", "two.hdf5", "--pericentre", 1, "--separation", 9)
    assert "heeds no external potential" in record["warnings"][0]
    assert "--external" in cpu.refusal("combine", "one.hdf5", "two.hdf5", "-o", "out.hdf5")


def test_bad_input(cpu):
    write_gadget("bare.dat", galaxy())
    write_text("plain.txt", cluster(9))
    write_text("dust.txt", Bodies([0], [[1, 2, 3]], [[0, 0, 0]]))
    for name, how in (("pc", ("--units", "pc-msun-myr")), ("g", ("--G", 5))):
        cpu.run("convert", "plain.txt", "--particles", *how, "-o", f"{name}.hdf5")
    models = ("plummer:9", "plummer:9")
    for line, cause in [
        (("bare.dat", "plummer:9"), "bare.dat does not give its units"),
        (("pc.hdf5", "plain.txt"), "plain.txt does not give its units"),
        (("pc.hdf5", "g.hdf5"), "no scales to convert by"),
        (("plummer:9", "dust.txt", "--pericentre", 1, "--separation", 2), "has no mass"),
        ((*models, "--pericentre", 1), "needs a --separation"),
        ((*models, "--pericentre", 1, "--eccentricity", 0.5, "--separation", 4), "from 1 to 3"),
        ((*models, "--pericentre", 2, "--separation", 1), "never 1"),
        ((*models, "--pericentre", 0, "--separation", 1), "head-on"),
        ((*models, "--separation", 1), "needs --pericentre"),
        ((*models, "--pericentre", 1, "--shift", "1,0,0"), "give only one"),
        ((*models, "--scale-mass", 2), "two numbers"),
        ((*models, "--scale-size", "1,0"), "above 0"),
        ((*models, "--scale-mass", "1e300,1", "--scale-size", "1e-300,1"), "range of doubles"),
    ]:
        assert cause in cpu.refusal("combine", *line, "-o", "out.hdf5")
