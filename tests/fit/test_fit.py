"""fit against NIST's certified values, SciPy, and answers in closed form."""

import html
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from support import nist
from support.formulas import pointed_at
from support.program import FIXTURES, RANKS

DECAY = "y = a*exp(-k*t) + c"
START = ("--start", "a=1,k=1,c=0")


def decay(t, a, k, c):
    return a * np.exp(-k * t) + c


def save(**columns):
    pd.DataFrame(columns).to_csv("data.csv", index=False)


def noisy_decay(rows=3001):
    rng = np.random.default_rng(rows)
    t, sigma = np.linspace(0, 9, rows), rng.uniform(0.05, 0.2, rows)
    y = decay(t, 5, 0.6, 1) + sigma * rng.normal(size=rows)
    save(t=t, label="run", y=y, dy=sigma)
    return t, y, sigma


def values(result, key="parameters"):
    return np.array(list(result[key].values()), float)


@pytest.mark.parametrize("name", nist.PROBLEMS)
def test_nist_with_default_settings(cpu, name):
    problem = nist.problem(name)
    Path("data.txt").write_text(problem.table)
    for start in problem.starts:
        line = ("fit", problem.formula, "data.txt", "--start", nist.start_list(start))
        result = cpu.result(*line, "--verify")
        np.testing.assert_allclose(values(result), problem.parameters, rtol=1e-7)
        if name != "Lanczos1":  # whose residuals are rounding
            np.testing.assert_allclose(values(result, "errors"), problem.errors, rtol=1e-6)
            assert result["rss"] == pytest.approx(problem.rss, rel=1e-8, abs=0)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["Bennett5", "ENSO", "Hahn1", "MGH10"])
def test_nist_on_a_card(gpu, name):
    problem = nist.problem(name)
    Path("data.txt").write_text(problem.table)
    start = nist.start_list(problem.starts[0])
    result = gpu.result("fit", problem.formula, "data.txt", "--start", start)
    np.testing.assert_allclose(values(result), problem.parameters, rtol=1e-7)
    np.testing.assert_allclose(values(result, "errors"), problem.errors, rtol=1e-6)


def test_many_parameters_are_numpys_least_squares(kernels):
    rows = np.random.default_rng(3).normal(size=(20_011, 31))
    np.save("rows.npy", rows)
    formula = "c30 = " + " + ".join(f"p{k}*c{k}" for k in range(30))
    start = ",".join(f"p{k}=1" for k in range(30))
    result = kernels.result("fit", formula, "rows.npy", "--start", start)
    np.testing.assert_allclose(
        values(result), np.linalg.lstsq(rows[:, :30], rows[:, 30])[0], atol=1e-10
    )


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", RANKS)
def test_a_weighted_fit_is_curve_fits(device, ranks):
    t, y, sigma = noisy_decay(5 if ranks == 8 else 9001)
    tight = {"xtol": 1e-15, "ftol": 1e-15}
    right, covariance = optimize.curve_fit(decay, t, y, (5, 1, 1), sigma, True, **tight)
    line = ("fit", DECAY, "data.csv", *START, "--sigma", "dy", "-o", "fitted", "--threads", 3)
    record = device.record(*line, "--verify", ranks=ranks)
    result = record["result"]
    np.testing.assert_allclose(values(result), right, rtol=1e-6)
    np.testing.assert_allclose(np.load("fitted/covariance.npy"), covariance, rtol=1e-4)
    np.testing.assert_allclose(values(result, "errors") ** 2, np.diag(covariance), rtol=1e-4)
    chi2 = np.sum(((y - decay(t, *right)) / sigma) ** 2)
    assert result["reduced_chi2"] == pytest.approx(chi2 / (len(t) - 3))
    assert not [warning for warning in record["warnings"] if "chi" in warning]


@pytest.mark.parametrize("formula", [DECAY, "abs(y - a*exp(-k*t) - c)"])
def test_the_compiler_gives_the_interpreters_bits(cpu, formula):
    """The second compiles several programs in turn."""
    noisy_decay(301)
    line = ("fit", formula, "data.csv", *START, "--evaluator")
    assert cpu.result(*line, "compiler") == cpu.result(*line, "interpreter")


