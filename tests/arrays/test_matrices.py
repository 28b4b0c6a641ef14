"""add, transpose and matmul against NumPy, in tiles that are small and ragged."""

import os
from pathlib import Path

import numpy as np
import pytest

from support.arrays import SMALL_TILES, assert_identical, computed, normal, save
from support.program import ENVIRONMENT, RANKS

both_types = pytest.mark.parametrize("dtype", ["f4", "f8"])


def assert_product(found, a, b):
    wide = np.longdouble
    wanted, size = a.astype(wide) @ b.astype(wide), abs(a).astype(wide) @ abs(b).astype(wide)
    assert (found.shape, found.dtype) == (wanted.shape, np.result_type(a, b))
    assert (abs(found - wanted) <= 12 * np.finfo(found.dtype).eps * size).all()


@both_types
@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.sweep
def test_add_and_transpose(device, dtype, ranks):
    a, b = normal(301, 203, dtype=dtype), normal(301, 203, seed=1, dtype=dtype)
    a[0, :4], b[0, :4] = [np.inf, -0.0, 1e-40, 1e-320], [1, -0.0, 1e-41, 1e-321]
    options = (*SMALL_TILES, "--verify")
    found = computed(device, "add", save("a.npy", a), save("b.npy", b), *options, ranks=ranks)
    assert_identical(found, a + b)
    assert_identical(computed(device, "transpose", "a.npy", *options, ranks=ranks), a.T)


@pytest.mark.parametrize("shape", [(), (5,), (1, 1), (2, 70001), (70001, 2), (0, 4), (3, 4, 0, 2)])
def test_odd_shapes_on_more_ranks_than_rows(kernels, shape):
    a = normal(*shape, dtype="f4")
    found = computed(kernels, "add", save("a.npy", a), -0.1, *SMALL_TILES, "--verify", ranks=3)
    assert_identical(found, a + np.float32(-0.1))
    if len(shape) == 2:
        assert_identical(computed(kernels, "transpose", "a.npy", *SMALL_TILES, ranks=8), a.T)


def test_mixed_types_and_orders(cpu):
    a, b = normal(37, 5, 6, 7, dtype="f4"), np.asfortranarray(normal(37, 5, 6, 7, seed=1))
    found = computed(cpu, "add", save("a.npy", a), save("b.npy", b), *SMALL_TILES, ranks=2)
    assert_identical(found, a + b)
    matrix = np.asfortranarray(normal(400, 333))
    assert_identical(computed(cpu, "transpose", save("f.npy", matrix), *SMALL_TILES), matrix.T)


@pytest.mark.sweep
@pytest.mark.parametrize("ranks", [1, 2, 3, 7, 8])
@pytest.mark.parametrize("m, k, n", [(151, 97, 133), (2003, 9, 5), (6, 9001, 7), (3, 2, 900)])
def test_product(device, ranks, m, k, n):
    dtype = "f4" if (ranks + m) % 2 else "f8"
    a, b = normal(m, k, dtype=dtype), normal(k, n, seed=1, dtype=dtype)
    arguments = ("matmul", save("a.npy", a), save("b.npy", b), *SMALL_TILES, "--verify")
    assert_product(computed(device, *arguments, ranks=ranks, env={"LAZY_SEED": ranks - 1}), a, b)


@pytest.mark.parametrize("seed", range(12))
def test_random_products(device, seed):
    random = np.random.default_rng(seed)
    m, k, n = (int(size) for size in np.exp(random.uniform(0, 5.7, 3)))
    a, b = normal(m, k, dtype=random.choice(["f4", "f8"])), normal(k, n, seed=1)
    options = ["--memory", random.choice(["40K", "150K", "1G"]), "--threads", random.integers(1, 6)]
    for name, array in (("a", a), ("b", b)):
        turned = random.random() < 0.5
        save(f"{name}.npy", np.array(array.T if turned else array, order=random.choice(["C", "F"])))
        options += [f"--transpose-{name}"] * turned
    how = {"ranks": int(random.integers(1, 9)), "env": {"LAZY_SEED": seed}}
    assert_product(computed(device, "matmul", "a.npy", "b.npy", *options, **how), a, b)


@pytest.mark.parametrize(
    "left, right",
    [((9, 4), (4,)), ((4,), (4, 9)), ((4,), (4,)), ((3, 0), (0, 5)), ((0, 3), (3, 2))],
)
def test_vectors_and_empty_matrices(kernels, left, right):
    a, b = normal(*left), normal(*right, seed=1)
    arguments = ("matmul", save("a.npy", a), save("b.npy", b), "--verify")
    assert_product(computed(kernels, *arguments, ranks=3), a, b)


def test_a_large_single_product_keeps_full_precision(kernels):
    a, b = 1 + normal(700, 600, dtype="f4") / 4096, np.eye(600, dtype="f4")
    assert_identical(computed(kernels, "matmul", save("a.npy", a), save("b.npy", b)), a)


@pytest.mark.parametrize(
    "shapes, grid",
    [
        (("4000x4000", "4000x4000"), (2, 4, 1)),
        (("1000000x50", "50x50"), (8, 1, 1)),
        (("50x1000000", "1000000x50"), (1, 1, 8)),
    ],
)
def test_the_grid_follows_the_shape(cpu, shapes, grid):
    inputs = [f"random:{shape}" for shape in shapes]
    plan = cpu.record("matmul", *inputs, "-o", "c.npy", "--dry-run", ranks=8)["plan"]
    assert (*sorted([plan["ranks_down"], plan["ranks_across"]]), plan["ranks_deep"]) == (
        *sorted(grid[:2]),
        grid[2],
    )
    assert not os.listdir()


