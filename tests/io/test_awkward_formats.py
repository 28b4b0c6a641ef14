"""The listed cases of awkward files, for the formats other than delimited text and snapshots."""

import json
import shutil

import pytest

from support.program import SHARED
from support.readers import needs_module

AWKWARD = SHARED / "awkward"
KINDS = {
    None: "declared_nodata matlab_transposed matlab_bookkeeping virtual_part_lost gzip "
    "columns_of_binary external_link user_block damaged_size",
    "netcdf": "netcdf_missing_value netcdf_default_fill netcdf_unsigned netcdf_packed "
    "netcdf_classic",
    "matlab": "matlab_5",
    "fits": "units_fits",
    "parquet": "parquet",
    "archive": "npz",
}
CASES = [
    pytest.param(kind, marks=[needs_module(module)] if module else [])
    for module, kinds in KINDS.items()
    for kind in kinds.split()
]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("kind", CASES)
def test_case(cpu, kind, ranks):
    if not AWKWARD.exists():
        pytest.skip(f"the real data files are not in {SHARED}")
    shutil.copytree(AWKWARD, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    (case,) = (c for c in json.loads((AWKWARD / "cases.json").read_text()) if c["kind"] == kind)
    if case.get("refused"):
        assert case["arguments"][1] in cpu.refusal(*case["arguments"], ranks=ranks)
    else:
        found = cpu.result(*case["arguments"], ranks=ranks)[case["key"]]
        assert found == pytest.approx(case["right"], case.get("tolerance", 1e-6))
