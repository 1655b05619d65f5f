"""The remarks that several methods make, by their codes."""

from collections.abc import Iterable
from typing import Any

from eckart.messages import Remark, log

ENGLISH = {
    # What was done with the table.
    "text-left-out": "Left out, since they hold no numbers: {names}.",
    "rows-dropped": "Rows left out for their missing cells: {count:,} (in {names}).",
    "cells-fitted": "Missing cells estimated from the rest of their rows: {count:,} (in {names}).",
    "missing-category": "Missing cells form a category of their own in {names}.",
    "meta-lacks-rows": "Rows that the sample sheet lacks: {count:,} ({names}).",
    "meta-extra-rows": "Rows of the sample sheet that the table lacks: {count:,} ({names}).",
    "constant": "Constant, and so without effect: {names}.",
    "not-converged": "The iteration did not converge, so the result is approximate: {names}.",
    "incomplete-rows": "Rows left out for their missing cells: {count:,}.",
    "empty-rows": "Rows left out, since all their cells are missing: {count:,}.",
    "cells-not-converged": (
        "The fit of the missing cells did not converge, so the result is approximate."
    ),
    "eigenvalues-tie": "Eigenvalues tie, so no direction is special among these: {names}.",
    # Why a part is not defined.
    "singular": "the correlation matrix is singular, since {names} depend linearly on each other",
    "few-rows": "there are no more rows than columns",
    "under-ten-rows": "there are fewer than ten rows",
    "no-numbers": "no column of numbers varies",
    "few-columns": "fewer than two columns vary",
    "uncorrelated": "the columns are not correlated at all",
    "no-row-count": "the number of rows behind the matrix was not given",
    "no-rows": "only a matrix or a summary was given, not the rows",
    "light-weights": "the weights count as rows, and add up to too few",
    "mixed": "the analysis has categorical columns",
    "not-pearson": "the correlations are not Pearson's",
    "too-large": "the table is too large both ways to resample it unasked",
    "no-freedom": "the model has no degrees of freedom left",
    # Ranking and factor analysis.
    "weights-zeroed": (
        "Negative weight set to zero, so that doing better never lowers a score: {names}. "
        "If less is better there, name the column as a cost."
    ),
    "weights-negative": (
        "Negative weight, so that doing better lowers a score: {names}. "
        "If less is better there, name the column as a cost."
    ),
    "no-direction": (
        "The entries of {names} sum to zero, so the order of the columns decides which end is "
        "better: keep fewer components."
    ),
    "level-left-out": (
        "The entries of {names} sum to zero, so neither end is better, and it has no say in the "
        "weights. If less is better in a column, name it as a cost."
    ),
    "heywood": (
        "Heywood case: the uniqueness of {names} is at its lower bound, "
        "which often means too many factors or too few rows."
    ),
}
PARTS = {
    "kmo": "KMO",
    "bartlett": "Bartlett's test",
    "rows": "The table of scores",
    "intervals": "The bootstrap",
    "v-test": "The v-test",
    "outliers": "The search for outliers",
    "fit-test": "The test of fit",
}


def remark(code: str, names: tuple[Any, ...] = (), count: int = 0, part: str = "") -> Remark:
    """The remark with this code in `ENGLISH`.

    Args:
        names: the columns or components that it is about.
        count: how many rows or cells.
        part: where `code` is the reason that a part is not defined, a key of `PARTS` or the name
            of a rule for k.
    """
    template = ENGLISH[code]
    if part:
        subject = PARTS.get(part, f'The rule "{part}"')
        template = f"{subject} is not available: {template}."
    return Remark(code, template, names=names, count=count, part=part)


def named(names: Iterable[Any], chosen: Iterable[Any]) -> tuple[Any, ...]:
    """The names at which `chosen` is true."""
    return tuple(name for name, is_chosen in zip(names, chosen, strict=True) if is_chosen)


def log_skipped(remarks: Iterable[Remark]) -> None:
    """Tell the user at once of whatever was left out."""
    for remark in remarks:
        if remark.code in ("text-left-out", "rows-dropped", "meta-lacks-rows", "meta-extra-rows"):
            log(remark)
