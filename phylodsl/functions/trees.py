"""Trees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from phylodsl.functions.declare import fields, function
from phylodsl.functions.types import Between, Positive, Stream

if TYPE_CHECKING:
    from phylodsl.core.characters import Characters
    from phylodsl.core.met.model import Met
    from phylodsl.core.tree import Tree

Rootable = TypeVar("Rootable", "Tree", "Met")
WithTaxa = TypeVar("WithTaxa", "Tree", "Met", "Characters")

fields(
    "tree",
    taxa=("list[str]", "The leaves' names, in the tree's leaf order."),
    nodes=("int", "How many nodes it has, leaves included."),
    rooted=("bool", "False where the root is only a place to hang the tree from."),
)


@function
def random_tree(
    leaves: Annotated[int, Between(1, 1_000_000)] | Sequence[str],
    shape: Literal["yule", "uniform", "balanced", "caterpillar"] = "yule",
    *,
    mean_length: Positive | None = None,
    seed: Stream = None,
) -> Tree:
    """A random rooted binary tree.

    `leaves` is their number, for the names t1, t2 and so on, or a list of names. The names go to
    random places. A "yule" tree grows by splitting a random leaf; "uniform" makes every labelled
    tree equally likely; "balanced" is the shallowest tree and "caterpillar" the deepest.

    With `mean_length`, each edge gets an exponentially distributed length of that mean.
    """
    from phylodsl.core.errors import PhyloError
    from phylodsl.core.trees import random_trees

    taxa = [f"t{n}" for n in range(1, leaves + 1)] if isinstance(leaves, int) else leaves
    if not taxa or not all(taxa):
        raise PhyloError("a tree needs at least one leaf, each with a name", argument="leaves")
    return random_trees.random_tree(taxa, shape, mean_length, random_trees.generator(seed))


@function
def rf(a: Tree, b: Tree) -> int:
    """The unrooted Robinson–Foulds distance: the splits in one tree and not in the other.

    Both trees count, so binary trees on n taxa are at most 2(n − 3) apart. They must have the same
    taxa; `prune` cuts them down to the shared ones.
    """
    from phylodsl.core.trees.splits import robinson_foulds

    return robinson_foulds(a, b)


@function
def missed_splits(truth: Tree, other: Tree) -> int:
    """How many splits of the first tree the second lacks.

    Unlike `rf`, it does not hold it against `other` if it resolves a multifurcation of `truth`.
    """
    from phylodsl.core.trees.splits import missed

    return missed(truth, other)


@function
def consensus(
    trees: Sequence[Tree],
    rule: Literal["majority", "strict"] = "majority",
    *,
    threshold: Annotated[float, Between(0.5, 1)] = 0.5,
) -> Tree:
    """The tree of the splits that most, or all, of the trees share.

    "majority" keeps the splits in more than `threshold` of the trees, and "strict" those in all.
    An edge's length is the mean over the trees that have it, and its support is their share; a
    strict consensus has no supports, since all would be 1. Splits are unrooted; the result is
    rooted only if, by the same rule, the trees share a root.
    """
    from phylodsl.core.trees.consensus import consensus

    return consensus(trees, 1 if rule == "strict" else threshold)


@function
def reroot(tree: Rootable, outgroup: str | Sequence[str]) -> Rootable:
    """Root a tree or a model in the middle of the edge that leads to the outgroup.

    `outgroup` is a taxon, or a list of taxa that an edge or a multifurcation parts from the rest.
    Supports stay with their splits, and one-child nodes are merged away. A model keeps its leaf
    distribution: the edges between the old root and the new are reversed by Bayes' rule.
    """
    from phylodsl.core.met import transformations
    from phylodsl.core.tree import Tree
    from phylodsl.core.trees import rooting

    if isinstance(tree, Tree):
        return rooting.reroot(tree, outgroup)
    return transformations.reroot(tree, outgroup)


@function
def prune(
    value: WithTaxa,
    taxa: str | Sequence[str] | Tree | Characters | None = None,
    *,
    without: str | Sequence[str] = (),
) -> WithTaxa:
    """Keep some taxa of a tree, a model or a matrix.

    `taxa` is a name or a list of names, which must all be there, or another tree or matrix: then
    the shared taxa are kept, and a note names the rest. So `prune(tree, data)` and
    `prune(data, tree)` fit each other. `without` names taxa to drop.

    Edges that merge add their lengths. A model becomes its `marginal` on the taxa kept. `select`
    chooses the columns of a matrix too.
    """
    from phylodsl.core import selection

    return selection.prune(value, taxa, without)


@function
def rename(value: WithTaxa, names: Mapping[str, str]) -> WithTaxa:
    """Give new names to some taxa of a tree, a model or a matrix.

    `names` maps old to new, as in `["Irish_A": "Irish"]`. Every old name must be there.
    """
    from phylodsl.core import selection

    return selection.rename(value, names)
