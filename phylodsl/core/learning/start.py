"""Where the default learner starts: the thesis's tree, with one related set and no contraction."""

import numpy as np

from phylodsl.core.arrays import Floats
from phylodsl.core.characters import Characters
from phylodsl.core.learning.moments.relations import discounted, paralinear_relations, relate
from phylodsl.core.learning.moments.sample import SampleMoments, ratio
from phylodsl.core.learning.pac.refinement import refined_tree
from phylodsl.core.tree import Tree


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
