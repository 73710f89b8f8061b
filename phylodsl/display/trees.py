"""Trees and models as text: a drawing with a row for each node, and its numbers beside it."""

import math
from collections.abc import Mapping

import numpy as np

from phylodsl.core.arrays import Floats, picked
from phylodsl.core.errors import listing, plural
from phylodsl.core.met.model import Fit, Met
from phylodsl.core.tree import Tree
from phylodsl.display.blocks import Block, Column, Facts, Grid, Line, grid
from phylodsl.display.describe import detail_pairs, detail_tables
from phylodsl.display.layout import depths, has_lengths, inorder
from phylodsl.display.text import brief, safe

MOST_LEAVES = 120
"""A larger tree is summarised."""

_MOST_SETS, _MOST_NAMES = 12, 30
_CONDITIONS = {
    "none": "none: every kind of column can be observed",
    "absent": "all-absent columns cannot be observed",
    "constant": "constant columns cannot be observed",
}


def describe_tree(tree: Tree) -> list[Block]:
    title = f'tree "{safe(tree.name)}"' if tree.name else "tree"
    heading = Line(
        f"{title} with {plural(len(tree.taxa), 'leaf', 'leaves')}, {_rooting(tree)}", "heading"
    )
    return [heading, *_edges(tree, {"length": tree.lengths, "support": tree.supports})]


def describe_met(met: Met) -> list[Block]:
    tree, classes = met.tree, len(met.weights)
    leaves, states = plural(len(met.taxa), "leaf", "leaves"), plural(len(met.states), "state")
    facts = _fit(met.fit) if met.fit else []
    if met.fit or met.unobserved != "none":
        facts.append(("condition", _CONDITIONS[met.unobserved]))
    if classes > 1:
        facts.append(("classes", f"{classes}, with weights {listing(map(brief, met.weights))}"))
    root = zip(met.states, (met.weights @ met.roots).tolist(), strict=True)
    shares = listing((f"P({safe(state)}) = {brief(share)}" for state, share in root), 20)
    facts.append(("root" if tree.rooted else "top node", shares))
    blocks: list[Block] = [Line(f"met with {leaves} and {states}, {_rooting(tree)}", "heading")]
    details = dict(met.fit.details) if met.fit else {}
    if _is_partition(details.get("related_sets")):
        facts += _related_sets(details.pop("related_sets"))
    blocks += [Facts(facts + detail_pairs(details)), *detail_tables(details)]
    numbers = {"length": tree.lengths, **_changes(met), "support": tree.supports}
    blocks += _edges(met.measured_tree, numbers)
    if classes > 1:
        blocks.append(Line("Chances of change are averaged over the classes.", "remark"))
    if len(met.states) > 4:
        blocks.append(Line("Export the model as .json to see each edge's matrix.", "remark"))
    if remark := cuts_remark(met):
        blocks.append(Line(remark, "remark"))
    if not tree.rooted:
        blocks.append(
            Line("The direction of each edge follows from the arbitrary top node.", "remark")
        )
    if met.fit and not met.fit.converged:
        blocks.append(Line("The fit did not converge: a better one may exist.", "warning"))
    return blocks


def cuts_remark(met: Met) -> str:
    cuts = int(met.cuts.sum())
    meaning = "A cut joins independent parts, so its place and length mean nothing."
    return f"{plural(cuts, 'edge is', 'edges are')} cut. {meaning}" if cuts else ""


def _rooting(tree: Tree) -> str:
    return "rooted" if tree.rooted else "unrooted (hung from an arbitrary node)"


def _fit(fit: Fit) -> list[tuple[str, str]]:
    parameters = f", {plural(fit.parameters, 'parameter')}" if fit.parameters else ""
    facts = [("method", safe(f"{fit.method}, {fit.model} model{parameters}"))]
    if fit.sites:
        facts.append(("sites", f"{fit.sites:,}"))
    if not np.isnan(fit.log_likelihood):
        facts.append(("log-likelihood", brief(fit.log_likelihood)))
    if fit.method == "ml" or not fit.converged:  # The other methods do not iterate.
        facts.append(("converged", "yes" if fit.converged else "no"))
    return facts


def _is_partition(sets: object) -> bool:
    """A saved model's details may hold anything."""
    return isinstance(sets, list) and all(isinstance(each, list) and each for each in sets)


def _related_sets(sets: list[list[str]]) -> list[tuple[str, str]]:
    """A line for each of the largest, and one for all the taxa that stand alone."""
    if len(sets) == 1:
        return [("related sets", "1, of all the taxa")]
    groups, alone = [each for each in sets if each[1:]], [each[0] for each in sets if not each[1:]]
    lines = [f"{len(sets):,}, joined by cut edges"]
    lines += [f"[{listing(each, _MOST_NAMES)}]" for each in groups[:_MOST_SETS]]
    if groups[_MOST_SETS:]:
        lines.append(f"… and {plural(len(groups) - _MOST_SETS, 'smaller set')}")
    if alone:
        lines.append(f"each alone: {listing(alone, _MOST_NAMES)}")
    return [("" if index else "related sets", safe(line)) for index, line in enumerate(lines)]


