"""Which cases run: a sample by default, and every one with --all. GPU cases are never left out."""

import collections


def axes(item):
    """A case's place on each axis of its test. An axis is a `parametrize` line or a fixture."""
    values = dict(item.callspec.params)
    for mark in item.iter_markers("parametrize"):
        names = mark.args[0]
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        yield tuple((name, id(values.pop(name))) for name in names)
    yield from ((name, id(value)) for name, value in values.items())


def covering(cases):
    """Few cases that still take every value of every axis, and take the values evenly."""
    places = {case: list(axes(case)) for case in cases}
    uses, chosen = collections.Counter(), set()

    def cost(case):
        counts = [uses[place] for place in places[case]]
        return -counts.count(0), sum(counts)

    while cost(best := min(cases, key=cost))[0]:
        chosen.add(best)
        uses.update(places[best])
    return chosen


def select(items, everything, stride):
    """Of each test's cases, or of their sample, keeps the first and every `stride`th after it."""
    tests, kept = collections.defaultdict(list), set()
    for item in items:
        if item.get_closest_marker("gpu"):
            kept.add(item)
        elif everything or not item.get_closest_marker("long"):
            tests[item.nodeid.partition("[")[0]].append(item)
    for cases in tests.values():
        if cases[0].get_closest_marker("sweep") and not everything:
            cases = sorted(covering(cases), key=cases.index)
        kept.update(cases[::stride])
    return kept
