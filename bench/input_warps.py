"""What one direction explains of the standard tables, with and without warped inputs.

python bench/input_warps.py FOLDER

The folder is as for bench/distributions.py.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.pipeline import make_pipeline

from common import mean_and_error, print_table
from distributions import standard_splits
from lsgdr_native import AdaptiveSDR, KernelRegressor

SPLITS = 10


def row(name: str, folder: Path) -> Iterator[Any]:
    yield name
    for warp in (False, True):
        model = make_pipeline(AdaptiveSDR(1, warp_inputs=warp), KernelRegressor())
        splits = standard_splits(name, folder, SPLITS)
        yield mean_and_error([model.fit(X, y).score(new, truth) for X, y, new, truth in splits])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print_table(
        f"Test R² over {SPLITS} splits",
        ["Table", "Inputs as they are", "Warped"],
        (list(row(name, folder)) for name in ("concrete", "energy", "yacht", "boston")),
    )
