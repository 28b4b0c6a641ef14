"""nlpca, against the same network in NumPy. --verify compares gradients with finite differences."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.arrays import computed, normal, save
from support.program import FIXTURES, SHARED


def cubic(seed, rows=300):
    random = np.random.default_rng(seed)
    t = random.uniform(-2.2, 2.2, rows)
    return np.c_[t, t**3] + random.uniform(-0.01, 0.01, (rows, 2))


def through(folder, x):
    """The scores and the reconstruction, from the files alone."""
    layers = json.loads(Path(folder, "model.json").read_text())["layers"]
    mean, scale, rest = (np.load(f"{folder}/{name}.npy") for name in ("mean", "scale", "weights"))
    values = (x - mean) / scale
    for index, (inputs, outputs) in enumerate(pairwise([len(mean), *layers, len(mean)])):
        weights, biases, rest = np.split(rest, [inputs * outputs, (inputs + 1) * outputs])
        values = values @ weights.reshape(outputs, inputs).T + biases
        if index == np.argmin(layers):
            scores = values
        elif index < len(layers):
            values = np.tanh(values)
    return scores, values * scale + mean


@pytest.mark.parametrize(
    "rows, layers, dtype, ranks",
    [(700, "10,1,10", "f4", 1), (601, "5,4,2,6", "f8", 2), (5, "30,2,20", "f8", 8)],
)
def test_error_gradient_and_scores(device, rows, layers, dtype, ranks):
    x = (normal(rows, 3) * [1, 20, 3] + 7).astype(dtype)
    options = ("--layers", layers, "--iterations", 6, "--restarts", 2, "--standardize", "--verify")
    result = device.result("nlpca", save("x.npy", x), "-o", "model", *options, ranks=ranks)
    scores, back = through("model", x)
    assert result["iterations"] == 12
    assert result["mse"] == pytest.approx(np.mean((back - x) ** 2), rel=1e-5)
    assert_allclose(np.load("model/scores.npy"), scores, atol=1e-5)
    scale = np.load("model/scale.npy")
    u, s, v = np.linalg.svd((x - x.mean(axis=0, dtype="f8")) / scale, full_matrices=False)
    left = u[:, scores.shape[1] :] * s[scores.shape[1] :] @ v[scores.shape[1] :] * scale
    assert result["linear_mse"] == pytest.approx(np.mean(left**2))


@pytest.mark.parametrize(
    "columns, scores, dtype",
    [(2, 1, "f8"), (2, 1, "f4"), (4, 1, "f4"), (3, 2, "f4"), (4, 2, "f4"), (4, 2, "f8")],
)
def test_the_default_network_on_few_columns(kernels, columns, scores, dtype):
    x = normal(300_001, columns).astype(dtype)
    options = ("--layers", f"10,{scores},10", "--iterations", 3, "--restarts", 1, "--verify")
    result = kernels.result("nlpca", save("x.npy", x), "-o", "model", *options)
    assert result["mse"] == pytest.approx(np.mean((through("model", x)[1] - x) ** 2), rel=1e-5)


def test_gradients_over_several_batches(cpu):
    options = ("--layers", "500,1,500", "--iterations", 1, "--restarts", 1, "--verify")
    assert cpu.record("nlpca", "random:2300x2:f32", "-o", "model", *options)["verify"]["passed"]


def test_a_cubic_curve(cpu):
    lines = [(save(f"{seed}.npy", cubic(seed)), "--seed", seed, "-o", seed) for seed in range(10)]
    errors = [cpu.result("nlpca", *line)["mse"] for line in lines]
    assert sum(error < 2e-4 for error in errors) >= 9, errors


def test_digits(cpu, expected):
    options = ("--columns", "0-63", "--layers", "10,2,10", "--restarts", 1, "--iterations", 100)
    result = cpu.result("nlpca", SHARED / "tables/digits.csv", "-o", "model", *options)
    assert result["mse"] < 0.95 * result["linear_mse"]


def test_stop_and_resume(cpu):
    line = ("nlpca", save("x.npy", cubic(0)), "-o", "model", "--iterations", 300, "--resume")
    Path("model").mkdir()
    Path("model/stop").touch()
    stopped = cpu.record(*line, code=75)
    assert stopped["stop_reason"] == "stop_file" and not Path("model/model.json").exists()
    assert "--layers" in cpu.refusal(*line, "--layers", "9,1,9")
    assert "the input" in cpu.refusal("nlpca", save("y.npy", cubic(1)), *line[2:])
    done = cpu.record(*line, ranks=3)
    assert done["checkpoints"]["resumed_step"] == stopped["result"]["iterations"] > 0
    assert done["result"]["mse"] < 0.1 * done["result"]["linear_mse"]
    weights = np.load("model/weights.npy")
    assert cpu.result(*line)["iterations"] == done["result"]["iterations"]
    assert np.array_equal(np.load("model/weights.npy"), weights)


def test_a_saved_model(cpu):
    line = ("project", FIXTURES / "nlpca-1", save("x.npy", cubic(3)), "--verify")
    scores, back = through(FIXTURES / "nlpca-1", cubic(3))
    assert_allclose(computed(cpu, *line), scores, atol=1e-12)
    assert_allclose(computed(cpu, *line, "--reconstruct"), back, atol=1e-12)


@pytest.mark.parametrize("layers", ["10,,10", "10,0,10", "a", "4,4", "9,3,9", "2," * 15 + "1"])
def test_bad_layers(cpu, layers):
    assert "--layers" in cpu.refusal("nlpca", "random:9x2", "-o", "model", "--layers", layers)


@pytest.mark.parametrize("layers", ["10,1,10", "5,1,5", "30,1,20"])
def test_compute_sanitizer_is_clean(sanitized, layers):
    options = ("--layers", layers, "--iterations", 2, "--restarts", 1)
    sanitized("nlpca", "random:333x2:f32", *options, "-o", "model")
