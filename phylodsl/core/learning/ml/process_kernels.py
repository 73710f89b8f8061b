"""The priors' density and the maximisation step of EM, for the hierarchy in `process`.

`prior` is the model, the shape of the deviations' prior, and the shape of every other prior.
`seen` is the histories that `transitions` expects; `pooled` gets their sums over the classes.
"""

import math
from typing import Any

from phylodsl.core.kernels import fast_kernel, inner

Array = Any
Prior = tuple[int, float, float]
GENERAL, STATIONARY, SYMMETRIC = range(3)
SMALLEST, LARGEST = 1e-12, 20.0
_TAIL = 5.0  # Sets how soon the prior yields to an edge that differs from the rest.
_VAGUE_RATE = 0.1  # The prior mean of a tree-wide rate. It counts as one event in the whole tree.


@inner
def _gamma(ratio: float) -> float:
    """The log density of log x, for each unit of a gamma prior's shape; 0 at the mean."""
    return math.log(ratio) - ratio + 1


@inner
def _centre(total: float, count: float, shape: float, mean: float) -> float:
    """The x that maximises shape × (log x − x / mean) − count × log x − total / x."""
    slope = count - shape
    root = math.sqrt(slope * slope + 4 * shape / mean * total)
    return 2 * total / (slope + root) if slope > 0 else (root - slope) * mean / (2 * shape)


@inner
def _bounded(rate: float) -> float:
    return min(max(rate, SMALLEST), LARGEST)


@inner
def _edge(prior: Prior, changes: Array, typical: Array) -> tuple[float, float]:
    """An edge's likeliest length, and its strain: 1 where the deviations' prior starts to yield."""
    (model, tight, shape), count = prior, len(typical)
    total, product, logs = 0.0, 1.0, 0.0
    for change in range(count):
        ratio = changes[change] / typical[change]
        total, product = total + ratio, product * ratio
        if change % 16 == 15:  # Logarithms are slow, and the product of 16 ratios cannot overflow.
            product, logs = 1.0, logs + math.log(product)
    if model != GENERAL:
        return total / count, 0.0
    length = _centre(tight * total, tight * count, shape, 1.0)
    density = logs + math.log(product) - count * math.log(length) - total / length + count
    return length, -tight * density / (_TAIL * (count - 1))


@inner
def _penalty(prior: Prior, changes: Array, typical: Array) -> tuple[float, float]:
    length, strain = _edge(prior, changes, typical)
    return length, prior[2] * _gamma(length) - _TAIL * (len(typical) - 1) * math.log1p(strain)


@inner
def _pool(seen: Array, rates: Array, pooled: Array) -> None:
    for edge in range(seen.shape[1]):
        for change in range(seen.shape[3]):
            jumps = exposure = 0.0
            for rate in range(len(rates)):
                jumps += seen[0, edge, rate, change]
                exposure += seen[1, edge, rate, change] * rates[rate]
            pooled[0, edge, change], pooled[1, edge, change] = jumps, exposure


@inner
def _improve(prior: Prior, own: Array, typical: Array, jumps: Array, exposure: Array) -> None:
    """Rescale an edge, then set its deviations: one or the other alone converges slowly."""
    (model, tight, shape), (length, strain) = prior, _edge(prior, own, typical)
    events = chances = shape
    for change in range(len(own)):
        events, chances = events + jumps[change], chances + exposure[change] * own[change] / length
    tight /= 1 + strain
    for change in range(len(own)):
        rate = typical[change] * events / chances
        if model == GENERAL:
            rate = (jumps[change] + tight) / (exposure[change] + tight / rate)
        own[change] = _bounded(rate)


@fast_kernel
def measure_edges(prior: Prior, changes: Array, typical: Array, measures: Array) -> None:
    """Each edge's likeliest length, and the log density of its priors."""
    for edge in range(len(changes)):
        measures[0, edge], measures[1, edge] = _penalty(prior, changes[edge], typical)


@fast_kernel
def improve_edges(
    prior: Prior, typical: Array, rates: Array, seen: Array, pooled: Array, step: Array
) -> None:
    """From the edges in `step[0]`, their updates and their events, with all else held."""
    _pool(seen, rates, pooled)
    for edge in range(step.shape[1]):
        for change in range(len(typical)):
            step[1, edge, change] = step[0, edge, change]
            step[2, edge, change] = pooled[0, edge, change] + prior[2]
        _improve(prior, step[1, edge], typical, pooled[0, edge], pooled[1, edge])


