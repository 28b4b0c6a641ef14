"""Ranks get the nearest cards. Two of this machine's cores pose as two sockets."""

import itertools
import os
from pathlib import Path

import pytest

CORES = sorted(os.sched_getaffinity(0))[:2]
pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


def sets(cores, nodes):
    """hwloc writes a set in words of 32 bits."""
    mask = sum(1 << core for core in cores)
    words = ",".join(f"{mask >> at & 0xFFFFFFFF:#010x}" for at in range(992, -1, -32))
    both = f'cpuset="{words}" nodeset="{nodes:#x}"'
    return f'{both} complete_cpuset="{words}" complete_nodeset="{nodes:#x}"'


def two_sockets(socket_of_card):
    xml = f'<topology version="2.0">\n<object type="Machine" {sets(CORES, 3)}>\n'
    for socket, core in enumerate(CORES):
        own = sets([core], 1 << socket)
        xml += f'<object type="Package" os_index="{socket}" {own}>\n'
        xml += f'<object type="NUMANode" os_index="{socket}" {own}/>\n'
        xml += f'<object type="PU" os_index="{core}" {own}/>\n'
        for card in (card for card, at in enumerate(socket_of_card) if at == socket):
            xml += f'<object type="PCIDev" pci_busid="ffff:{card:02x}:00.0"'
            xml += ' pci_type="0302 [10de:2330] [10de:16c1] a1"/>\n'
        xml += "</object>\n"
    Path("node.xml").write_text(xml + "</object>\n</topology>\n")


def cards_taken(lazy, socket_of_rank, socket_of_card, views):
    """A rank's socket is None if it is not bound, and its view is the range of cards it sees."""
    two_sockets(socket_of_card)
    script = "case ${OMPI_COMM_WORLD_RANK:-0} in\n"
    for rank, (socket, view) in enumerate(zip(socket_of_rank, views, strict=True)):
        cores = ",".join(map(str, CORES if socket is None else [CORES[socket]]))
        script += f"{rank}) LAZY_FIRST_CARD={view[0]} LAZY_CARDS={len(view)}"
        script += f' HWLOC_XMLFILE=node.xml taskset -c {cores} "$@";;\n'
    Path("launch").write_text(script + "esac\n")
    placement = lazy.result("devices", ranks=len(views), wrapper=("sh", "launch"))["placement"]
    cards = [int(own["gpu"]["uuid"].removeprefix("LAZY-")) for own in placement]
    assert [own["gpu"]["numa_node"] for own in placement] == [socket_of_card[c] for c in cards]
    assert [own["gpu"]["ranks"] for own in placement] == [cards.count(card) for card in cards]
    return cards


@pytest.mark.parametrize(
    ("socket_of_rank", "socket_of_card", "views"),
    [
        ([1], [0, 0, 1, 1], None),
        ([0, 1], [0, 0, 1, 1], None),
        ([0, 0], [0, 1], None),
        ([0, 0, 1], [1, 0, 1], None),
        ([None, 0, 1], [0, 1, 1], None),
        ([0, 0, 0, 0, 1, 1, 1, 1], [1, 0, 1, 0], None),
        ([0, 0, 0, 0, 0, 1, 1, 0], [1, 0, 1], None),
        ([1, 0, 0], [0, 1, 0, 1], [range(2), range(1, 3), range(2, 4)]),
        ([0, 1], [1, 0], [range(1), range(1, 2)]),
    ],
)
def test_cards_are_spread_evenly_and_then_near(lazy, socket_of_rank, socket_of_card, views):
    views = views or [range(len(socket_of_card))] * len(socket_of_rank)

    def badness(cards):
        far = sum(at != socket_of_card[c] for at, c in zip(socket_of_rank, cards, strict=True))
        return sum(cards.count(card) ** 2 for card in set(cards)), far

    found = cards_taken(lazy, socket_of_rank, socket_of_card, views)
    assert badness(found) == min(map(badness, itertools.product(*views)))


def test_ranks_that_are_not_bound_take_the_cards_in_turn(lazy):
    assert cards_taken(lazy, [None] * 8, [1, 0, 1], [range(3)] * 8) == [0, 1, 2, 0, 1, 2, 0, 1]


def test_linux_locates_a_card_that_the_topology_does_not_list(lazy):
    device = min(Path("/sys/bus/pci/devices").glob("*/local_cpus"), default=None)
    if not device:
        pytest.skip("no PCI device")
    count = int(device.read_text().replace(",", ""), 16).bit_length()
    # All of the device's cores lie in the first socket, whose NUMA node has the number 5.
    machine = f"HWLOC_SYNTHETIC=pack:2 numa:1(indexes=5,2) pu:{count}"
    how = {"wrapper": ("env", "-u", "HWLOC_COMPONENTS", machine)}
    for address, expected in [(device.parent.name, 5), ("nowhere", None)]:
        result = lazy.result("devices", env={"LAZY_PCI_ADDRESS": address}, **how)
        assert result["placement"][0]["gpu"]["numa_node"] == expected
