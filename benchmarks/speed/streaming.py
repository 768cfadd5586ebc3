"""`refimpl fit` on large files. `python benchmarks/speed/streaming.py ROWS` gives another size."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from timing import Program, compare, duration, heading, seconds

PEER_ROWS = 10**7  # statsmodels takes about 700 bytes of memory for each row
PEER = """
import sys, pandas, statsmodels.api as sm
data = getattr(pandas, "read_" + sys.argv[1].rpartition(".")[2])(sys.argv[1])
print(sm.OLS(data.pop("y"), sm.add_constant(data)).fit().summary())
"""
GROUP_ROWS = 1 << 20  # pyarrow's default for a row group


def write(path, n_rows):
    rng, names = np.random.default_rng(0), [*(f"x{j}" for j in range(1, 11)), "y"]
    schema = pa.schema((name, pa.float64()) for name in names)
    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer(path, schema) as file:
        for first in range(0, n_rows, GROUP_ROWS):
            columns = rng.normal(size=(len(names), min(GROUP_ROWS, n_rows - first)))
            columns[-1] += columns[:-1].sum(axis=0)
            file.write_table(pa.table(list(columns), schema=schema))


def main(n_rows=3_000_000):
    heading("`refimpl fit` on a file, 10 predictors")
    for suffix in ("parquet", "csv"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"data.{suffix}")
            write(path, n_rows)
            label = f"{suffix}, {n_rows:,} rows, {path.stat().st_size / 1e9:.2g} GB"
            ours = Program(sys.executable, "-m", "refimpl", "fit", path, "y ~ .")
            if n_rows <= PEER_ROWS:
                compare(label, ours, "statsmodels", Program(sys.executable, "-c", PEER, path))
            else:
                time = duration(seconds(ours))
                print(f"| {label} | {time} | | | | {ours.peak / 1e6:,.0f} |", flush=True)


if __name__ == "__main__":
    main(int(float(sys.argv[1])))
