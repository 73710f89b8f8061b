"""Transforming models, after Chapter 2 of the thesis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from phylodsl.core.errors import PhyloError
from phylodsl.functions.declare import function
from phylodsl.functions.types import Chance

if TYPE_CHECKING:
    from phylodsl.core.met.model import Met
    from phylodsl.core.table import Table


@function
def edge_weights(met: Met) -> Table:
    """The weight Λ of each edge of a two-state model, beside its flips and determinant.

    The weights on the path between two leaves multiply to the leaves' absolute covariance. An inner
    edge of weight 1 cannot be seen from the leaves, and one of weight 0 makes its sides
    independent. The columns are node, edge, e0, e1, determinant and weight; the edge "A + B" is
    the one above the most recent ancestor of A and B.
    """
    from phylodsl.core.met import weights

    return weights.edge_table(met)


@function
def good_labelling(met: Met) -> Met:
    """The same leaf distribution, with hidden states renamed so that inner edges mostly keep them.

    With two states, every inner edge is then good: e0 + e1 is at most 1. With more, each inner
    edge's matrix gets the heaviest diagonal that a renaming can give it.
    """
    from phylodsl.core.met import transformations

    return transformations.good_labelling(met)


@function
def contract(met: Met, edge: Sequence[str] | None = None, *, d: Chance | None = None) -> Met:
    """Collapse inner edges of a model into multifurcations.

    `edge` lists taxa, and means the edge above their most recent ancestor. `d` means every inner
    edge of a two-state model whose weight Λ is at least 1 − d, which gives a d-contraction.

    The hidden states get the good labelling first. An edge of weight 1 goes without a trace in the
    leaf distribution; any other moves it by at most twice the chance that the edge changes state.
    """
    from phylodsl.core.met import transformations, weights

    if (edge is None) == (d is None):
        raise PhyloError("contract needs either an edge or d", 'as in contract(met, ["A", "B"])')
    if edge is not None:
        edges = weights.edge_above(met, edge)
        if not met.tree.degrees[edges].all():
            hint = "list two or more taxa"
            raise PhyloError("the edge above a leaf cannot be contracted", hint, "edge")
    elif d is not None:
        edges = (weights.edge_weights(met) >= 1 - d - 1e-12) & (met.tree.degrees > 0)
    return transformations.contract(transformations.good_labelling(met), edges)


@function
def cut(met: Met, edge: str | Sequence[str]) -> Met:
    """Make the two sides of an edge independent, each with the distribution that it had.

    `edge` is a taxon or a list, and means the edge above their most recent ancestor. In a model
    with several classes, the sides are independent within each class. `cut_bound` bounds the cost.
    """
    from phylodsl.core.met import transformations, weights

    return transformations.cut(met, weights.edge_above(met, edge))


@function
def cut_bound(met: Met, edge: str | Sequence[str]) -> float:
    """The most that `cut` can cost a two-state model in variation distance (Lemma 2.49).

    It is four times the sum of |cov(x, y)| over the pairs of leaves that the edge joins.
    """
    from phylodsl.core.met import weights

    return weights.cut_bound(met, int(weights.edge_above(met, edge).argmax()))


@function
def product(mets: Sequence[Met]) -> Met:
    """One model in which the given ones, each on its own taxa, are independent.

    They hang from a new root by cut edges, so a pattern's chance is the product of its parts'.
    """
    from phylodsl.core.met import transformations

    return transformations.product(mets)


@function
def marginal(met: Met, taxa: str | Sequence[str]) -> Met:
    """The model of some leaves alone: the others are summed out.

    Its root is their most recent ancestor, and the matrices along each remaining path multiply.
    `prune` does the same, and can also drop taxa by name.
    """
    from phylodsl.core.met import transformations
    from phylodsl.core.trees.clades import leaves_named

    return transformations.marginal(met, leaves_named(met.tree, taxa, "taxa"))


@function
def smooth(met: Met, xi: Chance) -> Met:
    """Clamp every chance on a leaf edge to at least `xi`, so that no pattern is impossible.

    Each pattern of n leaves then has a chance of at least xi^n, and a two-state distribution moves
    by at most 2n·xi. For a model learned from k sites, 1/k is a good `xi`.
    """
    from phylodsl.core.met import smoothing

    return smoothing.smooth(met, xi)


@function
def mix_uniform(met: Met, xi: Chance) -> Met:
    """Mix in the uniform distribution with weight `xi`, so that no pattern is impossible.

    This is the smoothing of Lemma 2.52; the distribution moves by at most 2·xi. The thesis holds
    the mixture in a third state; here it is one more class of sites, so the states stay the same.
    """
    from phylodsl.core.met import smoothing

    return smoothing.mix_uniform(met, xi)


@function
def product_mixture(weights: Sequence[Chance], means: Sequence[Sequence[Chance]]) -> Met:
    """A mixture of product distributions over bits, as a star model with leaves t1, t2 and so on.

    The root picks component j with chance `weights[j]`; leaf i is then 1 with chance `means[j][i]`.
    The root has a state for each component, but the leaves show only 0 and 1.
    """
    from phylodsl.core.met import building

    return building.product_mixture(weights, means)


@function
def hamming_mixture(
    weights: Sequence[Chance], centres: Sequence[str], corruption: Chance | Sequence[Chance]
) -> Met:
    """A mixture of Hamming balls, as a star model with leaves t1, t2 and so on.

    The root picks one of the `centres`, such as "0110", by its weight, and each bit then flips with
    the chance `corruption`: one number, or one for each centre.
    """
    from phylodsl.core.met import building

    return building.hamming_mixture(weights, centres, corruption)
