"""Searching for trees, and ranking rivals"""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pulp

import phylodsl as ph
from benchmarks.harness import DATA, Row, study, timed
from benchmarks.labelling_peers import cells_of, load_by_cbc, number_by_cbc, phangorn
from benchmarks.suites.labelling import CBC, simulated
from phylodsl.core import notes
from phylodsl.core.labelling.ranking import CRITERIA

MORPHOLOGY = {
    "bears": "bears-revbayes/bears.nex",
    "Apternodus": "formats/dendropy-apternodus.chars.interleaved.nexus",
    "hyoliths": "hyoliths-sun2018/Sun2018.nex",
    "primates": "primates-marivaux2006/Marivaux_2006a.nex",
}
PRATCHET = "pratchet(data, trace = 0)"


def rows(folder: Path) -> Iterator[Row]:
    token = notes.listener.set(notes.Silence())
    yield from _parsimony(folder)
    yield from _other_criteria(folder)
    notes.listener.reset(token)


def _parsimony(folder: Path) -> Iterator[Row]:
    cases = {
        name: ph.read_characters(DATA / file, assumptions=False)
        for name, file in MORPHOLOGY.items()
    }
    cases["caterpillar, 30% missing"] = simulated(60, 300, 4, "caterpillar", 0.3)[1]
    cases["2 states"] = simulated(100, 1000, 2)[1]
    for name, data in cases.items():
        seconds, trees = timed(partial(ph.search, data))
        theirs, length = phangorn(PRATCHET, data, None, folder)
        reached = f", peer {length:,.0f}" if length else ""
        remark = f"length {ph.parsimony(trees[0], data).score:,}{reached}; {len(trees)} trees"
        size = f"{name}, {len(data.taxa):,} × {data.sites:,}"
        yield Row("search", size, seconds, "phangorn's pratchet", theirs, remark)
        if name == "primates":
            path = json.dumps(str(DATA / MORPHOLOGY[name]))
            script = f"""
characters d = read_characters({path}, assumptions = false)
print rank_trees(search(d), d).parsimony[1]
"""
            run = study(script, folder)
            remark = f"length {json.loads(run.output)[0]['value']:,}; {run.megabytes:.0f} MB"
            feature = "search and rank_trees, as a whole process"
            yield Row(feature, size, run.seconds, "pratchet, the call alone", theirs, remark)


def _other_criteria(folder: Path) -> Iterator[Row]:
    """No program searches under these, so the baseline is the scoring of a single tree."""
    data = ph.read_characters(DATA / "dravlex/cldf-metadata.json")
    published, size = (
        ph.read_tree(DATA / "dravidian-kolipakam2018/summary.trees"),
        "DravLex, 20 × 100",
    )
    columns = [cells_of(published, data, column) for column in range(data.sites)]
    number = load = None
    if shutil.which("cbc"):
        number, _ = timed(lambda: [number_by_cbc(published, c, pulp.LpInteger) for c in columns], 1)
        load, _ = timed(
            lambda: [
                load_by_cbc(published, c, max(map(len, c.values())), pulp.LpInteger)
                for c in columns
            ],
            1,
        )
    for criterion, theirs in zip(CRITERIA[1:], (number, number, load), strict=True):
        seconds, trees = timed(partial(ph.search, data, criterion))
        table = ph.rank_trees({"found": trees[0], "published": published}, data, by=criterion)
        remark = ", ".join(f"{row['tree']} tree {row[criterion]:,}" for row in table.rows)
        yield Row(f"search, {criterion}", size, seconds, f"scoring one tree: {CBC}", theirs, remark)

    rivals = ph.search(data, most=20) * 20
    seconds, _ = timed(partial(ph.rank_trees, rivals[:20], data))
    theirs = 20 * (number + load) if number and load else None
    yield Row("rank_trees", f"{size}, 20 trees", seconds, CBC, theirs, "peer scaled from one tree")
