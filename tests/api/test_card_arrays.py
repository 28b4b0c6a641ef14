"""gravity and matmul on arrays that are already on a card."""

import importlib.util
import textwrap

import pytest

from support.callers import script
from support.program import BUILD
from support.ring import COMPUTE, UPLOAD

CALLER = {
    "DISTCOMPUTE_GPU_MODULE": BUILD / "liblazy_caller.so",
    "LAZY_MODULE": BUILD / "liblazy_backend.so",
}

# An array gets its values only once its stream has been awaited.
ON_THE_LAZY_CARD = """
    import ctypes, os
    from ctypes import c_int64, c_void_p
    caller = ctypes.CDLL(os.environ["DISTCOMPUTE_GPU_MODULE"])
    caller.caller_array.restype = c_void_p

    class OnCard:
        def __init__(self, values, stream=None, **changes):
            self.like = values = np.ascontiguousarray(values, float)
            size = c_int64(values.nbytes)
            self.at = caller.caller_array(values.ctypes, size, c_void_p(stream))
            self.__cuda_array_interface__ = {
                "shape": values.shape, "typestr": "<f8", "data": (self.at, False),
                "version": 3, "stream": stream,
            } | changes

        def get(self):
            found = np.empty_like(self.like)
            caller.caller_read(found.ctypes, c_void_p(self.at), c_int64(found.nbytes))
            return found
"""

SHARES = """
    random = np.random.default_rng(1)
    def share(array):
        if not world:
            return array
        cuts = np.sort(random.integers(0, len(array) + 1, world.size - 1))
        return np.split(array, cuts)[world.rank]
"""


def on_the_lazy_card(lazy, text, ranks=None, **env):
    if ranks:
        pytest.importorskip("mpi4py")
    parts = map(textwrap.dedent, (ON_THE_LAZY_CARD, SHARES, text))
    return script(lazy, "".join(parts), ranks=ranks, env=CALLER | env)


@pytest.mark.parametrize("ranks", [None, 2, 3, pytest.param(8, marks=pytest.mark.long)])
def test_the_answers_of_arrays_on_the_host(lazy, ranks):
    text = """
        bodies = share(random.uniform(0.1, 1, (700, 5)))
        mass, eps, position = bodies[:, 0], bodies[:, 1], bodies[:, 2:]
        for method in ("direct", "tree"):
            wanted = context.gravity(mass, position, softening=eps, method=method)
            x = OnCard(position, 7)
            out = x, OnCard(mass, 8)
            found = context.gravity(
                OnCard(mass), x, softening=OnCard(eps, 9), method=method, out=out
            )
            assert found == out and all(map(np.array_equal, wanted, (a.get() for a in found)))

        for rows, inner, columns in (70, 260, 13), (3, 2, 5), (5, 0, 4), (0, 3, 2), (4, 3, 0):
            a, b = (random.integers(-9, 9, s) for s in ((rows, inner), (inner, columns)))
            a = share(a)
            c = OnCard(np.ones((len(a), columns)), 5)
            context.matmul(OnCard(a, 2), OnCard(share(b), 3), out=c)
            assert np.array_equal(c.get(), a @ b)
    """
    on_the_lazy_card(lazy, text, ranks, LAZY_SEED=ranks or 0)


@pytest.mark.parametrize("dropped", ["", f"b arrived>{COMPUTE}", f"b used>{UPLOAD}"])
def test_each_wait_of_a_product_in_many_panels_is_needed(lazy, dropped):
    text = """
        context = distcompute.Context(world, device=DEVICE, gpu_memory=1 << 16)
        a, b = (random.integers(-9, 9, shape) for shape in ((5, 400), (400, 90)))
        c = OnCard(a @ b * 0)
        context.matmul(OnCard(a), OnCard(np.array_split(b, world.size)[world.rank]), out=c)
        right = all(world.allgather(np.array_equal(c.get(), a @ b)))
        assert right == (not os.environ["LAZY_SKIP"])
    """
    # Through the host, the order of the work does not depend on the other ranks.
    on_the_lazy_card(lazy, text, 4, LAZY_SKIP=dropped, LAZY_NO_IPC_RANK=-2 if dropped else -1)


def test_device_pointers_in_c_need_no_other_call(lazy):
    """Through the C functions. The default stream is awaited."""
    text = """
        a, c = OnCard([[1, 2], [3, 4]]), OnCard(np.zeros((2, 2)))
        assert not context._c.distcompute_matmul(context._handle, 2, 2, 2, a.at, 2, a.at, c.at)
        assert c.get().tolist() == [[7, 10], [15, 22]]
        mass, x, potential = OnCard([1, 3]), OnCard([[0, 0, 0], [2, 0, 0]]), np.empty(2)
        arrays = mass.at, x.at, None, potential.ctypes
        assert not context._c.distcompute_gravity(context._handle, None, 2, *arrays)
        assert potential.tolist() == [-1.5, -0.5]
    """
    on_the_lazy_card(lazy, text)


