"""Every function through the command line, with start-up, reading and writing"""

import sys
from string import Template

import numpy as np

import phylodsl as p
from benchmarks.harness import PHYLODSL, Row, process

SMALL = {"leaves": 30, "trees": 10, "taxa": 20, "sites": 200, "few": 50}
LARGE = {"leaves": 20_000, "trees": 100, "taxa": 1000, "sites": 10_000, "few": 500}
TENTH = LARGE | {"leaves": 2000, "taxa": 100}

# What a $name in a call stands for, and how the table describes it.
INPUTS = {
    "tree": ('read_tree("tree.nwk")', "a tree of {leaves:,} leaves"),
    "comb": ('read_tree("comb.nwk")', "a caterpillar of {leaves:,} leaves"),
    "trees": ('read_trees("trees.nwk")', "{trees:,} trees of {taxa:,} leaves"),
    "deep": ('read_met("deep.json")', "a caterpillar model of {leaves:,} leaves"),
    "star": ('read_met("star.json")', "a star model of {leaves:,} leaves"),
    "met": ('read_met("met.json")', "a model of {taxa:,} leaves"),
    "rival": ('read_met("rival.json")', "a rival"),
    "gappy": ('read_characters("gappy.fasta")', "{taxa:,} × {sites:,}, 30% missing"),
    "sparse": ('read_characters("sparse.fasta")', "{taxa:,} × {sites:,}, sparse"),
    "dna": ('read_characters("dna.fasta")', "{taxa:,} × {sites:,}, DNA, caterpillar"),
    "many": ('read_characters("many.nex")', "{taxa:,} × {few:,}, 20 states"),
    "labelling": ('read_labelling("labelling.json")', "a labelling of {taxa:,} × {few:,}"),
    "table": ('edge_weights(read_met("deep.json"))', "a row an edge, {leaves:,} leaves"),
    "list": ('edge_weights(read_met("deep.json"))["e0"]', "a number an edge, {leaves:,} leaves"),
    "means": ("{means}", "2 × {leaves:,} numbers"),
    "bits": ('"{bits}"', "{leaves:,} bits"),
    "leaves": ("{leaves}", "{leaves:,} leaves"),
    "sites": ("{sites}", "{sites:,} sites"),
}

# One call of each function, under the ending that its result is saved with. They are written in
# Python, which differs from a script only in the brackets of a map. A script draws from streams of
# its own, so of a random result only a field is compared.
CALLS = {
    ".nwk": [
        'read_tree("tree.nwk")',
        'read_trees("trees.nwk")',
        "consensus($trees)",
        'reroot($comb, "t7")',
        'prune($comb, without=["t1", "t2"])',
        'rename($tree, {"t1": "first"})',
        "learn($gappy)",
        "search($many, restarts=1)",
    ],
    ".nex": [
        'read_characters("gappy.fasta")',
        "binarize($many)",
        'recode($dna, "RY")',
        'select($gappy, without=["t1"], most_missing=0.3)',
    ],
    ".csv": [
        "events($met, $gappy)",
        'ancestral_states($met, $sparse, at="root")',
        "node_states($labelling)",
        "covariances($gappy)",
        "correlations($sparse)",
        "logdet($dna)",
        "paralinear($dna)",
        "compare([learn($sparse, tree=$met)], $sparse, folds=2)",
        "rank_trees(head($trees, 3), $many)",
        "edge_weights($deep)",
        'filter($table, "e0", above=0.1)',
        'sort($table, "weight")',
        "head($table)",
        'columns($table, ["edge", "weight"])',
        'summarise($table, ["e0", "e1", "weight"])',
    ],
    ".json": [
        "parsimony($met, $many)",
        "compatibility($met, $many)",
        "phylogenetic_number($met, $sparse).total",
        "polymorphic_parsimony($met, $many, 1)",
        'read_labelling("labelling.json")',
        "related_sets($sparse)",
        "learn_exact($met)",
        "learn_mixture($gappy)",
        "sample_size($leaves, 0.1, 0.05)",
        "topology_sample_size($deep)",
        "topology_lower_bound($met)",
        'read_met("deep.json")',
        "cavender_farris_neyman($comb)",
        "jukes_cantor($tree)",
        "random_met($tree, 20).states",
        "sample($met, $sites).sites",
        "probability($star, $bits)",
        "log_likelihood($met, $gappy)",
        "variation($met, $rival)",
        "kl($met, $rival)",
        "good_labelling($deep)",
        "contract($deep, d=0.1)",
        'cut($deep, "t7")',
        'cut_bound($star, "t7")',
        'product([$deep, rename(marginal($met, ["t1"]), {"t1": "lone"})])',
        'marginal($deep, ["t1", "t2", "t3"])',
        "smooth($star, 0.05)",
        "mix_uniform($deep, 0.01)",
        "product_mixture([0.4, 0.6], $means)",
        "hamming_mixture([1], [$bits], 0.1)",
        'random_tree($leaves, "uniform").nodes',
        "rf($tree, $comb)",
        "missed_splits($comb, $star)",
        *(f"{name}($list)" for name in ["count", "sum", "mean", "median", "sd", "min", "max"]),
        *(f"{name}(0.3)" for name in ["text", "abs", "sqrt", "log", "exp", "round"]),
        "flips(0.1, 0.2)",
        "seconds(sample($met, $sites)) > 0",
    ],
    ".lp": ["integer_program($met, select($many, columns=[1, 2, 3, 4, 5]))"],
    ".svg": ["plot($met, $gappy)"],
}
CASES = {call.split("(")[0]: (call, ending) for ending, calls in CALLS.items() for call in calls}

