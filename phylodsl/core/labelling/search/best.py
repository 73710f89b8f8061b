"""A heuristic search for the best trees under any criterion.

Parsimony is by far the quickest to score, so it proposes the trees, and the criterion judges them.
"""

import math
from collections.abc import Iterable
from itertools import count, islice

import numpy as np

from phylodsl.core.arrays import Ints
from phylodsl.core.errors import PhyloError
from phylodsl.core.labelling.parsimony.lengths import ordered_columns
from phylodsl.core.labelling.ranking import Judge, Standing
from phylodsl.core.labelling.result import Labelling
from phylodsl.core.labelling.search.climbing import Climber, Shape
from phylodsl.core.labelling.search.packing import pack
from phylodsl.core.labelling.search.scoring import Scorer
from phylodsl.core.notes import note, progress
from phylodsl.core.parallel import parallel_map
from phylodsl.core.tree import Tree

MOST_TAXA = 20_000
NEIGHBOURS, IDLE = 150, 600
"""Where the criterion judges: the trees tried around each one, and in all since the last gain."""
IDLE_WORK = 5 * 10**7
"""The most nodes × characters solved since the score itself fell, whatever breaks its ties."""
_NEAR = 6
_PROPOSED_CELLS = 400_000
_MOST_STRESS = 4**8


def search(judge: Judge, criterion: str, restarts: int, most: int, seed: int) -> list[Tree]:
    taxa = judge.matrix.data.taxa
    if len(taxa) > MOST_TAXA:
        message = f"search takes at most {MOST_TAXA:,} taxa, not {len(taxa):,}"
        raise PhyloError(message, argument="data")
    if len(taxa) < 4:
        names = (None, *taxa) if len(taxa) > 1 else taxa
        return [Tree(np.array([-1] + [0] * (len(names) - 1)), names, rooted=False)]

    if criterion != "polymorphic_parsimony":
        judge.matrix.read_one_state_a_cell()
    best = _Search(judge, criterion, most, seed)
    best.restart(restarts)
    best.explore()
    note("search is a heuristic: a better tree may exist")
    if best.climber.late:
        note("time ran out before search had finished")
    if len(best.tied) > most:
        note(f"more trees tie than most = {most:,} keeps")
    return [best.tree(shape) for shape in best.tied[:most]]


