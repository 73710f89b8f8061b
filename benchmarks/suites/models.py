"""Models"""

import json
import os
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np

import phylodsl as p
from benchmarks.harness import SHARED, Row, fastest, process, study, timed
from benchmarks.suites.trees import in_r
from phylodsl.core.trees.clades import taxa_below
from phylodsl.formats.export import encode

# piqtree needs Python 3.12. Only AliSim itself is timed, not piqtree's parsing of its output.
PIQTREE_PYTHON = os.environ.get("PIQTREE_PYTHON", sys.executable)
ALISIM = """
import sys, time
from _piqtree import iq_simulate_alignment as simulate
tree, sites, indels = open("tree.nwk").read(), int(sys.argv[1]), "POW{1.7/100}"
start = time.perf_counter()
simulate(tree, "JC", 1, "", "", sites, 0.0, 0.0, "", 1, indels, indels, -1)
print(time.perf_counter() - start)
"""


def model(leaves, states=2, shape="yule", seed=21):
    if shape == "star":
        tree = p.product_mixture([1], [[0] * leaves]).tree
    else:
        tree = p.random_tree(leaves, shape, seed=seed)
    return p.random_met(tree, states, seed=seed)


def sample_rows(folder):
    broadcast = runpy.run_path(str(SHARED / "make_workload.py"))["broadcast"]
    for leaves, sites, states, shape in [
        (1000, 100_000, 2, "yule"),
        (30, 1000, 2, "uniform"),
        (100_000, 500, 2, "caterpillar"),
        (1000, 10_000, 4, "star"),
        (100, 20_000, 20, "balanced"),
    ]:
        met, rng = model(leaves, states, shape), np.random.default_rng(0)
        parts = met.tree.parents.tolist(), met.roots[0], met.matrices[0], sites, rng
        ours = timed(lambda met=met, sites=sites: p.sample(met, sites), 5)[0]
        theirs = timed(lambda parts=parts: broadcast(*parts), 2)[0]
        label = f"{leaves:,} × {sites:,}, {states} states, {shape}"
        yield Row("`sample`", label, ours, "numpy sampler", theirs)

    met = p.jukes_cantor(p.random_tree(1000, mean_length=0.08, seed=22))
    (folder / "tree.nwk").write_bytes(encode(met.tree, ".nwk"))
    theirs, remark = None, "set PIQTREE_PYTHON to a Python with piqtree"
    if (
        subprocess.run([PIQTREE_PYTHON, "-c", "import _piqtree"], capture_output=True).returncode
        == 0
    ):
        run = process([PIQTREE_PYTHON, "-c", ALISIM, 100_000], folder)
        theirs, remark = float(run.output.split()[-1]), "AliSim's time includes writing its text"
    ours = timed(lambda: p.sample(met, 100_000), 5)[0]
    yield Row("`sample`", "1,000 × 100,000, Jukes–Cantor", ours, "AliSim", theirs, remark)


def plain_distribution(met):
    """Pruning with outer products, then a transposition to the order of the names."""
    tables, names = {}, {}
    for node in range(met.tree.nodes - 1, 0, -1):
        table = met.matrices[0, node] @ tables.pop(node, np.eye(len(met.states)))
        below, parent = names.pop(node, [met.tree.names[node]]), met.tree.parents[node]
        if parent in tables:
            table = (table[:, :, None] * tables[parent][:, None]).reshape(len(table), -1)
        tables[parent], names[parent] = table, below + names.get(parent, [])
    return (met.roots[0] @ tables[0]).reshape([len(met.states)] * len(names[0])), names[0]


def plain_distance(name, a, b):
    (x, ours), (y, theirs) = plain_distribution(a), plain_distribution(b)
    y = y.transpose([theirs.index(taxon) for taxon in ours])
    return np.abs(x - y).sum() if name == "variation" else (x * np.log2(x / y)).sum()


