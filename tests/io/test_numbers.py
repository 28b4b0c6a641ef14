"""Numbers in text have the bits that Python's float() gives them, however they are spelt."""

import math
import random
import struct
from decimal import Decimal, localcontext
from pathlib import Path

import numpy as np
import pytest

COLUMNS = 4
EDGES = [
    "0",
    "0e999",
    ".5",
    "5.",
    "1e309",
    "1e-400",
    "1e99999999999999999999",
    "1e-99999999999999999999",
    "inf",
    "Infinity",
    "NaN",
    "1.7976931348623158e308",
    "1.7976931348623159e308",
    "2.2250738585072011e-308",
    "4.9e-324",
    "2.4703282292062327e-324",
    "2.4703282292062328e-324",
    "9007199254740993",
    "1e23",
]


def any_double(chance):
    """One in four is subnormal."""
    bits = chance.randrange(2**52 if chance.random() < 0.25 else 2046 * 2**52)
    return struct.unpack("d", struct.pack("Q", bits))[0]


def near_a_tie(chance):
    """Half way between two doubles, or off it by a last digit that is far to the right."""
    value = any_double(chance)
    with localcontext(prec=800):
        tie = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
        return f"{chance.choice([tie, tie.next_plus(), tie.next_minus()]):e}"


def any_digits(chance):
    whole, fraction = ("".join(chance.choices("0123456789", k=chance.randrange(24))) for _ in "ab")
    exponent = chance.choice(
        ["", f"e{chance.randint(-350, 330)}", f"e{chance.randint(-30, 30):+03}"]
    )
    return (f"{whole}.{fraction}" if whole or fraction else "7") + exponent


def shortest(chance):
    return repr(any_double(chance))


@pytest.mark.parametrize(("ranks", "decimal"), [(1, "."), (2, ","), (3, "."), (8, ",")])
def test_every_spelling_has_the_bits_of_float(cpu, ranks, decimal):
    chance = random.Random(ranks)
    sizes = [chance.choice([near_a_tie, any_digits, shortest])(chance) for _ in range(6000)]
    sizes += EDGES * 4 * COLUMNS
    signs = chance.choices(["", "+", "-", "\N{MINUS SIGN}"], k=len(sizes))
    expected = [
        float(sign.replace("\N{MINUS SIGN}", "-") + size)
        for sign, size in zip(signs, sizes, strict=True)
    ]
    tokens = [
        sign + size.replace(".", decimal).replace("e", chance.choice("eEdD"))
        for sign, size in zip(signs, sizes, strict=True)
    ]
    rows = [";".join(tokens[at : at + COLUMNS]) for at in range(0, len(tokens), COLUMNS)]
    Path("in.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    cpu.run("convert", "in.csv", "-o", "out.npy", ranks=ranks)
    found = np.load("out.npy").ravel()
    differs = found.view(np.uint64) != np.array(expected).view(np.uint64)
    assert [tokens[at] for at in np.flatnonzero(differs)] == []