class _Search:
    """The best trees so far: one over `most` if more tie."""

    def __init__(self, judge: Judge, criterion: str, most: int, seed: int) -> None:
        self.judge, self.criterion, self.most, self.seed = judge, criterion, most, seed
        matrix, plain = judge.matrix, criterion == "parsimony"
        self.ordered = ordered_columns(matrix, judge.ordered if plain else False)
        # With one state a node, the load problem is parsimony.
        plain |= criterion == "polymorphic_parsimony" and judge.problem.loads.max() == 1
        self.judged = not plain or bool(matrix.skipping(self.ordered).any())
        self.weights = np.ones(matrix.data.sites) if matrix.weights is None else matrix.weights
        self.packed = pack(matrix, self.ordered, self.weights)
        self.climber = self._climber(0)
        self.scorer = Scorer(judge, criterion)
        self.seen: set[int] = set()
        self.tied: list[Shape] = []
        self.least: Standing = (math.inf,)
        self.worst: Ints = np.arange(0)
        """The patterns that score most on the best tree."""
        self.idle = 0

    def restart(self, restarts: int) -> None:
        def run(number: int) -> list[Shape]:
            progress("searching", number - 1, restarts)
            return [] if number > 1 and self.climber.late else self._ratchet(number)

        runs = parallel_map(run, range(1, restarts + 1))
        self._propose(sorted((shape for run in runs for shape in run), key=_length))
        if self.criterion in ("compatibility", "phylogenetic_number"):
            self._steer(restarts)

    def _steer(self, restarts: int) -> None:
        """Turn parsimony towards the characters on which the criterion can gain, by their weights.

        For compatibility those are the ones that fit the best tree, or nearly. For the number they
        are any that are too scattered to beat it, and they weigh more each time that they are.
        """
        stress, latest, idle = np.ones(len(self.weights)), self.tied[0], 0
        for number in count(restarts + 1):
            if idle == restarts or self.climber.late:
                return
            score = self.least[0]
            if self.criterion == "compatibility":
                extra = self._label(self.tied[0]).details["extra"]
                stress = 4.0 ** (3 - np.clip(np.nan_to_num(extra, nan=3), 0, 3))
            else:
                over = self._label(latest).scores - score + 1 + (number == restarts + 1)
                stress = np.minimum(stress * 4.0 ** np.clip(over, 0, 2), _MOST_STRESS)
            self.packed = pack(self.judge.matrix, self.ordered, self.weights * stress)
            self._propose(shapes := self._ratchet(number))
            latest = shapes[0]
            idle += self.criterion == "compatibility" or self.least[0] == score

    def explore(self) -> None:
        """Try the neighbours of the best trees in turn, and start again from any better one."""
        climber, turn, self.idle, self.scorer.work = self.climber, 0, 0, 0
        slack, radius = (math.inf, _NEAR) if self.judged else (0.0, climber.radius)
        while self.idle <= IDLE and self.scorer.work <= IDLE_WORK and not climber.late:
            progress("trying neighbours", len(self.seen))
            if turn == 0:
                known = len(self.seen)
            around = climber.neighbours(self.tied[turn], slack, radius)
            if self._consider(around, greedy=True):
                turn = 0
                continue
            turn = (turn + 1) % len(self.tied)
            done = turn == 0 and (len(self.seen) == known or not self.judged)
            if done or (not self.judged and len(self.tied) > self.most):
                return

    def _climber(self, number: int) -> Climber:
        random = np.random.default_rng([self.seed, number])
        return Climber(self.packed, random, self.judge.solver.deadline)

    def _ratchet(self, number: int) -> list[Shape]:
        distinct = {shape.key: shape for shape in self._climber(number).ratchet()}
        return sorted(distinct.values(), key=_length)

    def _propose(self, shapes: list[Shape]) -> None:
        """Long trees are slow to give their phylogenetic number. So on large data, all but the
        shortest few are scored only if they lower the characters that are now the worst."""
        if self.criterion != "phylogenetic_number":
            self._consider(shapes)
            return
        few = max(4, _PROPOSED_CELLS // self.judge.matrix.data.codes.size)
        self._consider(shapes[:few])
        self._consider(
            shape
            for shape in shapes[few:]
            if len(self.worst)
            and self.scorer.work <= IDLE_WORK
            and not self.climber.late
            and self.scorer.all_below(self.tree(shape), self.worst, self.least[0])
        )

    def tree(self, shape: Shape) -> Tree:
        return self.climber.tree(shape, self.judge.matrix.data.taxa)

    def _label(self, shape: Shape) -> Labelling:
        return self.judge.label(self.tree(shape), self.criterion)

    def _consider(self, shapes: Iterable[Shape], greedy: bool = False) -> bool:
        """Keep the best. If `greedy`, stop at the first gain, and say whether there was one."""
        unseen = (shape for shape in shapes if shape.key not in self.seen)
        for shape in islice(unseen, NEIGHBOURS if self.judged else None):
            self.seen.add(shape.key)
            own = self.scorer.standing(self.tree(shape)) if self.judged else (_length(shape),)
            self.idle += self.judged
            if own[0] < self.least[0]:
                self.scorer.work = 0
            if own < self.least:
                self.tied, self.least, self.idle = [shape], own, 0
                self.worst = self.scorer.worst()
                if greedy:
                    return True
            elif own == self.least and len(self.tied) <= self.most:
                self.tied.append(shape)
            enough = self.scorer.work > IDLE_WORK if self.judged else len(self.tied) > self.most
            if self.climber.late or (greedy and enough):
                break
        return False


def _length(shape: Shape) -> float:
    """Rounded, so that sums of fractional weights tie."""
    return float(f"{shape.length:.12g}")
