#!/usr/bin/env python3
"""Parquet and netCDF beside their Python libraries, on the same cores.

Our time is that of the whole process, and a script's leaves out its start and its imports.
docs/array-formats.md has the figures.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
import pyarrow
import pyarrow.parquet
from runner import distcompute, output_of, print_header, print_row, scratch_folder

# What a script imports, and how it loads a file, sums it and saves it as .npy.
SCRIPTS = {
    ".parquet": (
        "import pyarrow.parquet as pq, pyarrow.compute as pc; pc.cumulative_sum([1]).to_numpy()",
        "t = pq.ParquetFile(a).read()",
        "print(sum(pc.sum(c).as_py() for c in t.columns))",
        "np.save(out, np.column_stack([c.to_numpy() for c in t.columns]))",
    ),
    ".nc": (
        "import netCDF4",
        "t = netCDF4.Dataset(a)['t'][...]",
        "print(t.sum(dtype='f8'))",
        "np.save(out, t.filled(np.nan))",
    ),
}


TIMED = "import time; t0 = time.{clock}(); {work}; print(time.{clock}() - t0)"


def write_parquet(columns: int, path: Path, values: int) -> None:
    random = np.random.default_rng(0)
    table = {f"c{i}": random.normal(size=values // columns) for i in range(columns)}
    pyarrow.parquet.write_table(pyarrow.table(table), path)


def write_netcdf(classic: bool, path: Path, values: int) -> None:
    """Maps of 500 x 1000: float32 in netCDF 3, and packed and compressed in netCDF-4."""
    random = np.random.default_rng(0)
    with netCDF4.Dataset(
        path, "w", format="NETCDF3_64BIT_OFFSET" if classic else "NETCDF4"
    ) as file:
        sides = [file.createDimension(*side) for side in (("time", None), ("y", 500), ("x", 1000))]
        if classic:
            variable = file.createVariable("t", "f4", sides)
        else:
            variable = file.createVariable(
                "t", "i2", sides, zlib=True, complevel=1, fill_value=-32768
            )
            variable.setncatts({"scale_factor": 0.01, "add_offset": 280.0})
        for day in range(max(1, values // 500_000)):
            variable[day] = 280 + random.normal(size=(500, 1000))


FILES: dict[str, tuple[str, Callable[[Path, int], None]]] = {
    "Parquet, 10 columns": (".parquet", partial(write_parquet, 10)),
    "Parquet, 100 columns": (".parquet", partial(write_parquet, 100)),
    "netCDF 3, float32": (".nc", partial(write_netcdf, True)),
    "netCDF-4, packed, zlib": (".nc", partial(write_netcdf, False)),
}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best(action: Callable[[], object], output: Path, repeats: int, cpu: bool) -> float:
    clock, seconds = cpu_seconds if cpu else time.perf_counter, []
    for _ in range(repeats):
        output.unlink(missing_ok=True)
        started = clock()
        action()
        seconds.append(clock() - started)
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=float, default=1e8)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--cpu-seconds", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    title = f"{options.values:.0e} values, in {'CPU ' * options.cpu_seconds}s"
    clock = "process_time" if options.cpu_seconds else "perf_counter"
    print_header(title, "file", "command", "ours", "script", "ours / script")
    with scratch_folder() as folder:
        output = folder / "out.npy"
        timed = partial(best, output=output, repeats=options.repeats, cpu=options.cpu_seconds)
        for name, (ending, write) in FILES.items():
            path = (folder / "in").with_suffix(ending)
            write(path, int(options.values))
            imports, load, *works = SCRIPTS[ending]
            start = f"import sys, numpy as np; {imports}; a, out = sys.argv[1:]"
            for line, work in zip((("reduce",), ("convert", "-o", output)), works, strict=True):
                code = f"{start}; {TIMED.format(clock=clock, work=f'{load}; {work}')}"
                ours = timed(
                    partial(distcompute, *line, path, "--device", "cpu", ranks=options.ranks)
                )
                script = [sys.executable, "-c", code, path, output]
                theirs = min(float(output_of(script).split()[-1]) for _ in range(options.repeats))
                print_row(name, line[0], f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