def test_a_wrong_sigma_gets_a_warning(cpu):
    noisy_decay()
    record = cpu.record("fit", DECAY, "data.csv", *START, "--sigma", "dy/10")
    assert "times --sigma" in record["warnings"][0]


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_units_and_a_start_at_zero_do_not_matter(cpu, unit):
    x = np.linspace(1e3, 1e3 + 1, 50)
    y = unit * (3 + 0.1 * x + np.sin(1e4 * x))
    save(x=x, y=y)
    result = cpu.result("fit", "y = a*x^2 + b*x + c", "data.csv", "--start", "a=0,b=0,c=0")
    right = np.polynomial.Polynomial.fit(x, y, 2).convert().coef[::-1]
    np.testing.assert_allclose(values(result), right, rtol=1e-6)


def test_exact_data_with_a_row_at_zero(cpu):
    dose = np.array([0, 0.1, 0.3, 1, 3, 10, 30])
    save(dose=dose, y=8 * dose**0.7 / (2**0.7 + dose**0.7))
    formula = "u = (dose/half)^n; y = top*u/(1 + u) + base"
    result = cpu.result(
        "fit", formula, "data.csv", "--start", "top=1,half=1,n=0.5,base=1", "--verify"
    )
    np.testing.assert_allclose(values(result), [8, 2, 0.7, 0], atol=1e-12)


@pytest.mark.parametrize("start", ["a=1,k=1,c=1.5", "a=0,k=0.5,c=2"])
def test_bounds(cpu, start):
    t, y, _ = noisy_decay()
    record = cpu.record("fit", DECAY, "data.csv", "--start", start, "--bounds", "c=1.5:,a=0:99")
    right, covariance = optimize.curve_fit(lambda t, a, k: decay(t, a, k, 1.5), t, y, xtol=1e-14)
    np.testing.assert_allclose(values(record["result"]), [*right, 1.5], rtol=1e-5)
    errors = [*np.sqrt(np.diag(covariance)), np.nan]
    np.testing.assert_allclose(values(record["result"], "errors"), errors, rtol=1e-4)
    assert "c lies on its bound" in record["warnings"][0]


@pytest.mark.parametrize("loss", ["huber", "soft-l1", "cauchy"])
def test_robust_losses_are_scipys(cpu, loss):
    t, y, _ = noisy_decay()
    y[::10] += 30
    save(t=t, y=y)
    line = ("fit", DECAY, "data.csv", *START, "--loss", loss, "--loss-scale", 0.2, "--verify")
    result = cpu.result(*line, ranks=2)
    how = {"loss": loss.replace("-", "_"), "f_scale": 0.2, "ftol": 1e-15, "xtol": 1e-15}
    right = optimize.least_squares(lambda p: y - decay(t, *p), (5, 1, 1), **how)
    np.testing.assert_allclose(values(result), right.x, rtol=1e-6)
    assert result["loss"] == pytest.approx(2 * right.cost)
    assert result["rss"] == pytest.approx(np.sum(right.fun**2))


def test_a_robust_error_is_hubers(cpu):
    y = np.random.default_rng(5).standard_t(2, 999)
    save(y=y)
    result = cpu.result("fit", "y = m", "data.csv", "--start", "m=3", "--loss=huber", "--sigma=1")
    residuals = y - result["parameters"]["m"]
    inside = np.abs(residuals) <= 1
    correction = 1 + inside.var() / inside.mean() ** 2 / len(y)
    variance = np.sum(np.clip(residuals, -1, 1) ** 2) / (len(y) - 1) / len(y)
    assert result["errors"]["m"] == pytest.approx(correction * variance**0.5 / inside.mean())


