"""The library's answers on any ranks, through Python; and its refusals, through C."""

import math
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies, cluster, gravity
from support.callers import launch, python, sanitizer, script
from support.formats import read_hdf5, write_text
from support.program import BUILD, RANKS, ROOT


def make_inputs():
    random, bodies = np.random.default_rng(5), cluster(1301)
    bodies.mass[::7] = 0
    large = random.normal(size=300_001) * 10.0 ** random.integers(-200, 200, 300_001)
    return {
        "mass": bodies.mass,
        "position": bodies.position,
        "softening": random.choice([0.01, 0.2], 1301),
        "pair_mass": np.array([3.0, 1.0]),
        "pair_position": np.array([[1.0, 0, 0], [1, 2, 0]]),
        "terms": random.permutation(np.concatenate([large, -large, random.normal(size=99)])),
        "a": random.normal(size=(131, 77)),
        "b": random.normal(size=(77, 53)),
        "few_rows": random.normal(size=(2, 3)),
        "few_columns": random.normal(size=(3, 1)),
        "tall": 1e3 + random.normal(size=(1001, 7)) @ random.normal(size=(7, 7)),
        "wide": 5 + random.normal(size=(5, 43)),
        "x": random.normal(size=(61, 3)),
        "y": random.normal(size=61),
    }


def joined(everyone, key, member=...):
    return np.concatenate([results[key][member] for results in everyone])


def force_errors(everyone, key, wanted):
    acceleration, potential = (np.asarray(array, float) for array in wanted)
    off = np.linalg.norm(joined(everyone, key, 0) - acceleration, axis=1)
    return off / np.linalg.norm(acceleration, axis=1), joined(everyone, key, 1) / potential - 1


def check_gravity(everyone, inputs):
    bodies = Bodies(inputs["mass"], inputs["position"], 0 * inputs["position"])
    wanted = [2.5 * array for array in gravity(bodies, 0.03)]
    limits = {("direct", "auto"): 1e-13, ("direct", "single"): 1e-4}
    for key, limit in (limits | {("tree", "auto"): 3e-2, ("tree", "double"): 3e-2}).items():
        assert np.abs(force_errors(everyone, key, wanted)).max() < limit, key
    wanted = gravity(bodies, inputs["softening"])
    assert np.abs(force_errors(everyone, "softenings", wanted)).max() < 1e-13
    wanted = gravity(bodies, joined(everyone, "given softenings"))
    for method, limit in (("direct", 1e-13), ("tree", 3e-2)):
        assert np.abs(force_errors(everyone, ("some softenings", method), wanted)).max() < limit
    assert joined(everyone, "pair", 0) == pytest.approx(np.array([[0, 0.25, 0], [0, -0.75, 0]]))


def check_pca(everyone, name, table, standardize):
    scale = table.std(axis=0, ddof=1) if standardize else np.ones(table.shape[1])
    centred = (table - table.mean(axis=0)) / scale
    _, singular, vectors = np.linalg.svd(centred, full_matrices=False)
    vectors = np.array([v * np.sign(v[np.abs(v).argmax()]) for v in vectors[:3]])
    wanted = {
        "components": vectors,
        "variances": singular[:3] ** 2 / (len(table) - 1),
        "variance_ratios": singular[:3] ** 2 / (singular**2).sum(),
        "mean": table.mean(axis=0),
        "scale": scale,
    }
    for results in everyone:
        for member, values in wanted.items():
            np.testing.assert_allclose(results[name, standardize][member], values, atol=1e-9)
    scores = joined(everyone, (name, standardize), "scores")
    np.testing.assert_allclose(scores, centred @ vectors.T, atol=1e-8)


