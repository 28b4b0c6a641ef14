"""lcdm:N against NumPy, SciPy, astropy and colossus, and as other tools read it."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from support.boxes import binned, read_csv, waves
from support.formats import read_hdf5
from support.program import RANKS
from support.readers import needs_module

pytestmark = needs_module("fft")

K = np.geomspace(1e-4, 100, 61)


def lambda_cdm(hubble, matter, vacuum):
    return pytest.importorskip("astropy.cosmology").LambdaCDM(hubble, matter, vacuum)


def table(power, k=K):
    np.savetxt("power.txt", np.c_[k, power], header="k P")
    return "--power", "power.txt"


def start(cpu, size, side, *options):
    """The displacements and stored velocities as cubes, with the axis first; and the result."""
    result = cpu.result(
        "convert", f"lcdm:{size**3}", "--box", side, *options, "-o", "ics.hdf5", "--force"
    )
    bodies = read_hdf5("ics.hdf5")
    position, velocity = (
        a.T.reshape(3, size, size, size) for a in (bodies.position, bodies.velocity)
    )
    assert position.min() >= 0 and position.max() < side
    shift = position - np.indices((size,) * 3) * side / size
    return shift - side * np.rint(shift / side), velocity, result


def orders(cpu, size, side, sigma8, *options):
    """The first order goes as sigma8, and the second as its square."""
    (x, v, result), (x2, v2, _) = (
        start(cpu, size, side, "--sigma8", value, *options) for value in (sigma8, 2 * sigma8)
    )
    return (2 * x - x2 / 2, x2 / 2 - x), (2 * v - v2 / 2, v2 / 2 - v), result


def fft(fields):
    return np.fft.fftn(fields, axes=(-3, -2, -1))


def contrast_modes(shift, side):
    size = shift.shape[-1]
    return -(2j * np.pi / side * waves(size) * fft(shift)).sum(axis=0) / size**3


def growth(universe, a):
    """D1, D2 and their logarithmic rates. The unknowns are those two and a^3 E dD/da."""

    def slopes(a, y):
        E = universe.efunc(1 / a - 1)
        pull = 1.5 * universe.Om0 / (a * a * E)
        return [y[2] / (a**3 * E), y[3] / (a**3 * E), pull * y[0], pull * (y[1] - y[0] ** 2)]

    early = 1e-9
    unit = early**2 * universe.efunc(1 / early - 1)
    first = [early, -3 / 7 * early**2, unit * early, -6 / 7 * unit * early**2]
    y = solve_ivp(slopes, (early, 1), first, "DOP853", [a, 1], rtol=1e-10, atol=0).y
    rates = y[2:, 0] / y[:2, 0] / (a * a * universe.efunc(1 / a - 1))
    return y[0, 0] / y[0, 1], y[1, 0] / y[0, 1] ** 2, rates


@pytest.mark.parametrize(
    "size, matter, vacuum, redshift", [(12, 0.3, 0.7, 49), (11, 0.25, 0, 2), (14, 1.2, 0.5, 0.5)]
)
def test_both_orders_and_their_velocities(cpu, size, matter, vacuum, redshift):
    side, a, universe = 300, 1 / (1 + redshift), lambda_cdm(70, matter, vacuum)
    options = ("--omega-matter", matter, "--omega-lambda", vacuum, "--redshift", redshift)
    shifts, velocities, result = orders(cpu, size, side, 0.8, *options)
    D1, D2, rates = growth(universe, a)
    assert [result["growth_factor"], result["growth_rate"]] == pytest.approx([D1, rates[0]], 1e-7)
    for shift, velocity, rate in zip(shifts, velocities, rates, strict=True):
        peculiar = a * 100 * universe.efunc(redshift) * rate * shift
        assert abs(velocity * a**0.5 - peculiar).max() < 1e-7 * abs(peculiar).max()

    k = waves(size) * 2 * np.pi / side
    k2 = np.where(
        (k == 0).all(axis=0) | (2 * waves(size) == -size).any(axis=0), np.inf, (k * k).sum(axis=0)
    )
    # d psi_i / d q_j, and then div psi2 = D2 / D1^2 times its second invariant
    strain = np.fft.ifftn(1j * k[None] * fft(shifts[0])[:, None], axes=(2, 3, 4)).real
    np.testing.assert_allclose(strain, strain.swapaxes(0, 1), atol=1e-12)
    source = (np.trace(strain) ** 2 - (strain**2).sum(axis=(0, 1))) / 2
    second = D2 / D1**2 * np.fft.ifftn(-1j * k / k2 * fft(source), axes=(1, 2, 3)).real
    assert D2 < 0 and abs(shifts[1] - second).max() < 1e-7 * abs(second).max()


def test_the_modes_are_gaussian_with_the_power_of_the_table(cpu):
    shift, _, result = start(cpu, 33, 400, *table(100 / K), "--redshift", 999)
    k = np.linalg.norm(waves(33), axis=0) * 2 * np.pi / 400
    power = 400**3 * abs(contrast_modes(shift, 400) / result["growth_factor"]) ** 2
    ratio = (power * k / 100).ravel()[1:]
    assert ratio.mean() == pytest.approx(1, abs=0.025) and ratio.std() == pytest.approx(1, abs=0.04)
    # The integral of x W(x)^2 is 9/4.
    assert result["sigma8"] == pytest.approx((100 / 64 * 9 / 4 / (2 * np.pi**2)) ** 0.5, 1e-4)
    cpu.run("spectrum", "ics.hdf5", "-o", "p.csv")
    wanted = binned(power, 400)[1] * result["growth_factor"] ** 2
    np.testing.assert_allclose(read_csv("p.csv")["power"], wanted, rtol=0.005)


def test_a_finer_lattice_has_the_same_large_scales_and_another_seed_has_not(cpu):
    coarse, fine, other = (
        contrast_modes(start(cpu, size, 500, "--sigma8", 1e-3, "--seed", seed)[0], 500)[
            1:3, -2:, :3
        ]
        for size, seed in [(6, 1), (9, 1), (9, 2)]
    )
    assert np.allclose(coarse / fine, 1, atol=1e-3) and not np.allclose(other / fine, 1, atol=0.5)


@pytest.mark.parametrize("size", [7, pytest.param(20, marks=pytest.mark.long)])
def test_the_same_bytes_on_any_ranks_and_threads(cpu, size):
    for ranks in RANKS:
        line = (f"lcdm:{size**3}", "--box", 50, "--threads", 1 + ranks % 3)
        cpu.run("convert", *line, "-o", f"{ranks}.gadget", ranks=ranks)
        assert Path(f"{ranks}.gadget").read_bytes() == Path("1.gadget").read_bytes()


def formula_power(cpu, *options):
    """k and the power of each mode, from its ratio to a white spectrum with the same noise."""
    white = contrast_modes(orders(cpu, 15, 80, 0.1, *table(1 + 0 * K))[0][0], 80)
    (first, _), _, result = orders(cpu, 15, 80, 0.8, *options)
    k = np.linalg.norm(waves(15), axis=0).ravel()[1:] * 2 * np.pi / 80
    ratio = abs(contrast_modes(first, 80).ravel()[1:] / white.ravel()[1:]) ** 2
    usual = growth(lambda_cdm(70, 0.3111, 0.6889), 0.02)[0]
    volume = 4 / 3 * np.pi * 8**3
    return k, ratio * 0.1**2 * volume * (usual / result["growth_factor"]) ** 2, result


@pytest.mark.long
@pytest.mark.parametrize(
    "matter, baryon, h, index", [(0.3111, 0.049, 0.6766, 0.9665), (0.2, 0.1, 0.5, 1.1)]
)
def test_the_formula_is_that_of_colossus(cpu, matter, baryon, h, index):
    colossus = pytest.importorskip("colossus.cosmology.cosmology")
    universe = colossus.Cosmology(
        "ours",
        Om0=matter,
        Ob0=baryon,
        H0=100 * h,
        sigma8=0.8,
        ns=index,
        relspecies=False,
        interpolation=False,
        persistence="",
    )
    options = ("--omega-matter", matter, "--omega-baryon", baryon, "--hubble", h)
    k, power, result = formula_power(cpu, *options, "--spectral-index", index)
    # The white table ends at k = 100, which leaves out 0.12% of its variance.
    np.testing.assert_allclose(
        power * 1.0012, universe.matterPowerSpectrum(k, model="eisenstein98"), rtol=3e-4
    )
    assert result["growth_factor"] == pytest.approx(universe.growthFactor(49), 1e-4)


@pytest.mark.parametrize("options, scale", [((), 1), (("--units", "gadget"), 1000)])
def test_the_header_and_the_masses(cpu, options, scale):
    cpu.run("convert", "lcdm:512", "--box", 100, "--omega-matter", 0.3, *options, "-o", "ics.hdf5")
    with h5py.File("ics.hdf5") as file:
        header = {**file["Header"].attrs, **file["Parameters"].attrs}
    wanted = {"Time": 0.02, "Redshift": 49, "BoxSize": 100 * scale, "OmegaLambda": 0.7}
    wanted |= {"Hubble": 100 / scale, "UnitLength_in_cm": 3.085678e24 / scale}
    assert {name: header[name] for name in wanted} == pytest.approx(wanted)
    bodies = read_hdf5("ics.hdf5")
    critical = lambda_cdm(100, 1, 0).critical_density0.to_value("1e10 Msun / Mpc3")
    assert bodies.mass.sum() == pytest.approx(0.3 * critical * 100**3, 5e-4)
    assert list(bodies.id) == list(range(1, 513)) and bodies.position.max() > 80 * scale


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name, units",
    [("ics.hdf5", ()), ("ics.hdf5", ("--units", "gadget")), ("ics.gadget", ())],
)
def test_yt_and_pynbody_find_the_same_universe(cpu, name, units):
    yt, pynbody = pytest.importorskip("yt"), pytest.importorskip("pynbody")
    shift, stored, _ = start(cpu, 8, 100)
    cpu.run("convert", "lcdm:512", "--box", 100, *units, "-o", name, "--force")
    mass = 0.3111 * 2.7754e11 * 100**3 / 0.6766
    wanted = pytest.approx(
        [
            (87.5 + shift[0].max(where=np.arange(8)[:, None, None] == 7, initial=-9))
            * 0.02
            / 0.6766,
            mass,
            stored.max() * 0.02**0.5,
        ],
        1e-3,
    )
    snapshot = pynbody.load(name)
    found = [
        snapshot["x"].in_units("Mpc")[-64:].max(),
        snapshot["mass"].in_units("Msol").sum(),
        snapshot["vel"].in_units("km s^-1").max(),
    ]
    assert list(map(float, found)) == wanted
    told = {} if units or name.endswith("hdf5") else {"unit_base": {"length": (1, "Mpccm/h")}}
    data = yt.load(name, **told).all_data()
    last = data["all", "particle_index"] > 448
    found = [
        data["all", "particle_position_x"].to("Mpc")[last].max(),
        data["all", "particle_mass"].to("Msun").sum(),
        data["all", "particle_velocity"].to("km/s").max(),
    ]
    assert list(map(float, found)) == wanted


def test_a_table_in_other_forms(cpu):
    wanted = start(cpu, 4, 100, *table(100 / K))[0]
    rows = np.c_[100 / K, 0 * K, K]
    np.savetxt("named.csv", rows, delimiter=";", header="Power;modes;k", comments="")
    np.save("plain.npy", rows)
    for options in ("named.csv",), ("plain.npy", "--columns", "2,0"):
        np.testing.assert_array_equal(start(cpu, 4, 100, "--power", *options)[0], wanted)


def test_doubtful_starts_get_a_warning(cpu):
    line = ("convert", "lcdm:512", "--box", 20, "-o", "ics.hdf5", "--force")
    assert not cpu.run(*line).stderr
    assert "raise --redshift" in cpu.run(*line, "--redshift", 1).stderr
    assert "at redshift 0" in cpu.run(*line, *table(0.1 / K)).stderr


def test_bad_input(cpu):
    for name, text in {
        "unsorted": "0.01 5\n9 1\n1 2\n",
        "short": "0.01 5\n0.1 1\n",
        "narrow": "0.05 5\n1 1\n",
        "negative": "0.01 5\n1 -1\n9 1\n",
        "wide": "0.01 5 1\n9 1 1\n",
    }.items():
        Path(name).write_text(text)
    for line, cause in [
        ("lcdm:512", "needs a box"),
        ("lcdm:500 --box 100", "the nearest is lcdm:512"),
        ("plummer:512 --box 100", "is not lcdm:N"),
        ("--hubble 70", "it is h"),
        ("--redshift -0.5", "from 0 to 1000"),
        ("--omega-lambda 2", "expansion halts"),
        ("--omega-matter 0.03", "--omega-baryon is 0.049"),
        ("--units si", "not in si"),
        ("--power unsorted", "row 3 of the numbers: k is 1 after 9"),
        ("--power short", "need 0.06283 to 0.3265"),
        ("--power narrow --sigma8 1", "--sigma8 needs"),
        ("--power negative", "must be positive"),
        ("--power wide", "has 3 columns"),
        ("--power narrow --spectral-index 1", "from --power"),
    ]:
        words = f"lcdm:512 --box 100 {line}" if line.startswith("-") else line
        assert cause in cpu.refusal("convert", *words.split(), "-o", "ics.hdf5")
    assert "comoving" in cpu.refusal("convert", "lcdm:512", "--box", 9, "-o", "ics.tipsy")
    assert "which only convert" in cpu.refusal("profile", "lcdm:512", "-o", "f.csv")