def test_a_minimum_on_a_kink(cpu):
    x = np.arange(21.0)
    y = 2 * np.maximum(0, x - 10) - (x == 10)
    save(x=x, y=y)
    formula = "y = a + b*max(0, x - knee)"
    result = cpu.result("fit", formula, "data.csv", "--start", "a=1,b=1,knee=6.5", "--verify")
    right = np.polyfit(np.maximum(0, x - 10), y, 1)[::-1]
    np.testing.assert_allclose(values(result), [*right, 10], atol=1e-5)


@pytest.mark.parametrize("method", ["auto", "lbfgs", "nelder-mead", "powell"])
def test_a_likelihood_and_its_errors(kernels, method):
    x = np.random.default_rng(6).gamma(3, 2e-4, 2000)
    save(x=x)
    start = "k=1,s=0.01" if method == "auto" else "k=2,s=0.0005"
    formula = "-(k - 1)*log(x) + x/s + k*log(s) + lgamma(k)"
    line = ("fit", formula, "data.csv", "--start", start, "--method", method, "--verify")
    result = kernels.result(*line, ranks=3 if method == "auto" else 1)
    gap = np.log(x.mean()) - np.log(x).mean()
    k = optimize.brentq(lambda k: np.log(k) - special.digamma(k) - gap, 1, 9, xtol=1e-14)
    s = x.mean() / k
    np.testing.assert_allclose(values(result), [k, s], rtol=1e-8)
    information = len(x) * np.array([[special.polygamma(1, k), 1 / s], [1 / s, k / s**2]])
    errors = np.sqrt(np.diag(np.linalg.inv(information)))
    np.testing.assert_allclose(values(result, "errors"), errors, rtol=1e-7)


@pytest.mark.parametrize("method", ["auto", "lbfgs", "nelder-mead", "powell"])
def test_a_loss_within_bounds(cpu, method):
    x = np.random.default_rng(7).normal(3, 2, 500)
    save(x=x)
    line = ("fit", "((x - m)/s)^2/2 + log(s)", "data.csv", "--start", "m=0,s=1", "--method", method)
    result = cpu.result(*line, "--bounds", "m=:1,s=1e-9:")
    np.testing.assert_allclose(values(result), [1, np.sqrt(np.mean((x - 1) ** 2))], rtol=1e-8)


def test_a_kinked_loss_finds_the_median(cpu):
    x = np.random.default_rng(8).lognormal(size=1001)
    save(x=x)
    result = cpu.result("fit", "abs(x - m)", "data.csv", "--start", "m=0", "--verify")
    assert result["parameters"]["m"] == pytest.approx(np.median(x), rel=1e-8)
    assert result["errors"]["m"] == "nan"


@pytest.mark.parametrize(
    "formula", ["max(0.9*r, -0.1*r)", "where(r > 0, 0.9*r, -0.1*r)", "r*(0.9 - (r < 0))"]
)
@pytest.mark.parametrize(("rows", "columns"), [(300, 2), (31, 10)])
def test_quantile_regression_is_the_linear_programs(cpu, formula, rows, columns):
    rng = np.random.default_rng(columns)
    x = rng.normal(size=(rows, columns)) * 10.0 ** rng.integers(-2, 3, columns) + 1
    y = 100 + x @ rng.normal(size=columns) + 5 * rng.standard_t(3, len(x))
    np.save("data.npy", np.column_stack([x, y]))
    residual = f"r = c{columns} - p - " + " - ".join(f"p{k}*c{k}" for k in range(columns))
    start = ",".join(["p=0", *(f"p{k}=0" for k in range(columns))])
    result = cpu.result("fit", f"{residual}; {formula}", "data.npy", "--start", start, "--verify")
    design = np.column_stack([np.ones(len(x)), x])
    dual = optimize.linprog(-y, A_eq=design.T, b_eq=0 * design[0], bounds=(-0.1, 0.9))
    assert result["loss"] == pytest.approx(-dual.fun, rel=1e-10)
    np.testing.assert_allclose(values(result), -dual.eqlin.marginals, rtol=1e-5)


