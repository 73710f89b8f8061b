"""The order of the work: a start, a sample of the sites, all of them, and rate classes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from phylodsl.core.arrays import Ints
from phylodsl.core.learning.ml.em.fitting import ROUGH, State, fitted, loosely, settled
from phylodsl.core.learning.ml.em.process import Process
from phylodsl.core.learning.ml.judging import LEAST_GAIN
from phylodsl.core.learning.ml.machine.patterns import Patterns, patterns_of
from phylodsl.core.learning.ml.machine.running import Machine
from phylodsl.core.learning.ml.problem import Problem
from phylodsl.core.learning.ml.rates import with_rates
from phylodsl.core.learning.ml.search import SURE_GAIN, Search
from phylodsl.core.learning.ml.starts import (
    better_start,
    first_topology,
    numbered,
    state_frequencies,
)
from phylodsl.core.learning.ml.tree.topology import Topology
from phylodsl.core.parallel import parallel_map
from phylodsl.core.tree import Tree

_FIRST_SAMPLE, _GROWTH = 2048, 32
_SIDE_BY_SIDE = range(2**20, 2**28)  # Cells: worth a thread, with memory for both tasks.
_FINE, _MOST_STEPS = 1e-5, 2000


def searched(problem: Problem, polish: bool = True) -> State:
    """The best tree found, rooted near its middle, with its parameters."""
    # Part of the start is serial, so another thread lays the columns out meanwhile.
    spread = parallel_map if problem.data.codes.size in _SIDE_BY_SIDE else map
    tasks: list[Callable[[Problem], Any]] = [first_topology, _samples]
    topology, samples = spread(lambda task: task(problem), tasks)
    return _learned(problem, samples, topology, topology.leaves > 3, polish)


def on_tree(problem: Problem, tree: Tree) -> tuple[State, Ints]:
    """The parameters for this tree and root, and the topology's number for each of its nodes."""
    topology, numbers = numbered(problem, tree)
    return _learned(problem, _samples(problem), topology, moving=False, polish=True), numbers


def _learned(
    problem: Problem, samples: list[Patterns], topology: Topology, moving: bool, polish: bool
) -> State:
    """An edge that flips the state is most often a poor local optimum, so it must prove itself."""
    general = problem.model == "general"
    process = Process(len(problem.data.states), problem.model, problem.shrunk, single_jump=general)
    learn = partial(_in_stages, problem, samples, topology, moving=moving, polish=polish)
    state = learn(process)
    flips = int((np.einsum("eii->e", state.matrices()[:, 0]) < 0.99).sum())
    if not flips:
        return state
    steady = learn(replace(process, single_jump=False))
    price = (flips + 1) * np.log(8 + problem.weights.sum())
    return state if state.objective > steady.objective + price else steady


def _in_stages(
    problem: Problem,
    samples: list[Patterns],
    topology: Topology,
    process: Process,
    moving: bool,
    polish: bool,
) -> State:
    search = Search(topology.nodes, problem.typical_weight) if moving else None
    frequencies = state_frequencies(problem)
    state = State(topology, process, process.start(frequencies, np.ones(topology.nodes)))
    for stage, patterns in enumerate(samples):
        machine, whole = Machine(patterns, topology.nodes), patterns is samples[-1]
        least = LEAST_GAIN if whole else SURE_GAIN
        fresh, state = state, loosely(machine, state)
        distorted = moving and not stage and machine.columns > 1.1 * machine.sites
        if distorted and (rival := better_start(machine, problem, topology)):
            state = loosely(machine, replace(fresh, topology=rival))
        state = settled(machine, state, ROUGH if whole else 10 * ROUGH)
        if search:
            subtrees = search.doubtful() if stage else search.everything
            state = search.climb(machine, state, subtrees, least)
        if mixed := with_rates(machine, state, problem.rates, frequencies, free_root=moving):
            state = search.climb(machine, mixed, search.everything, least) if search else mixed
        if search and (mixed or not stage):
            state = search.roam(machine, state, least)
    if polish:
        # Under priors the last decimals of the likelihood mean little; without, users compare them.
        tolerance = _FINE if problem.shrunk else _FINE / topology.nodes
        state = fitted(machine, state, tolerance, _MOST_STEPS)
    return replace(state, converged=state.converged and (search is None or search.finished))


def _samples(problem: Problem) -> list[Patterns]:
    """Ever larger samples of the columns, each far smaller than the whole, and then the whole."""
    samples, size = [], _FIRST_SAMPLE
    while 4 * size <= len(problem.used):
        samples.append(_patterns(problem.sample(size)))
        size *= _GROWTH
    return [*samples, _patterns(problem)]


def _patterns(problem: Problem) -> Patterns:
    return patterns_of(problem.data, problem.rows, problem.weights, problem.unobserved)
