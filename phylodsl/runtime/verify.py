"""Repeating a recorded run from scratch, and saying what differs."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from phylodsl.core.errors import PhyloError, listing, plural
from phylodsl.display.text import safe
from phylodsl.language.checker import check
from phylodsl.language.loading import load_script
from phylodsl.language.source import Source
from phylodsl.runtime.keys import file_hash
from phylodsl.runtime.plan import Plan
from phylodsl.runtime.plugins import Plugin
from phylodsl.runtime.provenance import read_record, record_name, versions
from phylodsl.runtime.study import Run


class Finding(NamedTuple):
    verdict: str
    """"same", "differs", "note" for a harmless difference, or "unknown" if nothing can tell."""
    text: str


def verify_run(path: Path, plugins: Sequence[Plugin], jobs: int | None) -> bool:
    """Print the findings for a record, or for the one beside a script. True if nothing differs."""
    verdicts: Counter[str] = Counter()
    record = path if path.suffix == ".json" else path.with_name(record_name(path))
    for verdict, text in _findings(record, plugins, jobs):
        print(f"{verdict:7}  {safe(text)}", flush=True)
        verdicts[verdict] += 1
    if verdicts["differs"]:
        print(plural(verdicts["differs"], "difference"))
    elif verdicts["unknown"]:
        print(f"nothing differs, but {plural(verdicts['unknown'], 'output')} could not be compared")
    else:
        print("the run is reproduced")
    return not verdicts["differs"]


def _findings(path: Path, plugins: Sequence[Plugin], jobs: int | None) -> Iterator[Finding]:
    """The recorded script is run without the cache, into a temporary folder."""
    record = read_record(path)
    if record["plugins"] and not plugins:
        message = f"the run used the plugin {listing(record['plugins'])}"
        raise PhyloError(message, "a record never loads code: if you trust it, add --plugin FILE")
    if sorted(record["plugins"].values()) != sorted(plugin.hash for plugin in plugins):
        yield Finding("differs", "the plugins are not the recorded ones")
    for name, version in versions().items():
        if record["versions"].get(name, version) != version:
            yield Finding("note", f"{name} was {record['versions'][name]}, and is {version}")

    source = Source(path.parent / record["script"]["path"], record["script"]["text"])
    if not source.path.is_file():
        yield Finding("note", f"the script {source.path} is gone; the recorded one is run")
    elif load_script(source.path).text != source.text:
        yield Finding("differs", f"the script {source.path} was edited; the recorded one is run")
    inputs = [_compare("input", name, source.folder, h) for name, h in record["inputs"].items()]
    yield from inputs
    if not all((source.folder / name).is_file() for name in record["inputs"]):
        return

    with tempfile.TemporaryDirectory() as folder:
        program = check(source, record["settings"], Path(folder))._replace(seed=record["seed"])
        run = Run(Plan(program, plugins), Path(folder))
        run.execute(jobs, cached=False, scheduler_address=None)
    if not record.get("complete", True):
        yield Finding("note", "the recorded run failed, so its outputs may be incomplete")
    elif run.failures:
        yield Finding("differs", "the recorded run succeeded, and this one failed")
    for name, recorded in record["outputs"].items():
        if (stored := _compare("output", name, path.parent, recorded)).verdict != "same":
            yield stored
        if run.outputs.get(name) == recorded:
            yield Finding("same", f"output {name} comes out the same")
        elif name not in run.outputs:
            yield Finding("differs", f"output {name} was not made")
        elif name not in record["timed"]:
            yield Finding("differs", f"output {name} comes out differently")
        elif name not in record["untimed columns"]:
            yield Finding("unknown", f"output {name} depends on timings, and comes out differently")
        elif run.untimed.get(name) == record["untimed columns"][name]:
            yield Finding("same", f"output {name} comes out the same, but for its timed columns")
        else:
            yield Finding("differs", f"output {name} comes out differently, timings apart")


def _compare(role: str, name: str, folder: Path, recorded: str) -> Finding:
    if not (folder / name).is_file():
        return Finding("differs" if role == "input" else "note", f"{role} {name} is not on disk")
    if file_hash(folder / name) != recorded:
        return Finding("differs", f"{role} {name} has changed on disk since the run")
    return Finding("same", f"{role} {name}")
