"""Labelling a fixed tree"""

import json
import shutil
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pulp

import phylodsl as ph
from benchmarks.harness import DATA, Row, timed
from benchmarks.labelling_peers import (
    cells_of,
    cheapest_sets,
    load_by_cbc,
    number_by_cbc,
    number_in_pulp,
    phangorn,
)
from phylodsl.core import notes
from phylodsl.core.characters import Characters
from phylodsl.core.tree import Tree
from phylodsl.formats.export import encode

CBC = "a PuLP program a character, by CBC"
CBC_LIMIT = 20
FEWEST, SECONDS = 12, 0.75
"""A peer is timed on at least so many characters, and on as many more as it does in that time."""


def simulated(
    leaves: int, sites: int, states: int, shape: str = "yule", missing: float = 0, seed: int = 11
) -> tuple[Tree, Characters]:
    tree = ph.random_tree(leaves, "yule" if shape == "star" else shape, seed=seed)
    data = ph.sample(ph.random_met(tree, states, seed=seed), sites, seed=seed)
    if missing:
        gone = np.random.default_rng(seed).random(data.codes.shape) < missing
        data = replace(data, codes=np.where(gone, data.missing, data.codes).astype(np.uint8))
    if shape == "star":
        tree = Tree(np.array([-1] + [0] * leaves), (None, *tree.taxa))
    return tree, data


def public() -> dict[str, tuple[Tree, Characters]]:
    def pair(tree: str, data: str, **options: str) -> tuple[Tree, Characters]:
        matrix = ph.read_characters(DATA / data, assumptions=False, **options)
        return ph.read_tree(DATA / tree), matrix

    dravidian, old, new = (
        "dravidian-kolipakam2018",
        "indo-european-bouckaert2012",
        "indo-european-canby2024",
    )
    iecor = ph.read_characters(DATA / "iecor/cldf-metadata.json")
    return {
        "bears": pair("bears-revbayes/hyperprior.majrule.tre", "bears-revbayes/bears.nex"),
        "Dravidian": pair(f"{dravidian}/summary.trees", f"{dravidian}/drav.nex"),
        "DravLex": pair(f"{dravidian}/summary.trees", "dravlex/cldf-metadata.json"),
        "Bouckaert": pair(f"{old}/summary.trees", f"{old}/IELex_Bouckaert2012.nex"),
        "Canby": pair(f"{new}/tree.nwk", f"{new}/ie_dataset.csv", slash="polymorphic"),
        "IE-CoR": (ph.search(iecor, restarts=1, most=1)[0], iecor),
    }


def rows(folder: Path) -> Iterator[Row]:
    token = notes.listener.set(notes.Silence())
    real = public()
    yield from _programs(real)
    yield from _one_large_character()
    yield from _other_loads(real)
    yield from _parsimony(real, folder)
    yield from _growth()
    yield from _files(*real["Canby"], folder)
    notes.listener.reset(token)


def _size(name: str, data: Characters) -> str:
    return f"{name}, {len(data.taxa):,} × {data.sites:,}"


def _by_character(
    feature: str,
    name: str,
    data: Characters,
    ours: Callable[[], Any],
    peer: str,
    theirs: Callable[[int], Any],
    compared: str | None = "score",
) -> Row:
    """The peer is timed on some of the characters and scaled up, and must agree on those."""
    seconds, found = timed(ours)
    if peer == CBC and not shutil.which("cbc"):
        return Row(feature, _size(name, data), seconds, peer, None)
    chosen, values, start = list[int](), [], time.perf_counter()
    for column in _evenly(data):
        if len(chosen) >= FEWEST and time.perf_counter() - start > SECONDS:
            break
        chosen.append(column)
        values.append(theirs(column))
    slow = (time.perf_counter() - start) / len(chosen) * data.sites
    remark = f"peer scaled from {len(chosen)} characters of all sizes"
    if len(chosen) == data.sites:
        remark = "peer run on all the characters"
    if compared:
        own = found.table[compared]
        np.testing.assert_allclose([own[column] for column in chosen], values, atol=1e-5)
        remark += ", which agree"
    if found.method == "exact":
        remark += f"; {found.proven.sum():,} proven optimal"
    return Row(feature, _size(name, data), seconds, peer, slow, remark)


