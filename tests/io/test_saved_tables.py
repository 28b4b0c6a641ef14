"""Random tables from pandas, R and spreadsheets read as their source, or are refused."""

from pathlib import Path

import numpy as np
import pytest

from support.tables import saved_table


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 3000), marks=pytest.mark.long)]
)
def test_none_differs_and_few_are_refused(cpu, seeds, record_property):
    refused = 0
    for seed in seeds:
        content, options, values = saved_table(seed)
        Path("in.csv").write_bytes(content)
        line = ("convert", "in.csv", "-o", "out.npy", "--force", *options)
        done = cpu.run(*line, ranks=3 if seed % 50 == 0 else 1, code=None)
        if done.returncode:
            assert done.returncode == 2 and " --" in done.stderr, (seed, done.stderr)
            refused += 1
        else:
            np.testing.assert_array_equal(np.load("out.npy"), values, f"seed {seed}", strict=True)
    record_property("share_refused", refused / len(seeds))
    print(f"{refused} of {len(seeds)} tables were refused")
    assert refused < 0.05 * len(seeds)