def test_each_input_byte_is_read_once(cpu):
    """The kernel counts each rank's reads; those of a tiny product are the start-up's."""

    def bytes_read(size):
        save("a.npy", normal(size, size))
        wrapper = ("sh", "-c", '"$@" >/dev/null; grep rchar /proc/$$/io', "sh")
        arguments = ("matmul", "a.npy", "a.npy", "-o", "c.npy", "--force", "--memory", "6M")
        return sum(map(int, cpu.run(*arguments, ranks=6, wrapper=wrapper).stdout.split()[1::2]))

    assert bytes_read(1000) - bytes_read(2) == pytest.approx(2 * 8 * 1000**2, 0.03)


def test_hybrid_shares_the_tiles(device):
    if device.backend == "cpu":
        pytest.skip("it needs a card")
    a = normal(1500, 700)
    options = ("--device", "hybrid", *SMALL_TILES, "--threads", 4, "-o", "out.npy")
    pipeline = device.record("transpose", save("a.npy", a), *options, ranks=2)["pipeline"]
    assert 0 < pipeline["gpu_tiles"] < pipeline["tiles"]
    assert_identical(np.load("out.npy"), a.T)


@pytest.mark.parametrize("command", [("transpose",), ("add", 1), ("matmul", "random:1500x1500")])
def test_memory_stays_within_the_caps(device, command):
    def peaks(size):
        arguments = [str(word).replace("1500", size) for word in command]
        arguments[1:1] = [f"random:{size}x{size}"]
        caps = ("--memory", "3M", "--gpu-memory", "2M", "--threads", 2)
        env = {
            "ASAN_OPTIONS": ENVIRONMENT["ASAN_OPTIONS"] + ":quarantine_size_mb=0"
        }  # free at once
        record = device.record(*arguments, *caps, "-o", "out.npy", "--force", env=env)
        return record["peak_memory"]["max"], record["peak_gpu_memory"]["max"]

    (base, _), (host, card) = peaks("300"), peaks("1500")
    assert card <= 2 * 2**20
    assert host - base < 12 * 2**20  # the result alone has 17 MiB


@pytest.mark.parametrize("wait", ["tile uploaded>0", "tile computed>3", "tile downloaded>host"])
def test_lazy_back_end_notices_a_missing_wait(lazy, wait):
    a = normal(200, 200)
    arguments = ("add", save("a.npy", a), 1, *SMALL_TILES)
    assert_identical(computed(lazy, *arguments), a + 1)
    assert not np.array_equal(computed(lazy, *arguments, env={"LAZY_SKIP": wait}), a + 1)


@pytest.mark.parametrize(
    "command",
    [
        ("add", "a.npy", 1),
        ("transpose", "a.npy"),
        ("convert", "a.npy"),
        ("matmul", "a.npy", "a.npy"),
    ],
)
@pytest.mark.parametrize("scale", [1.000001, "nan"])
def test_verify_fails_on_a_wrong_result(lazy, command, scale):
    save("a.npy", normal(40, 40))
    arguments = (*command, "--device", "gpu", "--verify", "-o", "out.npy")
    assert "--verify failed" in lazy.run(*arguments, env={"LAZY_SCALE": scale}, code=1).stderr
    assert os.listdir() == ["a.npy"]


@pytest.mark.parametrize("command", [("transpose",), ("matmul", "random:300x300")])
def test_a_card_that_fails_on_one_rank(lazy, command):
    Path("out.npy").write_text("older")
    arguments = (
        command[0],
        "random:300x300",
        *command[1:],
        *SMALL_TILES,
        "-o",
        "out.npy",
        "--force",
    )
    done = lazy.run(*arguments, ranks=4, env={"LAZY_FAIL_AT": 5, "LAZY_FAIL_RANK": 2}, code=1)
    assert "fell off the bus (rank 2" in done.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.npy": "older"}


def test_auto_weighs_the_arithmetic(lazy):
    def device_for(*arguments):
        options = ("-o", "out.npy", "--device", "auto", "--threads", 2, "--dry-run")
        return lazy.record(*arguments, *options)["device"]

    assert device_for("matmul", "random:200x200", "random:200x200") == "cpu"
    assert device_for("matmul", "random:9000x9000", "random:9000x9000") == "gpu"
    assert device_for("transpose", "random:9000x9000") == "cpu"


@pytest.mark.gpu
def test_copies_hide_behind_a_product(gpu):
    record = gpu.record("matmul", "random:6000x6000", "random:6000x6000", "-o", "c.npy", "--verify")
    assert record["pipeline"]["copy_seconds"] > 0 and 0 <= record["pipeline"]["copy_hidden"] <= 1


@pytest.mark.parametrize("command", ["add", "transpose", "reduce"])
def test_compute_sanitizer_is_clean(sanitized, command):
    rest = {"add": (1, "-o", "o.npy"), "transpose": ("-o", "o.npy"), "reduce": ()}[command]
    sanitized(command, "random:131x257", *rest)