def plain_pruning(met, data):
    """Each node's scaled chances of the leaves below it, and the log likelihood of each column."""
    below = np.ones((met.tree.nodes, len(met.states), data.sites))
    for leaf, taxon in zip(met.tree.leaves, met.taxa, strict=True):
        below[leaf] = data.permitted.T[:, data.codes[data.taxa.index(taxon)]]
    logs = np.zeros(data.sites)
    for node in range(met.tree.nodes - 1, 0, -1):
        product = below[met.tree.parents[node]]
        product *= met.matrices[0, node] @ below[node]
        scale = product.max(axis=0)
        product /= scale
        logs += np.log(scale)
    return below, logs + np.log(met.roots[0] @ below[0])


def plain_events(met, data):
    below, _ = plain_pruning(met, data)
    below[0] *= met.roots[0, :, None] / (met.roots[0] @ below[0])
    counts = []
    for node in range(1, met.tree.nodes):
        matrix = met.matrices[0, node]
        ratio = below[met.tree.parents[node]] / (matrix @ below[node])
        counts.append(matrix * (ratio @ below[node].T))
        below[node] *= matrix.T @ ratio
    return counts


def plain_estimate(a, b):
    samples = [p.sample(met, 10_000) for met in (a, b)]
    ratios = [plain_pruning(a, data)[1] - plain_pruning(b, data)[1] for data in samples]
    return np.mean(2 * np.tanh(np.abs(ratios) / 2))


def distance_rows():
    for name, leaves, states, trees in [
        ("variation", 24, 2, "one tree"),
        ("variation", 24, 2, "unrelated trees"),
        ("variation", 12, 4, "one tree"),
        ("variation", 10, 2, "unrelated trees"),
        ("kl", 24, 2, "one tree"),
    ]:
        a, b = model(leaves, states), model(leaves, states, seed=23)
        b = p.random_met(a.tree, states, seed=23) if trees == "one tree" else b
        ours, value = timed(lambda name=name, a=a, b=b: getattr(p, name)(a, b))
        theirs, plain = timed(lambda name=name, a=a, b=b: plain_distance(name, a, b))
        label, remark = (
            f"{leaves} leaves, {states} states, {trees}",
            f"they differ by {abs(value - plain):.0e}",
        )
        yield Row(f"`{name}`, exact", label, ours, "numpy enumeration", theirs, remark)
    a = model(200)
    b = p.smooth(a, 0.04)
    (ours, value), (theirs, plain) = (
        timed(lambda: p.variation(a, b)),
        timed(lambda: plain_estimate(a, b)),
    )
    remark = f"{value:.3f} ± {value.error:.3f}, and {plain:.3f}"
    yield Row("`variation`, 20,000 draws", "200 leaves", ours, "numpy pruning", theirs, remark)


def with_gaps(data):
    data.codes[np.random.default_rng(24).random(data.codes.shape, np.float32) < 0.3] = data.missing
    return data


def likelihood_rows(folder):
    for leaves, sites in [(30, 1000), (500, 10_000)]:
        met = p.jukes_cantor(p.random_tree(leaves, mean_length=0.08, seed=25))
        data = with_gaps(p.sample(met, sites, seed=25))
        (folder / "tree.nwk").write_bytes(encode(met.tree, ".nwk"))
        (folder / "data.fasta").write_bytes(encode(data, ".fasta"))
        setup = """tree <- read.tree("tree.nwk"); data <- read.phyDat("data.fasta", "fasta")
            fit <- pml(tree, data)"""
        theirs = in_r(setup, ["pml(tree, data)", "ancestral.pml(fit)"], folder)
        label = f"{leaves:,} × {sites:,}, DNA, 30% missing"
        ours = timed(lambda met=met, data=data: p.log_likelihood(met, data))[0]
        yield Row("`log_likelihood`", label, ours, "phangorn `pml`", theirs[0])
        ours = timed(lambda met=met, data=data: p.ancestral_states(met, data))[0]
        yield Row("`ancestral_states`", label, ours, "phangorn `ancestral.pml`", theirs[1])

    script = (
        'print log_likelihood(jukes_cantor(read_tree("tree.nwk")), read_characters("data.fasta"))'
    )
    ours, theirs, remark = study(script, folder), None, ""
    if shutil.which("iqtree2"):
        run = fastest(
            [
                "iqtree2",
                "-s",
                "data.fasta",
                "-m",
                "JC",
                "-te",
                "tree.nwk",
                "-blfix",
                "-nt",
                "1",
                "-redo",
            ],
            folder,
        )
        reported = run.output.split("BEST SCORE FOUND :")[1].split()[0]
        theirs, remark = run.seconds, f"{json.loads(ours.output)[0]['value']:.3f} and {reported}"
    yield Row(
        "`log_likelihood`, whole process", label, ours.seconds, "IQ-TREE `-blfix`", theirs, remark
    )

    for leaves, sites, states, shape in [
        (1000, 10_000, 2, "yule"),
        (10_000, 500, 2, "caterpillar"),
        (1000, 5000, 2, "star"),
        (100, 5000, 20, "uniform"),
    ]:
        met = model(leaves, states, shape)
        data = with_gaps(p.sample(met, sites, seed=26))
        label = f"{leaves:,} × {sites:,}, {states} states, {shape}, 30% missing"
        for name, plain in [("log_likelihood", plain_pruning), ("events", plain_events)]:
            ours = timed(lambda name=name, met=met, data=data: getattr(p, name)(met, data))[0]
            theirs = timed(lambda plain=plain, met=met, data=data: plain(met, data), 1)[0]
            yield Row(f"`{name}`", label, ours, "numpy pruning", theirs)


