"""Trees, models and characters as a script writes them out.

The checks use plain lists, so that the checker can run them early, without numpy.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from phylodsl.core.errors import PhyloError, listing, plural, suggestion
from phylodsl.core.met.chances import distribution
from phylodsl.core.taxa import positions
from phylodsl.core.trees.ancestry import common_ancestor
from phylodsl.functions.conform import conform
from phylodsl.functions.types import COUNT, NUMBER, STRING, TREE, Between, Type, list_of

if TYPE_CHECKING:
    from phylodsl.core.characters import Cell, Characters
    from phylodsl.core.met.model import Met
    from phylodsl.core.tree import Tree

_CHANCE = NUMBER._replace(limits=Between(0, 1))
SETTINGS = {
    "states": list_of(Type("union", (STRING, COUNT))),
    "root": Type("union", (_CHANCE, list_of(_CHANCE))),
    "edges": list_of(list_of(_CHANCE)),
}

Item = str | list[str]
"""What a line of a met block sets: one of `SETTINGS`, or the edge above some taxa."""


def setting(item: Item, value: Any, states: int | None) -> list[Any]:
    """A line's value, checked, with an entry for each state; `states` is how many, if known."""
    name = item if isinstance(item, str) else "edges"
    value = conform(value, SETTINGS[name], item if isinstance(item, str) else "the edge")
    if name == "states":
        value = [str(label) for label in value]
        if len(set(value)) < len(value):
            raise PhyloError("a state is repeated", "give each state its own label")
    elif name == "root":
        value = distribution(value if isinstance(value, list) else [1 - value, value], "the root")
    elif any(len(row) != len(value) for row in value):
        raise PhyloError("the matrix is not square", "give a row and a column for each state")
    else:
        value = [distribution(row, f"row {number}") for number, row in enumerate(value, 1)]
    if len(value) < 2:
        raise PhyloError("a model needs at least two states")
    if states is not None and len(value) != states:
        raise PhyloError(
            f"this is for {len(value)} states, and the model has {states}",
            "the root, the states and every matrix must agree",
        )
    return list(value)


def edge_above(labels: list[str], parents: Sequence[int], names: Sequence[str | None]) -> int:
    """The node below the edge: the last common ancestor of the named nodes."""
    inner = set(parents)
    # Leaves come last, so that a leaf wins over an inner node of the same name.
    named = sorted((n for n, name in enumerate(names) if name), key=lambda node: node not in inner)
    known = [names[node] or "" for node in named]
    nodes = []
    for label, found in zip(labels, positions(labels, known), strict=True):
        if found is None:
            raise PhyloError(f"the tree has no taxon {label}", suggestion(label, known))
        nodes.append(named[found])
    if (ancestor := common_ancestor(parents, nodes)) == 0:
        raise PhyloError(
            f"the ancestor of {listing(labels)} is the root, which has no edge above it",
            "set the root with root = ...",
        )
    return ancestor


def claim_edge(node: int, claimed: set[int]) -> None:
    if node in claimed:
        raise PhyloError("this edge was already set", "keep one line for each edge")
    claimed.add(node)


def require_edges(nodes: int, claimed: set[int]) -> None:
    if unset := nodes - 1 - len(claimed):
        raise PhyloError(
            f"no matrix is given for {plural(unset, 'edge')}", "add edges = ... for all the others"
        )


def build_met(tree: Any, items: list[Item], *values: Any) -> Met:
    from dataclasses import replace

    import numpy as np

    from phylodsl.core.met.model import Met

    tree = replace(conform(tree, TREE, "on"), lengths=None, rooted=True)
    parents = tree.parents.tolist()
    given: dict[str | int, list[Any]] = {}
    claimed: set[int] = set()
    count = None
    for position, (item, value) in enumerate(zip(items, values, strict=True), 2):
        try:
            key = item if isinstance(item, str) else edge_above(item, parents, tree.names)
            if isinstance(key, int):
                claim_edge(key, claimed)
            given[key] = setting(item, value, count)
            count = len(given[key])
        except PhyloError as error:
            raise PhyloError(error.message, error.hint, str(position)) from None
    if "edges" not in given:
        require_edges(tree.nodes, claimed)
    root = np.array(given["root"], float)
    matrices = np.empty((tree.nodes, len(root), len(root)))
    matrices[:] = given.get("edges", 0)
    matrices[0] = np.eye(len(root))
    for node in claimed:
        matrices[node] = given[node]
    states = given.get("states") or map(str, range(len(root)))
    return Met.plain(tree, tuple(states), root, matrices)


def build_tree(text: str, name: str) -> Tree:
    from dataclasses import replace

    from phylodsl.formats.newick import tree_from_text

    return replace(tree_from_text(text, double_quotes=True), name=name)


def build_characters(names: list[str], taxa: list[str], rows: list[list[Cell]]) -> Characters:
    from phylodsl.core.characters import Columns, from_cells

    return from_cells(taxa, rows, Columns(names=tuple(names)))
