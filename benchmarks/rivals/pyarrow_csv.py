"""pyarrow's CSV writer alone, on the rows of an RSA table: TABLE OUT. It prints its seconds."""

import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
from pyarrow import csv

parts = [pq.read_table(part) for part in sorted(Path(sys.argv[1]).glob("part-*.parquet"))]
started = time.perf_counter()
with csv.CSVWriter(sys.argv[2], parts[0].schema) as writer:
    for part in parts:
        writer.write_table(part)
print(time.perf_counter() - started)