def _evenly(data: Characters) -> list[int]:
    """The columns, in an order whose every start is spread evenly from few states to many."""
    sizes = np.array([len(set(column)) for column in data.codes.T.tolist()])
    by_size = np.lexsort((np.random.default_rng(0).random(data.sites), sizes))
    places = (0.5 + np.arange(data.sites) * (5**0.5 - 1) / 2) % 1
    return list(by_size[places.argsort().argsort()].tolist())


def _programs(real: dict[str, tuple[Tree, Characters]]) -> Iterator[Row]:
    cases = {
        **real,
        "4 states": simulated(120, 2000, 4),
        "caterpillar, 30% missing": simulated(120, 500, 4, "caterpillar", 0.3),
        "star, 20 states": simulated(60, 500, 20, "star"),
    }
    for name, (tree, data) in cases.items():
        yield from _against_cbc(name, tree, data, "largest" if name in real else 2)


def _against_cbc(name: str, tree: Tree, data: Characters, load: Any) -> Iterator[Row]:
    def number(kind: str, column: int) -> Any:
        return number_by_cbc(tree, cells_of(tree, data, column), kind)

    def cost(kind: str, column: int) -> Any:
        cells = cells_of(tree, data, column)
        own = max(map(len, cells.values()), default=1) if load == "largest" else load
        return load_by_cbc(tree, cells, own, kind)

    for method, kind, value in (
        ("exact", pulp.LpInteger, "score"),
        ("lp", pulp.LpContinuous, "lp"),
    ):
        ours = partial(ph.phylogenetic_number, tree, data, method)
        feature = f"phylogenetic_number, {method}"
        yield _by_character(feature, name, data, ours, CBC, partial(number, kind), value)
        ours = partial(ph.polymorphic_parsimony, tree, data, load, method)
        feature = f"polymorphic_parsimony, {method}, load {load}"
        yield _by_character(feature, name, data, ours, CBC, partial(cost, kind), value)
    if name in ("Canby", "4 states"):
        ours = partial(ph.compatibility, tree, data)
        yield _by_character(
            "compatibility", name, data, ours, CBC, lambda c: number(pulp.LpInteger, c) <= 1
        )


def _one_large_character() -> Iterator[Row]:
    for seed, noise in (1, False), (2, False), (3, True):
        tree, data = simulated(1000, 1, 6, seed=seed)
        if noise:
            data = replace(data, codes=np.random.default_rng(seed).permutation(data.codes))
        seconds, found = timed(partial(ph.phylogenetic_number, tree, data))
        theirs, value = None, None
        if shutil.which("cbc"):
            cells = cells_of(tree, data, 0)
            theirs, value = timed(partial(number_by_cbc, tree, cells, pulp.LpInteger, CBC_LIMIT), 1)
        remark = f"score {found.score}, bound {found.bound}; CBC proved {value or 'nothing'}"
        name = _size(f"6 states, seed {seed}" + ", leaves shuffled" * noise, data)
        yield Row("phylogenetic_number, exact", name, seconds, CBC, theirs, remark, value is None)


def _other_loads(real: dict[str, tuple[Tree, Characters]]) -> Iterator[Row]:
    tree, data = real["DravLex"]
    peer = "a dynamic program over pairs of sets, in Python"

    def costed(mutation: int, duplication: int, column: int) -> float:
        cells = cells_of(tree, data, column)
        states = {state for cell in cells.values() for state in cell}
        options = [frozenset(held) for size in (1, 2, 3) for held in combinations(states, size)]
        extra = mutation - 1 - duplication
        return cheapest_sets(
            tree, cells, options, lambda x, y: x + duplication * y + extra * min(x, y)
        )

    def lifted(column: int) -> float:
        cells = cells_of(tree, data, column)
        return cheapest_sets(tree, cells, list(set(map(frozenset, cells.values()))), lambda _, y: y)

    for mutation, duplication in (2, 3), (3, 1):
        costs = {"loss": 1, "mutation": mutation, "duplication": duplication}
        ours = partial(ph.polymorphic_parsimony, tree, data, 3, **costs)
        feature = f"polymorphic_parsimony, exact, load 3, costs 1, {mutation}, {duplication}"
        yield _by_character(
            feature, "DravLex", data, ours, peer, partial(costed, mutation, duplication)
        )
    ours = partial(ph.polymorphic_parsimony, tree, data, 3, "lifted")
    yield _by_character("polymorphic_parsimony, lifted", "DravLex", data, ours, peer, lifted, None)