def test_a_loss_with_stairs_gets_a_warning(cpu):
    save(x=[3.5, 4.5, 5.5])
    record = cpu.record("fit", "(x - m)^2 + floor(m) % 2", "data.csv", "--start", "m=4.25")
    assert record["result"]["parameters"]["m"] == pytest.approx(4.5)
    record = cpu.record("fit", "abs(x - m) + floor(m)/99", "data.csv", "--start", "m=1")
    assert record["result"]["parameters"]["m"] == pytest.approx(4.5)
    assert "where Nelder-Mead stopped" in record["warnings"][0]


def test_a_kink_away_from_the_minimum_leaves_the_errors(cpu):
    rng = np.random.default_rng(9)
    x = rng.normal(size=500)
    save(x=x, y=1 * (rng.random(500) < special.expit(1 + 2 * x)))
    plain, *others = (
        cpu.result("fit", f"z = a + b*x; {loss}", "data.csv", "--start", "a=0,b=0")
        for loss in (
            "log1p(exp(z)) - y*z",
            "max(z, 0) - y*z + log1p(exp(-abs(z)))",
            "p = clip(1/(1 + exp(-z)), 1e-12, 1 - 1e-12); -y*log(p) - (1 - y)*log(1 - p)",
        )
    )
    for other in others:
        np.testing.assert_allclose(values(other), values(plain), rtol=1e-8)
        np.testing.assert_allclose(values(other, "errors"), values(plain, "errors"), rtol=1e-7)


def test_project_reads_a_table_as_the_fit_did(cpu):
    Path("km.csv").write_text("x,y\n[km],[s]\n1,2\n-999,4\n3,6\n")
    Path("m.csv").write_text("x,y\n[m],[s]\n1000,2\n3000,6\n")
    gaps = ("--missing", -999, "--drop-missing")
    cpu.run("fit", "y = a*x", "km.csv", "--start", "a=1", *gaps, "-o", "fitted")
    cpu.run("project", "fitted", "km.csv", "-o", "y.npy")
    np.testing.assert_allclose(np.load("y.npy"), [2, np.nan, 6])
    assert "x in m, and the fit had it in km" in cpu.refusal(
        "project", "fitted", "m.csv", "-o", "z.npy"
    )
    line = ("fit", "c1 = a*c0", "random:9x3", "--start", "a=1", "--columns", "1,2")
    assert "other meanings than project" in cpu.refusal(*line)


def test_the_summary_has_the_digits_that_the_error_needs(cpu):
    save(t=1.7e9 + 0.123 + np.array([-0.01, 0.01] * 50))
    shown = cpu.run("fit", "t = m", "data.csv", "--start", "m=0").stdout
    assert shown.split()[:4] == ["m", "1700000000.123", "+-", "0.001005"]


def test_missing_values_count_only_in_the_columns_in_use(cpu):
    Path("data.csv").write_text("x,note,y\n0,,1\n1,,3\n2,5,NA\n3,,7.5\n4,1,9\n")
    line = ("fit", "y = a*x + b", "data.csv", "--start", "a=0,b=0")
    assert "missing value in column y of row 2" in cpu.refusal(*line, ranks=3)
    result = cpu.result(*line, "--drop-missing", "-o", "line", ranks=3)
    assert (result["rows"], result["dropped_rows"]) == (4, 1)
    np.testing.assert_allclose(values(result), np.polyfit([0, 1, 3, 4], [1, 3, 7.5, 9], 1))


def test_the_folder_and_project(cpu):
    noisy_decay()
    formula = "`<script>` = 2; log(y + 9) = a*exp(-k*t) + c/`<script>` + shift"
    result = cpu.result("fit", formula, "data.csv", *START, "shift=1", "-o", "fitted", ranks=2)
    page = Path("fitted/report.html").read_text()
    assert "<script>" not in page and formula in html.unescape(page) and page.count("<svg") == 2
    pd.DataFrame({"site": ["a", "b"], "t": [0.5, 20]}).to_csv("new.csv", index=False)
    cpu.run("project", "fitted", "new.csv", "-o", "predicted.csv", "--verify", ranks=2)
    a, k, c = values(result)
    found = pd.read_csv("predicted.csv")
    assert list(found) == ["site", "log(y + 9)"]
    np.testing.assert_allclose(found["log(y + 9)"], decay(np.array([0.5, 20]), a, k, c / 2 + 1))

    before = Path("fitted/model.json").read_text()
    cpu.run("fit", "y = a*k*t + c", "data.csv", *START, "-o", "fitted", "--force", code=1)
    assert Path("fitted/model.json").read_text() == before
    assert "results of fit" in cpu.refusal("pca", "data.csv", "-o", "fitted", "--force")


