"""The priors' density and the maximisation step of EM, for the hierarchy in `process`.

`prior` is the model, the shape of the deviations' prior, and the shape of every other prior.
`seen` is the histories that `transitions` expects, and `pooled` gets their sums over the classes.
Each step is from the parameters `now` to the `new` ones, and gives the `events` behind each.
"""

import math
from typing import Any

from phylodsl.core.kernels import inner, kernel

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
    (model, tight, shape), count, total = prior, len(typical), 0.0
    for change in range(count):
        total += changes[change] / typical[change]
    if model != GENERAL:
        return total / count, 0.0
    length = _centre(tight * total, tight * count, shape, 1.0)
    density, product = count - total / length, 1.0
    for change in range(count):
        product *= changes[change] / (typical[change] * length)
        if not 1e-200 < product < 1e200:  # Logarithms are slow, so few are taken.
            density, product = density + math.log(product), 1.0
    return length, -tight * (density + math.log(product)) / (_TAIL * (count - 1))


@inner
def _penalty(prior: Prior, length: float, strain: float, count: int) -> float:
    return prior[2] * _gamma(length) - _TAIL * (count - 1) * math.log(1 + strain)


@kernel
def measure_edges(prior: Prior, changes: Array, typical: Array, measures: Array) -> None:
    """Each edge's likeliest length, and the log density of its priors."""
    for edge in range(len(changes)):
        length, strain = _edge(prior, changes[edge], typical)
        measures[0, edge], measures[1, edge] = length, _penalty(prior, length, strain, len(typical))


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
def _edges(
    prior: Prior, now: Any, pooled: Array, new: Any, events: Array, penalties: Array
) -> None:
    """Rescale each edge, then set its deviations: one or the other alone converges slowly."""
    model, tight, shape = prior
    for edge in range(len(penalties)):
        own, jumps, exposure = now.changes[edge], pooled[0, edge], pooled[1, edge]
        length, strain = _edge(prior, own, now.typical)
        penalties[edge] = _penalty(prior, length, strain, len(own))
        count = chances = 0.0
        for change in range(len(own)):
            count += jumps[change]
            chances += exposure[change] * own[change] * new.typical[change] / now.typical[change]
        length, hold = (count + shape) / (chances / length + shape), tight / (1 + strain)
        for change in range(len(own)):
            rate = new.typical[change] * length
            if model == GENERAL:
                rate *= (jumps[change] + hold) / (exposure[change] * rate + hold)
            new.changes[edge, change], events[edge, change] = _bounded(rate), jumps[change] + shape


@kernel
def improve_edges(
    prior: Prior, now: Any, seen: Array, pooled: Array, new: Any, events: Array, penalties: Array
) -> None:
    """A step for the edges alone, with each one's penalty as it was."""
    _pool(seen, now.rates, pooled)
    _edges(prior, now, pooled, new, events, penalties)


@kernel
def improve_all(
    prior: Prior,
    now: Any,
    seen: Array,
    at_root: Array,
    pooled: Array,
    new: Any,
    events: Any,
    penalties: Array,
    sums: Array,
) -> float:
    """A step for all the parameters. Returns the whole penalty as it was.

    `at_root` is the derivative by each state's chance at the root, and `sums` starts as zeros.
    """
    shape, penalty = prior[2], 0.0
    _classes(shape, now.changes, seen, new.rates, events.rates)
    _pool(seen, new.rates, pooled)
    for edge in range(len(penalties)):
        for change in range(len(now.typical)):
            sums[0, change] += pooled[0, edge, change]
            sums[1, change] += pooled[1, edge, change] * now.changes[edge, change]
    for change in range(len(now.typical)):
        sums[0, change], events.typical[change] = sums[0, change] + shape, 1
        sums[1, change] = sums[1, change] / now.typical[change] + shape / _VAGUE_RATE
        penalty += shape * _gamma(now.typical[change] / _VAGUE_RATE)
    for state in range(len(at_root)):
        count = at_root[state] * now.root[state]
        new.root[state], events.root[state] = count + shape, count + 1
        penalty += shape * math.log(now.root[state])
    _tree_wide(prior[0], sums[0], sums[1], now.root, new.typical, new.root)
    _edges(prior, now, pooled, new, events.changes, penalties)
    _recentre(prior, new.changes, new.typical, sums[2])
    for rate in range(len(now.rates)):
        penalty += shape * _gamma(now.rates[rate])
    return penalty + _sum(penalties)


@inner
def _sum(values: Array) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


@inner
def _classes(shape: float, changes: Array, seen: Array, rates: Array, events: Array) -> None:
    for rate in range(len(rates)):
        jumps = chances = 0.0
        for edge in range(len(changes)):
            for change in range(changes.shape[1]):
                jumps += seen[0, edge, rate, change]
                chances += seen[1, edge, rate, change] * changes[edge, change]
        rates[rate], events[rate] = (jumps + shape) / (chances + shape), jumps + 1
    mean = _sum(rates) / len(rates)
    for rate in range(len(rates)):
        rates[rate] /= mean


@inner
def _recentre(prior: Prior, changes: Array, typical: Array, sums: Array) -> None:
    """The tree-wide rates that the edges' own suggest: their proportions, then their scale."""
    (model, tight, shape), lengths, holds = prior, 0.0, 0.0
    for edge in range(len(changes)):
        length, strain = _edge(prior, changes[edge], typical)
        hold = tight / (1 + strain)
        lengths, holds = lengths + length, holds + hold
        for change in range(len(typical)):
            sums[change] += changes[edge, change] * (hold / length)
    for change in range(len(typical) if model == GENERAL else 0):
        typical[change] = _centre(sums[change], holds, shape, _VAGUE_RATE)
    count = shape * (len(changes) - len(typical) + 1)
    scale = _centre(shape * lengths, count, shape, _VAGUE_RATE / _sum(typical))
    for change in range(len(typical)):
        typical[change] = _bounded(typical[change] * scale)


@inner
def _tree_wide(
    model: int, jumps: Array, exposure: Array, root: Array, typical: Array, counts: Array
) -> None:
    """The tree-wide rates and the root, from its `counts`, with each length and deviation held."""
    others, sites, common, total = len(root) - 1, _sum(counts), _sum(jumps) / _sum(exposure), 0.0
    for j in range(len(root)):
        chances = sites
        for other in range(others):
            i = other + (other >= j)
            forth, back = i * others + j - (j > i), j * others + other
            typical[forth] = jumps[forth] / exposure[forth]
            if model == SYMMETRIC:
                typical[forth] = common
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
