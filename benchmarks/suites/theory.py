"""The thesis's learners and their theory"""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np

import phylodsl as p
from benchmarks.harness import Row, timed
from phylodsl.core import notes
from phylodsl.core.learning.earlier.neighbour_joining import neighbour_joining
from phylodsl.core.learning.moments.relations import relate
from phylodsl.core.learning.moments.sample import SampleMoments
from phylodsl.core.learning.pac import learner as pac
from phylodsl.core.learning.pac.parameters import label
from phylodsl.core.learning.pac.refinement import refined_tree
from phylodsl.core.tree import unrooted_tree
from phylodsl.formats.newick import tree_from_text

METHODS = ["pac", "nj", "farach_kannan", "short_quartets", "harmonic_triplets"]
PIPELINE = "numpy.corrcoef, then scikit-bio `nj`"


def simulated(leaves, sites, shape="yule", states=2, missing=0.0, seed=31):
    """The shape is a tree's, "star", or "sparse": a Yule tree on which few cells are 1."""
    if shape == "star":
        tree = p.product_mixture([1], [[0] * leaves]).tree
    else:
        tree = p.random_tree(leaves, "yule" if shape == "sparse" else shape, seed=seed)
    truth = p.random_met(tree, states, seed=seed)
    if shape == "sparse":
        matrices = truth.matrices.copy()
        matrices[0, :, 0] = [1, 0] + (matrices[0, :, 0] - [1, 0]) / 30
        truth = replace(truth, matrices=matrices, roots=np.array([[0.97, 0.03]]))
    data = p.sample(truth, sites, seed=seed)
    if missing:
        hidden = np.random.default_rng(seed).random(data.codes.shape, np.float32) < missing
        data = replace(data, codes=np.where(hidden, np.uint8(data.missing), data.codes))
    return truth, data


def distances_of(data):
    correlations = np.corrcoef(data.codes, dtype=np.float64)
    distances = -np.log(np.abs(correlations + correlations.T).clip(1e-9, 2) / 2)
    np.fill_diagonal(distances, 0)
    return distances


def peer_nj(distances, taxa):
    """The seconds that scikit-bio takes to make the distances' tree, and that tree."""
    if not find_spec("skbio"):
        return None, None
    from skbio import DistanceMatrix
    from skbio.tree import nj

    seconds, tree = timed(lambda: nj(DistanceMatrix(distances(), taxa, validate=False)))
    return seconds, tree_from_text(str(tree))


def pac_rows():
    for leaves, sites, shape, missing in [
        (1000, 100_000, "yule", 0),
        (1000, 30_000, "caterpillar", 0),
        (1000, 30_000, "star", 0),
        (1000, 30_000, "sparse", 0),
        (1000, 30_000, "yule", 0.3),
    ]:
        truth, data = simulated(leaves, sites, shape, missing=missing)
        ours, fit = timed(lambda data=data: p.learn(data, method="pac"))
        theirs = timed(lambda data=data: np.corrcoef(data.codes), 1)[0]
        name = f"{leaves:,} × {sites:,}, {shape}" + ", 30% missing" * bool(missing)
        remark = f"RF {p.rf(truth, fit)}"
        yield Row('`learn`, "pac"', name, ours, "numpy.corrcoef alone", theirs, remark)


def growth_rows():
    for shape in ["yule", "caterpillar"]:
        seconds = {}
        for leaves in [1000, 10_000]:
            moments = SampleMoments(simulated(leaves, 4000, shape)[1])
            correlations = moments.correlations()

            def rest(moments=moments, correlations=correlations):
                relations, c = relate(moments, correlations), pac.chance_level(moments)
                return label(refined_tree(relations, c, pac.resolution(relations, c)), relations, c)

            seconds[leaves] = timed(rest)[0]
        name, baseline = f"10,000 leaves, {shape}", "100 times its own time at 1,000"
        yield Row('"pac", given pair counts', name, seconds[10_000], baseline, 100 * seconds[1000])


def nj_rows():
    for leaves, shape in [(4000, "yule"), (4000, "caterpillar"), (2000, "star"), (100, "yule")]:
        data = simulated(leaves, 2000, shape)[1]
        distances = distances_of(data)
        ours, parents = timed(lambda distances=distances: neighbour_joining(distances.copy()))
        theirs, tree = peer_nj(lambda distances=distances: distances, data.taxa)
        found = unrooted_tree(parents, data.taxa)
        remark = f"RF {p.rf(tree, found)} between the two" if tree else ""
        name = f"{leaves:,} taxa, {shape}"
        yield Row('"nj", given distances', name, ours, "scikit-bio `nj`", theirs, remark)


def method_rows():
    for leaves, sites, shape in [
        (30, 1000, "uniform"),
        (1000, 20_000, "yule"),
        (1000, 20_000, "caterpillar"),
    ]:
        truth, data = simulated(leaves, sites, shape)
        theirs, tree = peer_nj(lambda data=data: distances_of(data), data.taxa)
        for method in METHODS:
            ours, fit = timed(lambda data=data, method=method: p.learn(data, method=method))
            remark = f"RF {p.rf(truth, fit)}, with a model"
            remark += f"; the peer's {p.rf(truth, tree)}, without" if tree else ""
            name = f"{leaves:,} × {sites:,}, {shape}"
            yield Row(f'`learn`, "{method}"', name, ours, PIPELINE, theirs, remark)