def transitions(met: Met) -> Floats:
    """`[node, above, below]`: each edge's matrix, with the classes averaged out."""
    if len(met.weights) == 1:
        return np.asarray(met.matrices[0])
    # A state that never occurs above an edge takes its classes' plain mean.
    shares = met.weights[:, None, None] * (met.marginals[:, met.tree.parents] + 1e-300)
    return np.asarray(np.einsum("cns,cnst->nst", shares / shares.sum(axis=0), met.matrices))


def _changes(met: Met) -> dict[str, Floats | None]:
    if len(met.states) > 4:
        return {} if met.tree.lengths is not None else {"change": met.measured_tree.lengths}
    matrices, states = transitions(met), list(enumerate(met.states))
    return {f"{a}→{b}": matrices[:, i, j] for i, a in states for j, b in states if i != j}


def _edges(tree: Tree, numbers: Mapping[str, Floats | None]) -> list[Block]:
    known = {
        name: np.concatenate([[np.nan], values[1:]])
        for name, values in numbers.items()
        if values is not None and not np.isnan(values[1:]).all()
    }
    if len(tree.taxa) > MOST_LEAVES or tree.nodes > 3 * MOST_LEAVES:
        return _summary(tree, known)
    order = inorder(tree.children)
    columns = [Column("", picked(_drawing(tree), order), "drawing")]
    chances = [values for name, values in known.items() if "→" in name]
    for name, values in known.items():
        decimals = _decimals(np.ravel(chances) if "→" in name else values, 3 + (len(chances) < 3))
        written = f"%.{decimals}f," * len(order) % tuple(values[order].tolist())
        cells = written.replace("nan", "").split(",")[:-1]
        columns.append(Column(safe(name), cells, "number"))
    return [Grid(columns)]


def _decimals(values: Floats, digits: int) -> int:
    """Enough for some digits of the largest, so that a near-zero edge does not widen a column."""
    values = values[np.isfinite(values)]
    most = max(2, digits - 1 - math.floor(math.log10(np.abs(values).max(initial=0) or 1)))
    units = np.rint(values.clip(-1e13, 1e13) * 10.0 ** min(most, 300)).astype(np.int64)
    shared = int(np.gcd.reduce(units))
    return next(places for places in range(most + 1) if shared % 10 ** (most - places) == 0)


def _summary(tree: Tree, numbers: Mapping[str, Floats]) -> list[Block]:
    forks = int((tree.degrees[1:] > 2).sum() + (tree.degrees[0] > (2 if tree.rooted else 3)))
    edges = f"{tree.nodes - 1:,}, with {plural(forks, 'multifurcation')}"
    blocks: list[Block] = [Facts([("taxa", safe(listing(tree.taxa))), ("edges", edges)])]
    if numbers:
        ranked = [np.sort(values[~np.isnan(values)]) for values in numbers.values()]
        picks = np.array([values[[0, len(values) // 2, -1]] for values in ranked]).T.tolist()
        spread = dict(zip(["least", "median", "most"], picks, strict=True))
        blocks.append(grid({"over all edges": list(numbers), **spread}))
    return [*blocks, Line("Too large to draw here: export it, or its plot(...).", "advice")]


def _drawing(tree: Tree) -> list[str]:
    """Each node's row, which stands after the first half of its children's."""
    scaled = has_lengths(tree)
    depth = depths(tree, scaled)
    span = 34 if scaled else min(3 * depth.max(), 40)
    x = np.rint(depth * span / (depth.max() or 1)).astype(int).tolist()
    # What each node's ancestors draw in the rows of its clade: above its own, in it, and below it.
    above, rows, below = [""] * tree.nodes, [""] * tree.nodes, [""] * tree.nodes
    for node, children in enumerate(tree.children):
        here = len(rows[node])
        if children:
            half, last = (len(children) + 1) // 2, max(len(children) - 1, 1)
            for place, child in enumerate(children):
                left = (above if place < half else below)[node].ljust(here)
                corner = "┌" if place == 0 else "└" if place == last else "├"
                rows[child] = left + corner + "─" * (x[child] - here - 1)
                above[child] = left if place == 0 else left + "│"
                below[child] = left if place == last else left + "│"
        joint = "─" if not children else "┤" if len(children) > 1 else "┘"
        # An unrooted tree has no edge that leads into its top node.
        rows[node] += joint if node or (tree.rooted and children) else "│" if children else " "
        if name := tree.names[node]:
            rows[node] += f" {safe(name)}"
    return rows