def test_arrays_that_numpy_takes_need_no_out(device):
    """As JAX's and Numba's, which have both interfaces."""
    text = """
        class Both:
            def __init__(self, values):
                self.values = np.array(values, np.float32)
                self.__cuda_array_interface__ = {
                    "shape": self.values.shape, "typestr": "<f4", "data": (64, True), "version": 3
                }

            def __array__(self, dtype=None, copy=None):
                return self.values

        a = Both([[1, 2], [3, 4]])
        assert context.matmul(a, a).tolist() == [[7, 10], [15, 22]]
        found = context.gravity(Both([1, 3]), Both([[0, 0, 0], [2, 0, 0]]))
        assert found.potential.tolist() == [-1.5, -0.5]
    """
    script(device, text)


def test_refusals(lazy):
    text = """
        eye, refused = np.eye(3), lambda words: raises(distcompute.RefusedError, words)
        a, c, far = OnCard(eye), OnCard(eye), OnCard(eye)
        caller.caller_move(c_void_p(far.at))
        for words, wrong in {
            "b is on GPU 1, and the context computes on GPU 0": far,
            r"C-contiguous, but has the strides \\(8, 24\\)": OnCard(eye, strides=(8, 24)),
            "must hold float64": OnCard(eye, typestr="<f4"),
            "b is not in the host's memory, nor in a GPU's": OnCard(eye, data=(64, False)),
            "not aligned to 8 bytes": OnCard(eye, data=(OnCard(np.eye(4)).at + 4, False)),
            "b is not on the GPU": eye,
            "c overlaps": c,
        }.items():
            with refused("on rank 1, .*" + words):
                context.matmul(a, wrong if world.rank else OnCard(eye[:0]), out=c)
        own = a if world.rank else OnCard(eye[:0])
        for words, out in {
            "out must be on a GPU": None,
            "out must have the shape": OnCard(eye[:2]),
            "out is read-only": OnCard(eye, data=(c.at, True)),
        }.items():
            with refused(words):
                context.matmul(a, own, out=out)
        forces = c, OnCard(eye[0])
        with refused(r"mass\\[1\\] is -1"):
            context.gravity(OnCard([1, -1, 1]), a, out=forces)
        with refused("position is not in the host's memory, and the context has no GPU"):
            distcompute.Context(world, device="cpu").gravity(1, a, out=forces)
        assert np.array_equal(context.matmul(a, own, out=c).get(), eye)
    """
    on_the_lazy_card(lazy, text, 2)


# A long kernel keeps the stream busy, so its arrays get their values well after the call begins.
LIBRARIES = {
    "cupy": """
        import cupy
        stream, to_host = cupy.cuda.Stream(non_blocking=True), cupy.asnumpy
        def to_card(array):
            ready, busy = cupy.asarray(array), cupy.zeros((6000, 6000))
            return ready + (busy @ busy)[0, 0]
    """,
    "torch": """
        import torch
        stream, to_host = torch.cuda.stream(torch.cuda.Stream()), lambda array: array.cpu().numpy()
        def to_card(array):
            ready = torch.tensor(np.ascontiguousarray(array), device="cuda")
            busy = ready.new_zeros((6000, 6000))
            return ready + (busy @ busy)[0, 0]
    """,
}


@pytest.mark.gpu
@pytest.mark.parametrize(("library", "ranks"), [("cupy", None), ("torch", None), ("cupy", 3)])
def test_cupy_and_pytorch(gpu, library, ranks):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    if ranks:
        pytest.importorskip("mpi4py")
    text = """
        position = share(random.normal(size=(5000, 3)))
        wanted = context.gravity(1, position, softening=0.01)
        a, b = (1.0 * random.integers(-9, 9, shape) for shape in ((301, 517), (517, 203)))
        a, automatic = share(a), distcompute.Context(world, card=0)
        with stream:
            x = to_card(position)
            found = automatic.gravity(1, x, softening=0.01)
            assert type(found.potential) is type(x)
            assert all(map(np.array_equal, wanted, map(to_host, found)))
            assert np.array_equal(to_host(automatic.matmul(to_card(a), to_card(share(b)))), a @ b)
            with raises(distcompute.RefusedError, "C-contiguous"):
                automatic.matmul(to_card(b).T, to_card(b))
            with raises(distcompute.RefusedError, "has no GPU"):
                distcompute.Context(world, device="cpu").gravity(1, x)
    """
    script(gpu, "".join(map(textwrap.dedent, (LIBRARIES[library], SHARES, text))), ranks=ranks)
