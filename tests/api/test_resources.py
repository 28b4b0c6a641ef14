"""A context's card, threads and caps, and how the commands that it runs inherit them."""

import pytest

from support.callers import script
from support.program import RANKS

CARDS = {"LAZY_CARDS": 3}


@pytest.mark.parametrize("ranks", RANKS)
def test_each_rank_takes_the_card_that_it_chooses(lazy, ranks):
    text = """
        wishes = [2 if rank % 3 else 1 for rank in range(world.size)]
        chosen = distcompute.Context(world, card=wishes[world.rank])
        cards = [own["gpu"] for own in chosen.run("devices")["result"]["placement"]]
        assert [card["uuid"] for card in cards] == [f"LAZY-{wish}" for wish in wishes]
        assert [card["ranks"] for card in cards] == [wishes.count(wish) for wish in wishes]
    """
    script(lazy, text, ranks=ranks, env=CARDS)


def test_a_rank_that_does_not_choose_keeps_its_card(lazy):
    text = """
        mixed = distcompute.Context(world, card=0 if world.rank == 1 else None)
        cards = [own["gpu"] for own in mixed.run("devices")["result"]["placement"]]
        assert [(card["index"], card["ranks"]) for card in cards] == [(0, 2), (0, 2), (2, 1)]
    """
    script(lazy, text, ranks=3, env=CARDS)


def test_calls_and_commands_open_the_chosen_card(cpu, lazy):
    """Only card 1 opens here, and the default would be card 0."""
    text = """
        with raises(distcompute.RefusedError, "card is busy"):
            distcompute.Context(device="gpu")
        chosen = distcompute.Context(device="gpu", card=1)
        assert chosen.gravity(1, [[0, 0, 0], [2, 0, 0]]).potential.tolist() == [-0.5, -0.5]
        assert chosen.run("reduce", "zeros:3x3")["device"] == "gpu"
    """
    module = lazy.environment()["DISTCOMPUTE_GPU_MODULE"]
    script(cpu, text, env={"DISTCOMPUTE_GPU_MODULE": module, "LAZY_CARDS": 2, "LAZY_BUSY_CARD": 0})


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_card_that_is_not_there_is_refused_on_all_ranks(lazy, ranks):
    text = """
        last = world.size - 1
        for device, card in (("gpu", 3), ("auto", -1), ("cpu", 7)):
            cause = f"rank {last} on .* has no card {card}: its usable cards are 0, 1, 2$"
            with raises(distcompute.RefusedError, cause):
                distcompute.Context(world, device=device, card=card if world.rank == last else 0)
    """
    script(lazy, text, ranks=ranks, env=CARDS)


def test_without_any_card_the_refusal_says_why(cpu, lazy):
    text = """
        with raises(distcompute.RefusedError, "has no card 0: no card is visible"):
            distcompute.Context(card=0)
    """
    module = lazy.environment()["DISTCOMPUTE_GPU_MODULE"]
    script(cpu, text, env={"DISTCOMPUTE_GPU_MODULE": module, "LAZY_CARDS": 0})


@pytest.mark.gpu
def test_the_first_real_card_can_be_chosen(gpu):
    text = """
        chosen = distcompute.Context(device="gpu", card=0)
        assert chosen.gravity(1, [[0, 0, 0], [2, 0, 0]]).potential.tolist() == [-0.5, -0.5]
        with raises(distcompute.RefusedError, "has no card 999: its usable cards are 0"):
            distcompute.Context(card=999)
    """
    script(gpu, text)


def test_a_command_inherits_the_resources_that_its_line_leaves_open(cpu):
    line = ("reduce", "zeros:3x3", "--threads", 1)
    typed = cpu.record(*line, "--memory", "64M")["options"] | {"json": False}
    text = f"""
        capped = distcompute.Context(device="cpu", threads=2, memory=64 << 20)
        record = capped.run(*{line})
        assert record["threads"] == 1 and list(record["options"].items()) == {list(typed.items())}
        # Neither of these takes --device as it stands.
        assert capped.run("convert", "plummer:9", "-o", "nine.txt")["threads"] == 2
        assert len(capped.run("devices")["result"]["placement"]) == 1
    """
    script(cpu, text)