def test_a_stored_model_opens_and_a_changed_one_is_refused(cpu):
    save(x=[0, 1, 2])
    cpu.run("project", FIXTURES / "fit-2", "data.csv", "-o", "y.npy")
    np.testing.assert_allclose(np.load("y.npy"), 3 * np.exp(-0.5 * np.arange(3)) + 1)
    shutil.copytree(FIXTURES / "fit-2", "changed")
    model = json.loads(Path("changed/model.json").read_text())
    model["numbers"]["a"] = 4
    Path("changed/model.json").write_text(json.dumps(model))
    assert "checksum" in cpu.refusal("project", "changed", "data.csv", "-o", "z.npy")


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y = a*c*exp(-k*t)", (), "cannot tell a, c apart"),
        ("y = a*exp(-k*t) + c*(t > 99)", (), "does not determine c"),
        ("(y - (a + c)*exp(-k*t))^2", (), "cannot tell a, c apart"),
        (DECAY, ("--max-evaluations", 3), "within --max-evaluations 3"),
        ("(a - 1)^2 + (k - 1)^2 - c^2 + 0*y", (), "no minimum"),
        ("(a - y)^2 + (k - t)^2 + exp(-c)", ("--max-evaluations", 9), "did not converge"),
    ],
)
def test_no_answer_is_a_failure(cpu, formula, options, cause):
    noisy_decay(200)
    line = ("fit", formula, "data.csv", "--start", "a=1,k=1,c=0" + ".5" * ("*c" in formula))
    done = cpu.run(*line, *options, "-o", "fitted", ranks=2, code=1)
    assert cause in done.stderr and not done.stdout
    assert os.listdir() == ["data.csv"]


def test_bad_input(cpu):
    noisy_decay(200)
    message = cpu.run("fit", "y = a*exp(-k*T) + c", "data.csv", *START, code=2).stderr
    assert "did you mean t?" in message and pointed_at(message) == "T) + c"
    Path("short.csv").write_text("t,y\n1,2\n3,4\n")
    assert "too few for 3" in cpu.refusal("fit", DECAY, "short.csv", *START)
    for line, cause in [
        ((DECAY,), "--start a=1"),
        ((DECAY, "--start", "a=1,k=1,c"), "NAME=NUMBER"),
        ((DECAY, "--start", "a=1,k=1,c=one"), "finite number for c"),
        ((DECAY, *START, "--start", "b=1"), "b, which the formula does not use"),
        ((DECAY, *START, "c=1"), "c is given twice"),
        ((DECAY, *START, "w=data.csv"), "needs a number"),
        ((DECAY, *START, "--bounds", "a=2:3"), "outside its --bounds"),
        ((DECAY, *START, "--bounds", "a=3:2"), "LOW below HIGH"),
        ((DECAY, *START, "--sigma", "t"), "--sigma is 0 for the row with"),
        ((DECAY, *START, "--sigma", "a"), "depends on the parameter a"),
        ((DECAY, *START, "--loss", "huber"), "--loss-scale"),
        ((DECAY, *START, "--method", "powell"), "has no left side"),
        (("y = a*log(k*t) + c", *START), "the formula is inf for the row with y="),
        (("y = a*sqrt(c) + k*t", *START), "derivative by c is"),
        (("log(c*y) + a + k", *START), "the formula is -inf"),
        (("a*exp(-k*t) + c = y", *START), "write the data there"),
        (("y == a*exp(-k*t) + c", *START), "== compares"),
        (("1 = a + k + c", *START), "uses no column"),
    ]:
        assert cause in cpu.refusal("fit", line[0], "data.csv", *line[1:])