# Only a study can use `seconds`; a program reads the clock.
PROGRAM = """import time, phylodsl
from phylodsl import {names}
phylodsl.set_jobs(1)
start = time.perf_counter()
seconds = lambda value: time.perf_counter() - start
phylodsl.export({call}, "api{ending}")
"""


def write_inputs(folder, leaves, trees, taxa, sites, few):
    """Write the files that INPUTS reads, and return the text that each $name stands for."""
    rng = np.random.default_rng(808)
    tree = p.random_tree(taxa, "uniform", seed=801)
    comb = p.random_tree(leaves, "caterpillar", mean_length=0.05, seed=802)
    (folder / "star.nwk").write_text(f"({','.join(comb.taxa)});")
    met = p.random_met(tree, seed=803)
    many = p.sample(p.random_met(tree, 20, high=0.05, seed=804), few, seed=804)
    ladder = p.random_tree(taxa, "caterpillar", mean_length=0.02, seed=805)
    swaps = [rng.choice(tree.taxa, 2, replace=False).tolist() for _ in range(trees)]
    files = {
        "tree.nwk": p.random_tree(leaves, mean_length=0.05, seed=806),
        "comb.nwk": comb,
        "trees.nwk": [p.rename(tree, {a: b, b: a}) for a, b in swaps],
        "deep.json": p.random_met(comb, seed=807),
        "star.json": p.random_met(p.read_tree(folder / "star.nwk"), seed=808),
        "met.json": met,
        "rival.json": p.smooth(met, 0.03),
        "dna.fasta": p.sample(p.jukes_cantor(ladder), sites, seed=809),
        "many.nex": many,
        "labelling.json": p.parsimony(tree, many),
    }
    for name, value in files.items():
        p.export(value, folder / name)

    gappy = p.sample(met, sites, seed=810).codes
    gappy = np.where(rng.random(gappy.shape) < 0.3, 2, gappy)
    rare = p.sample(p.cavender_farris_neyman(tree, length=1 / taxa), sites, seed=811).codes
    for name, codes in {"gappy": gappy, "sparse": rare ^ (rare.mean(0) > 0.5)}.items():
        lines = zip(met.taxa, np.frombuffer(b"01?", np.uint8)[codes], strict=True)
        text = "".join(f">{taxon}\n{row.tobytes().decode()}\n" for taxon, row in lines)
        (folder / f"{name}.fasta").write_text(text)

    means = rng.uniform(0.1, 0.9, (2, leaves)).round(3).tolist()
    typed = {"leaves": leaves, "sites": sites, "means": means, "bits": "01" * (leaves // 2)}
    return {name: text.format(**typed) for name, (text, _) in INPUTS.items()}


def script(name, inputs):
    call, ending = CASES[name]
    call = Template(call).substitute(inputs).replace("{", "[").replace("}", "]")
    return f'export {call} to "{name}{ending}"\n'


def twice(command, folder):
    """The better of two runs, however slow, since the first may compile."""
    return min((process(command, folder) for _ in range(2)), key=lambda run: run.seconds)


def both_ways(name, folder, inputs):
    """The run of a study, and of a program that must write the same bytes."""
    call, ending = CASES[name]
    call = Template(call).substitute(inputs)
    names = ", ".join(each for each in CASES if f"{each}(" in call)
    (folder / "study.phy").write_text(script(name, inputs))
    (folder / "program.py").write_text(PROGRAM.format(names=names, call=call, ending=ending))
    ours = twice([PHYLODSL, "run", "study.phy", "--no-cache", "--jobs", 1], folder)
    theirs = twice([sys.executable, "program.py"], folder)
    if (folder / f"{name}{ending}").read_bytes() != (folder / f"api{ending}").read_bytes():
        raise RuntimeError(f"{name} gives one result in a study and another in Python")
    return ours, theirs


def rows(folder):
    sizes = {folder / "large": LARGE, folder / "tenth": TENTH, folder / "small": SMALL}
    for place in sizes:
        place.mkdir()
    inputs = {place: write_inputs(place, **size) for place, size in sizes.items()}
    for name, (call, ending) in sorted(CASES.items()):
        (ours, theirs), (tenth, _), small = (both_ways(name, *each) for each in inputs.items())
        keys = Template(call).get_identifiers()
        used = [about for key, (text, about) in INPUTS.items() if key in keys or text == call]
        yield Row(
            f"`{name}`, to {ending}",
            "; ".join(used).format(**LARGE) or "constants",
            ours.seconds,
            "the API",
            theirs.seconds,
            f"{ours.megabytes:.0f} MB; a tenth {tenth.seconds:.2f} s, {tenth.megabytes:.0f} MB; "
            f"small {small[0].seconds:.2f} s, API {small[1].seconds:.2f} s",
        )
