"""Tree gravity against plain sums."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

from support.bodies import Bodies, cluster, gravity, leapfrog, relative_errors
from support.formats import read_hdf5, write_hdf5, write_text
from support.program import RANKS, SHARED
from support.runs import assert_same_results, results

TREE = ("--method", "tree")


def forces(program, source, *options, **how):
    record = program.record("forces", source, *TREE, *options, "-o", "out.hdf5", "--force", **how)
    return record, read_hdf5("out.hdf5")


def errors(found, softening=0.0, count=150, G=1.0):
    """Of the accelerations and of the potentials, for a sample that includes the last body."""
    chosen = np.unique(np.linspace(0, len(found.mass) - 1, count).astype(int))
    acceleration, potential = gravity(found, softening, G, chosen)
    missed = abs(found.potential[chosen] / potential - 1).astype(float)
    return relative_errors(found.acceleration[chosen], acceleration), missed


def mixed(count, seed=0):
    """Test particles, and softenings of three sizes."""
    bodies = cluster(count, seed)
    random = np.random.default_rng(seed)
    bodies.mass[2:][random.random(count - 2) < 0.2] = 0
    bodies.softening = random.choice([0.002, 0.05, 0.06], count)
    return bodies


@pytest.mark.parametrize("ranks", RANKS)
def test_the_error_and_what_it_reports(device, ranks):
    bodies = mixed(4001)
    record, found = forces(device, write_text("in.txt", bodies), "--verify", ranks=ranks)
    np.testing.assert_array_equal(found.rows(), bodies.rows())
    missed, depth = errors(found, bodies.softening, 400)
    result = record["result"]
    assert 1e-5 < np.median(missed) < 6e-4 and np.quantile(missed, 0.99) < 5e-3
    assert depth.max() < 1e-3
    assert result["force_error_median"] == pytest.approx(np.median(missed), rel=0.2)
    assert result["force_error_p99"] == pytest.approx(np.quantile(missed, 0.99), rel=0.5)
    assert record["options"]["precision"] == "single"
    assert record["tree"]["interactions_per_body"] < 1500


@pytest.mark.parametrize("precision, floor", [("single", 1e-6), ("double", 1e-14)])
def test_it_converges_to_the_direct_sum(kernels, precision, floor):
    bodies = mixed(2500)
    medians = []
    for theta in (1, 0.5, 0.25, 1e-6):
        options = ("--theta", theta, "--precision", precision, "--verify")
        found = forces(kernels, write_text("in.txt", bodies), *options, ranks=2)[1]
        medians.append(np.median(errors(found, bodies.softening)[0]))
    assert medians[0] > 2 * medians[1] > 10 * medians[2] and medians[3] < floor


@pytest.mark.parametrize("isa", ["avx2", "portable"])
def test_each_instruction_set(cpu, isa):
    for precision in ("single", "double"):
        options = (write_text("in.txt", mixed(900)), "--precision", precision)
        found = forces(cpu, *options, env={"DISTCOMPUTE_CPU_ISA": isa})[1]
        wanted = forces(cpu, *options)[1]
        assert relative_errors(found.acceleration, wanted.acceleration).max() < 1e-5


@pytest.mark.parametrize("name", ["plummer:70000", "galaxy"])
@pytest.mark.heavy
def test_the_default_theta_on_any_ranks(kernels, name, request):
    options = ()
    if name == "galaxy":
        request.getfixturevalue("expected")
        name = SHARED / "particles/galaxy_littleendian.dat"
        options = ("--units", "gadget", "--softening", 0.4, *TREE)
    records = [kernels.record("forces", name, *options, ranks=ranks) for ranks in (1, 3, 8)]
    for record in records:
        result, first = record["result"], records[0]["result"]
        assert record["options"]["method"] == "tree"
        assert result["force_error_median"] < min(6e-4, 1.05 * first["force_error_median"])
        assert result["force_error_p99"] < 3e-3
    # Under half of what all the others' cells and bodies would take, beside the collectives.
    assert (
        records[2]["bytes_sent"]["mean"] - 1.1e6
        < 0.5 * 7 / 8 * 50 * first["bodies"] + 2 * 96 * first["bodies"] / 8
    )


@pytest.mark.parametrize("count", [2, 3, 17, 33, 513])
def test_few_bodies_on_many_ranks(device, count):
    bodies = mixed(count, count)
    found = forces(device, write_text("in.txt", bodies), ranks=8 if count < 30 else 3)[1]
    missed, depth = errors(found, bodies.softening)
    assert np.median(missed) < 4e-3 and missed.max() < 0.1 and depth.max() < 3e-3


def test_many_bodies_come_back_in_the_order_of_the_input(device):
    """One of the two ranks has more than a portion of 2^17 to send back, and the other less."""
    bodies = cluster(2**18)
    options = ("--G", 1, "--softening", 0.05, "--threads", 2)
    record, found = forces(device, write_hdf5("in.hdf5", bodies), *options, ranks=2)
    np.testing.assert_array_equal(found.rows(), bodies.rows())
    missed, depth = errors(found, 0.05, 12)
    assert missed.max() < 0.02 and depth.max() < 2e-3
    kinetic = math.fsum(bodies.mass * (bodies.velocity**2).sum(axis=1) / 2)
    assert record["result"]["kinetic"] == pytest.approx(kinetic, rel=1e-14)


def test_one_body_and_no_mass(kernels):
    assert kernels.result("forces", "plummer:1", *TREE, ranks=2)["potential"] == 0
    bodies = cluster(100)
    bodies.mass[:] = 0
    assert not forces(kernels, write_text("in.txt", bodies))[1].acceleration.any()


def strange(name):
    bodies = cluster(6000)
    bodies.softening = np.zeros(6000)
    if name == "escaper":
        bodies.position[-1] = [1e6, -3e6, 2e5]
    if name == "two far cores":
        bodies.position[::2] += 1e8
    if name == "one point":
        bodies.position[1000:], bodies.softening[:] = [0.1, 0.2, 0.3], 0.01
    if name == "sheet":
        bodies.position[:, 2], bodies.softening[:] = 0, 0.01
    if name == "si":
        bodies.position, bodies.mass = (bodies.position + 1e5) * 3e16, bodies.mass * 2e33
    return bodies


@pytest.mark.parametrize("name", ["escaper", "two far cores", "one point", "sheet", "si"])
def test_deep_and_odd_trees(device, name):
    bodies = strange(name)
    ranks = 3 if device.backend == "lazy" else 1
    record, found = forces(device, write_text("in.txt", bodies), ranks=ranks)
    missed, depth = errors(found, bodies.softening)
    # In a sheet, and at the heavy point, most of the pulls cancel.
    assert np.median(missed) < (0.03 if name in ("one point", "sheet") else 6e-4)
    assert missed.max() < 0.1 and depth.max() < 2e-3
    assert record["tree"]["interactions_per_body"] < 1500


@pytest.mark.parametrize("count", [3, 12, 400])
def test_a_small_system_keeps_its_digits_beside_an_escaper(kernels, count):
    """Its first two bodies are a hard binary."""
    bodies = cluster(count)
    bodies.position[1], bodies.position[-1] = bodies.position[0] + 1e-7, [1e6, 0, 0]
    found = forces(kernels, write_text("in.txt", bodies), "--theta", 0.01, "--verify")[1]
    assert errors(found, count=count)[0].max() < 1e-4


@pytest.mark.parametrize("count, ranks", [(2, 1), (3000, 1), (3000, 3)])
def test_two_bodies_at_one_point_are_named(kernels, count, ranks):
    bodies = cluster(count)
    bodies.position[-1] = bodies.position[0]
    refusal = kernels.refusal("forces", write_text("in.txt", bodies), *TREE, ranks=ranks)
    assert f"ids 1 and {count} are at one point" in refusal


@pytest.mark.parametrize("spread, others, ranks", [(0, 99, 1), (0, 99, 3), (1e-25, 450_000, 1)])
def test_a_crowd_is_refused_without_meeting_in_pairs(kernels, spread, others, ranks):
    """Its 1.6e11 pairs would take several times the processor time that the run is given."""
    count = 400_000
    position = spread * np.random.default_rng(0).normal(size=(count + others, 3))
    position[count:] = cluster(others).position
    write_hdf5("in.hdf5", Bodies(np.ones(len(position)), position, 0 * position))
    run, limit = ("forces", "in.hdf5", "--G", 1, "--theta", 1), ("prlimit", "--cpu=30")
    said = kernels.run(*run, ranks=ranks, wrapper=limit, code=2).stderr
    assert max(map(int, re.search(r"ids (\d+) and (\d+) are at one", said).groups())) <= count


def test_steps_are_leapfrog(device):
    bodies = mixed(300)
    options = ("--theta", 1e-6, "--precision", "double", "--dt", 0.01, "--until", 0.034)
    device.run("nbody", write_text("in.txt", bodies), *TREE, *options, "-o", "run", ranks=3)
    wanted = leapfrog(bodies, bodies.softening, [0.01] * 3 + [0.004])
    np.testing.assert_allclose(read_hdf5("run/final.hdf5").rows(), wanted.rows(), atol=1e-13)


def test_an_external_potential(kernels):
    run = ("nbody", "plummer:500", "--softening", 0.05, "--external", "plummer:M=5,a=2")
    run += ("--dt", 0.01, "--steps", 20, "--verify")
    result = kernels.result(*run, *TREE, "-o", "tree")
    kernels.run(*run, "-o", "direct")
    found, wanted = read_hdf5("tree/final.hdf5"), read_hdf5("direct/final.hdf5")
    np.testing.assert_allclose(found.rows(), wanted.rows(), atol=2e-3)
    assert 1e-6 < result["force_error_median"] < 1e-3


@pytest.mark.parametrize("ranks, twins", [(1, 2), (3, 40)])
def test_the_same_bits_across_resumes_outputs_and_threads(device, ranks, twins):
    """Twins share a key; many of them make the keys longer."""
    bodies = mixed(7000 if ranks > 1 else 900)
    bodies.position[10 : 10 + twins], bodies.velocity[10 : 10 + twins] = 0.3, 0.1
    bodies.softening[10 : 10 + twins] = 0.05
    run = ("nbody", write_text("in.txt", bodies), *TREE, "--dt", 0.02, "--energy-every", 0.05)
    device.run(*run, "--steps", 7, "--threads", 3, "-o", "unbroken", ranks=ranks)
    how = {"ranks": ranks, "env": {"LAZY_SEED": 1}}
    device.run(*run, "--until", 0.05, "-o", "run", "--resume", **how)
    device.run(*run, "--steps", 7, "-o", "run", "--resume", "--time-limit", "1ms", code=75, **how)
    device.run(*run, "--steps", 7, "-o", "run", "--resume", **how)
    assert_same_results("run", "unbroken")
    device.run(*run[:-2], "--steps", 7, "-o", "unwatched", ranks=ranks)
    assert results("unwatched")["final.hdf5"] == results("run")["final.hdf5"]
    device.run(*run, "--steps", 8, "-o", "run", "--resume", "--verify", ranks=2)


@pytest.mark.parametrize(
    "wait",
    [
        "",
        "boxes downloaded>host",
        "tally downloaded>host",
        "tree built>0",
        "LETs selected>host",
        "LETs downloaded>host",
        "LETs arrived>0",
    ],
)
def test_lazy_back_end_notices_a_missing_wait(cpu, lazy, wait):
    arguments = ("forces", "collision:3000", *TREE)
    # With several ranks, the wait for the LETs finishes a lazy card's tree before its walk.
    ranks = 1 if wait.startswith("tree built") else 3
    done = lazy.run(*arguments, "--json", ranks=ranks, env={"LAZY_SKIP": wait}, code=None)
    potential = cpu.result(*arguments, ranks=ranks)["potential"]
    assert (f'"potential": {potential:.17g}' in done.stdout) == (not wait)


def test_short_messages_to_many_ranks_change_nothing(cpu):
    arguments = ("forces", "collision:3000", *TREE)
    whole = cpu.result(*arguments, "--verify", ranks=19)
    assert (
        cpu.result(*arguments, "--verify", ranks=19, env={"DISTCOMPUTE_MESSAGE_LIMIT": 1000})
        == whole
    )


def test_a_card_that_too_many_ranks_share(lazy):
    message = lazy.refusal("forces", "plummer:3", *TREE, ranks=19)
    assert "a rank has 0 bytes; put fewer ranks on each card" in message


def test_domains_are_even_in_cost(cpu):
    run = ("nbody", "collision:30000", *TREE, "--softening", "1=0.05,2=0.001", "--dt", 0.01)
    first, later = (cpu.record(*run, "--steps", n, "-o", n, ranks=8)["tree"] for n in (0, 2))
    assert later["imbalance"] < 1.06 < first["imbalance"]


def test_domains_divide_bodies_whose_short_keys_are_equal(kernels):
    record, _ = forces(kernels, write_text("in.txt", strange("two far cores")), ranks=3)
    assert record["tree"]["imbalance"] < 1.25


def test_domains_stay_while_they_are_even(cpu):
    run = ("nbody", "plummer:20000", *TREE, "--softening", 0.05, "--dt", 0.001, "--steps", 10)
    tree = cpu.record(*run, "-o", "run", ranks=3)["tree"]
    assert tree["domain_cuts"] <= 2 and tree["imbalance"] < 1.06


def test_far_ranks_need_only_the_tops_of_each_others_trees(device):
    def messages(spacing):
        bodies = cluster(8000)
        bodies.position[:, 0] += spacing * (np.arange(8000) // 1000)
        source = write_hdf5("row.hdf5", bodies)
        record, found = forces(device, source, "--softening", 0.05, "--G", 1, ranks=8)
        assert np.median(errors(found, 0.05)[0]) < 2e-3
        return record["messages_sent"]["mean"]

    assert messages(300) < messages(0) - 5


@pytest.mark.heavy
def test_a_plummer_sphere_keeps_its_mass_radii(kernels):
    """A crossing time is 2 sqrt(2)."""
    options = (
        "--softening",
        0.05,
        "--dt",
        0.05,
        "--until",
        28.3,
        "--energy-every",
        1,
        "-o",
        "run",
    )
    assert kernels.result("nbody", "plummer:4000", *TREE, *options)["energy_error_max"] < 2e-3
    rows = np.genfromtxt("run/energy.csv", delimiter=",", names=True)
    for name, radius in (("r10", 0.30868), ("r50", 0.76857), ("r90", 2.18367)):
        assert rows[name][-10:].mean() == pytest.approx(radius, rel=0.1)


@pytest.mark.gpu
def test_the_galaxy_keeps_its_energy(gpu, expected):
    options = ("--units", "gadget", "--softening", 0.4, "--dt", 0.001, "--until", 3, *TREE)
    result = gpu.result(
        "nbody", SHARED / "particles/galaxy_littleendian.dat", *options, "-o", "run"
    )
    assert result["energy_error_max"] < 2e-3


def test_a_wrong_kernel_shows(lazy):
    record = lazy.record(
        "forces", "plummer:2000", *TREE, "--verify", env={"LAZY_SCALE": 1.01}, code=1
    )
    assert record["result"]["force_error_median"] == pytest.approx(0.01, rel=0.1)
    said = lazy.run("forces", "plummer:2000", *TREE, "--quiet", env={"LAZY_SCALE": 1.01}).stderr
    assert "warning: at --theta 0.5, the tree's forces are off by 0.01" in said


@pytest.mark.parametrize("kernel", [5, 6])
def test_a_card_that_fails_on_one_rank(lazy, kernel):
    env = {"LAZY_FAIL_AT": kernel, "LAZY_FAIL_RANK": 1}
    run = ("nbody", "plummer:2000", *TREE, "--softening", 0.1, "--dt", 0.01, "--steps", 9)
    said = lazy.run(*run, "-o", "run", "--quiet", ranks=3, env=env, code=1).stderr
    assert said.count("\n") == 1 and "fell off the bus (rank 1 on" in said


def test_bodies_that_fly_off(kernels):
    bodies = Bodies([1, 1], [[0, 0, 0], [1, 0, 0]], [[0, 0, 0], [1e20, 0, 0]])
    options = ("--softening", 0.1, "--dt", 1, "--steps", 3, "-o", "run")
    said = kernels.run("nbody", write_text("in.txt", bodies), *TREE, *options, code=1).stderr
    assert "too far apart for the tree" in said and not Path("run/final.hdf5").exists()


def test_the_choice_and_its_refusals(cpu):
    def settled(count, *options):
        chosen = cpu.record("forces", f"plummer:{count}", *options, "--dry-run")["options"]
        return chosen["method"], chosen["precision"]

    assert settled(65536) == settled(65537, "--method", "direct") == ("direct", "double")
    assert (settled(65537), settled(9, *TREE, "--precision", "double")) == (
        ("tree", "single"),
        ("tree", "double"),
    )
    for theta in (0, -0.5, 1.01):
        assert "above 0 and at most 1" in cpu.refusal(
            "forces", "plummer:9", *TREE, "--theta", theta
        )
    assert "is for the tree" in cpu.refusal(
        "forces", "plummer:9", "--method", "direct", "--theta", 0.3
    )
    run = (
        "nbody",
        "plummer:50",
        "--softening",
        0.1,
        "--dt",
        0.01,
        "--until",
        0.02,
        *TREE,
        "-o",
        "run",
    )
    assert "needs exact forces" in cpu.refusal(*run, "--integrator", "hermite")
    cpu.run(*run)
    assert "--theta was 0.5, and is now 0.4" in cpu.refusal(*run, "--resume", "--theta", 0.4)


@pytest.mark.parametrize("ranks", [1, 4])
def test_the_plan_covers_the_memory(lazy, ranks):
    run = (
        "nbody",
        "collision:40000",
        *TREE,
        "--softening",
        0.05,
        "--dt",
        0.01,
        "--until",
        0.015,
        "-o",
        "run",
    )
    planned = lazy.record(*run, "--dry-run", ranks=ranks)["plan"]["gpu_memory_per_rank"]
    used = lazy.record(*run, ranks=ranks)["peak_gpu_memory"]["max"]
    assert 0.7 * planned < used <= planned
    assert ranks > 1 or used < (400 + 32) * 40000  # the tree, and the live sample


def test_compute_sanitizer_is_clean(sanitized):
    options = (write_text("in.txt", strange("one point")), *TREE, "--dt", 0.01, "--until", 0.015)
    # The step is far too long for the bodies near the heavy point.
    sanitized("nbody", *options, "--energy-tolerance", 99, "-o", "run", ranks=2)