def _parsimony(real: dict[str, tuple[Tree, Characters]], folder: Path) -> Iterator[Row]:
    hyoliths = ph.read_characters(DATA / "hyoliths-sun2018/Sun2018.nex", assumptions=False)
    cases = {
        "Dravidian": real["Dravidian"],
        **{name: real[name] for name in ("Bouckaert", "Canby", "DravLex", "IE-CoR")},
        "hyoliths": (ph.search(hyoliths, restarts=1, most=1)[0], hyoliths),
        "2 states": simulated(1000, 10_000, 2),
        "4 states": simulated(1000, 10_000, 4),
        "caterpillar, 30% missing": simulated(500, 5000, 4, "caterpillar", 0.3),
        "20 states": simulated(200, 5000, 20),
        "4 ordered states": simulated(200, 5000, 4),
    }
    for name, (tree, data) in cases.items():
        ordered = "ordered" in name
        seconds, found = timed(partial(ph.parsimony, tree, data, ordered=ordered), 20)
        call = "sankoff(tree, data, steps)" if ordered else "fitch(tree, data)"
        theirs, score = phangorn(call, data, tree, folder)
        first, _ = timed(partial(_afresh, tree, data, ordered), 20)
        remark = f"length {found.score:,}" + (f", peer {score:,.0f}" if score else "")
        remark += f"; both have seen the data before, else ours takes {first * 1000:.2f} ms"
        peer = f"phangorn's {call.split('(')[0]}, the length alone"
        yield Row("parsimony", _size(name, data), seconds, peer, theirs, remark)


def _afresh(tree: Tree, data: Characters, ordered: bool) -> Any:
    return ph.parsimony(tree, replace(data), ordered=ordered)


def _growth() -> Iterator[Row]:
    """Ten times the input, beside ten times the time of the smaller one."""
    features = {
        "parsimony": (ph.parsimony, "caterpillar", (10_000, 100), (100_000, 100)),
        "compatibility": (ph.compatibility, "yule", (1000, 1000), (1000, 10_000)),
        "phylogenetic_number": (ph.phylogenetic_number, "yule", (120, 1000), (120, 10_000)),
        "polymorphic_parsimony": (
            partial(ph.polymorphic_parsimony, load=2),
            "yule",
            (1000, 200),
            (10_000, 200),
        ),
    }
    for feature, (function, shape, *sizes) in features.items():
        times, peaks = [], []
        for size in sizes:
            tree, data = simulated(*size, 4, shape)
            times.append(timed(partial(function, tree, data))[0])
            tracemalloc.start()
            function(tree, data)
            peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
            tracemalloc.stop()
        remark = f"peak of traced memory {peaks[1]:,.0f} MB; {peaks[0]:,.0f} MB for the tenth"
        peer = "itself on a tenth of the input, × 10"
        yield Row(feature, _size(shape, data), times[1], peer, 10 * times[0], remark)


def _files(tree: Tree, data: Characters, folder: Path) -> Iterator[Row]:
    found, name = ph.polymorphic_parsimony(tree, data, "largest"), _size("Canby", data)
    saved = folder / "labelling.json"
    saved.write_bytes(encode(found, ".json"))
    parsing, document = timed(lambda: json.loads(saved.read_text()))
    seconds, _ = timed(partial(ph.read_labelling, saved))
    yield Row("read_labelling", name, seconds, "json.loads, with no checks", parsing)
    joining, _ = timed(
        lambda: [["&".join(held) for held in each["states"]] for each in document["characters"]]
    )
    seconds, _ = timed(partial(ph.node_states, found))
    yield Row("node_states", name, seconds, "joining the JSON's lists, in Python", joining)
    building, _ = timed(
        lambda: [
            number_in_pulp(tree, cells_of(tree, data, c), pulp.LpInteger) for c in range(data.sites)
        ],
        1,
    )
    seconds, program = timed(partial(ph.integer_program, tree, data))
    remark = f"{program.variables:,} variables"
    yield Row("integer_program", name, seconds, "building it in PuLP", building, remark)
