"""From a problem to a fitted model: the search, the root, the lengths and the supports."""

from collections.abc import Sequence
from contextvars import copy_context
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from phylodsl.core.arrays import Floats, Ints
from phylodsl.core.errors import PhyloError
from phylodsl.core.learning.ml.em.fitting import State, free_parameters
from phylodsl.core.learning.ml.problem import Problem, warn_of_empty_rows
from phylodsl.core.learning.ml.stages import on_tree, searched
from phylodsl.core.met.likelihood import log_likelihood
from phylodsl.core.met.model import Fit, Met
from phylodsl.core.met.transformations import good_labelling, hang
from phylodsl.core.notes import Silence, listener, note, progress
from phylodsl.core.parallel import parallel_map
from phylodsl.core.taxa import find_taxa
from phylodsl.core.tree import Tree
from phylodsl.core.trees import rooting
from phylodsl.core.trees.splits import split_support


def learn_ml(
    problem: Problem,
    tree: Tree | None = None,
    outgroup: str | Sequence[str] | None = None,
    bootstrap: int = 0,
    seed: int = 0,
) -> Met:
    warn_of_empty_rows(problem.data)
    if outgroup is not None:
        tree, problem = _rooted(problem, tree, outgroup)
    met, state = fitted_model(problem, tree)
    details: dict[str, Any] = {}
    if len(met.weights) > 1:
        details["rates"] = np.sort(state.parameters.rates).round(4).tolist()
    if problem.shrunk:
        details["shrinkage"] = round(state.process.concentration, 2)
    if bootstrap:
        trees = _replicates(replace(problem, rates=len(met.weights)), bootstrap, seed)
        met = replace(met, tree=replace(met.tree, supports=split_support(met.tree, trees)))
        details["bootstrap"] = bootstrap
    if not state.converged:
        note("the fit did not converge within its limit of iterations; it is the best one reached")
    # A node with one child, or a root with two, joins edges that the data cannot tell apart.
    degrees = met.tree.degrees
    edges = max(0, met.tree.nodes - 1 - int((degrees == 1).sum()) - int(degrees[0] == 2))
    sites, parameters = len(problem.used), free_parameters(state, edges)
    likelihood = log_likelihood(met, problem.data)
    return replace(
        met, fit=Fit("ml", sites, likelihood, state.converged, problem.model, parameters, details)
    )


def fitted_model(problem: Problem, tree: Tree | None) -> tuple[Met, State]:
    """On the given tree, or else on the best one found, which is unrooted."""
    if tree is not None:
        state, numbers = on_tree(problem, tree)
        tree = replace(tree, supports=None, annotations=None)
        return _model(problem, state, tree, numbers), state
    state = searched(problem)
    tree, numbers = state.topology.tree(problem.taxa)
    met = _model(problem, state, replace(tree, rooted=False), numbers)
    inner = np.flatnonzero((tree.parents == 0) & (tree.degrees > 0))
    return (hang(met, int(inner[0])) if len(inner) else met), state


def _rooted(
    problem: Problem, tree: Tree | None, outgroup: str | Sequence[str]
) -> tuple[Tree, Problem]:
    """The root shapes the priors, so the parameters are fitted once it is in place."""
    names = [outgroup] if isinstance(outgroup, str) else outgroup
    members = set(find_taxa(names, problem.taxa, "the matrix", "outgroup"))
    if not 0 < len(members) < len(problem.taxa):
        raise PhyloError("an outgroup must hold some of the taxa, but not all", argument="outgroup")
    if tree is not None:
        return rooting.reroot(tree, outgroup), problem
    state = searched(problem, polish=False)
    tree = replace(state.topology.tree(problem.taxa)[0], rooted=False)
    problem = replace(problem, rates=len(state.parameters.rates))
    return rooting.reroot(tree, outgroup, strict=False), problem


def _model(problem: Problem, state: State, tree: Tree, numbers: Ints) -> Met:
    changes, _, root, rates = state.parameters
    rates = np.sort(rates)
    matrices = state.process.transitions(changes[numbers], rates).matrices.swapaxes(0, 1).copy()
    matrices /= matrices.sum(3, keepdims=True)
    matrices[:, 0] = np.eye(len(root))
    weights, roots = np.full(len(rates), 1 / len(rates)), np.tile(root, (len(rates), 1))
    met = Met(tree, problem.data.states, weights, roots, matrices, problem.unobserved)
    met = replace(met, tree=replace(tree, lengths=_lengths(met, changes[numbers], rates)))
    return good_labelling(met) if state.process.single_jump else met


def _lengths(met: Met, changes: Floats, rates: Floats) -> Floats:
    """Expected changes a site, with the states' frequencies taken midway between an edge's ends."""
    midway = (met.marginals + met.marginals[:, met.tree.parents]) / 2
    leaving = changes.reshape(len(changes), len(met.states), -1).sum(2)
    lengths: Floats = np.einsum("c,cns,ns->n", met.weights * rates, midway, leaving)
    lengths[0] = np.nan
    return lengths


def _replicates(problem: Problem, replicates: int, seed: int) -> list[Tree]:
    """Trees learned afresh from resampled columns, or whole groups where the columns have them."""
    units, done = problem.units, count(1)
    size = int(units.max()) + 1

    def quietly(number: int) -> Tree:
        listener.set(Silence())
        drawn = np.random.default_rng([seed, number]).integers(size, size=size)
        times = np.bincount(drawn, minlength=size)[units].astype(np.float64)
        return searched(problem.reweighted(times), polish=False).topology.tree(problem.taxa)[0]

    def replicate(number: int) -> Tree:
        tree = copy_context().run(quietly, number)
        progress("bootstrap", next(done), replicates)
        return tree

    progress("bootstrap", 0, replicates)
    return parallel_map(replicate, range(replicates))
