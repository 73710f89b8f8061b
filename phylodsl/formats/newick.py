"""Reading Newick trees, with supports and with BEAST and NHX annotations."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from phylodsl.core.notes import note
from phylodsl.core.tree import Tree
from phylodsl.formats.newick_syntax import (
    COMMENTS,
    LIST,
    SUPPORT,
    NewickError,
    Parsed,
    parse,
    parse_all,
)

if TYPE_CHECKING:
    from phylodsl.formats.text import Source

_SUPPORT = re.compile(SUPPORT)
_SUPPORT_KEYS = ("support", "posterior", "prob", "bootstrap", "label", "pp1", "localPP")
_ASTRAL = re.compile(r"\[((?:\w+=[^;=]*;)*(?:q1|pp1|localPP)=.*)\]")
_ANNOTATION = re.compile(rf'("[^"]*"|[^=,]+)(?:=\s*("[^"]*"|{LIST}|[^,]*))?')
_TREE_START = re.compile(r"^[ \t]*[(\[]", re.MULTILINE)


def tree_from_text(text: str, double_quotes: bool = False) -> Tree:
    """A tree that someone typed: it is rooted where they rooted it, unless it says [&U]."""
    parsed = parse(text, double_quotes)
    return build(parsed._replace(rooted=parsed.rooted is not False))


def read_trees(source: Source) -> Iterator[Tree]:
    text = source.text
    start = first.start() if (first := _TREE_START.search(text)) else 0
    if ";" in text[:start] or text.count(")") > text.count(")", start) + text.count("(", 0, start):
        start = 0
    elif title := text[:start].strip():
        note(f"{source.name}: skipped the text above the tree: {title.splitlines()[0][:60]}")
    if "." not in source.head and (comma := re.search(r":\d+,\d+[,)]", source.head)):
        message = f"{comma[0][1:-1]} looks like a length with a decimal comma"
        raise source.error_at(comma.start(), message, "write a point, or a space after the comma")
    for parsed in parse_within(source, text[start:], start):
        yield build(parsed)


def parse_within(source: Source, text: str, at: int) -> Iterator[Parsed]:
    """The trees in a part of a file that starts at the offset `at`."""
    try:
        yield from parse_all(text)
    except NewickError as error:
        near = " ".join(text[max(error.offset - 20, 0) : error.offset + 20].split())
        message = f"{error.message}, near: {near}"
        raise source.error_at(at + error.offset, message, error.hint) from None


def build(parsed: Parsed, name: str | None = None, taxa: Mapping[str, str] | None = None) -> Tree:
    """The tree, with the labels that are keys of `taxa` translated.

    A bare number on an inner node is its support. Without [&R] or [&U], a tree is unrooted if its
    first node has three children or more, which is how programs write unrooted trees.
    """
    labels, inner, taxa = list(parsed.names), set(parsed.parents), taxa or {}
    annotations = {node: _annotations(text) for node, text in parsed.comments.items()}
    for node in inner & parsed.quoted:
        if astral := _ASTRAL.fullmatch(labels[node] or ""):
            labels[node] = None
            annotations[node] = dict(re.findall(r"(\w+)=([^;]*)", astral[1]))
    if "&" not in parsed.comments.get(0, "&"):
        annotations[0] = {}  # A number after the whole tree is PHYLIP's weight for it.
    supports = np.full(len(labels), np.nan)
    for node in inner.intersection(annotations):
        written = next(filter(None, map(annotations[node].get, _SUPPORT_KEYS)), "")
        if support := _SUPPORT.fullmatch(written):
            supports[node] = float(support[1])
            annotations[node].pop("support", None)
    on_leaves = {label for node, label in enumerate(labels) if node not in inner} if taxa else set()
    names = [label and taxa.get(label, label) for label in labels]
    for node in inner - {-1}:
        label = labels[node]
        if label and (label not in taxa or label in on_leaves):
            names[node] = label
            if node not in parsed.quoted and (support := _SUPPORT.fullmatch(label)):
                names[node], supports[node] = None, float(support[1])
                if "/" in label:
                    annotations.setdefault(node, {})["supports"] = label
    lengths = np.array(parsed.lengths)
    return Tree(
        np.array(parsed.parents, np.int32),
        tuple(names),
        None if np.isnan(lengths).all() else lengths,
        None if np.isnan(supports).all() else supports,
        parsed.parents.count(0) <= 2 if parsed.rooted is None else parsed.rooted,
        name,
        tuple(annotations.get(node, {}) for node in range(len(names)))
        if any(annotations.values())
        else None,
    )


def _annotations(comments: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for comment in COMMENTS.findall(comments):
        if comment.startswith("[&&NHX"):
            found.update(re.findall(r":([^:=]+)=([^:]*)", comment[:-1]))
            if "B" in found:
                found["support"] = found.pop("B")
        elif comment.startswith("[&"):
            pairs = _ANNOTATION.findall(comment[2:-1])
            if '"' in comment or " " in comment or "%" in comment:
                pairs = [(_unescaped(key), _unescaped(value)) for key, value in pairs]
            found.update(pairs)
        elif _SUPPORT.fullmatch(comment[1:-1]):  # RAxML's labels for branches
            found["support"] = comment[1:-1]
    return found


def _unescaped(text: str) -> str:
    text = text.strip().strip('"')
    return (
        re.sub("%(5B|5D|22|25)", lambda code: chr(int(code[1], 16)), text) if "%" in text else text
    )