def check_same_bits(program, everyone, inputs):
    velocity = np.random.default_rng(0).normal(size=inputs["position"].shape)
    source = write_text("in.txt", Bodies(inputs["mass"], inputs["position"], velocity))
    common = ("forces", source, "--softening", 0.03, "--G", 2.5, "-o", "out.hdf5", "--force")
    for key, options, ranks in (
        (("direct", "auto"), (), 1),
        (("direct", "single"), ("--precision", "single"), 1),
        (("tree", "auto"), ("--method", "tree", "--theta", 0.4), len(everyone)),
    ):
        program.run(*common, *options, ranks=ranks)
        written = read_hdf5("out.hdf5")
        assert joined(everyone, key, 0).tobytes() == written.acceleration.tobytes(), key
        assert joined(everyone, key, 1).tobytes() == written.potential.tobytes(), key


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [3, *(ranks for ranks in RANKS if ranks != 3)])
def test_every_call_on_ragged_parts(device, ranks):
    pytest.importorskip("mpi4py")
    inputs, kind = make_inputs(), "cpu" if device.backend == "cpu" else "gpu"
    np.savez("inputs.npz", **inputs)
    np.save("tall.npy", inputs["tall"])
    python(device, ROOT / "tests/support/programs/library_calls.py", kind, ranks=ranks)
    everyone = pickle.loads(Path("results.pickle").read_bytes())
    check_gravity(everyone, inputs)
    check_same_bits(device, everyone, inputs)
    for a, b in (("a", "b"), ("few_rows", "few_columns")):
        np.testing.assert_allclose(joined(everyone, (a, b)), inputs[a] @ inputs[b], atol=1e-12)
    for name in ("tall", "wide"):
        for standardize in (False, True):
            check_pca(everyone, name, inputs[name], standardize)
    best, (least,), *_ = np.linalg.lstsq(inputs["x"], inputs["y"], rcond=None)
    for results in everyone:
        assert results["sum"] == math.fsum(inputs["terms"])
        for found in (results["lbfgs"], results["simplex"]):
            assert found["converged"] and found["value"] == pytest.approx(least, 1e-10)
            assert found["point"] == pytest.approx(best, abs=1e-5)
        assert results["lbfgs"]["evaluations"] < 50 < results["simplex"]["evaluations"]
        record = results["record"]
        assert record == everyone[0]["record"]
        assert (record["ranks"], record["device"]) == (ranks, kind)
        assert record["result"]["sum"] == math.fsum(inputs["tall"].flat)


def test_threads_give_the_command_s_bits_and_only_read_the_bodies(device):
    bodies = cluster(17_001)
    np.save("mass.npy", bodies.mass)
    np.save("position.npy", bodies.position)
    script(
        device,
        """
        mass, position = (np.load(f"{name}.npy", mmap_mode="r") for name in ("mass", "position"))
        context.close()
        __import__("warnings").filterwarnings("ignore", ".*share of the cores")
        threaded = distcompute.Context(device=DEVICE, threads=3)
        for method in ("direct", "tree"):
            forces = threaded.gravity(mass, position, method=method, precision="single")
            np.save(method, np.column_stack(forces))
        spoilt = np.array(position)
        spoilt[[9000, 16000], 1] = np.inf, np.nan
        with raises(distcompute.RefusedError, r"position.9000..1. is inf"):
            threaded.gravity(mass, spoilt)
        """,
    )
    source = write_text("in.txt", bodies)
    for method in ("direct", "tree"):
        options = ("--method", method, "--precision", "single", "--softening", 0, "--threads", 1)
        device.run("forces", source, *options, "--G", 1, "-o", f"{method}.hdf5")
        written = read_hdf5(f"{method}.hdf5")
        wanted = np.column_stack([written.acceleration, written.potential])
        assert np.load(f"{method}.npy").tobytes() == wanted.tobytes()


def test_quantities_set_G(cpu):
    script(
        cpu,
        """
        from astropy import constants, units as u
        from astropy.table import Column
        mass, position = Column([2.0, 3], unit="solMass"), [[0, 0, 0], [4, 0, 0]] * u.pc
        pull, potential = context.gravity(mass, position, softening=0.003 * u.kpc)
        gm = constants.G * 3 * u.Msun
        assert u.isclose(potential[0], -gm / (5 * u.pc), 1e-12)
        assert u.isclose(pull[0, 0], gm * 4 * u.pc / (5 * u.pc) ** 3, 1e-12)
        assert np.isclose(context.gravity(mass, position, G=2).potential[0], -1.5)
        with raises(distcompute.RefusedError, "give both mass and position a unit"):
            context.gravity([2, 3], position)
        with raises(distcompute.RefusedError, "not units of mass and length"):
            context.gravity(mass, position.value * u.deg)
        """,
    )


