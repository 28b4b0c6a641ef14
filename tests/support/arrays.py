"""Arrays for the tests, and the exact statistics of them."""

import math
from fractions import Fraction

import numpy as np

SMALL_TILES = ("--memory", "200K", "--gpu-memory", "150K", "--threads", 2)


def normal(*shape, seed=0, dtype="f8"):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def save(name, array):
    np.save(name, array)
    return name


def computed(program, *arguments, **how):
    program.run(*arguments, "-o", "out.npy", "--force", **how)
    return np.load("out.npy")


def assert_identical(found, wanted):
    assert (found.shape, found.dtype) == (np.shape(wanted), np.asarray(wanted).dtype)
    np.testing.assert_array_equal(found, wanted)
    assert np.array_equal(np.signbit(found), np.signbit(wanted))


def exact_stats(values):
    """In rational arithmetic. The sd keeps a power of two apart, so that no square overflows."""
    values = [float(value) for value in np.ravel(values)]
    whole = [int(Fraction(value) * 2**1074) for value in values]
    count, total = len(whole), sum(whole)
    spread = count * sum(value * value for value in whole) - total * total
    root = Fraction(math.isqrt((spread << 200) // (count * (count - 1))), 2 ** (1074 + 100))
    return {
        "sum": math.fsum(values),
        "mean": float(Fraction(total, count << 1074)),
        "sd": float(root),
        "min": min(values),
        "max": max(values),
    }


def assert_stats(found, wanted):
    for name, value in wanted.items():
        ulps = {"mean": 1, "sd": 2}.get(name, 0)
        assert abs(found[name] - value) <= ulps * math.ulp(value), name
