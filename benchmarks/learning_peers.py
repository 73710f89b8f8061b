"""Running `learn` and the likelihood programs that it is compared with, as whole processes."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import phylodsl as ph
from benchmarks.harness import process, study, workload
from phylodsl.core.parallel import all_cores
from phylodsl.core.tree import Tree
from phylodsl.core.trees.splits import missed

ONE = "phylodsl on one thread"


class Result(NamedTuple):
    program: str
    seconds: float
    megabytes: float
    tree: Tree | None
    """None if the program was stopped."""

    def remark(self, true: Tree) -> str:
        if self.tree is None:
            return f"{self.program} stopped at {self.seconds:.3g} s"
        used = f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"
        return f"{self.program} {missed(true, self.tree)} missed, {used}"


def ours(matrix: Path, folder: Path, jobs: int = 1) -> Result:
    script = f'export learn(read_characters({json.dumps(str(matrix))})) to "learned.nwk"\n'
    run = study(script, folder, jobs)
    return Result("phylodsl", run.seconds, run.megabytes, ph.read_tree(folder / "learned.nwk"))


def warm_up(folder: Path) -> None:
    """Compile the kernels, which a long run would otherwise count, since it is not repeated."""
    for states in (2, 4):
        ours(workload(folder, 20, 500, states=states).with_suffix(".fasta"), folder)


def iq_tree(fasta: Path, model: str, folder: Path) -> Result | None:
    if not shutil.which("iqtree2"):
        return None
    kind = {"GTR2": "BIN", "GTR": "DNA", "Poisson": "AA"}[model.split("+")[0]]
    options = f"-st {kind} -m {model} -fast -nt 1 -seed 1 -redo -pre iq".split()
    run = process(["iqtree2", "-s", fasta, *options], folder)
    return Result("IQ-TREE", run.seconds, run.megabytes, ph.read_tree(folder / "iq.treefile"))


def two_state_peers(fasta: Path, folder: Path) -> list[Result]:
    """IQ-TREE runs alone. The others then have a core each, until they pass its time."""
    results = [result for result in [iq_tree(fasta, "GTR2+FO", folder)] if result]
    limit = results[0].seconds if results else 3600
    letters = str.maketrans("01", "AC")
    lines = fasta.read_text().splitlines(keepends=True)
    recoded = folder / "recoded.fasta"
    recoded.write_text("".join(x if x.startswith(">") else x.translate(letters) for x in lines))
    commands = {}
    if find_spec("veryfasttree"):
        commands["VeryFastTree"] = [sys.executable, "-m", "veryfasttree", "-threads", "1"]
    if shutil.which("fasttree"):
        commands["FastTree"] = ["fasttree"]

    def fast_tree(program: str) -> Result:
        options = ["-nt", "-nocat", "-nosupport", "-out", f"{program}.nwk", recoded]
        run = process([*commands[program], *options], folder, limit)
        tree = None if run.stopped else ph.read_tree(folder / f"{program}.nwk")
        return Result(program, run.seconds, run.megabytes, tree)

    with ThreadPoolExecutor(all_cores()) as pool:
        return [*results, *pool.map(fast_tree, commands)]
