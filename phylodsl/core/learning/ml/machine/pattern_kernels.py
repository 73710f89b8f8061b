"""Finding equal columns, and copying the distinct ones into blocks."""

import numpy as np

from phylodsl.core.arrays import Bytes, Ints, Words
from phylodsl.core.kernels import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def fingerprint(codes: Bytes, rows: Ints, start: int, low: int, high: int, hashes: Words) -> None:
    """Hash the columns from `start` on, with their codes clipped to lie from `low` to `high`."""
    for row in rows:
        cells = codes[row, start:]
        for site in range(len(hashes)):
            mixed = (hashes[site] + np.uint64(min(max(cells[site], low), high) + 1)) * _MIXER
            hashes[site] = mixed ^ (mixed >> np.uint64(29))


@kernel
def gather(codes: Bytes, rows: Ints, columns: Ints, table: Bytes, cells: Bytes) -> None:
    """`cells[block, taxon, site] = table[codes[rows[taxon], columns[block, site]]]`."""
    for taxon in range(len(rows)):
        row = codes[rows[taxon]]
        for block in range(len(cells)):
            for site in range(cells.shape[2]):
                cells[block, taxon, site] = table[row[np.uint64(columns[block, site])]]
