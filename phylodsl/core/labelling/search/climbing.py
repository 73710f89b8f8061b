"""Short trees by stepwise addition, subtree moves and Nixon's parsimony ratchet."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phylodsl.core.arrays import Ints, picked
from phylodsl.core.labelling.search.kernels import (
    TOLERANCE,
    Work,
    improve,
    measure,
    moves,
    relink,
    walk,
)
from phylodsl.core.labelling.search.packing import Packed
from phylodsl.core.tree import Tree

PATIENCE, RETURNS = 25, 6
"""A ratchet ends after so many rounds without a shorter tree, or returns to the shortest."""
_EVERYWHERE, _RADIUS = 200, 10
_CALL_STEPS = 10**8


class Shape(NamedTuple):
    """An unrooted binary tree, as `kernels` has it. Equal trees have equal keys."""

    key: int
    length: float
    link: Ints


class Climber:
    """One tree at a time, with its views."""

    def __init__(self, packed: Packed, random: np.random.Generator, deadline: float) -> None:
        self.packed, self.random, self.deadline = packed, random, deadline
        self.taxa, planes = packed.leaves.shape
        self.link = np.empty(4 * self.taxa - 6, np.int64)
        views, unions = np.zeros((2, len(self.link) + self.taxa, planes), np.uint64)
        views[: self.taxa], unions[: self.taxa] = packed.leaves, packed.seen
        self.order = np.empty(2 * self.taxa - 3, np.int64)
        self.keys = (
            np.random.SeedSequence(0).generate_state(len(self.link), np.uint64).view(np.uint64)
        )
        stack = np.empty((len(self.link), 3), np.int64)
        fresh = np.arange(len(self.link)) < self.taxa
        self.work = Work(
            self.link,
            views,
            unions,
            fresh,
            stack,
            np.empty_like(self.link),
            np.empty(len(self.link)),
        )
        self.radius = self.taxa if self.taxa <= _EVERYWHERE else _RADIUS
        self.ends = np.arange(self.taxa, len(self.link))
        self.node = np.append(np.arange(self.taxa), self.taxa + (self.ends - self.taxa) // 3)
        self.call = max(1, _CALL_STEPS // (self.taxa * (planes + 10)))

    @property
    def late(self) -> bool:
        return time.monotonic() > self.deadline

    def ratchet(self) -> Iterator[Shape]:
        """Local optima: each round climbs on a random part of the characters, and then on all."""
        self._add_taxa()
        best = self._climb(self.packed)
        yield best
        idle = returns = 0
        while idle < PATIENCE and returns < RETURNS and not self.late:
            bits = self.random.integers(2**64, size=(2, len(self.packed.masks)), dtype=np.uint64)
            kept = bits[0] | bits[1] if idle % 2 else bits[0]
            yield self._climb(self.packed._replace(masks=self.packed.masks & kept), sweeps=1)
            yield (shape := self._climb(self.packed))
            if shape.length < best.length - TOLERANCE:
                idle = returns = 0
            else:
                idle, returns = idle + 1, returns + (shape.length < best.length + TOLERANCE)
            if shape.length < best.length + TOLERANCE:
                best = shape
            else:
                self._visit(best.link)

    def neighbours(self, shape: Shape, slack: float, radius: int) -> Iterator[Shape]:
        """The trees one move away that are at most `slack` longer, the shortest first."""
        self._visit(shape.link)
        found, count = np.empty((50 * len(self.link), 3)), 0
        for ends in self._calls(self.random.permutation(self.ends)):
            count += moves(self.packed, self.work, ends, radius, slack, found[count:])
        for row in np.argsort(found[:count, 0], kind="stable"):
            change, end, place = found[row].tolist()
            link = shape.link.copy()
            relink(link, self.taxa, int(end), int(place))
            yield Shape(int(walk(link, self.keys, self.order)), shape.length + change, link)

    def tree(self, shape: Shape, names: tuple[str, ...]) -> Tree:
        """The tree, hung from the node beside the first taxon, and numbered in preorder."""
        walk(shape.link, self.keys, self.order)
        ends = np.insert(self.order, 1, 0)
        number = np.empty(len(ends), np.int32)
        number[self.node[ends]] = np.arange(len(ends))
        parents = number[self.node[shape.link[ends]]]
        parents[0] = -1
        labels = picked((*names, None), np.minimum(ends, self.taxa).tolist())
        return Tree(parents, labels, rooted=False)

    def _calls(self, ends: Ints) -> Iterator[Ints]:
        for start in range(0, len(ends), self.call):
            if not self.late:
                yield ends[start : start + self.call]

    def _improve(self, packed: Packed, ends: Ints, radius: int, adding: bool = False) -> float:
        draws = self.random.integers(2**31, size=len(ends))
        return improve(packed, self.work, ends, draws, radius, adding)

    def _add_taxa(self) -> None:
        """In a random order, each at its best place; or, once time is up, at any place."""
        ends = np.append(self.ends[:3], self.ends[3::3])
        taxa = self.random.permutation(self.taxa)
        self.link[ends], self.link[taxa] = taxa, ends
        for start in range(3, len(ends), self.call):
            radius = 0 if self.late else self.taxa
            self._improve(self.packed, ends[start : start + self.call], radius, adding=True)

    def _climb(self, packed: Packed, sweeps: int = 1000) -> Shape:
        for _ in range(sweeps):
            calls = self._calls(self.random.permutation(self.ends))
            if sum(self._improve(packed, ends, self.radius) for ends in calls) < TOLERANCE:
                break
        return self._visit(self.link)

    def _visit(self, link: Ints) -> Shape:
        self.link[:], self.work.fresh[self.taxa :] = link, False
        key = int(walk(self.link, self.keys, self.order))
        return Shape(key, measure(self.packed, self.work, self.order), link.copy())