def test_a_forked_child_can_use_threads(cpu):
    script(
        cpu,
        """
        import os, signal, warnings
        warnings.simplefilter("ignore")
        threaded, ones = distcompute.Context(device="cpu", threads=3), np.ones(300_000)
        assert threaded.sum(ones) == 300_000
        if not (child := os.fork()):
            signal.alarm(30)
            os._exit(threaded.sum(ones) != 300_000)
        assert os.waitpid(child, 0)[1] == 0 and threaded.sum(ones) == 300_000
        """,
    )


@pytest.mark.heavy
def test_a_tree_of_more_bodies_than_one_copy_takes(device):
    script(
        device,
        """
        random, count = np.random.default_rng(2), 1_050_001
        mass, position = random.uniform(1, 2, count), random.normal(size=(count, 3))
        forces = context.gravity(mass, position, softening=0.1, method="tree", theta=0.9)
        for body in (0, 2**18, 2**19 + 1, 2**20, count - 1):
            gap = np.delete(position - position[body], body, axis=0)
            inverse, others = ((gap**2).sum(axis=1) + 0.01) ** -0.5, np.delete(mass, body)
            pull = others * inverse**3 @ gap
            assert np.linalg.norm(forces.acceleration[body] - pull) < 0.02 * np.linalg.norm(pull)
            assert abs(forces.potential[body] / (others @ inverse) + 1) < 2e-3
        """,
    )


@pytest.fixture(scope="module")
def comma_locale(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"]
    if not shutil.which("localedef") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("localedef cannot make de_DE; Debian has its source in the package locales")
    return {"LOCPATH": folder, "LC_ALL": "de_DE", "DECIMAL_MARK": ","}


def call_from_c(program, ranks, env):
    values = np.random.default_rng(2).random((40_000, 3))
    np.savetxt("long.csv", values, "%.30f", ",")
    kind = "cpu" if program.backend == "cpu" else "gpu"
    assert launch(program, [BUILD / "api_caller", kind], ranks, env) == "done\n"
    assert np.array_equal(np.loadtxt("sum.csv", delimiter=","), values + 0.25)
    times = np.genfromtxt("run/energy.csv", delimiter=",", names=True)["time"]
    assert list(times) == [0, 0.125, 0.25]


@pytest.mark.parametrize("ranks", [3, 1])
def test_wrong_calls_give_a_status_on_every_rank(device, ranks):
    call_from_c(device, ranks, {"LC_ALL": "C", "DECIMAL_MARK": "."})


def test_a_caller_with_a_decimal_comma(cpu, comma_locale):
    call_from_c(cpu, 2, comma_locale)


def test_only_the_headers_functions_are_exported():
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", BUILD / "libdistcompute.so"], text=True
    )
    exported = {
        line.split()[-1].split("@")[0] for line in listing.splitlines() if " A " not in line
    }
    declared = re.findall(r"(distcompute_\w+)\(", (ROOT / "include/distcompute.h").read_text())
    assert exported == set(declared)


