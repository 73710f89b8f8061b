"""Choosing and renaming the taxa and columns of a matrix, and the leaves of a tree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from phylodsl.core.arrays import Bools, Ints
from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, listing, plural, suggestion
from phylodsl.core.met.model import Met
from phylodsl.core.met.transformations import marginal
from phylodsl.core.met.unobserved import choose, set_aside
from phylodsl.core.notes import note
from phylodsl.core.recoding import take
from phylodsl.core.taxa import distinct, find_taxa, positions
from phylodsl.core.tree import Tree
from phylodsl.core.trees import rooting

WithTaxa = TypeVar("WithTaxa", Tree, Met, Characters)
Name = TypeVar("Name", bound=str | None)


def _called(value: Tree | Met | Characters) -> str:
    return "the matrix" if isinstance(value, Characters) else "the tree"


def _renamed(
    names: Sequence[Name], places: list[int], new: Mapping[str, str]
) -> tuple[Name | str, ...]:
    renamed: list[Name | str] = list(names)
    for place, name in zip(places, new.values(), strict=True):
        if not name.strip():
            raise PhyloError(f"the new name of {names[place]} is empty", argument="names")
        renamed[place] = name
    return tuple(renamed)


def rename(value: WithTaxa, new: Mapping[str, str]) -> WithTaxa:
    places = find_taxa(list(new), value.taxa, _called(value), "names")
    if isinstance(value, Characters):
        return replace(value, taxa=_renamed(value.taxa, places, new))
    tree = value.tree if isinstance(value, Met) else value
    tree = replace(tree, names=_renamed(tree.names, list(map(tree.leaves.item, places)), new))
    if not isinstance(value, Met):
        return tree
    fit = value.fit
    if fit and "related_sets" in fit.details:
        now = dict(zip(value.taxa, tree.taxa, strict=True))
        sets = [[now.get(name, name) for name in each] for each in fit.details["related_sets"]]
        fit = replace(fit, details=fit.details | {"related_sets": sets})
    return replace(value, tree=tree, fit=fit)


def prune(
    value: WithTaxa, taxa: Sequence[str] | Tree | Characters | None, without: Sequence[str]
) -> WithTaxa:
    """Keep these taxa, or those shared with a tree or a matrix, or else all; less `without`."""
    kept = _chosen_taxa(value.taxa, taxa, without, _called(value))
    if isinstance(value, Tree):
        return rooting.prune(value, value.leaves[kept])
    if isinstance(value, Met):
        return marginal(value, value.tree.leaves[kept])
    return value if kept == list(range(len(value.taxa))) else take(remembering_filter(value), kept)


def _shared_taxa(taxa: Sequence[str], others: Sequence[str], where: str) -> list[int]:
    """The positions of the taxa that are among the others. A note names those that are not."""
    found = positions(taxa, others)
    shared = [index for index, place in enumerate(found) if place is not None]
    if not shared:
        raise PhyloError(
            f"no taxon is shared: one side has {listing(taxa, 5)}, the other {listing(others, 5)}",
            "fix spellings with rename(...)",
        )
    if lost := [name for name, place in zip(taxa, found, strict=True) if place is None]:
        note(f"pruned {plural(len(lost), 'taxon', 'taxa')} from {where}: {listing(lost, 15)}")
    return shared


def _chosen_taxa(
    taxa: Sequence[str],
    wanted: Sequence[str] | Tree | Characters | None,
    without: Sequence[str],
    where: str,
) -> list[int]:
    """Their positions, in the order asked for."""
    if isinstance(wanted, Tree | Characters):
        kept = _shared_taxa(taxa, wanted.taxa, where)
    elif wanted is None:
        kept = list(range(len(taxa)))
    else:
        kept = find_taxa(distinct(wanted), taxa, where, "taxa")
    if without:
        dropped = set(find_taxa(distinct(without), taxa, where, "without"))
        kept = [place for place in kept if place not in dropped]
    if not kept:
        raise PhyloError(f"no taxon of {where} is left", "keep at least one")
    return kept


def remembering_filter(data: Characters) -> Characters:
    """Mark data without constant columns, since fewer taxa or states would make some."""
    return replace(data, varied=True) if choose(data) == "constant" else data


def _columns_named(data: Characters, wanted: Sequence[int | str], argument: str) -> Ints:
    """Columns by number from 1, or by the name of a column, a group or a set."""
    named: dict[str, list[int]] = {}
    sites = data.sites
    if any(issubclass(kind, str) for kind in set(map(type, wanted))):
        named = {name: held.tolist() for name, held in data.columns.sets.items()}
        for labels in (data.columns.groups, data.columns.names):
            found: dict[str, list[int]] = {}
            for column, label in enumerate(labels or ()):
                found.setdefault(label, []).append(column)
            named |= found
    chosen = []
    for each in wanted:
        if isinstance(each, str):
            if each not in named:
                message = f"the matrix has no column, group or set named {each}"
                raise PhyloError(message, suggestion(each, named), argument)
            chosen += named[each]
        elif 1 <= each <= sites:
            chosen.append(each - 1)
        else:
            message = f"there is no column {each:,}"
            raise PhyloError(message, f"columns run from 1 to {sites:,}", argument)
    return np.array(chosen, np.int64)


def _annotated(data: Characters, wanted: Mapping[str, str | Sequence[str]]) -> Bools:
    """The columns that have one of the wanted values for each of these annotations."""
    kept, annotations = np.ones(data.sites, np.bool_), data.columns.annotations
    for name, values in wanted.items():
        if name not in annotations:
            message = f"the columns have no annotation {name}"
            raise PhyloError(message, suggestion(name, annotations), "where")
        allowed = {values} if isinstance(values, str) else set(values)
        for value in sorted(allowed.difference(annotations[name])):
            hint = suggestion(value, dict.fromkeys(annotations[name]))
            raise PhyloError(f"no column has {value} as its {name}", hint, "where")
        kept &= np.array([value in allowed for value in annotations[name]])
    return kept


def select_columns(
    data: Characters,
    columns: Sequence[int | str] | None,
    dropped: Sequence[int | str],
    where: Mapping[str, str | Sequence[str]],
    variable: bool,
    most_missing: float,
) -> Characters:
    """The `columns`, in that order, that pass every other test."""
    kept = _annotated(data, where)
    kept[_columns_named(data, dropped, "without_columns")] = False
    if variable:
        kept &= ~set_aside(data, "constant")
    if most_missing < 1:
        lacking = sum((row == data.missing) | (row == data.gap) for row in data.codes)
        kept &= lacking / len(data.taxa) <= most_missing
    if columns is None and kept.all() and not variable:
        return data
    chosen = np.arange(data.sites) if columns is None else _columns_named(data, columns, "columns")
    if not len(chosen := chosen[kept[chosen]]):
        raise PhyloError("no column is left", "ask for less")
    data = take(data, columns=chosen)
    return replace(data, complete=False) if variable else data
