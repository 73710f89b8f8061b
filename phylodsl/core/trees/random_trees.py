"""Random rooted binary trees."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from phylodsl.core.tree import Tree, preorder

TreeShape = Literal["yule", "uniform", "balanced", "caterpillar"]


def generator(seed: int | None) -> np.random.Generator:
    """The stream of any integer seed, negative ones included; a fresh one for None."""
    return np.random.default_rng(seed if seed is None or seed >= 0 else [-seed, 0, 1])


def random_tree(
    taxa: Sequence[str], shape: TreeShape, mean_length: float | None, rng: np.random.Generator
) -> Tree:
    """A tree of that shape, with the taxa in random places and, if asked, exponential lengths."""
    count = len(taxa)
    _, parents = preorder(_uniform(count, rng) if shape == "uniform" else _grown(count, shape, rng))
    names: list[str | None] = [None] * len(parents)
    leaves = np.flatnonzero(np.bincount(parents[1:], minlength=len(parents)) == 0)
    for leaf, name in zip(rng.permutation(leaves).tolist(), taxa, strict=True):
        names[leaf] = name
    lengths = None
    if mean_length is not None:
        lengths = rng.exponential(mean_length, len(parents))
        lengths[0] = np.nan
    return Tree(parents, tuple(names), lengths)


def _grown(count: int, shape: TreeShape, rng: np.random.Generator) -> list[int]:
    """Split one leaf after another: a random one, the oldest, or the newest."""
    if shape == "yule":
        tips, split = [0], []
        for place in (rng.random(count - 1) * np.arange(1, count)).astype(int).tolist():
            split.append(tips[place])
            tips[place] = 2 * len(split) - 1
            tips.append(2 * len(split))
    elif shape == "balanced":
        sizes, split = [count], []
        for node, size in enumerate(sizes):
            if size > 1:
                split.append(node)
                sizes += [size - size // 2, size // 2]
    else:
        split = list(range(0, 2 * count - 2, 2))
    return [-1, *np.repeat(np.array(split, int), 2).tolist()]


def _uniform(count: int, rng: np.random.Generator) -> list[int]:
    """Rémy's algorithm: each new leaf joins an edge chosen uniformly, the root's included."""
    parents = [-1]
    for node in (rng.random(count - 1) * np.arange(1, 2 * count - 2, 2)).astype(int).tolist():
        fork = len(parents)
        parents += [parents[node], fork]
        parents[node] = fork
    return parents