def test_python_without_mpi(cpu):
    script(
        cpu,
        """
        import ctypes, math, pathlib, warnings
        from distcompute import FailedError, RefusedError, StoppedError, _library

        strided = np.arange(24, dtype="f4").reshape(4, 6)[::-1, ::2]
        assert np.array_equal(context.matmul(strided, np.eye(3, dtype=int)), strided)
        assert not context.matmul(np.ones((2, 0)), np.ones((0, 3))).any()
        assert context.sum([]) == 0 and context.sum([1e300, 1, -1e300]) == 1
        assert math.isnan(context.sum([math.inf, -math.inf]))
        assert list(context.gravity(2, [[0, 0, 0], [0, 0, 4]]).potential) == [-0.5, -0.5]
        assert context.gravity([], []).acceleration.shape == (0, 3)
        for words, call in {
            "real numbers": lambda: context.sum([1j]),
            "shapes": lambda: context.gravity([1, 2, 3], np.zeros((2, 3))),
            "above 0": lambda: context.gravity(1, np.eye(3), G=0),
            "one of": lambda: context.gravity(1, np.eye(3), method="fmm"),
            "2-D": lambda: context.matmul([1], [1]),
            "must match": lambda: context.matmul(np.eye(2), np.eye(3)),
            r"table\\[1\\]\\[0\\] is inf": lambda: context.pca([[1, 2], [np.inf, 3]], 1),
            "zero byte": lambda: context.run("reduce", "a\\0b"),
            "out of range": lambda: distcompute.Context(threads=2**32 + 1),
            "needs a GPU": lambda: distcompute.Context(device="gpu"),
            "memory": lambda: distcompute.Context(memory=999).gravity(1, np.eye(3)),
            "more memory": lambda: distcompute.Context(memory=9).matmul(np.eye(9), np.eye(9)),
            "own objective": lambda: context.minimize(lambda p: context.close(), [0]),
        }.items():
            with raises(RefusedError, words):
                call()

        with raises(ZeroDivisionError, ""):
            context.minimize(lambda p: 1 / 0, [0])
        with raises(FailedError, "not finite"):
            context.minimize(lambda p: math.nan, [0], gradient=False, max_evaluations=9)
        found = context.minimize(lambda p: p @ p, [5, 5], gradient=False, max_evaluations=7)
        assert (found.converged, found.evaluations) == (False, 7) and found.value < 50

        run = ("nbody", "plummer:9", "--softening", 0.1, "--dt", 0.01, "--steps", 3000, "--resume")
        context.interrupt()
        with raises(StoppedError, "resume") as stop:
            context.run(*run, "-o", pathlib.Path("a b"))
        assert stop.exception.record["result"]["steps"] < 3000
        assert context.run(*run, "-o", "a b")["result"]["steps"] == 3000
        with warnings.catch_warnings(record=True) as heard:
            context.run("forces", "plummer:9", "--G", 1e-9)
        assert "far from bound" in str(heard[0].message)

        started = ctypes.c_int(1)
        _library.load().MPI_Initialized(ctypes.byref(started))
        assert not started.value
        context.close()
        with raises(RefusedError, "closed"):
            context.sum([1])
        """,
    )


def test_an_exception_on_one_rank_reaches_all(cpu):
    pytest.importorskip("mpi4py")
    text = """
        with raises(distcompute.RefusedError, "on rank 1, position must be 2-D"):
            context.gravity(1, np.zeros(3 if world.rank == 1 else (1, 3)))
        with raises(ZeroDivisionError if world.rank == 1 else distcompute.FailedError, ""):
            context.minimize(lambda p: 1 / (world.rank - 1), [0], gradient=False)
        assert context.sum(world.rank) == 3
    """
    script(cpu, text, ranks=3)


def test_a_card_keeps_its_memory_between_calls(lazy):
    """The lazy card never takes memory back, and fills what it gives."""
    text = """
        import resource
        position = np.random.default_rng(0).normal(size=(300, 3))

        def held_after(calls):
            for _ in range(calls):
                again = context.gravity(1, position, method=method)
                assert np.array_equal(again.acceleration, first.acceleration)
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()

        for method in ("direct", "tree"):
            first = context.gravity(1, position, method=method)
            before = held_after(20)
            assert held_after(400) - before < 1e6
    """
    if sanitizer():
        pytest.skip("ASan holds on to freed memory")
    script(lazy, text)


