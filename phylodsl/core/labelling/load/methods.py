"""The load problem: the cheapest history in which no node holds more than so many states."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylodsl.core.arrays import Bools, Floats, Ints, Nodes
from phylodsl.core.errors import PhyloError, plural
from phylodsl.core.labelling.forest import Forest, Reach, groups, plant
from phylodsl.core.labelling.load.best_sets import Choice, Prices, Scratch, best_sets
from phylodsl.core.labelling.load.lifting import lift
from phylodsl.core.labelling.load.subsets import how_many, subsets
from phylodsl.core.labelling.matrix import Matrix, flattened
from phylodsl.core.labelling.solving.formulations import Costs, load_program
from phylodsl.core.labelling.solving.solvers import TOLERANCE, Solver
from phylodsl.core.tree import Tree

Load = int | Literal["largest"]
"""One load for all the characters, or for each the size of its own largest cell."""

MOST_STEPS = 1e5
"""Past so many steps a node, a solver is usually quicker than the dynamic program."""
_MOST_SETS = 3e7
_CALL_STEPS, _PROGRAM_SLOTS = 3e8, 2000
_MOST_LIFTED = 200


class Sets(NamedTuple):
    """A batch of labelled characters."""

    forest: Forest
    held: Ints
    """Each node's states, as the data number them, padded with -1."""
    score: Floats
    bound: Floats
    more: dict[str, Floats]


