"""The phylogenetic number: the fewest components that the most scattered state must have."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from phylodsl.core.arrays import Codes, Floats, Ints, Nodes
from phylodsl.core.labelling.forest import Forest, groups, plant
from phylodsl.core.labelling.matrix import Matrix, for_each_character, in_batches
from phylodsl.core.labelling.number.fronts import FOUND, IMPOSSIBLE, Pool, attempt
from phylodsl.core.labelling.number.relaxation import Relaxation, relax
from phylodsl.core.labelling.result import Labelling
from phylodsl.core.labelling.solving.formulations import number_program
from phylodsl.core.labelling.solving.solvers import TOLERANCE, Solution, Solver
from phylodsl.core.tree import Tree

EFFORT, FRONT_EFFORT = 2 * 10**8, 2 * 10**9
"""The steps that a kernel may spend on one character: about a second."""
WIDTHS = (2, 8, 32, 256, 4096)


def phylogenetic_number(
    tree: Tree,
    matrix: Matrix,
    method: str,
    solver: Solver,
    limits: int | Sequence[int] | None = None,
) -> Labelling:
    """`limits` are the generalized problem's bounds."""
    allowed = None if limits is None else for_each_character(matrix.data, limits, "bounds")
    matrix.read_one_state_a_cell()
    rows, codes = matrix.rows_of(tree), matrix.blank_codes(tree, len(matrix.patterns))

    def work(part: slice) -> dict[str, Any]:
        batch = Batch(tree, rows, matrix, matrix.patterns[part])
        found = batch.exact(solver) if method == "exact" else batch.rounded(solver)
        codes[:, part] = batch.codes
        return found

    parts = in_batches(work, len(matrix.patterns), tree)
    details: dict[str, Any] = {
        key: np.concatenate([p[key] for p in parts])[matrix.pattern_of] for key in parts[0]
    }
    scores, bounds = (details.pop(key).astype(np.float64) for key in ("score", "bound"))
    score, bound = (int(each[matrix.counted].max(initial=0)) for each in (scores, bounds))
    facts = {} if method == "exact" else _guarantee(details, matrix)
    if allowed is not None:
        verdicts = np.where(scores <= allowed, "yes", np.where(bounds > allowed, "no", "undecided"))
        details |= {"limit": allowed, "feasible": tuple(verdicts.tolist())}
        given = set(verdicts[matrix.counted].tolist())
        facts["feasible"] = next((word for word in ("no", "undecided") if word in given), "yes")
    return matrix.labelling(
        tree,
        rows,
        codes=codes.take(matrix.pattern_of, axis=1),
        scores=scores,
        bounds=bounds,
        score=score,
        bound=bound,
        criterion="phylogenetic_number",
        method=method,
        details=details,
        facts=facts,
    )


def _guarantee(details: dict[str, Any], matrix: Matrix) -> dict[str, Any]:
    relaxed, promised = details["lp"][matrix.counted], details["at_most"][matrix.counted]
    if np.isnan(relaxed).any():
        return {"guarantee": "none: time ran out"}
    words = "the score is at most 2 × lp - 1"
    if np.isnan(promised).any():
        words = "none: the proof needs one known state in each cell"
    return {"lp": float(relaxed.max(initial=0)), "guarantee": words}


