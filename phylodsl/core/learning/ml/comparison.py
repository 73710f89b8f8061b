"""Comparing fits by information criteria, and by the likelihood of columns that were held out."""

from collections.abc import Sequence
from itertools import count
from typing import Any, cast

import numpy as np

from phylodsl.core.characters import Characters
from phylodsl.core.errors import PhyloError, plural
from phylodsl.core.learning.ml.em.process import Model
from phylodsl.core.learning.ml.learner import fitted_model
from phylodsl.core.learning.ml.problem import Problem, column_weights
from phylodsl.core.met.likelihood import log_likelihood, site_log_likelihoods
from phylodsl.core.met.matching import as_modelled
from phylodsl.core.met.model import Met
from phylodsl.core.notes import progress
from phylodsl.core.parallel import parallel_map
from phylodsl.core.table import Table


def compare(fits: Sequence[Met], data: Characters, folds: int, search: bool, seed: int) -> Table:
    _check_comparable(fits)
    data = as_modelled(fits[0], data)
    weights = column_weights(data, fits[0].unobserved)
    likelihoods = [log_likelihood(fit, data) for fit in fits]
    problems = [_problem(fit, data, weights) for fit in fits]
    units = problems[0].units
    size = int(units.max()) + 1
    if size < folds:
        what = plural(size, "column" if data.columns.groups is None else "group")
        raise PhyloError(f"{what} cannot be cut into {folds:,} folds", "use fewer folds", "folds")
    fold_of = (np.random.default_rng(seed).permutation(size) % folds)[units]
    done = count(1)

    def held_out(job: tuple[int, int]) -> np.ndarray:
        which, fold = job
        training = problems[which].reweighted((fold_of != fold).astype(np.float64))
        met = fitted_model(training, None if search else fits[which].tree)[0]
        tested = (fold_of == fold) & (units >= 0)
        logs = (weights * site_log_likelihoods(met, data))[tested]
        progress("cross-validation", next(done), len(fits) * folds)
        return np.bincount(units[tested], logs, size)

    jobs = [(which, fold) for which in range(len(fits)) for fold in range(folds)]
    by_unit = np.reshape(parallel_map(held_out, jobs), (len(fits), folds, size)).sum(1)
    behind = by_unit[by_unit.sum(1).argmax()] - by_unit
    rows: list[dict[str, Any]] = []
    for number, (fit, likelihood) in enumerate(zip(fits, likelihoods, strict=True)):
        parameters = fit.fitted.parameters
        rows.append(
            {
                "fit": number + 1,
                "model": fit.fitted.model,
                "rates": len(fit.weights),
                "parameters": parameters,
                "log_likelihood": likelihood,
                "aic": 2 * parameters - 2 * likelihood,
                "bic": float(parameters * np.log(weights.sum())) - 2 * likelihood,
                "held_out": float(by_unit[number].sum()),
                "behind": float(behind[number].sum()),
                "error": float(behind[number].std(ddof=1) * np.sqrt(size)),
            }
        )
    caption = f"Lower aic and bic are better, and a higher held_out ({folds} folds)"
    return Table.from_rows(rows, caption)


def _problem(fit: Met, data: Characters, weights: np.ndarray) -> Problem:
    model, shrunk = cast(Model, fit.fitted.model), "shrinkage" in fit.fitted.details
    return Problem(data, weights, fit.unobserved, model, shrunk, len(fit.weights))


def _check_comparable(fits: Sequence[Met]) -> None:
    if not fits:
        raise PhyloError("there are no fits to compare", argument="fits")
    for number, fit in enumerate(fits, 1):
        if fit.fit is None or fit.fit.method != "ml":
            raise PhyloError(
                f'fit {number} was not learned with method = "ml"',
                "learn(data, tree = ...) fits its tree by likelihood",
                "fits",
            )
        if fit.states != fits[0].states:
            raise PhyloError(
                f"fits 1 and {number} have different states, so they do not compare",
                "learn them all from the same matrix; for classes, from binarize(data)",
                "fits",
            )
        if fit.unobserved != fits[0].unobserved:
            raise PhyloError(
                f"fits 1 and {number} set different columns aside, so they do not compare",
                "learn them with the same unobserved",
                "fits",
            )
