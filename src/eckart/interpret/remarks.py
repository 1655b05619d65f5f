"""What a result has to say beside its numbers, as data that any language can put into words."""

import logging
from collections.abc import Iterable
from typing import Any, NamedTuple

from eckart.messages import listed

ENGLISH = {
    # What was done with the table.
    "text-left-out": "Left out, since they hold no numbers: {names}.",
    "rows-dropped": "Rows left out for their missing cells: {count:,} (in {names}).",
    "cells-fitted": "Missing cells estimated from the rest of their rows: {count:,} (in {names}).",
    "missing-category": "Missing cells form a category of their own in {names}.",
    "constant": "Constant, and so without effect: {names}.",
    "not-converged": "The iteration did not converge, so the result is approximate: {names}.",
    # Why a part is not defined.
    "singular": "the correlation matrix is singular, since {names} depend linearly on each other",
    "few-rows": "there are no more rows than columns",
    "few-columns": "fewer than two columns vary",
    "uncorrelated": "the columns are not correlated at all",
    "no-row-count": "the number of rows behind the matrix was not given",
    "no-rows": "only a matrix or a summary was given, not the rows",
    "light-weights": "the weights count as rows, and add up to too few",
    "mixed": "the analysis has categorical columns",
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
    "fit-test": "The test of fit",
}


class Remark(NamedTuple):
    """One thing to say. `str` gives it in English.

    Attributes:
        code: a key of `ENGLISH`.
        names: the columns or components that it is about.
        count: how many rows or cells.
        part: where `code` is the reason that a part is not defined, a key of `PARTS` or the name
            of a rule for k.
    """

    code: str
    names: tuple[Any, ...] = ()
    count: int = 0  # type: ignore[assignment]
    part: str = ""

    def __str__(self) -> str:
        text = ENGLISH[self.code].format(names=listed(self.names), count=self.count)
        if not self.part:
            return text
        subject = PARTS.get(self.part, f'The rule "{self.part}"')
        return f"{subject} is not available: {text}."


def named(names: Iterable[Any], chosen: Iterable[Any]) -> tuple[Any, ...]:
    """The names at which `chosen` is true."""
    return tuple(name for name, is_chosen in zip(names, chosen, strict=True) if is_chosen)


def log_skipped(remarks: Iterable[Remark]) -> None:
    """Tell the user at once of whatever was left out."""
    for remark in remarks:
        if remark.code in ("text-left-out", "rows-dropped"):
            logging.getLogger("eckart").warning("%s", remark)
