"""Where a fit begins: a topology, and the states' frequencies."""

from dataclasses import replace

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.characters import Characters
from phylodsl.core.learning.ml.em.fitting import State, loosely
from phylodsl.core.learning.ml.em.process import Process
from phylodsl.core.learning.ml.machine.running import Machine
from phylodsl.core.learning.ml.problem import Problem
from phylodsl.core.learning.ml.search import SURE_GAIN, Search
from phylodsl.core.learning.ml.tree.topology import Topology, topology_of
from phylodsl.core.learning.moments.base import ratio
from phylodsl.core.learning.moments.relations import discounted, paralinear_relations, relate
from phylodsl.core.learning.moments.sample import SampleMoments
from phylodsl.core.learning.pac.refinement import refined_tree
from phylodsl.core.taxa import match_taxa
from phylodsl.core.tree import Tree

_REFILLED_CELLS = 2**26


def numbered(problem: Problem, tree: Tree) -> tuple[Topology, Ints]:
    """The tree as a topology, and the number there of each of its nodes."""
    return topology_of(tree, match_taxa(tree.taxa, problem.taxa))


def first_topology(problem: Problem, refill: bool = False) -> Topology:
    """The thesis's tree, rooted in its middle.

    Where many constant columns were left out, distant taxa are negatively correlated, and the
    insertion takes them for relatives. `refill` first puts constant columns back.
    """
    data = problem.data
    if refill:
        data = problem.sample(_REFILLED_CELLS // len(data.taxa)).data
        constant = (np.arange(2 * data.sites) % data.missing).astype(data.codes.dtype)
        filling = np.broadcast_to(constant, (len(data.taxa), len(constant)))
        data = replace(data, codes=np.hstack([data.codes, filling]))
    elif len(problem.used) < 0.9 * data.sites or data.columns.weights is not None:
        data = problem.sample(data.sites).data
    start = numbered(problem, starting_tree(data))[0]
    topology, ones = Topology(start.children, start.leaves), np.ones(start.nodes)
    return topology.rerooted(topology.midpoint(ones), ones)[0] if start.leaves > 2 else topology


def starting_tree(data: Characters) -> Tree:
    """An unrooted binary tree, for any states. It does not depend on the order of the rows."""
    moments, states = SampleMoments(data), len(data.states)
    # Determinants hold in the general model, but with many states they need each to be common.
    common = np.quantile(moments.counts.min(1), 0.02) >= 4 * states**2 if states > 2 else False
    if states == 2 or (common and data.kind != "classes"):
        return refined_tree(paralinear_relations(moments))
    return refined_tree(relate(moments, discounted(_agreement_beyond_chance(moments), moments)))


def _agreement_beyond_chance(moments: SampleMoments) -> Floats:
    """Cohen's kappa, which multiplies along paths where every change draws from one composition."""
    chance = float((moments.frequencies.mean(0) ** 2).sum())

    def measure(rows: slice, columns: slice) -> Floats:
        overlaps = moments.overlaps(rows, columns)
        excess = moments.matches(rows, columns) - chance * overlaps
        # Pairs at or below chance keep the strength of half a site, and so stay comparable.
        return ratio(np.maximum(excess, 0.5), (1 - chance) * overlaps)

    return moments.pairwise(measure)


def better_start(machine: Machine, problem: Problem, first: Topology) -> Topology | None:
    """The refilled start, with its clear faults mended, if it beats the first.

    The judge is the symmetric model: with so little homoplasy the general one can fit a wrong tree.
    """
    process = Process(len(problem.data.states), "symmetric", shrunk=True, single_jump=False)
    parameters = process.start(state_frequencies(problem), np.ones(first.nodes))
    rival = first_topology(problem, refill=True)
    old, new = (loosely(machine, State(each, process, parameters)) for each in (first, rival))
    if new.objective <= old.objective:
        return None
    search = Search(rival.nodes, problem.typical_weight)
    return search.climb(machine, new, search.everything, SURE_GAIN).topology


def state_frequencies(problem: Problem) -> Floats:
    data = problem.sample(1 + 2**17 // len(problem.taxa)).data
    counts = np.bincount(data.codes.ravel(), minlength=data.missing)[: data.missing] + 1.0
    frequencies: Floats = counts / counts.sum()
    return frequencies