def tie_rows():
    data = simulated(2000, 1000)[1]
    data = replace(data, codes=data.codes[[0] * 2000])
    theirs = peer_nj(lambda: distances_of(data), data.taxa)[0]
    for method in METHODS:
        ours = timed(lambda method=method: p.learn(data, method=method))[0]
        yield Row(f'`learn`, "{method}"', "2,000 identical rows × 1,000", ours, PIPELINE, theirs)


def peer_distances(data, calculator):
    if not find_spec("cogent3"):
        return None
    from cogent3 import make_aligned_seqs

    letters = np.frombuffer(b"ACGT-", np.uint8)[data.codes]
    rows = {name: row.tobytes().decode() for name, row in zip(data.taxa, letters, strict=True)}
    alignment = make_aligned_seqs(rows, moltype="dna")
    alignment.take_seqs(data.taxa[:3]).distance_matrix(calc=calculator)
    return timed(lambda: alignment.distance_matrix(calc=calculator))[0]


def pair_rows():
    for leaves, sites in [(30, 1000), (1000, 30_000)]:
        data, name = simulated(leaves, sites)[1], f"{leaves:,} × {sites:,}"
        for function, peer in [
            (p.covariances, np.cov),
            (p.correlations, np.corrcoef),
            (p.related_sets, np.corrcoef),
        ]:
            ours = timed(lambda function=function, data=data: function(data))[0]
            theirs = timed(lambda peer=peer, data=data: peer(data.codes).tolist())[0]
            yield Row(f"`{function.__name__}`", name, ours, f"numpy.{peer.__name__}", theirs)
    for leaves, sites, missing in [(20, 1000, 0), (200, 20_000, 0.3)]:
        truth, data = simulated(leaves, sites, states=4, missing=missing)
        name = f"{leaves:,} × {sites:,}, DNA" + ", 30% missing" * bool(missing)
        theirs = peer_distances(data, "paralinear")
        for function in [p.paralinear, p.logdet]:
            ours = timed(lambda function=function, data=data: function(data))[0]
            yield Row(f"`{function.__name__}`", name, ours, "cogent3, paralinear", theirs)
    ours, fit = timed(lambda: p.learn(data, method="nj"))
    yield Row(
        '`learn`, "nj"', name, ours, "cogent3, distances alone", theirs, f"RF {p.rf(truth, fit)}"
    )


def plain_covariance(met, x, y):
    """Multiply the matrices on the two paths down from the common ancestor."""
    paths, ends = [np.eye(2), np.eye(2)], [x, y]
    while ends[0] != ends[1]:
        side = int(ends[1] > ends[0])
        paths[side] = met.matrices[0, ends[side]] @ paths[side]
        ends[side] = met.tree.parents[ends[side]]
    joint = paths[0].T * met.marginals[0, ends[0]] @ paths[1]
    return joint[0, 0] * joint[1, 1] - joint[0, 1] * joint[1, 0]


def model_rows():
    functions = [p.learn_exact, p.covariances, p.topology_lower_bound, p.topology_sample_size]
    for leaves, shape in [(30, "yule"), (1000, "yule"), (1000, "caterpillar")]:
        met = simulated(leaves, 1, shape)[0]
        pairs = np.random.default_rng(0).choice(met.tree.leaves, (300, 2)).tolist()
        each = (
            timed(lambda met=met, pairs=pairs: [plain_covariance(met, *x) for x in pairs])[0] / 300
        )
        for function in functions:
            yield Row(
                f"`{function.__name__}`",
                f"a model of {leaves:,} leaves, {shape}",
                timed(lambda function=function, met=met: function(met))[0],
                "each pair's covariance by numpy",
                each * leaves * (leaves - 1) / 2,
                "the baseline is scaled up from 300 random pairs",
            )


def plain_em(codes, rounds=20):
    """The weights and means of two products, after a few rounds from a random start."""
    rows = codes.astype(float)
    weights, means = np.full(2, 0.5), np.random.default_rng(0).uniform(0.3, 0.7, (2, len(rows)))
    for _ in range(rounds):
        logs = np.log(means / (1 - means)) @ rows
        logs += (np.log(1 - means).sum(1) + np.log(weights))[:, None]
        shares = np.exp(logs - np.logaddexp(*logs))
        weights, means = shares.mean(1), shares @ rows.T / shares.sum(1)[:, None]
    return weights, means


def mixture_rows():
    for leaves, sites in [(10, 2000), (100, 200_000)]:
        means = np.random.default_rng(leaves).uniform(0.05, 0.95, (2, leaves))
        truth = p.product_mixture([0.35, 0.65], means.tolist())
        data = p.sample(truth, sites, seed=1)
        ours, fit = timed(lambda data=data: p.learn_mixture(data))
        theirs, parts = timed(lambda data=data: plain_em(data.codes))
        other = p.product_mixture(*(part.tolist() for part in parts))
        remark = f"variation {p.variation(truth, fit):.3f}; EM's {p.variation(truth, other):.3f}"
        name = f"{leaves:,} × {sites:,}"
        yield Row("`learn_mixture`", name, ours, "20 rounds of numpy EM", theirs, remark)


def rows(folder):
    quiet = notes.listener.set(notes.Silence())
    parts = [pac_rows, growth_rows, nj_rows, method_rows, tie_rows, pair_rows, model_rows]
    for part in [*parts, mixture_rows]:
        yield from part()
    notes.listener.reset(quiet)
