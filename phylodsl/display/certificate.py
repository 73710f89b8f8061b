"""A labelling as its certificate, and its characters from the worst down."""

from phylodsl.core.errors import plural
from phylodsl.core.labelling.program import Program
from phylodsl.core.labelling.result import Labelling
from phylodsl.display.blocks import Block, Facts, Line, grid
from phylodsl.display.describe import detail_pairs
from phylodsl.display.text import number, safe

MOST_CHARACTERS = 15


def describe_labelling(labelling: Labelling) -> list[Block]:
    count, leaves = len(labelling.scores), len(labelling.tree.taxa)
    size = f"{plural(count, 'character')} on {plural(leaves, 'leaf', 'leaves')}"
    side = "above" if labelling.criterion == "compatibility" else "below"
    facts = detail_pairs({"criterion": labelling.criterion, "method": labelling.method})
    facts += [
        ("score", number(labelling.score)),
        ("bound", f"{number(labelling.bound)} (proven: the optimum is not {side} it)"),
        ("optimal", _verdict(labelling)),
        *detail_pairs(labelling.facts),
    ]
    worst = labelling.table.take(labelling.worst_first[:MOST_CHARACTERS])
    blocks: list[Block] = [
        Line(f"labelling of {size}", "heading"),
        Facts(facts),
        *(Line(safe(remark), "remark") for remark in labelling.remarks),
        Line("worst characters first", "heading"),
        grid(worst.columns),
    ]
    if count > len(worst):
        more = plural(count - len(worst), "more character")
        blocks.append(Line(f"… and {more}; the field .table has them all", "remark"))
    return blocks


def _verdict(labelling: Labelling) -> str:
    if labelling.optimal:
        return "yes"
    details = labelling.details
    if "allowed" in details and (details["load"] > details["allowed"]).any():
        return "no: it uses a larger load than the bound allows for"
    return "not proven"


def describe_program(program: Program) -> list[Block]:
    facts = [
        ("variables", f"{program.variables:,}, of which {program.integer.sum():,} are integers"),
        ("constraints", f"{program.constraints:,}"),
    ]
    return [
        Line(f"program {safe(program.name)}", "heading"),
        Facts(facts),
        Line("To see it, export it as .lp or .mps.", "remark"),
    ]
