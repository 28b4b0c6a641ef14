"""The array formats against NumPy, SciPy and h5py, and what is refused."""

import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support.arrays import SMALL_TILES, assert_identical, computed, normal, save
from support.program import BUILD, FIXTURES, RANKS, SHARED


def as_read(program, source, *options, **how):
    return computed(program, "convert", source, *options, **how)


def widened(array):
    return array.astype("f4" if array.dtype.str[1:] == "f4" else "f8")


def text_file(content, name="in.txt"):
    Path(name).write_text(content)
    return name


def samples_of(dtype):
    if dtype[-2:] == "f2":
        every = np.arange(2**16, dtype="u2").view("f2")
        return every[~np.isnan(every)][:63488].reshape(248, 256).astype(dtype)
    if np.dtype(dtype).kind in "iu":
        limit = np.iinfo(dtype)
        return np.array([[limit.min, limit.max, 0], [1, 100, limit.max // 3]], dtype)
    return (normal(7, 5) * (normal(7, 5) > -0.5)).astype(dtype)


TYPES = ["?", "i1", "u1", ">i2", "u2", "i4", ">u4", ">i8", "u8", "f2", ">f2", "f4", ">f4", ">f8"]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_in_npy_and_hdf5(cpu, dtype):
    array = samples_of(dtype)
    with open("a.npy", "wb") as file:
        order, version = "CF"[TYPES.index(dtype) % 2], (1 + TYPES.index(dtype) % 3, 0)
        np.lib.format.write_array(file, np.array(array, order=order), version)
    with h5py.File("a.h5", "w") as file:
        file["plain"] = array
        file.create_dataset("a/packed", data=array, compression="gzip", shuffle=True)
    for source in ("a.npy", "a.h5:/plain", "a.h5:a/packed"):
        done = cpu.run("convert", source, "-o", "out.npy", "--force")
        assert_identical(np.load("out.npy"), widened(array))
        assert ("beyond 2^53" in done.stderr) == (dtype[-2:] in ("i8", "u8"))


@pytest.mark.parametrize(
    "shape, chunks", [((300, 211), (32, 50)), ((40, 9, 11, 13), (7, 2, 11, 5)), ((9001,), (100,))]
)
def test_chunked_hdf5_in_small_tiles(device, shape, chunks):
    array = normal(*shape)
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file.create_dataset("x", data=array, chunks=chunks, compression="gzip")
    options = ("--memory", "100K", "--verify")
    assert_identical(computed(device, "add", "a.h5", 1, *options, ranks=3), array + 1)
    if len(shape) == 2:
        found = computed(device, "matmul", "a.h5", "a.h5", "--transpose-a", *SMALL_TILES, ranks=2)
        np.testing.assert_allclose(found, array.T @ array, atol=1e-12)


def test_hdf5_with_a_user_block_or_a_scalar(cpu):
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file["x"], file["one"] = normal(3, 4), np.float16(1.5)
    assert_identical(as_read(cpu, "a.h5:/x"), normal(3, 4))
    assert_identical(as_read(cpu, "a.h5:/one"), np.float64(1.5))


READERS = {
    "npy": np.load,
    "h5": lambda name: h5py.File(name)["data"][...],
    "mtx": scipy.io.mmread,
    "csv": lambda name: np.loadtxt(name, delimiter=","),
    "tsv": lambda name: np.loadtxt(name, delimiter="\t"),
    "TXT": np.loadtxt,
}


@pytest.mark.parametrize("ending", READERS)
def test_others_read_what_we_write(cpu, ending):
    array, files = normal(401, 103) * 10.0 ** np.linspace(-300, 300, 103), set()
    array[1, :4] = np.inf, -np.inf, 5e-324, 0.1
    for ranks in RANKS:
        options = ("-o", f"{ranks}.{ending}", *SMALL_TILES, "--verify")
        cpu.run("convert", save("a.npy", array), *options, ranks=ranks)
        files.add(Path(f"{ranks}.{ending}").read_bytes())
    assert len(files) == 1
    assert_identical(READERS[ending](f"8.{ending}"), array)
    assert_identical(as_read(cpu, f"8.{ending}", ranks=3), array)


def test_empty_and_single_precision_outputs(cpu):
    cpu.run("convert", save("a.npy", np.zeros((0, 3))), "-o", "empty.h5")
    assert READERS["h5"]("empty.h5").shape == (0, 3)
    np.savetxt("a.csv", normal(5, 3), delimiter=",")
    assert_identical(as_read(cpu, "a.csv", "--precision", "single"), normal(5, 3, dtype="f4"))


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("form", ["real", "integer", "pattern", "array"])
def test_matrix_market_forms(cpu, symmetry, form):
    dense = np.rint(9 * normal(37, 37)) * (normal(37, 37, seed=2) > 0.5)
    dense = {"general": dense[:, :29], "symmetric": dense + dense.T}.get(symmetry, dense - dense.T)
    dense = dense.astype(int) if form == "integer" else dense / 8
    matrix = dense if form == "array" else scipy.sparse.coo_matrix(dense)
    scipy.io.mmwrite("a.mtx", matrix, field="real" if form == "array" else form, symmetry=symmetry)
    wanted = scipy.io.mmread("a.mtx")
    np.testing.assert_array_equal(
        as_read(cpu, "a.mtx", ranks=3), wanted if form == "array" else wanted.toarray()
    )


def test_repeated_entries_add_up_in_the_order_of_the_file(cpu):
    random, wanted = np.random.default_rng(1), np.zeros((2000, 9))
    rows, columns = random.integers(0, 2000, 300000), random.integers(0, 9, 300000)
    values = normal(300000)
    np.add.at(wanted, (rows, columns), values)
    entries = zip(rows + 1, columns + 1, values, strict=True)
    lines = "".join(f"{i} {j} {value:.17E}\r\n".replace("E", "D") for i, j, value in entries)
    text_file(f"\ufeff%%MatrixMarket matrix coordinate real general\r\n2000 9 300000\r\n{lines}")
    for ranks in (1, 3):
        assert_identical(as_read(cpu, "in.txt", ranks=ranks), wanted)
    assert sorted(os.listdir()) == ["in.txt", "out.npy"]


TABLE = "Results\nname;a;b;c\nx;1,5;2;3\ny;4;5;-6\n"


@pytest.mark.parametrize(
    "content, options, wanted",
    [
        (TABLE, ("--columns", "c,1"), [[3, 1.5], [-6, 4]]),
        (TABLE, ("--exclude-columns", "Name,2"), [[1.5, 3], [4, -6]]),
        (",0,1\n0,0.5,7\n1,2.5,8\n", (), [[0.5, 7], [2.5, 8]]),
        ("1\n2\n3\n", (), [[1], [2], [3]]),
        ("1,2,3", (), [[1, 2, 3]]),
        ('"a" "b"\n"1" 1.5 2.5\n"2" 3.5 4.5\n', (), [[1.5, 2.5], [3.5, 4.5]]),
        ("value\n1,5\n2\n3,25\n", (), [[1.5], [2], [3.25]]),
    ],
)
def test_tables(cpu, content, options, wanted):
    assert as_read(cpu, text_file(content), *options, ranks=2).tolist() == wanted


def test_a_pattern_stacks_files_by_rows(cpu):
    whole = normal(120, 7)
    for number in range(11):
        save(f"part-{number}.npy", np.array(whole[10 * number :][:10], order="CF"[number % 2]))
    np.savetxt("part-11.npy", whole[110:])
    assert_identical(as_read(cpu, "part-*.npy", ranks=3), whole)
    assert_identical(computed(cpu, "transpose", "part-*", *SMALL_TILES), whole.T)
    assert "also an input" in cpu.refusal("add", "part-*", 1, "-o", "part-3.npy", "--force")
    save("part-12.npy", normal(2, 8))
    assert "do not stack" in cpu.refusal("reduce", "part-*")
    assert "no file matches" in cpu.refusal("reduce", "none-*")


def test_columns_of_several_files_go_by_name(cpu):
    text_file("x,y\n1,2\n", "y1.csv"), text_file("y,x\n20,10\n", "y2.csv")
    assert "name their columns differently" in cpu.refusal("reduce", "y?.csv")
    assert as_read(cpu, "y?.csv", "--columns", "x,y").tolist() == [[1, 2], [10, 20]]
    assert computed(cpu, "add", "y1.csv", "y2.csv").tolist() == [[11, 22]]
    found = computed(cpu, "matmul", "y2.csv", save("w.npy", [3.0]), "--exclude-columns", "y")
    assert found.tolist() == [30]


def test_letter_case_counts_where_it_tells_columns_apart(cpu):
    Path("part1.csv").write_text("t,T,p\n1,2,3\n")
    Path("part2.csv").write_text("t,T,P\n4,5,6\n")
    assert cpu.result("reduce", "part?.csv", "--columns", "T,p")["sum"] == 16
    Path("part2.csv").write_text("T,t,p\n5,4,6\n")
    assert "name their columns differently" in cpu.refusal("reduce", "part?.csv")


def test_overflow_to_single_gets_a_warning(cpu):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=[1e300], compression="gzip")
    for source in (save("a.npy", [1e300]), text_file("1e300\n"), "a.h5"):
        done = cpu.run("convert", source, "--precision", "single", "-o", "out.npy", "--force")
        assert "became infinite" in done.stderr


def test_a_chunk_is_unpacked_once(cpu):
    def bytes_read(*shape):
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", data=normal(*shape), chunks=(shape[0], 400), compression=1)
        wrapper = ("sh", "-c", '"$@" >/dev/null; grep rchar /proc/$$/io', "sh")
        return int(cpu.run("reduce", "a.h5", "--memory", "1M", wrapper=wrapper).stdout.split()[1])

    assert bytes_read(500, 800) - bytes_read(1, 400) < 1.1 * 8 * 500 * 800


def test_generated_arrays(cpu):
    first = as_read(cpu, "random:50x40x3", "--seed", 3)
    assert first.shape == (50, 40, 3) and first.min() > 0 and first.max() < 1
    assert (first.mean(), first.var()) == pytest.approx((1 / 2, 1 / 12), 0.04)
    again = as_read(cpu, "random:50x40x3:f32", "--seed", 3, *SMALL_TILES, ranks=8)
    assert_identical(again, first.astype("f4"))
    total = computed(cpu, "add", "random:50x40x3", "random:50x40x3", "--seed", 3)
    assert abs(np.corrcoef(first.ravel(), (total - first).ravel())[0, 1]) < 0.05


def test_real_matrices_and_arrays(kernels, expected):
    for name, facts in expected.items():
        if name.endswith("complex.mtx"):
            assert "complex" in kernels.refusal("reduce", SHARED / name)
        elif name.startswith(("matrices/", "arrays/")):
            result = kernels.result("reduce", SHARED / name, ranks=1 + len(name) % 2)
            assert (result["shape"], result["sum"]) == (facts["shape"], facts["sum"]), name
        if "sum_aat" in facts:
            found = computed(kernels, "matmul", SHARED / name, SHARED / name, "--transpose-b")
            assert found.sum(dtype="f8") == pytest.approx(facts["sum_aat"], 1e-12), name


def test_real_tables(cpu, expected):
    tables = {name: facts for name, facts in expected.items() if "variances" in facts}
    assert len(tables) == 5
    for name, facts in tables.items():
        table = as_read(cpu, SHARED / name, ranks=3)
        assert table.shape == (facts["rows"], facts["file_columns"])
        variances = np.linalg.eigvalsh(np.cov(table[:, facts["columns"]].T))[::-1]
        assert variances[:4] == pytest.approx(facts["variances"], 1e-10)


ONE_GIB = () if "sanitize" in BUILD.name else ("sh", "-c", 'ulimit -v 1048576; exec "$@"', "sh")
COORDINATE = "%%MatrixMarket matrix coordinate real general\n"


def npy_with(header):
    text = header.encode()
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text + bytes(64)


def npy_of_shape(shape):
    return npy_with(f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}")


BAD_FILES = {
    "complex": (np.zeros(3, complex), "complex numbers"),
    "objects": (np.array([1, None]), "Python objects"),
    "structured": (np.zeros(3, "f8,i4"), "structured array"),
    "strings": (np.array(["a"]), "the type '<U1'"),
    "short": (npy_of_shape("(3, 3)"), "cut short"),
    "boastful": (npy_of_shape("(4000000000, 4000000000)"), "cut short"),
    "vast and empty": (npy_of_shape("(0, 9999999999, 99999999999)"), "the limit is"),
    "negative": (npy_of_shape("(-1,)"), "damaged"),
    "no type": (npy_with("{}"), "damaged"),
    "parquet": (b"PAR1" + bytes(9), "Parquet"),
    "workbook": (b"PK\x03\x04....", "save the sheet as CSV"),
    "binary": (bytes(100), "is none of these, judging by its first bytes: .npy, "),
    "index too high": (
        COORDINATE + "2 2 2\n1 1 1\n3 1 1\n",
        "line 4: row 3, column 1 lies outside",
    ),
    "index zero": (COORDINATE + "2 2 1\n1 0 1\n", "counting from 1"),
    "few entries": (COORDINATE + "2 2 9999999999\n1 1 1\n", "cut short"),
    "many entries": (COORDINATE + "2 2 0\n1 1 1\n", "has 1 entries"),
    "no size": (COORDINATE, "no line gives its size"),
    "banner": ("%%MatrixMarket vector coordinate real general\n2 1\n", "the banner must say"),
    "too sparse": (COORDINATE + "9000000 9000000 1\n1 1 1\n", "out.npy needs 589 TiB"),
    "far too sparse": (COORDINATE + "9000000000 9000000000 0\n", "would fit no disk"),
    "word": ("a,b\n1,2\n3,x\n4,5\n", "line 3, column 1 (b): 'x' is not a number"),
    "lone empty cell": ('x\n1\n""\n4\n', "line 3, column 0 (x): the cell is empty"),
    "total": ("1,2,3\n1,2,3\nTotal,4,6\n", "line 3: the last row looks like a total"),
    "column of words": (TABLE, "pick the others with --columns"),
    "empty cell": ("1,2,3\n4,,6\n", "line 2, column 1 (counting from 0): the cell is empty"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files(cpu, name):
    content, cause = BAD_FILES[name]
    with open("in", "wb") as file:
        if isinstance(content, np.ndarray):
            np.save(file, content)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
    how = {"ranks": 2} if len(name) % 2 else {"wrapper": ONE_GIB}
    assert cause in cpu.refusal("add", "in", 1, "-o", "out.npy", **how)


def test_files_that_the_fuzzer_started_from_or_found(cpu):
    files = sorted((FIXTURES / "fuzz").iterdir())
    assert files
    for path in files:
        assert cpu.run("reduce", path, code=None).returncode in (0, 2), path


def test_bad_hdf5(cpu):
    with h5py.File("a.h5", "w") as file:
        file["x"], file["g/z"], file["s"] = [1.0], np.zeros(2, complex), [b"a"]
    assert "holds 3 datasets: /g/z, /s, /x; name one" in cpu.refusal("reduce", "a.h5", ranks=2)
    assert "has no dataset /y; it has" in cpu.refusal("reduce", "a.h5:/y")
    for name in ("/g/z", "/s"):
        assert "plain real numbers" in cpu.refusal("reduce", f"a.h5:{name}")
    with h5py.File("b.h5", "w") as file:
        file.create_dataset("lzf", data=np.zeros(999), compression="lzf")
        file.create_dataset("packed", data=[1, 2]).attrs["scale_factor"] = 0.5
        layout = h5py.VirtualLayout((2,), "f8")
        layout[:1] = h5py.VirtualSource("a.h5", "x", (1,))
        layout[1:] = h5py.VirtualSource("a.h5", "x", (1,))
        file.create_virtual_dataset("virtual", layout)
    assert "filter 'lzf'" in cpu.refusal("reduce", "b.h5:/lzf", env={"HDF5_PLUGIN_PATH": "/"})
    assert "scale_factor" in cpu.run("reduce", "b.h5:/packed").stderr
    assert cpu.result("reduce", "b.h5:/virtual")["sum"] == 2
    os.remove("a.h5")
    assert "a.h5, which is missing" in cpu.refusal("reduce", "b.h5:/virtual")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (("add", "random:2x3", "random:3x2"), "(2, 3) and random:3x2 has (3, 2)"),
        (("matmul", "random:2x3", "random:2x3"), "(2, 3) and random:2x3 has (2, 3)"),
        (("matmul", "random:2x2x2", "random:2x2"), "matrices or vectors"),
        (("matmul", "random:2x3"), "needs two inputs"),
        (("transpose", "random:2x3x4"), "needs two dimensions"),
        (("transpose", "random:2xx"), "give whole numbers"),
        (("transpose", "random:3000000x3000000"), "the disk with"),
        (("transpose", "random:99x99", "--memory", 100), "raise --memory"),
        (("reduce", "random:2x3"), "--axis and -o go together"),
        (("reduce", "random:2x3", "--axis", 2), "from 0 to 1"),
        (("reduce", "random:2x3", "--axis", 0, "--stat", "median"), "some of sum, mean"),
        (("convert", "random:2x3", "--skip-footer", 1), "is not delimited text"),
        (("add", 1, "random:2x3"), "the array comes first"),
        (("add", "random:2x3:f32", 1e40), "lies beyond"),
        (("convert", "random:2x3", "--units", "si"), "add --particles"),
        (("convert", "random:2x3x4", "-o", "out.csv"), "can hold two dimensions"),
        (("convert", "random:2x3", "-o", "out.xlsx"), "use one of .npy"),
    ],
)
def test_bad_requests(cpu, arguments, cause):
    assert cause in cpu.refusal(arguments[0], "-o", "out.npy", *arguments[1:], wrapper=ONE_GIB)


@pytest.mark.parametrize("ending", ["npy", "h5", "csv"])
@pytest.mark.parametrize("command", [("transpose",), ("matmul", "random:300x300")])
def test_a_full_disk_keeps_the_older_file(cpu, ending, command):
    Path(f"out.{ending}").write_text("older")
    env = {"LD_PRELOAD": BUILD / "libfull_disk.so", "FULL_DISK_RANK": 1, "FULL_DISK_AFTER": 90000}
    arguments = (command[0], "random:300x300", *command[1:], "-o", f"out.{ending}", "--force")
    assert "No space left" in cpu.run(*arguments, *SMALL_TILES, ranks=3, env=env, code=1).stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {f"out.{ending}": "older"}


def test_a_kill_keeps_the_older_file(cpu):
    Path("out.npy").write_text("older")
    arguments = ("matmul", "random:2000x90000000", "random:90000000x50", "-o", "out.npy", "--force")
    with subprocess.Popen(cpu.command(arguments), env=cpu.environment()) as process:
        while not list(Path().glob(".*.partial")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert Path("out.npy").read_text() == "older"
