"""The long-range half of an Ewald sum against NumPy's sum over the modes."""

import json
import subprocess

import numpy as np
import pytest
from scipy.special import erfc

from support.program import BUILD, LAUNCHER_REMARK
from support.readers import needs_module

pytestmark = needs_module("fft")


def call(program, places, weights, ranks=1, env=None, code=0, **request):
    """With `kinds`, the weights are rows of that list."""
    np.c_[places, weights].tofile("in.bin")
    own = np.take(request["kinds"], weights) if "kinds" in request else weights
    request |= {"in": "in.bin", "out": "out.bin", "points": len(places)}
    request |= {"gpu": int(program.backend != "cpu"), "magnitudes": float(abs(own).sum())}
    line = [*program.command([], ranks)[:-1], BUILD / "long_range_caller", json.dumps(request)]
    done = subprocess.run(
        line, env=program.environment(env), capture_output=True, text=True, timeout=300
    )
    assert done.returncode == code, done.stderr
    if code:
        return LAUNCHER_REMARK.sub("", done.stderr)
    rows = np.fromfile("out.bin").reshape(-1, 4)[: len(places)] - 1
    return json.loads(done.stdout) | {"field": rows[:, :3] / 2, "potential": rows[:, 3] / 3}


def ewald(places, weights, box, alpha):
    """The field, the potential, the energy, and the virial by stretching the box."""

    def sums(places, box):
        reach = (11 * alpha * box / (2 * np.pi)).astype(int) + 1
        k = [2 * np.pi * np.arange(-n, n + 1) / side for n, side in zip(reach, box, strict=True)]
        waves = [np.exp(1j * np.outer(places[:, axis], k[axis])) for axis in range(3)]
        grid = np.array(np.meshgrid(*k, indexing="ij"))
        k2 = (grid**2).sum(axis=0)
        green = 4 * np.pi * np.exp(-k2 / (4 * alpha**2)) / np.where(k2, k2, 1)
        green[k2 == 0] = -np.pi / alpha**2
        across = (waves[1][:, :, None] * waves[2][:, None]).reshape(len(places), -1)
        modes = ((waves[0].T * weights) @ across).conj().reshape(k2.shape) * green / box.prod()

        def at_places(modes):
            return ((waves[0] @ modes.reshape(len(modes), -1)) * across).sum(axis=1).real

        potential = at_places(modes) - 2 * alpha / np.sqrt(np.pi) * weights
        field = np.transpose([at_places(-1j * along * modes) for along in grid])
        return field, potential, weights @ potential / 2

    box = np.array(box, float)
    less, more = (sums(places * scale, box * scale)[2] for scale in (1 - 1e-5, 1 + 1e-5))
    return *sums(places, box), (less - more) / 2e-5


def rms(values):
    return np.sqrt((values**2).sum() / len(values))


def scattered(count, box, seed=0):
    """Charges with a net sum, of which many lie outside the box."""
    random = np.random.default_rng(seed)
    return random.uniform(-1, 2, (count, 3)) * box, random.normal(0.1, 1, count)


def expected_error(found, weights, box, alpha):
    return found["error"] * np.sqrt(alpha * (weights**2).sum() / np.prod(box))


@pytest.mark.parametrize(
    "order, single, error",
    [(3, 1, 1e-2), (4, 1, 1e-3), (5, 0, 1e-4), (6, 1, 3e-5), (7, 0, 1e-6), (8, 0, 1e-7)],
)
def test_the_error_is_the_one_that_was_asked_for(kernels, order, single, error):
    box, alpha = [7.0, 9.0, 11.5], 0.9
    places, weights = scattered(501, box, order)
    found = call(
        kernels, places, weights, box=box, alpha=alpha, order=order, single=single, error=error
    )
    field, potential, energy, virial = ewald(places, weights, box, alpha)
    expected = expected_error(found, weights, box, alpha)
    assert error / 8 < found["error"] <= error
    assert rms(found["field"] - field) == pytest.approx(expected, rel=0.2)
    assert rms(found["potential"] - potential) < expected / alpha
    assert found["energy"] == pytest.approx(weights @ found["potential"] / 2, rel=1e-12)
    assert found["energy"] == pytest.approx(energy, rel=error)
    assert found["virial"] == pytest.approx(virial, rel=30 * error)
    assert found["held"] <= found["need"]


