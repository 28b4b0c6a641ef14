"""The Java class, compiled outside the checkout, against NumPy and SciPy."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

from api.installed import EXAMPLES, check_five_calls, need, output_of, with_prefix
from support.callers import launch, sanitizer
from support.program import ROOT, Program

pytestmark = pytest.mark.xdist_group("java")

JARS = [
    Path(f"/usr/share/java/{name}.jar")
    for name in ("jna", "jackson-core", "jackson-databind", "jackson-annotations")
]
RANDOM = np.random.default_rng(0)
A, B, X = RANDOM.normal(size=(41, 5)), RANDOM.normal(size=(5, 3)), RANDOM.uniform(size=41)
Y = 3 * np.exp(-2 * X) + RANDOM.normal(0, 0.05, 41)


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    """The command, with the jar and the callers on its path. Compiling is also the lint."""
    need("java", "javac", "jar")
    if sanitizer():
        pytest.skip("Java does not load a library with ASan")
    if not all(jar.exists() for jar in JARS):
        pytest.skip("libjna-java or libjackson2-databind-java is not installed")
    folder = tmp_path_factory.mktemp("java")
    jars = ":".join(map(str, JARS))
    path = f"{folder}/distcompute.jar:{folder}:{jars}"
    javac = ["javac", "-J-XX:TieredStopAtLevel=1", "-Xlint:all", "-Werror", "-cp"]
    output_of(*javac, jars, "-d", folder / "classes", *ROOT.glob("java/distcompute/*.java"))
    output_of("jar", "cf", folder / "distcompute.jar", "-C", folder / "classes", ".")
    callers = [EXAMPLES / "java/Ring.java", ROOT / "tests/support/programs/JavaCaller.java"]
    output_of(*javac, path, "-d", folder, *callers)
    return ["java", "-XX:TieredStopAtLevel=1", "-cp", path]


@pytest.fixture(scope="module")
def found(java, prefix, tmp_path_factory):
    """With a locale that writes a comma for the decimal point, and a small stack."""
    folder = tmp_path_factory.mktemp("calls")
    given = {"a": A.tolist(), "b": B.tolist(), "x": X.tolist(), "y": Y.tolist()}
    (folder / "given.json").write_text(json.dumps(given))
    flags = ["-Duser.language=de", "-Xss256k", f"-Djava.io.tmpdir={folder}"]
    env = Program("cpu").environment({"DISTCOMPUTE_PREFIX": prefix})
    output_of(*java, *flags, "JavaCaller", cwd=folder, env=env, timeout=120)
    assert not list(folder.glob("*.csv"))
    return json.loads((folder / "found.json").read_text())


def test_the_example(cpu, java, prefix):
    check_five_calls(launch(cpu, [*java, "Ring"], env={"DISTCOMPUTE_PREFIX": prefix}))


def test_products_from_several_threads(found):
    assert_allclose(found["products"], [A @ B] * 4, atol=1e-13, rtol=0)
    assert found["empty"] == []


def test_gravity(found):
    apart = (A @ B)[None] - (A @ B)[:, None]
    inverse = (np.sum(apart**2, axis=2) + 0.01) ** -0.5 * (1 - np.eye(len(X)))
    pull = 3 * np.einsum("ijk,ij,j->ik", apart, inverse**3, X)
    assert_allclose(found["double"]["acceleration"], pull, atol=1e-11, rtol=0)
    assert_allclose(found["double"]["potential"], -3 * inverse @ X, rtol=1e-13)
    assert 1e-9 < np.abs(found["single"]["acceleration"] - pull).max() < 1e-3


@pytest.mark.parametrize("name, scale", [("plain", 1), ("standardized", A.std(axis=0, ddof=1))])
def test_pca(found, name, scale):
    model, centred = found[name], (A - A.mean(axis=0)) / scale
    _, singular, rows = np.linalg.svd(centred)
    rows = rows[:2] * np.sign(np.sum(rows[:2] * model["components"], axis=1))[:, None]
    wanted = {
        "components": rows,
        "variances": singular[:2] ** 2 / (len(A) - 1),
        "varianceRatios": singular[:2] ** 2 / np.sum(singular**2),
        "mean": A.mean(axis=0),
        "scale": scale,
        "scores": centred @ rows.T,
    }
    for key, values in wanted.items():
        assert_allclose(model[key], values, atol=1e-11, rtol=0)


def test_fit(found):
    best, covariance = curve_fit(lambda x, s, k: s * np.exp(-k * x), X, Y, [1, 1])
    for key, values in ("parameters", best), ("errors", np.sqrt(np.diag(covariance))):
        assert found["fit"][key] == pytest.approx(dict(zip("sk", values, strict=True)), rel=1e-5)
    assert found["median"]["parameters"]["m"] == pytest.approx(np.median(Y))
    assert found["nested"]["parameters"]["m"] == pytest.approx(np.abs(Y).mean())
    assert found["median"]["errors"] == {"m": "NaN"}


def test_run(found):
    assert (found["run"]["threads"], found["run"]["result"]["bodies"]) == (3, 9)
    assert any("far from bound" in line for line in found["warnings"])
    assert found["interrupted"].startswith("stopped Failure")


@pytest.mark.parametrize(
    "case, kind, words",
    [
        ("ragged", "IllegalArgument", "the rows of a differ in length"),
        ("null row", "NullPointer", "a row of a is null"),
        ("inner", "IllegalArgument", "a has 2 columns, and b 1 rows"),
        ("huge", "IllegalArgument", "too large for a Java array"),
        ("position", "IllegalArgument", "must be 1 x 3, not 1 x 2"),
        ("mass", "IllegalArgument", "mass"),
        ("count", "IllegalArgument", "from 1 to 1, not -1"),
        ("no command", "IllegalArgument", "must be a command"),
        ("null word", "NullPointer", "an argument is null"),
        ("cut word", "IllegalArgument", "the character 0"),
        ("no file", "IllegalArgument", "absent.csv"),
        ("lengths", "IllegalArgument", "of one length"),
        ("no answer", "Failure", "apart"),
        ("threads", "IllegalArgument", "threads"),
        ("closed", "IllegalState", "closed"),
    ],
)
def test_a_wrong_call(found, case, kind, words):
    assert found[case].startswith(kind) and words in found[case]


def test_without_the_library_it_says_what_to_do(java):
    env = with_prefix(Path.cwd())
    done = subprocess.run([*java, "Ring"], env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "set DISTCOMPUTE_PREFIX" in done.stderr.splitlines()[0]
