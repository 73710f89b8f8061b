"""The data as the machine reads them: distinct columns with weights, in blocks."""

import math
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Bytes, Floats, Ints, Singles
from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError
from phylodsl.core.learning.ml.machine.pattern_kernels import fingerprint, gather
from phylodsl.core.met.model import Unobserved
from phylodsl.core.met.unobserved import absent_state
from phylodsl.core.parallel import parallel_map

PIECES = 8
"""Into how many pieces a long computation is cut, whatever the number of threads."""
_WIDTH = 512  # Of a block: enough sites to fill the vector units, few enough to stay in cache.
_FEW_TAXA = 500  # With no more, a block can be twice as wide.
_VECTOR = 32  # Sites that one turn of a compiled loop takes.
_STRIDE, _GATHERED = 4096, 4  # The columns, and the blocks, that a thread takes at a time.


class Patterns(NamedTuple):
    """`cells[block, taxon, site]` is a state, the number of states if missing, or a set above that.

    Under a condition each block begins with columns that could not be seen: for each of its layouts
    of missing cells, one for each excluded state. EM gives them their expected numbers as weights.
    """

    cells: Bytes
    weights: Singles
    permitted: Singles
    layouts: Floats
    """`[block, layout]`: the weight of the observed columns with that layout of missing cells."""
    excluded: int
    """How many constant columns the condition rules out for a layout."""


def patterns_of(data: Characters, rows: Ints, weights: Floats, unobserved: Unobserved) -> Patterns:
    """The given rows of every column with a weight."""
    states = len(data.states)
    if len(data.permitted) > 256:
        raise PhyloError(
            f"learn takes at most {254 - states} different sets of states in cells,"
            f" and there are {len(data.sets):,}",
            "merge states with recode(...), or use binarize(...)",
        )
    codes = np.ascontiguousarray(data.codes, np.uint8)
    table = np.arange(len(data.permitted), dtype=np.uint8)
    table[data.permitted.all(1)] = states
    columns, counts = _distinct(codes, rows, weights, 0, 255)
    constant = np.array(_excluded(data.states, unobserved), np.uint8)
    examples, layouts = columns[:0], counts[:0]
    if len(constant):
        examples, layouts = _distinct(codes, rows, weights, states - 1, states)
    blocks = _blocks(len(columns) + len(layouts) * len(constant), len(rows))
    unseen = _dealt(examples, blocks).repeat(len(constant), 1)
    front = unseen.shape[1]
    width = _VECTOR * math.ceil((front + len(columns) / blocks) / _VECTOR)
    chosen = np.hstack([unseen, _dealt(columns, blocks, width - front)])
    cells = np.empty((blocks, len(rows), width), np.uint8)

    def fill(at: int) -> None:
        own = cells[at : at + _GATHERED]
        gather(codes, rows, chosen[at : at + _GATHERED], table, own)
        filling = np.resize(constant, front)
        own[:, :, :front] = np.where(own[:, :, :front] >= states, np.uint8(states), filling)

    parallel_map(fill, range(0, blocks, _GATHERED))
    padded = np.zeros((blocks, width), np.float32)
    padded[:, front:] = _dealt(counts, blocks, width - front)
    permitted = data.permitted.astype(np.float32)
    return Patterns(cells, padded, permitted, _dealt(layouts, blocks), len(constant))


def _excluded(labels: tuple[str, ...], unobserved: Unobserved) -> list[int]:
    """The states whose constant columns the condition rules out."""
    if unobserved == "absent":
        return [absent_state(labels)]
    return list(range(len(labels))) if unobserved == "constant" else []


def _distinct(
    codes: Bytes, rows: Ints, weights: Floats, low: int, high: int
) -> tuple[Ints, Floats]:
    """The first column of each kind, by a 64-bit hash, and the total weight of that kind."""
    hashes = np.zeros(codes.shape[1], np.uint64)
    parallel_map(
        lambda at: fingerprint(codes, rows, at, low, high, hashes[at : at + _STRIDE]),
        range(0, len(hashes), _STRIDE),
    )
    used = np.flatnonzero(weights)
    order = used[np.argsort(hashes[used])]
    ordered = hashes[order]
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    firsts = np.minimum.reduceat(order, starts)
    totals = np.zeros(len(hashes))
    totals[firsts] = np.add.reduceat(weights[order], starts)
    columns = np.flatnonzero(totals)
    return columns, totals[columns]


def _blocks(sites: int, taxa: int) -> int:
    """A number of blocks that threads can share evenly."""
    ideal = sites / _WIDTH
    if ideal > 4 * PIECES and taxa <= _FEW_TAXA:
        ideal /= 2
    step = 1 if ideal < 1.25 else 2 if ideal < 7 else PIECES
    return step * max(1, round(ideal / step))


def _dealt(values: np.ndarray, blocks: int, width: int = 0) -> np.ndarray:
    """A row for each block, padded with zeros."""
    dealt = np.zeros((blocks, width or math.ceil(len(values) / blocks)), values.dtype)
    dealt.ravel()[: len(values)] = values
    return dealt
