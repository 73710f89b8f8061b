"""Messages for more than two states, indexed by class, state and site."""

from typing import Any

import numpy as np

from phylodsl.core.kernels import inner
from phylodsl.core.learning.ml.machine.scale_kernels import LOG, NORM, ONE, WEIGHT, ZERO, rescale

Array = Any


@inner
def _dot(a: Array, b: Array, c: Array, sums: Array) -> None:
    for i in range(len(a)):
        for site in range(len(sums)):
            sums[site] = a[i, site] * b[i, site] * c[i, site] + (sums[site] if i else ZERO)


@inner
def meet(a: Array, b: Array, c: Array, work: Array) -> None:
    for rate in range(work.shape[1]):
        _dot(a[rate], b[rate], c[rate], work[NORM, rate])
        for site in range(work.shape[2]):
            rescale(work, rate, site, work[NORM, rate, site])


@inner
def multiply(target: Array, a: Array, b: Array, work: Array) -> None:
    """With the sum over the states in NORM."""
    for rate in range(work.shape[1]):
        for i in range(target.shape[1]):
            for site in range(work.shape[2]):
                target[rate, i, site] = product = a[rate, i, site] * b[rate, i, site]
                work[NORM, rate, site] = product + (work[NORM, rate, site] if i else ZERO)


@inner
def decode(target: Array, cells: Array, permitted: Array, work: Array) -> None:
    missing, sets = np.uint8(target.shape[1]), False
    for site in range(work.shape[2]):
        sets |= cells[site] > missing
    for rate in range(work.shape[1]):
        for site in range(work.shape[2]):
            work[NORM, rate, site] = ONE
        for i in range(target.shape[1]):
            for site in range(work.shape[2]):
                held = (cells[site] == np.uint8(i)) | (cells[site] == missing)
                target[rate, i, site] = ONE if held else ZERO
    # Sets of states are rare, and looking every cell up would not vectorise.
    for site in range(work.shape[2] if sets else 0):
        if cells[site] > missing:
            for rate in range(work.shape[1]):
                for i in range(target.shape[1]):
                    target[rate, i, site] = permitted[cells[site], i]


@inner
def following(j: int, states: int) -> tuple[int, int, int]:
    """States are taken four at a time, which saves loads and stores. The last one fills up."""
    return min(j + 1, states - 1), min(j + 2, states - 1), min(j + 3, states - 1)


@inner
def send(target: Array, message: Array, matrix: Array, rising: bool, work: Array) -> None:
    """Send a message along an edge, divided by its sum."""
    for rate in range(work.shape[1]):
        norm, states = work[NORM, rate], message.shape[1]
        if rising:
            for site in range(work.shape[2]):
                rescale(work, rate, site, norm[site])
        for site in range(work.shape[2]):
            norm[site] = ONE / norm[site]
        for j in range(0, states, 4):
            k, m, n = following(j, states)
            w, x, y, z = message[rate, j], message[rate, k], message[rate, m], message[rate, n]
            for i in range(states):
                sent, row = target[rate, i], matrix[rate, i] if rising else matrix[rate, :, i]
                e, f = row[j], row[k] if k > j else ZERO
                g, h = row[m] if m > k else ZERO, row[n] if n > m else ZERO
                for site in range(work.shape[2]):
                    part = e * w[site] + f * x[site] + g * y[site] + h * z[site]
                    sent[site] = part * norm[site] + (sent[site] if j else ZERO)


@inner
def count(
    below: Array, a: Array, b: Array, risen: Array, above: Array, work: Array, slopes: Array
) -> None:
    """`risen` is what `below` sent up the edge, and `above` is scratch."""
    for rate in range(work.shape[1]):
        share, states = work[LOG, rate], below.shape[1]
        _dot(a[rate], b[rate], risen[rate], share)
        for site in range(work.shape[2]):
            share[site] = work[WEIGHT, rate, site] / (share[site] * work[NORM, rate, site])
        for i in range(states):
            for site in range(work.shape[2]):
                above[rate, i, site] = a[rate, i, site] * b[rate, i, site] * share[site]
        for j in range(0, states, 4):
            k, m, n = following(j, states)
            w, x, y, z = below[rate, j], below[rate, k], below[rate, m], below[rate, n]
            for i in range(0, states, 2):
                u, v = above[rate, i], above[rate, min(i + 1, states - 1)]
                uw = ux = uy = uz = vw = vx = vy = vz = ZERO
                for site in range(work.shape[2]):
                    uw, ux = uw + u[site] * w[site], ux + u[site] * x[site]
                    uy, uz = uy + u[site] * y[site], uz + u[site] * z[site]
                    vw, vx = vw + v[site] * w[site], vx + v[site] * x[site]
                    vy, vz = vy + v[site] * y[site], vz + v[site] * z[site]
                for offset in range(min(4, states - j)):
                    slopes[rate, i, j + offset] += (uw, ux, uy, uz)[offset]
                    if i + 1 < states:
                        slopes[rate, i + 1, j + offset] += (vw, vx, vy, vz)[offset]