@pytest.mark.parametrize(
    "mesh, order, single",
    [
        ([26, 10, 12], 4, 1),
        ([16, 6, 18], 6, 0),
        pytest.param([4, 4, 4], 8, 0, marks=pytest.mark.long),
    ],
)
def test_the_bits_depend_neither_on_the_ranks_nor_on_the_order(device, mesh, order, single):
    box = [5.0, 3.0, 4.0]
    places, weights = scattered(1501, box)
    places[:700] = places[0] + places[:700] / 50
    request = {"box": box, "alpha": 0.7, "mesh": mesh, "order": order, "single": single}
    one = call(device, places, weights, **request)
    for ranks in (2, 8) if single else (3,):
        shuffled = np.random.default_rng(ranks).permutation(len(places))
        how = {
            "idle": ranks // 3,
            "env": {"OMP_NUM_THREADS": 1 + ranks % 3, "LAZY_SEED": ranks % 3},
        }
        many = call(device, places[shuffled], weights[shuffled], ranks, **how, **request)
        for key in "field", "potential":
            np.testing.assert_array_equal(many[key], one[key][shuffled])
        assert (many["energy"], many["virial"]) == (one["energy"], one["virial"])


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_mesh_of_several_chunks(kernels, ranks):
    box = [9.0, 8.0, 7.0]
    places, weights = scattered(300, box)
    found = call(kernels, places, weights, ranks, box=box, alpha=1, mesh=[125, 98, 90], order=7)
    field, _, energy, _ = ewald(places, weights, box, 1)
    assert rms(found["field"] - field) < 1e-8 and found["energy"] == pytest.approx(energy, rel=1e-9)


def test_weights_by_type_give_forces_in_single_arrays_and_calls_add_up(device):
    box, kinds = [6.0, 6.0, 6.0], [-0.8e-3, 0.4e-3, 2e3]
    places = scattered(200, box)[0].astype("f4").astype(float)
    types = np.arange(200) % 3
    request = {"box": box, "alpha": 1, "error": 1e-5, "kinds": kinds, "repeats": 1}
    found = call(device, places, types, 2, **request)
    weights = np.take(kinds, types)
    forces = weights[:, None] * ewald(places, weights, box, 1)[0]
    assert rms(found["field"] / 3 - forces) < 1e-4 * rms(forces)


def test_a_lone_point_does_not_push_itself(kernels):
    request = {"box": [20.0] * 3, "alpha": 0.45, "mesh": [20] * 3, "order": 4}
    found = call(kernels, np.array([[3.25, 7.8, 0.3]]), np.ones(1), **request)
    assert abs(found["field"]).max() < 1e-5


def test_with_the_pairs_it_gives_the_madelung_constant(kernels):
    places = np.indices((4, 4, 4)).reshape(3, -1).T + np.array([0.13, 0.5, 0.71])
    weights = (-1.0) ** (np.indices((4, 4, 4)).sum(axis=0).ravel())
    found = call(kernels, places, weights, box=[4] * 3, alpha=1.5, error=1e-8)
    offsets = np.indices((11, 11, 11)).reshape(3, -1) - 5
    r, signs = np.linalg.norm(offsets, axis=0), (-1.0) ** offsets.sum(axis=0)
    pairs = (signs * erfc(1.5 * r))[r > 0] @ (1 / r[r > 0])
    assert 2 * found["energy"] / 64 + pairs == pytest.approx(-1.747564594633, abs=1e-8)


@pytest.mark.parametrize("kernel", [1, 2, 3])
def test_a_card_that_fails_hangs_no_rank(lazy, kernel):
    places, weights = scattered(99, [1, 1, 1])
    request = {"box": [1] * 3, "alpha": 5, "mesh": [12] * 3, "order": 4}
    failure = {"LAZY_FAIL_AT": kernel, "LAZY_FAIL_RANK": 1}
    assert "fell off the bus" in call(lazy, places, weights, 3, failure, code=1, **request)


def test_what_no_mesh_can_do_is_refused(cpu):
    places, weights = scattered(3, [1, 1, 1])
    for request, cause in [
        ({"error": 1e-9, "alpha": 1e4}, "no mesh is fine enough"),
        ({"mesh": [8, 8, 8], "order": 9}, "one from 3 to 8"),
        ({"mesh": [8, 1 << 15, 8], "order": 4}, "from 2 to 16384"),
    ]:
        assert cause in call(cpu, places, weights, code=2, **{"box": [1] * 3, "alpha": 1} | request)
