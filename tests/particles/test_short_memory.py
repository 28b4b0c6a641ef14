"""Where copies of other ranks' bodies do not fit, a job runs without them."""

import pytest

from support.callers import script
from support.ring import STEPS, mixed_system, outputs

METHODS = {
    "bands": ("--method", "direct", *STEPS),
    "block steps": ("--method", "direct", "--until", 0.02),
    "replica": ("--integrator", "hermite", "--until", 2**-10),
}


@pytest.mark.parametrize(
    ("method", "ranks"),
    [("bands", 6), pytest.param("block steps", 9, marks=pytest.mark.long), ("replica", 2)],
)
def test_the_same_bits_in_less_memory(cpu, lazy, method, ranks):
    options = (mixed_system(550 * ranks, 300), *METHODS[method], "--live-points", 0)
    line = ("nbody", *options, "-o", "capped", "--force")

    def planned(*cap):
        return lazy.record(*line, *cap, "--dry-run", ranks=ranks)["plan"]["gpu_memory_per_rank"]

    lean = planned("--gpu-memory", planned() - 1)
    record = lazy.record(*line, "--gpu-memory", lean, ranks=ranks)
    assert record["peak_gpu_memory"]["max"] <= lean
    assert outputs(lazy, *options, "--gpu-memory", lean, ranks=ranks) == outputs(cpu, *options)
    assert "raise --gpu-memory" in lazy.refusal(*line, "--gpu-memory", lean - 1, ranks=ranks)


@pytest.mark.long
def test_the_library_falls_back_too(lazy):
    """With bands, each rank would need 3 MB."""
    pytest.importorskip("mpi4py")
    text = """
        position = np.random.default_rng(world.rank).normal(size=(2048, 3))
        capped = distcompute.Context(world, device=DEVICE, gpu_memory=2_400_000)
        assert all(map(np.array_equal, capped.gravity(1, position), context.gravity(1, position)))
    """
    script(lazy, text, ranks=6)
