"""Convective and flux faces, held cells and closed regions, in `heat` and `poisson`."""

from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import label

from support.fields import saved
from support.poisson import FIXED, INSULATED, assert_near
from support.walls import Body, random_body

RANKS = (1, 2, 3, 8)
RUN, SOLUTION = ("-o", "run", "--force"), ("-o", "u.npy", "--force")


def steady(program, body, f, *options, **how):
    result = program.result("poisson", saved("f", f), *body.options(), *options, *SOLUTION, **how)
    return np.load("u.npy"), result


@pytest.mark.parametrize("seed", range(12))
def test_explicit_heat_is_a_matrix_power(device, seed):
    body, random = random_body(seed, "heat_capacity", "source")
    u, single = random.normal(size=body.shape), seed in (4, 7)
    line = ("heat", saved("u", u), *body.options(), "--steps", 25, "--verify", *RUN)
    line += ("--precision", "single") * single
    record = device.record(*line, ranks=RANKS[seed % 4])
    found, result = np.load("run/final.npy"), record["result"]
    assert_near(found, body.stepped(u, record["options"]["dt"], 25), 2e-5 if single else 1e-13)
    found, near = found.astype(float), {"rel": 1e-5 if single else 1e-11}
    assert result["flows"] == pytest.approx(body.flows(found), **near)
    heat = (body.field("heat_capacity") * found).sum() * body.dx.prod()
    assert result["heat"] == pytest.approx(heat, **near)


@pytest.mark.parametrize("seed", range(12))
def test_poisson_is_a_sparse_solve(device, seed):
    body, random = random_body(seed, *["conductivity_1"] * (seed % 2))
    f = random.normal(size=body.shape)
    options = ("--verify", "--flux-output", "q.npy")
    u, result = steady(device, body, f, *options, ranks=RANKS[seed % 4])
    assert_near(u, body.steady(f), 1e-8)
    assert_near(np.load("q.npy"), body.flux(u), 1e-12)
    assert result["flows"] == pytest.approx(body.flows(u), rel=1e-10)
    taken = f[body.free].sum() * body.dx.prod()
    scale = sum(map(abs, result["flows"].values()))
    assert abs(sum(result["flows"].values()) - taken) < 1e-9 * scale


@pytest.mark.parametrize("seed", [1, 5])
def test_ranks_and_devices_change_no_bit(cpu, device, seed):
    body, _ = random_body(seed)
    size = "random:" + "x".join(map(str, body.shape))
    for line, path in (
        (("poisson", size, *SOLUTION), "u.npy"),
        (("heat", size, "--steps", 30, *RUN), "run/final.npy"),
        (("heat", size, "--until", 2, "--method", "implicit", *RUN), "run/final.npy"),
    ):
        wanted = cpu.result(*line, *body.options()), Path(path).read_bytes()
        found = device.result(*line, *body.options(), ranks=3), Path(path).read_bytes()
        assert found == wanted


def test_a_slab_with_a_convective_face_converges_at_second_order(kernels):
    """k u'' = -q sin(pi x / 2), with u(0) = 1 and air at 5 beyond x = 1."""
    k, h, errors = 2.0, 7.0, []
    for count in (20, 80):
        dx = 1 / (count - 0.5)
        x = dx * np.arange(count)[:, None] + np.zeros(3)
        wave = np.sin(np.pi * x / 2)
        exact = 1 + wave + h * (5 - 2) / (k + h) * x
        given = {"conductivity": k, "transfer_coefficient": h, "ambient": 5, "boundary_values": 1}
        body = Body(x.shape, [("fixed", "convective"), INSULATED], dx, **given)
        u, _ = steady(kernels, body, -k * np.pi**2 / 4 * wave)
        errors.append((dx, abs(u - exact).max()))
    (coarse, before), (fine, after) = errors
    assert np.log(before / after) / np.log(coarse / fine) == pytest.approx(2, abs=0.1)


def test_a_spherical_capacitor_converges_at_first_order(kernels):
    errors = []
    for count in (40, 120):
        r = np.linalg.norm(np.meshgrid(*[np.linspace(-1, 1, count)] * 3), axis=0)
        given = {"fixed": (r <= 0.4) | (r >= 0.9), "boundary_values": 1.0 * (r <= 0.4)}
        u, _ = steady(kernels, Body(r.shape, [FIXED] * 3, 2 / (count - 1), **given), 0 * r)
        exact = np.clip((1 / r - 1 / 0.9) / (1 / 0.4 - 1 / 0.9), 0, 1)
        errors.append(np.sqrt(np.mean((u - exact) ** 2)))
    assert errors[0] / errors[1] == pytest.approx(3, abs=0.5) and errors[1] < 0.005