class LoadProblem:
    def __init__(self, matrix: Matrix, load: Load, costs: Costs) -> None:
        self.matrix, self.costs = matrix, costs
        self.sizes = np.where(matrix.polymorphic, np.diff(matrix.members[0]), 1)
        """How many states a leaf with each code holds."""
        largest = self.sizes[matrix.patterns].max(axis=1)
        if load != "largest" and largest.max() > load:
            raise self._oversized(load, int(largest.max()))
        self.loads: Ints = largest if load == "largest" else np.full(len(largest), load)

    def _oversized(self, load: int, largest: int) -> PhyloError:
        data = self.matrix.data
        cells = np.argwhere((self.sizes > load)[data.codes.T])
        column, row = cells[0].tolist()
        states = [data.states[state] for state in self.matrix.cells[data.codes[row, column]]]
        others = f" (and {plural(len(cells) - 1, 'other cell')})" if len(cells) > 1 else ""
        return PhyloError(
            f"{data.taxa[row]} has {len(states)} states for character {data.column_name(column)}, "
            f"{' & '.join(states)}: more than the load of {load}{others}",
            f'use a load of at least {largest}, or load = "largest"',
            "load",
        )

    def forest(self, tree: Tree, rows: Nodes, part: Ints, reach: Reach | None = None) -> Forest:
        """By default, for a program: unless costs reward a detour, a node has no use for a state
        that is not below it."""
        matrix, direct = self.matrix, self.costs.direct
        reach = (Reach.BELOW if direct else Reach.ANYWHERE) if reach is None else reach
        patterns = matrix.patterns[part]
        return plant(tree, rows, patterns, matrix.members, reach, matrix.polymorphic, direct)

    def exact(self, tree: Tree, rows: Nodes, part: Ints, solver: Solver) -> Sets:
        loads, gains = self.loads[part], self.costs.only_gains
        forest = self.forest(tree, rows, part, Reach.SPAN if gains else Reach.BELOW)
        (bounds, shares, held, common), waiting = self._by_dynamic_program(forest, loads, solver)
        if gains:
            # Counting components may leave a node smaller than its child; rounding repairs that.
            held, common = forest.rounded(shares, loads)
        if not waiting.any():
            return self._sets(forest, (held, common), bounds)

        guess = forest.rounded(np.ones(len(forest.up)), loads)
        scores, late = self._sets(forest, guess, bounds).score, waiting[groups(forest.nodes)]
        held[late], common[late] = guess[0][late], guess[1][late]
        for each in np.flatnonzero(waiting & (scores > bounds)).tolist():
            if solver.seconds_left:
                alone = self.forest(tree, rows, part[[each]])
                better, bound = self._by_solver(alone, loads[[each]], solver, scores[each])
                bounds[each] = max(bounds[each], bound)
                if better is not None:
                    own, shared = alone.rounded(better, loads[[each]], literal=not gains)
                    nodes = slice(forest.nodes[each], forest.nodes[each + 1])
                    held[nodes, : own.shape[1]] = np.where(own < 0, -1, own + forest.states[each])
                    common[nodes] = shared
        return self._sets(forest, (held, common), bounds)

    def _by_solver(
        self, alone: Forest, load: Ints, solver: Solver, score: float
    ) -> tuple[Floats | None, float]:
        """One character's shares if they beat `score`, and a bound: infinite for an optimum."""
        costs, gains = self.costs, self.costs.only_gains
        # Solvers have absolute tolerances, so the smallest cost is made 1.
        unit = costs.mutation if gains else min(cost for cost in costs if cost)
        scaled = Costs() if gains else Costs(*(cost / unit for cost in costs))
        program = load_program(alone, load, scaled, True)
        values, bound, optimal = solver.solve(program)
        bound = np.ceil(bound - TOLERANCE) if gains else bound - TOLERANCE
        if values is not None:
            values = values[: len(alone.up)] if program.costs @ values * unit < score else None
        return values, np.inf if optimal and not gains else bound * unit

    def _by_dynamic_program(
        self, forest: Forest, loads: Ints, solver: Solver
    ) -> tuple[Choice, Bools]:
        """The best labellings; and where that is not practical, so that there is only a bound."""
        widths, starts, spares = forest.widths, forest.nodes[:-1], not self.costs.direct
        choice = Choice(self._floor(forest, loads), np.zeros(len(forest.up)), *forest.blank(loads))
        widest = np.maximum.reduceat(widths, starts)
        sizes, waiting = np.minimum(loads, widest), widest > 0
        # Where costs reward a detour, the solver's relaxation is weak and it is far slower.
        affordable = MOST_STEPS * (np.diff(forest.nodes) + 200) * (100 if spares else 1)
        for most in sorted(set(sizes[waiting].tolist())):
            counts = np.array([how_many(width, most, spares) for width in range(widest.max() + 1)])
            entries = np.add.reduceat(counts[widths], starts)
            steps = entries * (most + 1) ** 2
            able = (sizes == most) & (steps <= affordable) & (entries <= _MOST_SETS)
            if not able.any():
                continue
            sets, prices = subsets(int(widest[able].max()), most), self._prices(most)
            scratch = Scratch.of(forest, sets, spares, int(entries[able].max()))
            for chosen in _in_calls(able, steps, _CALL_STEPS):
                if solver.seconds_left:
                    best_sets(forest, chosen, sets, prices, scratch, choice)
                    waiting[chosen] = False
        if self.costs.only_gains:
            choice.cost[~waiting] = (
                self.costs.mutation * np.maximum(choice.cost - loads, 0)[~waiting]
            )
        return choice, waiting

    def _prices(self, most: int) -> Prices:
        """If only gains cost, components are counted instead: all but the root's are gains, and a
        state is then of no use outside the subtree that connects its leaves.
        """
        sizes = np.arange(most + 1.0)
        if self.costs.only_gains:
            return Prices(Costs().by_sizes(most), 0 * sizes, sizes)
        return Prices(self.costs.by_sizes(most), np.where(sizes > 0, 0.0, np.inf), 0 * sizes)

    def rounded(self, tree: Tree, rows: Nodes, part: Ints, solver: Solver, alpha: float) -> Sets:
        forest, loads = self.forest(tree, rows, part), self.loads[part]
        shares, relaxed = np.zeros(len(forest.up)), np.zeros(forest.characters)
        # Where every state fits in the root nothing is gained, and there is nothing to solve.
        crowded = np.diff(forest.states) > loads
        shares[~crowded[groups(forest.first[forest.nodes])]] = 1
        for chosen in _in_calls(crowded, np.diff(forest.first[forest.nodes]), _PROGRAM_SLOTS):
            some = self.forest(tree, rows, part[chosen])
            relaxed[chosen], values = _relax(some, loads[chosen], solver)
            for each, character in enumerate(chosen.tolist()):
                shares[forest.slots(character)] = values[some.slots(each)]
        most = np.floor(np.minimum(alpha * loads, 2**31) + 1e-9).astype(np.int64)
        mutation = self.costs.mutation
        bounds = np.fmax(mutation * np.ceil(relaxed - TOLERANCE), self._floor(forest, loads))
        promised = mutation * np.floor(relaxed * (most + 1) / (most + 1 - loads) + TOLERANCE)
        promised[forest.unsure] = np.nan
        sets = self._sets(forest, forest.rounded(shares, most), bounds)
        more = {"lp": mutation * relaxed.round(8), "at_most": promised}
        return sets._replace(bound=bounds, more=more)

    def lifted(self, tree: Tree, rows: Nodes, part: Ints) -> Sets:
        matrix, costs, loads = self.matrix, self.costs, self.loads[part]
        options, padded = self._lifted_options
        patterns = matrix.patterns[part]
        forest = plant(tree, rows, patterns, options, Reach.BELOW, None, costs.direct)
        choice, scores = np.empty_like(forest.parent), np.empty(forest.characters)
        edge = costs.by_sizes(padded.shape[1])
        lift(forest, padded[forest.label], edge, choice, scores, np.empty(len(forest.state)))
        held = padded[np.append(forest.label, matrix.data.missing)[choice]]

        bounds = self._floor(self.forest(tree, rows, part, Reach.SPAN), loads)
        full = (self.sizes[forest.cell] == loads[groups(forest.nodes)]) | (forest.cell < 0)
        promised = np.minimum.reduceat(full, forest.nodes[:-1])
        promised &= costs.duplication >= costs.mutation
        if costs.mutation:
            half = costs.mutation * np.ceil(scores / costs.mutation / 2 - TOLERANCE)
            bounds = np.where(promised, np.maximum(bounds, half), bounds)
        return Sets(forest, held, scores, bounds, {"factor": np.where(promised, 2, np.nan)})

    @cached_property
    def _lifted_options(self) -> tuple[tuple[Ints, Ints], Ints]:
        """The codes that a leaf with each code may be read as, and the states of those codes."""
        cells, whole, widest = self.matrix.cells, self.matrix.polymorphic, int(self.sizes.max())
        if widest > _MOST_LIFTED:
            message = f'"lifted" allows at most {_MOST_LIFTED} states in a cell, not {widest:,}'
            raise PhyloError(message, 'use method = "exact"', "method")
        options = [(code,) if whole[code] else cell for code, cell in enumerate(cells)]
        return flattened(options), np.array([(cell + (-1,) * widest)[:widest] for cell in cells])

    def _floor(self, forest: Forest, loads: Ints) -> Floats:
        """A bound for any tree: each state that is surely there, and not in the root, is gained."""
        present = np.zeros(len(forest.label))
        present[forest.state[forest.certain[forest.owner]]] = 1
        counts = np.bincount(groups(forest.states), present, forest.characters)
        gains: Floats = np.maximum(counts - loads, 0.0)
        return gains * min(self.costs.mutation, self.costs.duplication)

    def _sets(self, forest: Forest, labelled: tuple[Ints, Ints], bounds: Floats) -> Sets:
        """Score a labelling from its own edges. An infinite bound says that it is optimal."""
        held, common = labelled
        sizes = (held >= 0).sum(axis=1)
        edges = self.costs.of_edge(sizes[forest.parent] - common, sizes - common)
        scores = np.add.reduceat(np.where(forest.parent >= 0, edges, 0.0), forest.nodes[:-1])
        bounds = np.where(bounds > scores * (1 - 1e-12), scores, bounds)
        return Sets(forest, np.append(forest.label, -1)[held], scores, bounds, {})


def _in_calls(chosen: Bools, sizes: NDArray[Any], budget: float) -> list[Ints]:
    """The chosen characters, in groups whose sizes add up to about the budget."""
    calls = np.cumsum(sizes[chosen]) // budget
    cuts = np.flatnonzero(np.diff(calls)) + 1
    return np.split(np.flatnonzero(chosen), cuts) if chosen.any() else []


def _relax(forest: Forest, loads: Ints, solver: Solver) -> tuple[Floats, Floats]:
    """Each character's relaxed number of gains, NaN if time ran out; and the slots' shares."""
    values, _, optimal = solver.solve(load_program(forest, loads, Costs(), False))
    if values is None or not optimal:
        return np.full(forest.characters, np.nan), np.zeros(len(forest.up))
    shares = values[: len(forest.up)]
    gains = np.where(forest.up >= 0, np.maximum(shares - shares[forest.up], 0), 0)
    return np.add.reduceat(gains, forest.first[forest.nodes[:-1]]), shares
