"""The options of `learn`, and `compare`"""

import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import phylodsl as ph
from benchmarks.harness import Row, process, timed, workload
from benchmarks.learning_peers import iq_tree
from phylodsl.core import notes
from phylodsl.core.recoding import take
from phylodsl.core.trees.splits import missed
from phylodsl.formats.export import encode


def rows(folder: Path) -> Iterator[Row]:
    token = notes.listener.set(notes.Silence())
    yield _fixed_tree(folder)
    yield _filtered()
    if shutil.which("iqtree2"):
        yield from _small_calls(folder)
        yield _other_seeds(folder)
        yield from _awkward_inputs(folder)
        yield from _resampling(folder)
    notes.listener.reset(token)


def _fixed_tree(folder: Path) -> Row:
    prefix = workload(folder, 30, 5_000, states=4, seed=7)
    data = ph.read_characters(prefix.with_suffix(".fasta"))
    tree = ph.read_tree(prefix.with_suffix(".nwk"))
    seconds, fit = timed(partial(ph.learn, data, tree=tree, shrinkage=False))
    theirs, remark = None, f"log-likelihood {fit.log_likelihood:,.2f}"
    if find_spec("cogent3"):
        import cogent3

        model = cogent3.get_model("BH")
        function = model.make_likelihood_function(cogent3.load_tree(prefix.with_suffix(".nwk")))
        function.set_alignment(cogent3.load_aligned_seqs(f"{prefix}.fasta", moltype="dna"))
        theirs = timed(partial(function.optimise, show_progress=False, local=True), 1)[0]
        remark += f", peer {function.lnL:,.2f}"
    size = "30 × 5,000, 4 states"
    return Row("learn, fixed tree, no shrinkage", size, seconds, "cogent3 BH", theirs, remark)


def _filtered() -> Row:
    ours = theirs = 0.0
    errors = []
    for seed in range(20):
        truth = ph.random_met(ph.random_tree(9, seed=seed), seed=seed)
        data = ph.sample(truth, 20_000, seed=seed)
        seen = replace(take(data, columns=np.flatnonzero(data.codes.any(0))), complete=False)
        (filtered, fit), (complete, reference) = (timed(partial(ph.learn, d)) for d in (seen, data))
        ours, theirs = ours + filtered, theirs + complete
        errors.append([ph.variation(truth, fit), ph.variation(truth, reference)])
    remark = "mean variation distance {:.4f}, against {:.4f}".format(*np.mean(errors, 0))
    size = "20 times 9 × 20,000, all-absent columns removed"
    return Row("learn", size, ours, "phylodsl on the complete data", theirs, remark)


def _small_calls(folder: Path) -> Iterator[Row]:
    """As a sweep makes them: ours within one process, and the peer with a process for each."""
    for taxa, sites in [(8, 200), (30, 1_000)]:
        totals = np.zeros(4)
        for seed in range(20):
            totals += _beside_iq_tree(workload(folder, taxa, sites, seed=seed))
        yield _summed(f"20 times {taxa} × {sites:,}, drift", totals)


def _beside_iq_tree(prefix: Path) -> tuple[float, ...]:
    """Both times, and both counts of missed splits."""
    fasta, true = prefix.with_suffix(".fasta"), ph.read_tree(prefix.with_suffix(".nwk"))
    seconds, fit = timed(partial(ph.learn, ph.read_characters(fasta)), 2)
    peer = iq_tree(fasta, "GTR2+FO", prefix.parent)
    return seconds, peer.seconds, missed(true, fit.tree), missed(true, peer.tree)


def _summed(size: str, totals: np.ndarray) -> Row:
    remark = f"{totals[2]:.0f} missed in all, peer {totals[3]:.0f}"
    return Row("learn", size, totals[0], "IQ-TREE", totals[1], remark)


def _other_seeds(folder: Path) -> Row:
    """Here IQ-TREE has the right model, and single runs differ by chance in the splits missed."""
    totals = np.zeros(4)
    for seed in range(11, 21):
        totals += _beside_iq_tree(workload(folder, 200, 2_000, process="symmetric", seed=seed))
    return _summed("10 times 200 × 2,000, symmetric", totals)


def _awkward_inputs(folder: Path) -> Iterator[Row]:
    tree = ph.random_tree(150, seed=5)
    plain = ph.sample(ph.random_met(tree, seed=5), 4_000, seed=5)
    holes = np.random.default_rng(5).random(plain.codes.shape) < 0.3
    small = ph.random_tree(40, seed=5)
    amino = ph.sample(ph.random_met(small, states=20, seed=5), 1_000, seed=5)
    cases = {
        "30% missing": (tree, replace(plain, codes=np.where(holes, np.uint8(2), plain.codes))),
        "rare changes": (
            tree,
            ph.sample(ph.random_met(tree, low=2e-4, high=2e-3, seed=5), 20_000, seed=5),
        ),
        "20 states": (small, replace(amino, states=tuple("ACDEFGHIKLMNPQRSTVWY"), kind="protein")),
    }
    for name, (true, data) in cases.items():
        (folder / "awkward.fasta").write_bytes(encode(data, ".fasta"))
        seconds, fit = timed(partial(ph.learn, data))
        model = "GTR2+FO" if len(data.states) == 2 else "Poisson+F"
        peer = iq_tree(folder / "awkward.fasta", model, folder)
        remark = f"{missed(true, fit.tree)} missed, peer {missed(true, peer.tree)}"
        size = f"{len(data.taxa):,} × {data.sites:,}, {name}"
        yield Row("learn", size, seconds, f"IQ-TREE {model}", peer.seconds, remark)


def _resampling(folder: Path) -> Iterator[Row]:
    fasta = workload(folder, 50, 2_000, seed=8).with_suffix(".fasta")
    data, size = ph.read_characters(fasta), "50 × 2,000"
    command = ["iqtree2", "-s", fasta, "-st", "BIN", "-nt", "1", "-seed", "1", "-redo"]
    theirs = process([*command, "-m", "GTR2+FO", "-fast", "-b", "100"], folder).seconds
    seconds = timed(partial(ph.learn, data, bootstrap=100))[0]
    yield Row("learn, bootstrap = 100", size, seconds, "IQ-TREE -fast -b 100", theirs)

    def choose():
        models = ("general", "stationary", "symmetric")
        return ph.compare([ph.learn(data, model=model) for model in models], data)

    run = process([*command, "-m", "MF"], folder)
    tested = re.search(r"will test (?:up to )?(\d+)", run.output)[1]
    remark = f"3 models, each with a search and 5 folds; the peer has {tested} and no folds"
    yield Row("learn and compare", size, timed(choose)[0], "ModelFinder", run.seconds, remark)