class Batch:
    """Some characters on one tree. Each method leaves its labelling in `codes`."""

    codes: Codes | Ints

    def __init__(self, tree: Tree, rows: Nodes, matrix: Matrix, patterns: Codes) -> None:
        self.tree, self.rows, self.matrix, self.patterns = tree, rows, matrix, patterns
        self.forest = plant(tree, rows, patterns, matrix.members)

    def exact(self, solver: Solver, ceiling: float = math.inf) -> dict[str, Any]:
        """The best labellings; but once a bound passes `ceiling`, the character is left there."""
        found = relax(self.forest, ceiling, EFFORT if solver.seconds_left else 0)
        bounds = _whole(found.value)
        for width in WIDTHS:
            _narrow(self.forest, found, bounds, ceiling, width, solver)
        for character in np.flatnonzero(bounds < np.minimum(found.score, ceiling + 1)).tolist():
            solution, shares = self._solve(character, solver, True, bounds[character])
            bounds[character] = _whole(max(bounds[character], solution.bound))
            if solution.values is not None and solution.values[-1] < found.score[character] - 0.5:
                found.chosen[self.forest.slots(character)] = shares
        return {**self._label(found.chosen), "bound": bounds}

    def rounded(self, solver: Solver) -> dict[str, Any]:
        """The thesis's rounding of the relaxation, which a named solver solves if there is one."""
        forest = self.forest
        found = relax(forest, 0, EFFORT if solver.seconds_left and not solver.name else 0)
        for character in np.flatnonzero(~found.solved).tolist():
            solution, shares = self._solve(character, solver, False, 0)
            slots = forest.slots(character)
            found.shares[slots] = shares if solution.optimal else found.chosen[slots]
            if solution.optimal:
                found.value[character], found.solved[character] = solution.bound, True
        relaxed = np.where(found.solved, found.value.round(8), np.nan)
        promised = np.floor(np.maximum(2 * relaxed - 1, 0) + TOLERANCE)
        return {
            **self._label(found.shares),
            "bound": _whole(found.value),
            "lp": relaxed,
            "at_most": np.where(forest.unsure, np.nan, promised),
        }

    def _solve(
        self, character: int, solver: Solver, integer: bool, at_least: float
    ) -> tuple[Solution, Floats | None]:
        if not solver.seconds_left:
            return Solution(), None
        pattern = self.patterns[character : character + 1]
        alone = plant(self.tree, self.rows, pattern, self.matrix.members)
        solution = solver.solve(number_program(alone, integer, at_least))
        return solution, None if solution.values is None else solution.values[: len(alone.up)]

    def _label(self, shares: Floats) -> dict[str, Ints]:
        """Give every node one state, and count from the labelling itself what it earns."""
        forest = self.forest
        held, common = forest.rounded(shares, np.ones(forest.characters, np.int64))
        state, empty = held[:, 0], len(self.matrix.data.states)
        labels = np.append(forest.label, empty).astype(np.min_scalar_type(empty))
        self.codes = forest.expanded(labels[state])
        components = np.bincount(state[(common == 0) & (state >= 0)], minlength=len(forest.label))
        scores = np.zeros(forest.characters, np.int64)
        np.maximum.at(scores, groups(forest.states), components)
        changes = np.add.reduceat(common == 0, forest.nodes[:-1]) - 1
        return {"score": scores, "observed": np.diff(forest.states), "changes": changes}


def _whole(bound: Any) -> Any:
    return np.ceil(bound - TOLERANCE).astype(np.int64)


def _narrow(
    forest: Forest, found: Relaxation, bounds: Ints, ceiling: float, width: int, solver: Solver
) -> None:
    """Close the gaps that fronts of this width can: try each bound first, and then bisect."""
    failed, pool, turn = bounds - 1, None, 0
    while len(waiting := np.flatnonzero(failed + 1 < np.minimum(found.score, ceiling + 1))):
        pool = pool or Pool.of(forest, width)
        targets = failed + 1 if turn < 2 else (failed + found.score) // 2
        # A narrow front is quick; a wide one gets a call of its own, so that time is watched.
        for characters in [waiting] if width <= 8 else waiting[:, None]:
            if not solver.seconds_left:
                return
            outcomes = np.empty_like(characters)
            attempt(forest, found, pool, characters, targets[characters], FRONT_EFFORT, outcomes)
            met, refuted = characters[outcomes == FOUND], characters[outcomes == IMPOSSIBLE]
            missed = characters[outcomes != FOUND]
            found.score[met], failed[missed] = targets[met], targets[missed]
            bounds[refuted] = targets[refuted] + 1
        turn += 1
