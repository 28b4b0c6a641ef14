"""The formulas' language, and both ways to run it, against NumPy."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from support.formulas import KINKED, SMOOTH, by_numpy, pointed_at, random_formula

EDGES = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, 5e-324, 1e-310, 709.78, 710, -745.1, -746, 1e308]
EDGES += [np.inf, -np.inf, np.nan]


def mapped(cpu, formula, *options, env=None, **arrays):
    for name, values in arrays.items():
        np.save(f"{name}.npy", values)
    named = [f"{name}={name}.npy" for name in arrays]
    cpu.run("map", formula, *named, *options, "-o", "out.npy", "--force", env=env)
    return np.load("out.npy")


def side_by_side(formulas):
    """One formula, whose row k is the kth of these."""
    lines = [f"r = where(i0 == {k}, {formula}, r)" for k, formula in enumerate(formulas)]
    return ";".join(["r = 0", *lines, "r"])


def check_random_formulas(program, seed, evaluator):
    rng = np.random.default_rng(seed)
    values = dict(zip("abc", rng.normal(size=(3, 1, 301)), strict=True))
    formulas = [random_formula(rng, list(values), 3) for _ in range(12)]
    formulas += [form.format("a", "b") for form in [*SMOOTH, *KINKED][seed::3]]
    run = (side_by_side(formulas), "--shape", f"{len(formulas)}x301", "--evaluator")
    found = mapped(program, *run, evaluator, **values)
    for formula, row in zip(formulas, found, strict=True):
        np.testing.assert_allclose(
            row, by_numpy(formula, **values)[0], rtol=1e-11, atol=1e-13, err_msg=formula
        )
    return run, values, found


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(3))
def test_random_formulas_on_a_card(gpu, seed):
    check_random_formulas(gpu, seed, "compiler")


@pytest.mark.parametrize("seed", range(3))
def test_random_formulas_agree_among_compiler_interpreter_and_numpy(cpu, seed):
    run, values, found = check_random_formulas(cpu, seed, "interpreter")
    isa = {"DISTCOMPUTE_CPU_ISA": "portable"} if seed else None
    assert mapped(cpu, *run, "compiler", env=isa, **values).tobytes() == found.tobytes()


@pytest.mark.parametrize("evaluator", ["interpreter", "compiler"])
def test_zeros_infinities_and_nan_go_as_in_numpy(kernels, evaluator):
    a, b = (side.reshape(1, -1) for side in np.meshgrid(EDGES, EDGES))
    formulas = ["exp(a)", "log(a)", "sqrt(a)", "a**b", "a % b", "minimum(a, b)", "maximum(a, b)"]
    formulas += ["sign(a)", "ceil(a)", "trunc(a)", "rint(a)", "isnan(a)", "isinf(a)", "isfinite(a)"]
    formulas += ["a != b", "a >= b", "where(a, 1, 2)", "a**2", "a**-1", "clip(a, -1, b)"]
    formulas += ["fmin(a, b)", "fmax(a, b)", "fmod(a, b)"]
    shape = ("--shape", f"{len(formulas)}x{a.size}")
    found = mapped(kernels, side_by_side(formulas), *shape, "--evaluator", evaluator, a=a, b=b)
    for formula, row in zip(formulas, found, strict=True):
        wanted = by_numpy(formula, a=a, b=b)[0]
        np.testing.assert_allclose(row, wanted, rtol=5e-16, atol=5e-324, err_msg=formula)


def test_exp_and_log_are_within_one_place_over_their_whole_range(cpu):
    rng = np.random.default_rng(1)
    powers = np.concatenate([rng.uniform(-745, 709.7, 50000), rng.normal(size=50000)])
    for name, x in (("exp", powers), ("log", np.exp(powers)), ("log", 1 + 1e-5 * powers)):
        found, right = mapped(cpu, f"{name}(a)", a=x), getattr(np, name)(x.astype(np.longdouble))
        assert np.max(np.abs(found - right) / np.spacing(np.abs(found))) < 1


def test_precedence_and_spellings(cpu):
    cases = {
        "-2^2": -4,
        "2^3^2": 512,
        "2**-1": 0.5,
        "1 - 2 - 3": -4,
        "12/3/2": 2,
        "-7 // 2": -4,
        "1 // 0.1": 9,
        "-7 % 3": 2,
        "1 < 3 < 2": 0,
        "3 > 2 >= 2": 1,
        "1 > 0 & 2 > 1": 1,
        "0 and 1 or 1": 1,
        "not 1 > 2": 1,
        "max(1, 5, 3, 4) + min(2, 7, 1)": 6,
        "np.sin(np.pi/2) + math.floor(1.5)": 2,
        ".5e1 + 1.E-1\n + 1.": 6.1,
        "round(2.5) + degrees(pi)": 182,
        "log(8)/log(2)": 3,
    }
    found = mapped(cpu, side_by_side(cases), "--shape", len(cases))
    assert dict(zip(cases, found, strict=True)) == cases


def test_definitions_and_names(cpu):
    formula = "-`my size`*gamma + gamma(Δt) + pi"
    assert cpu.result("map", formula, "my size=2", "gamma=3", "Δt=4", "pi=1")["sum"] == 1
    assert cpu.result("map", "a = a + 1; a = a*a; a;", "a=2")["sum"] == 9


@pytest.mark.parametrize(
    ("formula", "cause", "place"),
    [
        ("speed*sqtr(speed)", "did you mean sqrt?", "sqtr"),
        ("1 + sped", "did you mean speed?", "sped"),
        ("radius = 2; Radius", "did you mean radius?", "Radius"),
        ("2 speed", "an operator, such as *", "speed"),
        ("speed(1 + 2)", "a product needs its *", "speed("),
        ("(1 + speed", "ends where ')' should follow", ""),
        ("1 + speed)", "its end", ")"),
        ("1 + * 2", "a value", "* 2"),
        ("hypot(1)", "takes 2 values, not 1", "hypot"),
        ("exp[-speed]", "use ( and )", "speed]"),
        ("speed[1]", "has no neighbours", "speed"),
        ("speed + 1; 2", "defines a name", "speed"),
        ("1e999", "beyond double", "1e999"),
        ("µ = 1; µ \N{MINUS SIGN} 2", "type '-'", "\N{MINUS SIGN}"),
        ('speed"); system("touch injected', "means nothing", '");'),
        ("_digamma(1)", "unknown function", "_digamma"),
        ("speed + " * 30 + "$\x1b" + " + 1" * 30, "means nothing", "$ "),
        ("(" * 201 + "1" + ")" * 201, "nested more than 200", "1)"),
        ("-" * 5 + "~" * 300 + "1", "nested more than 200", "~"),
    ],
    ids=range(19),
)
def test_a_mistake_gets_a_caret(cpu, formula, cause, place):
    done = cpu.run("map", "-o", "out.npy", "--", formula, "speed=1", code=2)
    assert done.stderr.count("\n") == 3 and not os.listdir()
    assert cause in done.stderr
    assert pointed_at(done.stderr).startswith(place)


def test_limits_are_refused(cpu):
    assert "limit is 65536" in cpu.refusal("map", "1+" * 32768 + "1")
    assert "1024 names" in cpu.refusal("map", "+".join(f"a[{k}]" for k in range(1025)))
    assert "65536 operations" in cpu.refusal("map", "a" + "//a" * 20000, "a=1")
    assert cpu.result("map", "+".join(["a"] * 20000), "a=0.5")["sum"] == 10000


def test_a_name_never_reaches_the_compiler(cpu):
    Path("bin").mkdir()
    Path("bin/cc").write_text('#!/bin/sh\nfor a; do case $a in *.c) cp "$a" seen.c;; esac; done\n')
    Path("bin/cc").chmod(0o755)
    env = {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}
    line = ("map", "`secret #x`*i0", "secret #x=1234567", "--shape", 9, "--evaluator", "compiler")
    assert "cannot be compiled" in cpu.run(*line, env=env, code=2).stderr
    source = Path("seen.c").read_text()
    assert "numbers[" in source and "secret" not in source and "1234567" not in source


def test_only_rank_0_compiles_and_it_leaves_no_file(cpu):
    Path("scratch").mkdir()
    Path("bin").mkdir()
    Path("bin/cc").write_text('#!/bin/sh\necho >>calls\nPATH=${PATH#*:} exec cc "$@"\n')
    Path("bin/cc").chmod(0o755)
    wrapper = ("env", f"PATH={Path('bin').resolve()}:{os.environ['PATH']}", "TMPDIR=scratch")
    line = ("map", "i0", "--shape", 100000, "--evaluator", "compiler")
    record = cpu.record(*line, ranks=3, wrapper=wrapper)
    assert (record["result"]["sum"], record["options"]["evaluator"]) == (4999950000, "compiler")
    assert Path("calls").read_text() == "\n" and not os.listdir("scratch")


@pytest.mark.heavy
def test_without_a_compiler_a_large_job_is_interpreted(cpu):
    line = ("pairs", "d2", "zeros:20000x1", "zeros:20000x1", "-o", "out.npy", "--threads", 1)
    record = cpu.record(*line, env={"PATH": "/nowhere"})
    assert record["options"]["evaluator"] == "interpreter"
    assert any("cc did not start" in note for note in record["notes"])
    assert not np.load("out.npy").any()


def test_a_queue_checks_the_formula_and_orders_jobs_by_their_named_files(cpu):
    submit = ("submit", "Q", "--")
    assert pointed_at(cpu.run(*submit, "map", "1 +* 2", code=2).stderr) == "* 2"
    assert "absent.npy" in cpu.run(*submit, "map", "a", "a=absent.npy", code=2).stderr
    cpu.run(*submit, "map", "3*i0 + 1", "--shape", 5, "-o", "y.npy")
    cpu.run(*submit, "pairs", "-y0*w", "y.npy", "y.npy", "w=y.npy", "-o", "sums.npy")
    cpu.run(*submit, "fit", "(c0 - m)^2", "sums.npy", "--start", "m=1", "-o", "mean")
    cpu.run("serve", "Q", "--idle-exit", "0.1s")
    result = json.loads(Path("mean/record.json").read_text())["result"]
    assert result["parameters"]["m"] == pytest.approx(-(1 + 16 + 49 + 100 + 169))
