"""Trees as Newick."""

import re
from dataclasses import replace

import numpy as np

from phylodsl.core.arrays import Floats
from phylodsl.core.tree import Tree, preorder
from phylodsl.formats.newick_syntax import LIST, SUPPORT

_BARE_NAME = re.compile(r"""[^\s()\[\]{}:;,'"=\\\x00-\x1f]+""")
_BARE_TEXT = rf"""[^\s{{}}:;,'"=&]+|{LIST}"""


def _escaped(text: str) -> str:
    """Newick has no way to quote a square bracket inside a comment, so these become %5B and %5D."""
    text = re.sub(r'[\[\]"]|%(?=5B|5D|22|25)', lambda mark: f"%{ord(mark[0]):X}", text)
    return text if re.fullmatch(_BARE_TEXT, text) else f'"{text}"'


def quote(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


def write(tree: Tree) -> str:
    """One line. It says [&R] or [&U] only where the shape would mislead: not all programs can
    read those marks."""
    tree = as_written(tree)
    implied = tree.rooted == (tree.degrees[0] <= 2)
    return f"{'' if implied else rooting_mark(tree) + ' '}{describe(tree)}\n"


def rooting_mark(tree: Tree) -> str:
    return "[&R]" if tree.rooted else "[&U]"


def as_written(tree: Tree) -> Tree:
    """An unrooted tree hung from a node of three edges, since two would pass for a root."""
    if tree.rooted or tree.degrees[0] != 2 or tree.names[0] or tree.annotations:
        return tree
    merged, other = sorted(tree.children[0], key=lambda child: tree.degrees[child] < 2)
    if tree.degrees[merged] < 2 or tree.names[merged]:
        return tree
    lengths, supports = tree.lengths, tree.supports
    if lengths is not None:
        lengths = lengths.copy()
        lengths[other] += np.nan_to_num(lengths[merged])
    if supports is not None and tree.degrees[other]:
        supports = supports.copy()
        supports[other] = np.fmax(supports[other], supports[merged])
    parents = np.where(tree.parents == merged, 0, tree.parents)
    parents[merged] = -1
    return replace(tree, lengths=lengths, supports=supports).rebuilt(*preorder(parents, 0))


def describe(tree: Tree, bare: re.Pattern[str] = _BARE_NAME) -> str:
    """The brackets, up to the semicolon. Names that are not `bare` are quoted."""
    labels, parents = _labels(tree, bare), tree.parents.tolist()
    first_child, next_sibling = [0] * tree.nodes, [0] * tree.nodes
    for node in range(tree.nodes - 1, 0, -1):
        next_sibling[node], first_child[parents[node]] = first_child[parents[node]], node
    pieces, node = [], 0
    while True:
        while first_child[node]:
            pieces.append("(")
            node = first_child[node]
        pieces.append(labels[node])
        while node and not next_sibling[node]:
            node = parents[node]
            pieces += ")", labels[node]
        if not node:
            return "".join(pieces) + ";"
        pieces.append(",")
        node = next_sibling[node]


def _labels(tree: Tree, bare: re.Pattern[str]) -> list[str]:
    labels = [
        quote(name) if name and not bare.fullmatch(name) else name or "" for name in tree.names
    ]
    inner = tree.degrees > 0
    supports = np.full(tree.nodes, np.nan) if tree.supports is None else tree.supports
    supported = np.flatnonzero(inner & np.isfinite(supports))
    annotations = list(tree.annotations or ())
    for node in np.flatnonzero(inner).tolist():
        if labels[node] and re.fullmatch(SUPPORT, labels[node]):
            labels[node] = quote(labels[node])
    for node, support in zip(supported.tolist(), _numbers(supports[supported]), strict=True):
        if labels[node]:
            annotations = annotations or [{}] * tree.nodes
            annotations[node] = {**annotations[node], "support": support}
        else:
            labels[node] = support
    for node, pairs in enumerate(annotations):
        if pairs:
            labels[node] += (
                f"[&{','.join(f'{_escaped(k)}={_escaped(v)}' for k, v in pairs.items())}]"
            )
    if tree.lengths is None:
        return labels
    lengths = zip(labels, _numbers(tree.lengths), np.isfinite(tree.lengths).tolist(), strict=True)
    return [f"{label}:{length}" if known else label for label, length, known in lengths]


def _numbers(values: Floats) -> list[str]:
    return [text.removesuffix(".0") for text in map(repr, values.tolist())]