def one_pass(met):
    """A yardstick for the functions that have no peer: one Python loop over the edges."""
    marginals = [met.roots[0]]
    for parent, matrix in zip(met.tree.parents[1:], met.matrices[0, 1:], strict=True):
        marginals.append(marginals[parent] @ matrix)


def building_rows(leaves):
    met = model(leaves)
    clade = taxa_below(met.tree, max(met.tree.children[0], key=met.tree.degrees.__getitem__))
    halves = [p.marginal(met, met.taxa[start::2]) for start in (0, 1)]
    bits = "01" * (leaves // 2)
    calls = {
        "random_met": lambda m: p.random_met(m.tree),
        "cavender_farris_neyman": lambda m: p.cavender_farris_neyman(m.tree, length=0.1),
        "jukes_cantor": lambda m: p.jukes_cantor(m.tree, length=0.1),
        "probability": lambda m: p.probability(m, bits),
        "edge_weights": p.edge_weights,
        "reroot": lambda m: p.reroot(m, "t7"),
        "good_labelling": p.good_labelling,
        "contract": lambda m: p.contract(m, d=0.1),
        "cut": lambda m: p.cut(m, clade),
        "cut_bound": lambda m: p.cut_bound(m, clade),
        "marginal": lambda m: p.marginal(m, m.taxa[::2]),
        "product": lambda m: p.product(halves),
        "smooth": lambda m: p.smooth(m, 0.05),
        "mix_uniform": lambda m: p.mix_uniform(m, 0.05),
        "product_mixture": lambda m: p.product_mixture(
            [0.5, 0.5], [[0.1] * leaves, [0.8] * leaves]
        ),
        "hamming_mixture": lambda m: p.hamming_mixture([0.5, 0.5], [bits, bits[::-1]], 0.1),
    }
    theirs = timed(lambda: one_pass(met))[0]
    for name, call in calls.items():
        ours = timed(lambda call=call: call(replace(met)))[0]
        yield Row(
            f"`{name}`",
            f"a model of {leaves:,} leaves",
            ours,
            "a numpy product for each edge",
            theirs,
        )


def scale_rows(folder):
    script = """met truth = random_met(random_tree({}, "caterpillar"))
        characters data = sample(truth, 1000)
        print log_likelihood(truth, data), sum(events(truth, data).gains)"""
    small, large = (study(script.format(leaves), folder, repeats=2) for leaves in (10_000, 100_000))
    yield Row(
        "`sample`, `log_likelihood` and `events`, whole process",
        "100,000 × 1,000, caterpillar",
        large.seconds,
        "ten runs on a tenth of the leaves",
        10 * small.seconds,
        f"{large.megabytes:.0f} MB, and {small.megabytes:.0f} MB",
    )


def rows(folder):
    yield from sample_rows(folder)
    yield from distance_rows()
    yield from likelihood_rows(folder)
    yield from building_rows(5000)
    yield from scale_rows(folder)
