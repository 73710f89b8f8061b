"""Matrices and trees as plain text, for comparing."""

import numpy as np

from phylodsl.formats import newick_writing


def cells(data):
    """Each taxon's row, with sets as (a b) if polymorphic and {a b} if uncertain."""
    texts = [*data.states, "?", "-"]
    for cell in data.sets:
        inside = " ".join(sorted(data.states[state] for state in cell.states))
        texts.append(f"({inside})" if cell.polymorphic else f"{{{inside}}}")
    return {
        taxon: [texts[c] for c in row] for taxon, row in zip(data.taxa, data.codes, strict=True)
    }


def rows(data):
    return {taxon: "".join(row) for taxon, row in cells(data).items()}


def text(tree):
    return newick_writing.write(tree).strip()


def assert_same_tree(one, other):
    assert one.parents.tolist() == other.parents.tolist()
    assert (one.names, one.rooted, one.annotations) == (
        other.names,
        other.rooted,
        other.annotations,
    )
    np.testing.assert_equal(one.lengths, other.lengths)
    np.testing.assert_equal(one.supports, other.supports)
