"""Searching for trees, and ranking rivals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from phylodsl.core.errors import PhyloError
from phylodsl.functions.declare import function
from phylodsl.functions.labelling import Load, Ordered, Weights
from phylodsl.functions.types import Between, Positive, StudySeed

if TYPE_CHECKING:
    from phylodsl.core.characters import Characters
    from phylodsl.core.table import Table
    from phylodsl.core.tree import Tree

Criterion = Literal["parsimony", "compatibility", "phylogenetic_number", "polymorphic_parsimony"]


@function
def search(
    data: Characters,
    criterion: Criterion = "parsimony",
    *,
    load: Load = "largest",
    ordered: Ordered = None,
    weights: Weights = True,
    restarts: Annotated[int, Between(1, 10**4)] = 4,
    most: Annotated[int, Between(1, 10**5)] = 100,
    time_limit: Positive | None = None,
    seed: StudySeed = 0,
) -> list[Tree]:
    """The best unrooted binary trees that a heuristic search finds, all with the same score.

    Each of the `restarts` adds the taxa in a random order, moves subtrees, and then applies the
    parsimony ratchet. Under another criterion, the trees so found and their neighbours are scored
    exactly by it, which is far slower. Ties in the phylogenetic number are broken by its `.total`.
    Nothing proves the result best; but binary characters without missing cells that have a perfect
    phylogeny always get one. Up to `most` tied trees come back, and a note says if there are more.

    `load` is for `"polymorphic_parsimony"`, with its default costs; `ordered` is for `"parsimony"`.
    These and `weights` are as in those functions. After `time_limit` seconds, the best trees so
    far come back. The data may have up to 20,000 taxa.
    """
    from phylodsl.core.labelling.matrix import Matrix
    from phylodsl.core.labelling.ranking import Judge
    from phylodsl.core.labelling.search.best import search
    from phylodsl.core.labelling.solving.solvers import Solver

    if load != "largest" and criterion != "polymorphic_parsimony":
        raise PhyloError(f"{criterion} has no load", 'use "polymorphic_parsimony"', "load")
    if ordered and criterion != "parsimony":
        raise PhyloError(f"{criterion} has no ordered characters", 'use "parsimony"', "ordered")
    judge = Judge(Matrix(data, weights), ordered, load, Solver.starting_now(None, time_limit))
    return search(judge, criterion, restarts, most, seed)


@function
def rank_trees(
    trees: Sequence[Tree] | Mapping[str, Tree],
    data: Characters,
    *,
    by: Criterion = "parsimony",
    load: Load = "largest",
    ordered: Ordered = None,
    weights: Weights = True,
    solver: str | None = None,
    time_limit: Positive | None = None,
) -> Table:
    """A table of rival trees with their exact scores under all four criteria, the best first.

    Give a list, or a map from names to trees. The columns are `rank`, under the criterion `by`;
    `tree`, its name, or its position if it has none of its own; the four scores; `number_total`,
    the sum of the characters' phylogenetic numbers, which breaks ties in their largest; `optimal`,
    true if every score is proven; and `unbeaten`, true unless another tree is better under one
    criterion and as good under the rest.

    The options are those of the four functions; `time_limit` is for the whole table.
    """
    from phylodsl.core.labelling.matrix import Matrix
    from phylodsl.core.labelling.ranking import Judge, rank_trees
    from phylodsl.core.labelling.solving.solvers import Solver

    judge = Judge(Matrix(data, weights), ordered, load, Solver.starting_now(solver, time_limit))
    if isinstance(trees, Mapping):
        return rank_trees(list(trees.items()), judge, by)
    times = Counter(tree.name for tree in trees)
    names = [t.name if t.name and times[t.name] == 1 else at for at, t in enumerate(trees, 1)]
    return rank_trees(list(zip(names, trees, strict=True)), judge, by)
