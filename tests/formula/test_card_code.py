"""The kernels that are made at run time. NVRTC needs no card, so these run wherever CUDA is."""

import numpy as np
import pytest

from support.formulas import KINKED, SMOOTH
from support.program import BUILD

MODULE = BUILD / "libdistcompute_gpu.so"
EVERY_FUNCTION = " + ".join(form.format("{0}", "{1}") for form in [*SMOOTH, *KINKED])
PAIRS = ("random:9x3", "random:9x3", "-o", "out.npy")


@pytest.mark.parametrize(
    "line",
    [
        ("map", EVERY_FUNCTION.format("a", "i0"), "a=random:9"),
        ("map", "2*pi"),
        ("pairs", EVERY_FUNCTION.format("d", "dot*j"), *PAIRS, "--precision", "single"),
        ("pairs", "x0*i - y1", *PAIRS, "--reduce", "argmin"),
        ("pairs", "d2", "random:9x99", "random:9x99", "-o", "out.npy", "--reduce", "logsumexp"),
        ("fit", "c1 = a + b*c0", "random:99x2", "--start", "a=0,b=1"),
        ("fit", "lgamma(k) - k*log(1 + c0^2)", "random:99x2", "--start", "k=1"),
    ],
    ids=lambda line: line[0],
)
def test_nvrtc_takes_the_source(lazy, line):
    if not MODULE.exists():
        pytest.skip("this build has no GPU module")
    record = lazy.record(*line, "--evaluator", "compiler", env={"LAZY_COMPILER": MODULE})
    assert record["device"] == "gpu"


def test_each_kind_of_card_gets_its_own_code(lazy):
    line = ("map", "i0^2", "--shape", 99_999, "--evaluator", "compiler")
    result = lazy.result(*line, ranks=3, env={"LAZY_KINDS": 1})
    assert result["sum"] == np.sum(np.arange(99_999) ** 2)


@pytest.mark.parametrize(
    "line",
    [
        ("map", "a^2", "a=random:999x99"),
        ("pairs", "d", *PAIRS, "--force", "--reduce", "min"),
        ("fit", "c1 = a + b*c0", "random:99x2", "--start", "a=0,b=1"),
    ],
    ids=lambda line: line[0],
)
def test_without_nvrtc_the_cpu_does_the_work(cpu, lazy, line):
    def answer(record):
        return record["result"], "-o" in line and np.load("out.npy").tolist()

    broken = {"LAZY_COMPILER": "nothing.so"}
    record = lazy.record(*line, ranks=2, env=broken)
    assert any("the CPU works the formula out" in warning for warning in record["warnings"])
    assert answer(record) == answer(cpu.record(*line, ranks=2))
    assert "has no compiler" in lazy.refusal(*line, "--evaluator", "compiler", env=broken)
