"""MATLAB's files, as SciPy writes version 5 and as hdf5storage writes 7.3."""

import hdf5storage
import numpy as np
import pytest

from support.arrays import assert_identical, normal
from support.readers import as_read, assert_read


def write_73(variables, compress):
    hdf5storage.savemat("a.mat", variables, store_python_metadata=False, compress=compress)


@pytest.fixture(params=["7.3", "7.3 compressed"])
def write(request):
    return lambda **variables: write_73(variables, "compressed" in request.param)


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
