"""MATLAB's files, as SciPy writes version 5 and as hdf5storage writes 7.3."""

from pathlib import Path

import hdf5storage
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support.arrays import assert_identical, normal
from support.readers import as_read, assert_read, flipped, needs_module

MATIO = needs_module("matlab")
SAMPLES = Path(scipy.io.__file__).parent / "matlab/tests/data"


@pytest.fixture(params=[pytest.param(5, marks=MATIO), pytest.param(7, marks=MATIO), 7.3])
def write(request):
    def write(**variables):
        if request.param == 7.3:
            hdf5storage.savemat("a.mat", variables, store_python_metadata=False)
        else:
            scipy.io.savemat("a.mat", variables, do_compression=request.param == 7)

    return write


@pytest.mark.parametrize("shape", [(301, 97), (33, 7, 5, 19)], ids=str)
def test_the_axes_are_matlabs(cpu, write, shape):
    write(X=normal(*shape), about="a matrix")
    assert_read(cpu, "a.mat", normal(*shape))


def test_classes_fields_and_empty_arrays(cpu, write):
    whole = np.arange(-3, 3).reshape(2, 3)
    fields = {"inner": {"on": whole > 0}, "count": whole.astype("i2")}
    write(single=whole.astype("f4"), s=fields, none=np.zeros((0, 3)))
    assert_identical(as_read(cpu, "a.mat:single"), whole.astype("f4"))
    assert_identical(as_read(cpu, "a.mat:/s/count", ranks=2), whole.astype("f8"))
    assert_identical(as_read(cpu, "a.mat:/s/inner/on"), (whole > 0).astype("f8"))
    assert_identical(as_read(cpu, "a.mat:/none"), np.zeros((0, 3)))
    assert "holds 4 variables" in cpu.refusal("reduce", "a.mat")


def test_what_is_not_real_numbers(cpu, write):
    write(z=np.ones((2, 2), complex), word="abc", cells=np.array([np.ones(2), "a"], object))
    for name, cause in (("z", "complex numbers"), ("word", "text"), ("cells", "a cell array")):
        assert f"/{name} holds {cause}" in cpu.refusal("reduce", f"a.mat:{name}")
    assert "#refs#" not in cpu.refusal("reduce", "a.mat:/other")


@MATIO
@pytest.mark.parametrize("compressed", [False, True])
def test_a_damaged_file_of_version_5(cpu, compressed):
    sparse = scipy.sparse.eye(3).tocsc()
    scipy.io.savemat("a.mat", {"S": sparse, "X": normal(99, 9)}, do_compression=compressed)
    assert "/S holds a sparse matrix" in cpu.refusal("reduce", "a.mat:S")
    content = Path("a.mat").read_bytes()
    Path("a.mat").write_bytes(content[:-9])
    assert "cut short" in cpu.refusal("reduce", "a.mat:X", ranks=2)
    if compressed:
        Path("a.mat").write_bytes(flipped(content, len(content) - 999))
        assert "is damaged" in cpu.refusal("reduce", "a.mat:X", ranks=2)


@MATIO
@pytest.mark.parametrize("version", ["6.1_SOL2", "6.5.1_GLNX86", "7.4_GLNX86"])
def test_files_that_matlab_wrote(cpu, version):
    """Those of Solaris are big-endian, and MATLAB keeps whole doubles in narrow integers."""
    if not SAMPLES.exists():
        pytest.skip("this SciPy came without its sample files")
    for name in ("test3dmatrix", "testdouble", "testminus"):
        path = SAMPLES / f"{name}_{version}.mat"
        assert_identical(as_read(cpu, path), scipy.io.loadmat(path)[name].astype("f8"))
