"""Tables, lists and numbers"""

import math
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from scipy.special import stdtrit

import phylodsl as p
from benchmarks.harness import Row, fastest, study, timed

STUDY = """
table t = sweep sites in [10, 100, 1000], size in 1..8 repeat 10 { yield distance = size / sites }
print summarise(filter(t, "size", above = 2), "distance", by = ["sites", "size"])
print columns(head(sort(t, "distance")), "distance")
let d = t.distance
print count(d), sum(d), mean(d), median(d), sd(d), round(exp(log(sqrt(abs(max(d) - min(d))))), 2)
"""

PANDAS = """
import math, pandas
from scipy.special import stdtrit
rows = [(n, s, r, s / n) for n in (10, 100, 1000) for s in range(1, 9) for r in range(10)]
t = pandas.DataFrame(rows, columns=["sites", "size", "repeat", "distance"])
g = t[t["size"] > 2].groupby(["sites", "size"]).distance.agg(["count", "mean", "std", "sem"])
print(g, stdtrit(g["count"] - 1, 0.975) * g["sem"], t.sort_values("distance").head(10).distance)
d = t.distance
print(len(d), d.sum(), d.mean(), d.median(), d.std())
print(round(math.exp(math.log(math.sqrt(abs(d.max() - d.min())))), 2))
"""


def sweep(count: int) -> Any:
    """A table like that of a sweep over four sample sizes and six methods."""
    distances = np.random.default_rng(count).gamma(5, size=count).tolist()
    return p.Table.from_rows(
        {
            "sites": 10 ** (2 + row % 4),
            "method": f"method {row // 4 % 6}",
            "repeat": row // 24,
            "distance": distance,
        }
        for row, distance in enumerate(distances)
    )


def rows(folder: Path) -> Iterator[Row]:
    for count in 240, 24_000, 240_000:
        for feature, ours, peer, theirs in _calls(sweep(count)):
            yield Row(feature, f"{count:,} rows", timed(ours, 5)[0], peer, timed(theirs, 5)[0])
    numbers = range(1, 201)
    seconds = (
        timed(lambda: [p.text(p.round(p.exp(p.log(p.sqrt(p.abs(n)))), 2)) for n in numbers])[0],
        timed(lambda: [str(round(math.exp(math.log(math.sqrt(abs(n)))), 2)) for n in numbers])[0],
    )
    functions = "`abs`, `sqrt`, `log`, `exp`, `round`, `text`"
    peer = "Python's own, which check nothing"
    yield Row(functions, "1,200 calls", seconds[0], peer, seconds[1])
    seconds = (
        timed(lambda: [(p.flips(1 / n, 0.1), p.sample_size(n, 0.1, 0.05)) for n in numbers])[0],
        timed(lambda: [_formulas(n, 0.1, 0.05) for n in numbers])[0],
    )
    yield Row("`flips`, `sample_size`", "400 calls", seconds[0], "the bare formulas", seconds[1])
    whole, script = study(STUDY, folder), fastest([sys.executable, "-c", PANDAS], folder)
    memory = f"{whole.megabytes:.0f} MB against {script.megabytes:.0f} MB"
    feature = "All of these, whole process"
    yield Row(feature, "240 rows", whole.seconds, "a pandas script", script.seconds, memory)


def _formulas(n: int, epsilon: float, delta: float) -> Any:
    error = epsilon**6 / (2**33 * n**11 * (4 * n + 1))
    return [[1 - 1 / n, 1 / n], [0.1, 0.9]], 512 * math.log(8 * n**3 / delta) / error**2


def _calls(table: Any) -> list[tuple[str, Callable[[], Any], str, Callable[[], Any]]]:
    frame, values, by = pandas.DataFrame(table.columns), table["distance"], ["method", "sites"]
    ours = p.count, p.sum, p.mean, p.median, p.sd, p.min, p.max
    theirs = len, math.fsum, statistics.fmean, statistics.median, statistics.stdev, min, max

    unswept = p.columns(table, ["repeat", "method", "distance"])
    lists = {name: table[name] for name in table.columns}

    def intervals(frame: Any = frame, by: list[str] = by) -> Any:
        groups = frame.groupby(by).distance.agg(["count", "mean", "std", "sem"])
        reach = stdtrit(groups["count"] - 1, 0.975) * groups["sem"]
        return groups.assign(low=groups["mean"] - reach, high=groups["mean"] + reach)

    return [
        (
            "`filter`",
            lambda: p.filter(table, "method", equals="method 1"),
            "pandas",
            lambda: frame[frame.method == "method 1"],
        ),
        (
            "`filter`, by a limit",
            lambda: p.filter(table, "distance", above=5),
            "pandas",
            lambda: frame[frame.distance > 5],
        ),
        (
            "`sort`, by numbers",
            lambda: p.sort(table, "distance"),
            "pandas",
            lambda: frame.sort_values("distance", kind="stable"),
        ),
        ("`sort`", lambda: p.sort(table, by), "pandas", lambda: frame.sort_values(by)),
        (
            "`columns`, `head`",
            lambda: p.head(p.columns(table, by)),
            "pandas",
            lambda: frame[by].head(10),
        ),
        ("`summarise`", lambda: p.summarise(table, "distance", by=by), "pandas", intervals),
        (
            "`summarise`, groups of four",
            lambda: p.summarise(unswept, "distance", by=["method", "repeat"]),
            "pandas",
            lambda: intervals(by=["method", "repeat"]),
        ),
        (
            "`summarise`, with making the table from lists",
            lambda: p.summarise(p.Table(lists), "distance", by=by),
            "pandas",
            lambda: intervals(pandas.DataFrame(lists)),
        ),
        (
            "`count`, `sum`, `mean`, `median`, `sd`, `min`, `max`",
            lambda: [function(values) for function in ours],
            "Python's standard library",
            lambda: [function(values) for function in theirs],
        ),
    ]
