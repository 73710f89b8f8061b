"""The single-precision machine and the parts around it, each against a plain twin."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.linalg import expm, expm_frechet

import phylodsl
from phylodsl.core.characters import StateSet
from phylodsl.core.learning.ml import judging
from phylodsl.core.learning.ml.em import fitting
from phylodsl.core.learning.ml.em.acceleration import Accelerator
from phylodsl.core.learning.ml.em.process import Process
from phylodsl.core.learning.ml.em.transitions import Transitions, ends
from phylodsl.core.learning.ml.machine import programs
from phylodsl.core.learning.ml.machine.patterns import patterns_of
from phylodsl.core.learning.ml.machine.running import Machine
from phylodsl.core.learning.ml.tree import moves
from phylodsl.core.learning.ml.tree.move_kernels import STEPS, SUBTREE, VARIED
from phylodsl.core.learning.ml.tree.topology import topology_of
from phylodsl.core.met.model import Met
from phylodsl.core.met.unobserved import set_aside
from tests.shared import awkward_tree, star


def setting(tree, states, classes, unobserved="none", sites=700, seed=0):
    """Data with missing and uncertain cells, their machine, and random parameters."""
    rng = np.random.default_rng(seed)
    data = phylodsl.sample(phylodsl.random_met(tree, states=states, seed=seed), sites, seed=seed)
    codes = data.codes.copy()
    codes[rng.random(codes.shape) < 0.1] = states
    codes[rng.random(codes.shape) < 0.02] = states + 2
    data = replace(data, codes=codes, sets=(StateSet((0, 1), False),))
    weights = 1.0 * ~set_aside(data, unobserved)
    topology, numbers = topology_of(tree, [data.taxa.index(name) for name in tree.taxa])
    patterns = patterns_of(data, np.arange(len(data.taxa)), weights, unobserved)
    machine = Machine(patterns, topology.nodes)
    process = Process(states, "general", True, single_jump=classes == 1)
    start = process.start(rng.dirichlet([5] * states), np.ones(topology.nodes))
    changes = start.changes * rng.uniform(0.3, 2, start.changes.shape)
    parameters = start._replace(changes=changes, rates=np.linspace(1.5, 0.5, classes))
    return data, machine, fitting.State(topology, process, parameters), numbers


@pytest.mark.parametrize("unobserved", ["none", "constant"])
@pytest.mark.parametrize(("states", "classes"), [(2, 1), (2, 3), (3, 1), (4, 2), (6, 1)])
@pytest.mark.parametrize("shape", ["awkward", "star"])
def test_likelihood_is_the_double_precision_one(shape, states, classes, unobserved):
    tree = star(300) if shape == "star" else awkward_tree(25, np.random.default_rng(states))
    data, machine, state, numbers = setting(tree, states, classes, unobserved)
    matrices = state.matrices()[numbers].swapaxes(0, 1).copy()
    roots = matrices[:, 0, 0].copy()
    matrices[:, 0] = np.eye(states)
    met = Met(tree, data.states, np.full(classes, 1 / classes), roots, matrices, unobserved)
    expected = phylodsl.log_likelihood(met, data)
    assert fitting.log_likelihood(machine, state) == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize(("states", "classes"), [(2, 1), (2, 2), (5, 2)])
def test_slopes_are_finite_differences(states, classes):
    _, machine, state, _ = setting(phylodsl.random_tree(7, seed=1), states, classes)
    topology, matrices = state.topology, state.matrices()
    rising = programs.likelihood(topology)
    slopes = machine.run(programs.derivatives(topology), matrices).slopes
    for edge in set(range(topology.nodes)) - {topology.root}:
        nudge = np.zeros(matrices.shape)
        nudge[edge, -1, 1, :2] = 2e-4, -2e-4
        up, down = (machine.run(rising, matrices + side * nudge).scores[0] for side in (1, -1))
        assert (up - down) / 2 == pytest.approx((slopes * nudge).sum(), rel=0.01, abs=5e-4)


@pytest.mark.parametrize("states", [2, 3, 4, 7])
@pytest.mark.parametrize("scale", [1e-5, 0.1, 3.0])
def test_transitions_and_histories_match_scipy(states, scale):
    rng, rates = np.random.default_rng(states), np.array([0.2, 1.0, 1.8])
    changes = scale * rng.uniform(0.1, 1, (13, states * (states - 1)))
    slopes = rng.random((13, 3, states, states))
    transitions = Transitions(states, changes, rates, single_jump=False)
    jumps, exposure = transitions.histories(slopes)
    for at in np.ndindex(13, 3):
        generator = np.zeros((states, states))
        generator[ends(states)] = rates[at[1]] * changes[at[0]]
        generator -= np.diag(generator.sum(1))
        assert transitions.matrices[at] == pytest.approx(expm(generator), rel=1e-6)
        inner = expm_frechet(generator.T, slopes[at])[1]
        assert jumps[at] == pytest.approx((generator * inner)[ends(states)], rel=1e-5)
        assert exposure[at] == pytest.approx(inner.diagonal()[ends(states)[0]], rel=1e-5)


@pytest.mark.parametrize("model", ["general", "stationary", "symmetric"])
@pytest.mark.parametrize(("states", "classes"), [(2, 1), (3, 2)])
def test_no_nudge_of_an_edge_improves_a_fit(model, states, classes):
    _, machine, state, _ = setting(phylodsl.random_tree(6, seed=1), states, classes, "constant")
    process = Process(states, model, shrunk=False, single_jump=model == "general" and classes == 1)
    start = process.start(np.full(states, 1 / states), np.ones(state.topology.nodes))
    state = fitting.State(state.topology, process, start._replace(rates=state.parameters.rates))
    fit = fitting.fitted(machine, state, 1e-7, 2000)
    for edge, factor in product(range(fit.topology.nodes), (0.9, 1.1)):
        changes = fit.parameters.changes.copy()
        changes[edge] *= factor
        nudged = replace(fit, parameters=fit.parameters._replace(changes=changes))
        assert fitting.log_likelihood(machine, nudged) < fit.log_likelihood + 0.01


def test_acceleration_solves_linear_problems_that_plain_steps_crawl_on():
    """Three problems at once, of which the middle one drops out."""
    targets, pace = np.array([[0.5, 2.0], [1.0, 1.0], [3.0, 0.7]]), np.array([0.02, 0.3])
    accelerator, points, alive = Accelerator(3, 2, 1e-9), np.ones((3, 2)), np.arange(3)
    for turn in range(7):
        errors = np.log(targets[alive] / points)
        step = np.stack([points, points * np.exp(pace * errors), np.ones_like(points)])
        points = accelerator.advance(alive, step, -(pace * errors**2).sum(1))[0]
        if turn == 1:
            points, alive = points[[0, 2]], alive[[0, 2]]
    assert points == pytest.approx(targets[alive], rel=1e-3)


def test_moves_made_together_are_those_made_in_turn():
    tree, rng = phylodsl.random_tree(40, seed=2), np.random.default_rng(0)
    topology = topology_of(tree, range(40))[0]
    short = [move for move in every_move(topology) if move[STEPS] < 4]
    for _ in range(20):
        chosen = rng.permutation(short)[:60]
        together, made, _ = moves.rearranged(topology, chosen)
        assert 2 < made.sum() < 60
        splits = [
            set(splits_of(moves.rearranged(topology, move[None]).topology)) for move in chosen[made]
        ]
        before = set(splits_of(topology))
        gained, lost = set().union(*splits) - before, before - set.intersection(*splits)
        assert set(splits_of(together)) == (before - lost) | gained


def splits_of(topology):
    """Each as the leaves on the side away from leaf 0."""
    below = {-1: 0}
    for node in topology.order[:0:-1].tolist():
        leaf = 1 << node if node < topology.leaves else 0
        below[node] = side = leaf + sum(below[child] for child in topology.children[node])
        yield side ^ (2**topology.leaves - 1) if side & 1 else side


def every_move(topology):
    walks, alike = moves.first_steps(topology, np.arange(2 * topology.nodes))
    groups = [walks[alike == walks[:, SUBTREE]]]
    while len(walks := moves.extended(topology, walks, np.zeros(len(walks)), -1.0, 999)):
        groups.append(walks)
    return np.concatenate(groups)


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize(("states", "classes"), [(2, 1), (2, 3), (4, 2)])
def test_a_moves_gain_is_that_of_making_it(states, classes, stored, monkeypatch):
    if not stored:
        monkeypatch.setattr(Machine, "store", lambda *_: None)
    _, machine, state, _ = setting(phylodsl.random_tree(8, seed=states), states, classes)
    topology, process = state.topology, state.process

    def objective(state):
        penalties = process.measures(*state.parameters[:2])[1]
        return (
            fitting.log_likelihood(machine, state) + np.delete(penalties, state.topology.root).sum()
        )

    all_moves, judge = every_move(topology), judging.Judge(machine, state)
    gains, edges = judge.refine(all_moves)
    screened, guesses = judge.screen(all_moves)[0], judge._guess(all_moves).reshape(edges.shape)
    assert len(gains) > 80
    for index, move in enumerate(all_moves):
        changes = state.parameters.changes.copy()
        after = moves.rearranged(topology, move[None]).topology
        moved = fitting.State(after, process, state.parameters._replace(changes=changes))
        changes[move[:VARIED]] = edges[index]
        assert objective(moved) - objective(state) == pytest.approx(gains[index], abs=0.01)
        changes[move[:VARIED]] = guesses[index]
        after, before = (fitting.log_likelihood(machine, each) for each in (moved, state))
        assert after - before == pytest.approx(screened[index], abs=0.01)


def test_patterns_merge_equal_columns_and_keep_their_weight():
    data = phylodsl.sample(
        phylodsl.random_met(phylodsl.random_tree(11, seed=1), seed=1), 9000, seed=1
    )
    patterns = patterns_of(data, np.arange(11), np.ones(9000), "none")
    cells, weights = patterns.cells.swapaxes(1, 2).reshape(-1, 11), patterns.weights.ravel()
    found = {tuple(column): weight for column, weight in zip(cells, weights, strict=True) if weight}
    columns, counts = np.unique(data.codes.T, axis=0, return_counts=True)
    assert found == dict(zip(map(tuple, columns), counts, strict=True))


def test_rerooting_keeps_the_splits_and_the_total_length():
    tree = phylodsl.random_tree(12, seed=3)
    topology = topology_of(tree, range(12))[0]
    lengths = np.random.default_rng(0).random(topology.nodes)
    for node in set(range(topology.nodes)) - {topology.root}:
        rerooted, moved = topology.rerooted(node, lengths)
        assert node in rerooted.children[rerooted.root]
        assert phylodsl.rf(rerooted.tree(tree.taxa)[0], tree) == 0
        assert moved.sum() == pytest.approx(lengths.sum())
