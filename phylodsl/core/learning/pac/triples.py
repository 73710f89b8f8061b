"""What three leaves tell of the node where their paths meet (Section 2.5.1 of the thesis)."""

import numpy as np

from phylodsl.core.arrays import Floats
from phylodsl.core.learning.moments.base import distribution, ratio

_SAME = np.eye(2)
_MEMBERS = np.array([4, 2, 1, 3, 5, 6, 7])
_ONES = (np.arange(8)[:, None] & _MEMBERS == _MEMBERS).astype(np.float64)
"""Turns a two-state table into the chances of all 1 at x, z, y, zy, xy, xz and xzy."""


def solve_triples(tables: Floats) -> tuple[Floats, Floats]:
    """From `tables[t, x, z, y]`, the distribution of the meeting node u and the matrix from u to y.

    The states of u are named so that this path mostly keeps them. Where the leaves say nothing,
    y is independent of u, and u is uniform.
    """
    return _two_states(tables) if tables.shape[1] == 2 else _many_states(tables)


def _two_states(tables: Floats) -> tuple[Floats, Floats]:
    """Central moments are small differences, so they are taken at the tables' own precision."""
    from phylodsl.core.learning.pac.triple_kernels import solve_two_states

    moments = tables.reshape(-1, 8) @ _ONES
    x, z, y, zy, xy, xz, third = moments.T
    zy -= z * y
    xy -= x * y
    xz -= x * z
    third -= x * (zy + z * y) + z * xy + y * xz
    meeting, paths = np.empty((len(tables), 2)), np.empty((len(tables), 2, 2))
    solve_two_states(moments.astype(np.float64), meeting, paths)
    return meeting, paths


def _many_states(tables: Floats) -> tuple[Floats, Floats]:
    """Chang's spectral method, for paths on which a state is likeliest to come from itself.

    The slices for each state b of y, divided by their sum, share eigenvectors, one for each state
    a of u, with eigenvalues P(y = b | u = a). So the leading one of slice a belongs to state a.
    """
    slices = np.moveaxis(tables, 3, 1) @ np.linalg.pinv(tables.sum(3), 1e-10)[:, None]
    flat = (*slices.shape[:2], -1)
    quotients = _projectors(slices).reshape(flat) @ slices.swapaxes(2, 3).reshape(flat).swapaxes(
        1, 2
    )
    y = tables.sum((1, 2))
    paths = distribution(ratio(quotients, quotients.sum(2, keepdims=True), y[:, None]))
    return distribution((y[:, None] @ np.linalg.pinv(paths, 1e-10))[:, 0]), paths


def _projectors(matrices: Floats) -> Floats:
    """A multiple of the projector on each matrix's leading eigenvector: its 4,096th power."""
    for _ in range(4):
        size = np.sqrt(np.einsum("taij,taij->ta", matrices, matrices))
        matrices = np.linalg.matrix_power(matrices / np.maximum(size, 1e-150)[:, :, None, None], 8)
    return matrices


def divide_paths(whole: Floats, rest: Floats) -> Floats:
    """The edge that, followed by `rest`, gives `whole` (Equation 2.25), clamped to chances."""
    if whole.shape[1] > 2:
        return distribution(whole @ np.linalg.pinv(rest, 1e-10))
    determinant = 1 - rest[:, 0, 1] - rest[:, 1, 0]
    moved = ratio(whole - rest, determinant[:, None, None], 0.5 - _SAME)
    return (_SAME + moved).clip(0, 1)
