"""Seeded random formulas, which NumPy can work out as they stand."""

import numpy as np
from scipy import special

# Each keeps values of about 1 within a range where it is smooth and well conditioned.
SMOOTH = [
    *("({0} + {1})", "({0} - {1})", "{0}*{1}", "{0}/(2 + ({1})**2)", "-{0}", "({0})**2"),
    *("(1 + ({0})**2)**-1.5", "(2 + sin({0}))**tanh({1})", "cos({0})", "tan(tanh({0}))"),
    *("exp(-({0})**2)", "expm1(sin({0}))", "exp2(cos({0}))", "log(1 + ({0})**2)", "arctan({0})"),
    *("log1p(({0})**2)", "log2(2 + sin({0}))", "log10(2 + cos({0}))", "sqrt(1 + ({0})**2)"),
    *("cbrt(2 + sin({0}))", "hypot({0}, 2 + sin({1}))", "arctan2({0}, 2 + cos({1}))"),
    *("arcsin(0.9*tanh({0}))", "arccos(0.9*tanh({0}))", "sinh(sin({0}))", "cosh(cos({0}))"),
    *("arcsinh({0})", "arccosh(2 + ({0})**2)", "arctanh(0.9*sin({0}))", "erf({0})", "erfc({0})"),
    *(
        "gamma(2 + sin({0}))",
        "gammaln(0.3*sin({0}) - 1.5)",
        "gammaln(2 + ({0})**2)",
        "radians({0})",
    ),
]
KINKED = [
    *("abs({0})", "minimum({0}, {1})", "maximum({0}, {1})", "clip({0}, -0.5, 0.5)"),
    *("where({0} > {1} + 0.01, {0}, -{1})", "where(({0} < 0.1) & ~({1} >= 0.3), {0}, 2)"),
    *("where(({0} <= 0.1) | ({1} == 3), 1, {1})", "({0} % 0.7071)"),
]
NUMPY = vars(np) | {name: getattr(special, name) for name in ("erf", "erfc", "gamma", "gammaln")}


def random_formula(rng, names, depth, forms=(*SMOOTH, *KINKED)):
    if not depth:
        return str(rng.choice(names))
    return rng.choice(forms).format(*(random_formula(rng, names, depth - 1, forms) for _ in "ab"))


def by_numpy(formula, **values):
    with np.errstate(all="ignore"):
        return eval(formula, dict(NUMPY), values)


def pointed_at(message):
    """The rest of the excerpt, from the caret on."""
    *_, excerpt, caret = message.rstrip("\n").split("\n")
    assert caret.strip() == "^"
    return excerpt[len(caret) - 1 :]
