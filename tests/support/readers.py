"""What the tests of the array formats share."""

import numpy as np
import pytest

from support.arrays import SMALL_TILES, assert_identical, computed
from support.program import BUILD


def needs_module(name):
    return pytest.mark.skipif(
        not (BUILD / f"libdistcompute_{name}.so").exists(), reason=f"the build has no {name} module"
    )


def as_read(program, source, *options, **how):
    return computed(program, "convert", source, *options, **how)


def assert_read(program, source, wanted, *options, ranks=3):
    """In one piece, and in small tiles on several ranks, transposing a matrix without gaps."""
    assert_identical(as_read(program, source, *options), wanted)
    command = "transpose" if np.ndim(wanted) == 2 and not np.isnan(wanted).any() else "convert"
    found = computed(program, command, source, *options, *SMALL_TILES, ranks=ranks)
    assert_identical(found.T if command == "transpose" else found, wanted)


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :]