def test_a_context_outlives_a_cards_failure(lazy):
    text = """
        import os
        with raises(distcompute.FailedError, "fell off the bus"):
            context.gravity(1, np.eye(3))
        del os.environ["LAZY_FAIL_AT"]
        assert np.allclose(context.gravity(1, np.eye(3)).potential, -(2**0.5))
    """
    script(lazy, text, env={"LAZY_FAIL_AT": 2, "LAZY_FAIL_RANK": 0})


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
def test_products_of_uneven_shares(device, ranks):
    """Small integers make every sum exact. The tall one has several strips on some ranks."""
    pytest.importorskip("mpi4py")
    text = """
        random, context = np.random.default_rng(1), distcompute.Context(world, device=DEVICE)
        def share(matrix):
            cuts = np.sort(random.integers(0, len(matrix) + 1, world.size - 1))
            return np.split(matrix, cuts)[world.rank]
        sizes = (40000, 260, 130), (3, 2, 5), (5, 0, 4), (0, 3, 2), (9, 3000, 1)
        for rows, inner, columns in sizes:
            a, b = (1.0 * random.integers(-9, 9, s) for s in ((rows, inner), (inner, columns)))
            own = share(a)
            assert np.array_equal(context.matmul(own, share(b)), own @ b)
    """
    script(device, text, ranks=ranks)


def test_many_tiles_under_a_memory_cap(device):
    pytest.importorskip("mpi4py")
    text = """
        random, own = np.random.default_rng(1), slice(*[(0, 200), (200, None)][world.rank])
        a, b = random.normal(size=(701, 401)), random.normal(size=(401, 203))
        capped = distcompute.Context(world, device=DEVICE, memory=5 << 19, gpu_memory=5 << 18)
        assert np.allclose(capped.matmul(a[own], b[own]), a[own] @ b, rtol=0, atol=1e-11)
        for table in (random.normal(size=(5000, 40)), random.normal(size=(9, 9000))):
            found = capped.pca(table[own], 2)
            u, singular, _ = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
            assert np.allclose(abs(found.scores), abs(u[own, :2] * singular[:2]), rtol=0, atol=1e-9)
    """
    script(device, text, ranks=2)


def test_auto_takes_the_card_for_large_calls(lazy):
    """The lazy card doubles its forces here."""
    text = """
        auto = distcompute.Context()
        for count, factor in ((39_999, 1), (40_000, 2), (9, 1)):
            position, mass = np.outer(np.arange(count), [1, 0, 0]), np.arange(count) == 0
            assert np.isclose(auto.gravity(mass, position).acceleration[1, 0], -factor)
    """
    script(lazy, text, env={"LAZY_SCALE": 2})


def test_searches_at_any_scale_and_those_that_cannot_succeed(cpu):
    text = """
        from scipy.optimize import rosen, rosen_der
        t = np.linspace(0, 1000, 1000)

        def line(p):
            miss = p[0] * t + p[1] - (3 * t + 5)
            return miss @ miss, [2 * miss @ t, 2 * miss.sum()]

        def finds(objective, start, answer, **options):
            found = context.minimize(objective, start, **options)
            assert found.converged and np.allclose(found.point, answer, 1e-5, 0), found

        finds(line, [0, 0], [3, 5])
        finds(line, [3, 5], [3, 5])
        for size in (1e-12, 1e-9, 1, 1e12):
            finds(lambda p: (size * rosen(p), size * rosen_der(p)), [-1.2, 1], [1, 1])
            finds(lambda p: (((p / size - 1) ** 2).sum(), 2 * (p / size - 1) / size), [0, 0], size)
        finds(lambda p: (p @ p - 2 * p.sum(), 2 * p - 2), [0, 0], [1, 1])
        for start in ([0.1 + 0.2 - 0.3, 2], [1e-17, 1e-17]):
            finds(lambda p: ((p - 1) ** 2).sum(), start, [1, 1], gradient=False)
        assert context.minimize(lambda p: ((p**4).sum(), 4 * p**3), [1, 2]).converged
        for cause, objective, gradient in [
            ("gradient is not finite", lambda p: (p @ p, p * np.nan), True),
            ("check the gradient", lambda p: (p @ p, -2 * p), True),
            ("without end", lambda p: p[0], False),
        ]:
            with raises(distcompute.FailedError, cause):
                context.minimize(objective, [1, 2], gradient=gradient)
    """
    script(cpu, text)


def test_a_context_outlives_its_communicator(cpu):
    text = """
        part = world.Split(0)
        with distcompute.Context(part) as own:
            part.Free()
            assert own.sum([1]) == 2
        with raises(distcompute.RefusedError, "null"):
            distcompute.Context(part)
    """
    script(cpu, text, ranks=2)