@fast_kernel
def improve_all(
    prior: Prior, seen: Array, at_root: Array, pooled: Array, sums: Array, step: Array
) -> float:
    """The same for all the parameters, in rows as `Parameters.flat` has them. Returns the penalty.

    `at_root` is the derivative by each state's chance at the root, and `sums` is scratch.
    """
    (model, tight, shape), (_, edges, classes, count) = prior, seen.shape
    wide, states = edges * count, len(at_root)
    now, new, events = step[0], step[1], step[2]
    typical, new_typical = now[wide : wide + count], new[wide : wide + count]
    rates, new_rates = now[wide + count + states :], new[wide + count + states :]
    penalty = mean = 0.0
    for rate in range(classes):
        jumps = chances = 0.0
        for edge in range(edges):
            for change in range(count):
                jumps += seen[0, edge, rate, change]
                chances += seen[1, edge, rate, change] * now[edge * count + change]
        new_rates[rate], events[rate - classes] = (jumps + shape) / (chances + shape), jumps + 1
        penalty, mean = penalty + shape * _gamma(rates[rate]), mean + new_rates[rate] / classes
    for rate in range(classes):
        new_rates[rate] /= mean
    _pool(seen, new_rates, pooled)
    for change in range(count):
        jumps, chances = shape, shape / _VAGUE_RATE
        for edge in range(edges):
            jumps += pooled[0, edge, change]
            chances += pooled[1, edge, change] * now[edge * count + change] / typical[change]
        sums[0, change], sums[1, change], sums[2, change] = jumps, chances, 0.0
        penalty, events[wide + change] = penalty + shape * _gamma(typical[change] / _VAGUE_RATE), 1
    root, new_root = now[wide + count : -classes], new[wide + count : -classes]
    for state in range(states):
        new_root[state] = at_root[state] * root[state] + shape
        events[wide + count + state] = at_root[state] * root[state] + 1
        penalty += shape * math.log(root[state])
    _tree_wide(model, sums[0], sums[1], root, new_typical, new_root)
    lengths = tightness = 0.0
    for edge in range(edges):
        at = edge * count
        own = new[at : at + count]
        penalty += _penalty(prior, now[at : at + count], typical)[1]
        for change in range(count):
            own[change] = now[at + change] / typical[change] * new_typical[change]
            events[at + change] = pooled[0, edge, change] + shape
        _improve(prior, own, new_typical, pooled[0, edge], pooled[1, edge])
        length, strain = _edge(prior, own, new_typical)
        lengths, tightness = lengths + length, tightness + tight / (1 + strain)
        for change in range(count):
            sums[2, change] += own[change] * tight / (1 + strain) / length
    # The tree-wide rates that the edges' own suggest: their proportions, then their scale.
    total = 0.0
    for change in range(count):
        if model == GENERAL:
            new_typical[change] = _centre(sums[2, change], tightness, shape, _VAGUE_RATE)
        total += new_typical[change]
    scale = _centre(shape * lengths, shape * (edges - count + 1), shape, _VAGUE_RATE / total)
    for change in range(count):
        new_typical[change] = _bounded(new_typical[change] * scale)
    return penalty


@inner
def _tree_wide(
    model: int, jumps: Array, exposure: Array, root: Array, typical: Array, counts: Array
) -> None:
    """The tree-wide rates and the root, from its `counts`, with each length and deviation held."""
    others, sites, all_jumps, all_exposure, total = len(root) - 1, 0.0, 0.0, 0.0, 0.0
    for state in range(len(root)):
        sites += counts[state]
    for change in range(len(typical)):
        all_jumps, all_exposure = all_jumps + jumps[change], all_exposure + exposure[change]
    for j in range(len(root)):
        chances = sites
        for other in range(others):
            i = other + (other >= j)
            forth, back = i * others + j - (j > i), j * others + other
            typical[forth] = jumps[forth] / exposure[forth]
            if model == SYMMETRIC:
                typical[forth] = all_jumps / all_exposure
            elif model == STATIONARY:
                # A reversible rate is a symmetric exchange times the frequency that it reaches.
                weighted = exposure[forth] * root[j] + exposure[back] * root[i]
                typical[forth] = (jumps[forth] + jumps[back]) / weighted
                counts[j] += jumps[forth]
                chances += exposure[forth] * typical[forth]
        counts[j] = root[j] if model == SYMMETRIC else counts[j] / chances
        total += counts[j]
        for other in range(others if model == STATIONARY else 0):
            i = other + (other >= j)
            typical[i * others + j - (j > i)] *= counts[j]
    for state in range(len(root)):
        counts[state] /= total
