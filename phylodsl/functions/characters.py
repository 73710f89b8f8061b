"""Characters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from phylodsl.functions.declare import fields, function
from phylodsl.functions.types import Chance

if TYPE_CHECKING:
    from phylodsl.core.characters import Characters

fields(
    "characters",
    taxa=("list[str]", "The rows' names."),
    sites=("int", "How many columns it has."),
    states=("list[str]", "The state labels."),
)


@function
def binarize(data: Characters) -> Characters:
    """One presence column for each state of each character.

    The column "hand:a" is 1 for the taxa with state a of the character hand. A polymorphic cell
    gives 1 in the column of each of its states. A missing cell is missing in all of its character's
    columns, and an uncertain one in those of its candidates.

    Columns remember their character as their group, which `learn` resamples as a whole, and keep
    its weight and annotations. A character with no known cell gives no column.
    """
    from phylodsl.core import recoding
    from phylodsl.core.errors import PhyloError, plural
    from phylodsl.core.notes import note

    presence = recoding.binarize(data)
    if not presence.sites:
        raise PhyloError("every cell is missing, so no state is present", argument="data")
    if empty := data.sites - len(set(presence.columns.groups or ())):
        note(f"binarize made no column for {plural(empty, 'character')} with no known cell")
    if data.kind == "binary":
        note("binarize made columns for both 0 and 1; presence and absence data need no binarize")
    return presence


@function
def recode(data: Characters, states: Literal["RY"] | Mapping[str | int, str | int]) -> Characters:
    """Rename or merge states.

    `states` is "RY", for purines (A, G) and pyrimidines (C, T, U), or a map from old labels to new,
    as in `["A": "W", "T": "W", "C": "S", "G": "S"]`. States that it leaves out stay, and one that
    it maps to "?" becomes missing. A cell whose states all merge becomes definite.
    """
    from phylodsl.core import recoding
    from phylodsl.core.selection import remembering_filter

    new = recoding.purines_and_pyrimidines(data) if isinstance(states, str) else states
    labels = {str(old): str(label) for old, label in new.items()}
    return recoding.recode(remembering_filter(data), labels)


@function
def select(
    data: Characters,
    *,
    taxa: str | Sequence[str] | None = None,
    without: str | Sequence[str] = (),
    columns: int | str | Sequence[int | str] | None = None,
    without_columns: int | str | Sequence[int | str] = (),
    where: Mapping[str, str | Sequence[str]] | None = None,
    variable: bool = False,
    most_missing: Chance = 1,
) -> Characters:
    """Some taxa and columns of a matrix.

    `taxa` lists the rows to keep, in that order, and `without` those to drop. `columns` and
    `without_columns` do the same for columns: by number from 1, as in `1..500`, or by the name of a
    column, of a group such as a meaning, or of a NEXUS character set. Columns without names are
    numbered afresh in the result.

    Three tests then apply, on the taxa kept. `where` asks for annotations, as in
    `["field": ["body", "kin"]]`. `variable = true` drops constant columns. `most_missing` is the
    largest share of missing cells and gaps that a column may have.

    `prune` keeps some taxa of a tree or a model too, or those shared with another value.
    """
    from phylodsl.core import selection

    return selection.select_columns(
        selection.prune(data, taxa, without),
        [columns] if isinstance(columns, int | str) else columns,
        [without_columns] if isinstance(without_columns, int | str) else without_columns,
        where or {},
        variable,
        most_missing,
    )