def test_the_heat_balance_closes(kernels):
    """An explicit step adds the flows at its start."""
    body, random = random_body(1, "heat_capacity", "source")
    line = ("heat", saved("u", random.normal(size=body.shape)), *body.options(), *RUN)
    kernels.run(*line, "--dt", 2**-8, "--snapshot-every", 2**-8, "--steps", 40, ranks=3)
    table = np.genfromtxt("run/totals.csv", delimiter=",", names=True, deletechars="")
    flows = sum(table[name] for name in table.dtype.names if name.startswith("flow_"))
    gain = flows[:-1] + body.field("source")[body.free].sum() * body.dx.prod()
    assert table["heat"][-1] - table["heat"][0] == pytest.approx(gain.sum() / 2**8, rel=1e-10)


@pytest.mark.parametrize("ranks", RANKS)
def test_closed_regions_must_balance_each_by_itself(device, ranks):
    random = np.random.default_rng(ranks)
    k = random.uniform(0.5, 2, (31, 26)) * (random.random((31, 26)) < 0.62)
    body = Body(k.shape, [("fixed", "insulated"), INSULATED], 1.0, conductivity=k)
    regions, count = label(k)
    closed = [regions == i for i in range(1, count + 1) if i not in regions[0]]
    f = random.normal(size=k.shape) * (k > 0)
    line = ("poisson", saved("f", f), *body.options(), *SOLUTION)
    assert "--remove-mean" in device.refusal(*line, ranks=ranks)
    u, result = steady(device, body, f, "--remove-mean", "--verify", ranks=ranks)
    for region in closed:
        f[region] -= f[region].mean()
        assert abs(u[region].mean()) < 1e-9
    assert abs(body.system()[0] @ u.ravel() - (f * body.free).ravel()).max() < 1e-7
    assert (u[k == 0] == 0).all() and result["closed_regions"] > 5
    assert_near(steady(device, body, f)[0], u, 1e-7)


@pytest.mark.parametrize("command", [("heat", "--steps", 2, *RUN), ("poisson", *SOLUTION)])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fixed random:5x6", "needs the same"),
        ("--fixed 1", "--fixed needs a field"),
        ("--fixed nan.npy", "(4, 2)"),
        ("--boundary convective --ambient 1", "--transfer-coefficient is needed"),
        ("--boundary convective --transfer-coefficient 1", "--ambient is needed"),
        ("--boundary convective --ambient 1 --transfer-coefficient -1", "must be 0 or more"),
        ("--boundary convective --ambient 1 --transfer-coefficient minus.npy", "(4, 2)"),
        ("--boundary 0=flux", "--flux is needed"),
        ("--boundary insulated --boundary 0-=fixed", "join the two with a comma"),
        ("--flux 1", "does nothing without --boundary flux"),
        ("--conductivity minus.npy", "(4, 2)"),
    ],
)
def test_bad_boundaries(cpu, command, options, message):
    for name, value in (("minus", -1), ("nan", np.nan)):
        field = np.ones((6, 5))
        field[4, 2] = value
        saved(name, field)
    assert message in cpu.refusal(command[0], "zeros:6x5", *command[1:], *options.split())


def test_a_flux_into_a_closed_box_has_no_steady_state(cpu):
    line = ("poisson", "zeros:9x8", "--boundary", "insulated,0-=flux", "--flux", 2, *SOLUTION)
    assert "--remove-mean" in cpu.refusal(*line)
    body = Body((9, 8), [("flux", "flux"), INSULATED], 0.5, flux=np.linspace([2] * 8, [-2] * 8, 9))
    u, _ = steady(cpu, body, np.zeros((9, 8)), "--verify")
    assert_near(u, np.linspace([4] * 8, [-4] * 8, 9), 1e-9)


def test_walls_that_touch_no_conductor_are_refused(cpu):
    line = ("zeros:9x9", "--conductivity", saved("k", np.pad(np.ones((5, 5)), 2)))
    line += ("--boundary", "flux", "--flux", 1)
    for command in (("heat", "--steps", 1, *RUN), ("poisson", *SOLUTION)):
        assert "nothing would pass" in cpu.refusal(command[0], *line, *command[1:], ranks=2)


def test_the_charge_of_a_plate_capacitor(cpu):
    plates = np.zeros((11, 4))
    plates[2], plates[7] = 1, 3
    body = Body(plates.shape, [INSULATED] * 2, 0.1, fixed=plates, boundary_values=plates)
    assert steady(cpu, body, 0 * plates)[1]["fixed_inflow"] == pytest.approx(2 / 0.5 * 0.4)
    summary = cpu.run("poisson", "f.npy", *body.options(), *SOLUTION).stdout
    assert ["flows", "0-", "0"] in [line.split() for line in summary.splitlines()]
