"""Direct gravity's two-dimensional decomposition: the bits of one rank, for less traffic."""

import numpy as np
import pytest

from support.ring import STEPS, mixed_system, outputs

BLOCK_STEPS = ("--method", "direct", "--until", 0.02)
LONG = pytest.mark.long


@pytest.mark.parametrize(
    "ranks", [6, 9, *(pytest.param(n, marks=LONG) for n in (7, 10, 13, 16, 17, 22))]
)
def test_any_system_has_the_bits_of_one_rank(cpu, lazy, ranks):
    """From fewer tiles than ranks to a few each, and from no test particles to nearly all."""
    random = np.random.default_rng(ranks)
    for steps in (STEPS, BLOCK_STEPS):
        count = int(random.integers(600, 4000))
        source = mixed_system(count, int(count * random.choice([0, 0.1, 0.5, 0.95])))
        options = (source, *steps, "--precision", random.choice(["single", "double"]))
        env = {"LAZY_SEED": ranks % 3, "LAZY_CARDS": 4}
        assert outputs(lazy, *options, ranks=ranks, env=env) == outputs(cpu, *options)


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [6, 8])
def test_large_bands_on_a_card(gpu, ranks):
    line = ("forces", "collision:400000", "--softening", 0.02, "--method", "direct")
    assert gpu.result(*line, ranks=ranks) == gpu.result(*line)


def test_the_count_of_due_bodies_is_awaited(cpu, lazy):
    line = ("nbody", mixed_system(600, 100), *BLOCK_STEPS, "--force", "-o", "run")
    found = lazy.run(*line, "--json", env={"LAZY_SKIP": "due counted>host"}, code=None)
    assert f'"kinetic": {cpu.result(*line)["kinetic"]:.17g}' not in found.stdout


@pytest.mark.parametrize(
    ("launch", "rank"),
    [(3, 1), (16, 4), *(pytest.param(n, n % 6, marks=LONG) for n in range(4, 16))],
)
def test_a_failed_cards_tiles_harm_no_other_rank(lazy, launch, rank):
    line = ("nbody", mixed_system(1400, 300), "--dt", 0.01, "--steps", 20, "-o", "run")
    env = {"LAZY_FAIL_AT": launch, "LAZY_FAIL_RANK": rank, "LAZY_SEED": rank // 4}
    assert f"fell off the bus (rank {rank}" in lazy.run(*line, ranks=6, env=env, code=1).stderr


def sent_in_a_step(cpu, source, ranks):
    line = ("nbody", source, "--method", "direct", "--dt", 0.001, "--precision", "single")
    line += ("--live-points", 0)
    short, long = (
        cpu.record(
            *line, "--softening", 0.02, "--steps", steps, "-o", f"{ranks}-{steps}", ranks=ranks
        )
        for steps in (1, 5)
    )
    keys = ("bytes_sent", "messages_sent")
    return np.array([long[key]["max"] - short[key]["max"] for key in keys]) / 4


def test_eight_ranks_send_three_shares_in_place_of_four(cpu):
    tile_and_sums = 10304 + 512 * 9 * 8
    assert sent_in_a_step(cpu, "plummer:4096", 8)[0] == pytest.approx(3 * tile_and_sums, rel=0.01)


def test_the_start_sends_each_pick_of_its_samples_once(cpu):
    """A reduction of the two samples alone would take 86,000 bytes."""
    line = ("forces", "plummer:4096", "--method", "direct", "--precision", "single")
    tile_and_sums = 10304 + 512 * 12 * 8
    assert cpu.record(*line, ranks=8)["bytes_sent"]["max"] < 3 * tile_and_sums + 60000


@LONG
@pytest.mark.parametrize("massless", [0, 32768])
def test_traffic_falls_from_16_ranks_to_64(cpu, massless):
    source = mixed_system(32768 + massless, massless)
    fewer_bytes, more_messages = sent_in_a_step(cpu, source, 64) / sent_in_a_step(cpu, source, 16)
    assert fewer_bytes <= 0.65 and more_messages <= 2.4
