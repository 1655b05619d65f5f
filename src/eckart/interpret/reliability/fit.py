"""From the items of a scale to their reliability."""

from typing import Any

import numpy as np

from eckart.decompose import Options
from eckart.interpret.fitting import correlation_of
from eckart.interpret.questionnaires.answers import numbers_of, open_items
from eckart.interpret.questionnaires.correlations import Gaps, fit_correlations, row_rule
from eckart.interpret.reliability.result import Reliability
from eckart.messages import argument, quoted
from eckart.names import column_names, find_columns
from eckart.remarks import log_skipped
from eckart.sources.tables import Rows
from eckart.system.threads import product


def reliability(
    items: Any,
    *,
    reverse: Any = (),
    answers: Any = None,
    columns: Any = None,
    weights: Any = None,
    missing: Gaps = "refuse",
) -> Reliability:
    """Cronbach's alpha and McDonald's omega of one scale's items, and each item's part in them.

    Args:
        items: a frame, an array, a `Table`, a file's path, or `Moments`.
        reverse: the items, by name or position, that are worded the other way. A reversed answer
            is the scale's least plus its greatest, less the answer.
        answers: the order of text answers, as for `factor_analysis`.
        columns: the scale's items, if the table has other columns too.
        weights: a count for each row, or the name of the column that holds them.
        missing: "refuse", "drop", "fit" or "pairwise", as for `factor_analysis`.

    Examples:
        >>> answers = np.array([[1, 2, 5], [2, 2, 3], [4, 3, 2], [5, 5, 2]])
        >>> round(eckart.reliability(answers, reverse=[2]).alpha, 3)
        0.931
    """
    options = Options(scale=True, missing=row_rule(missing))
    table, _, orders = open_items(
        items, answers, columns=columns, weights=weights, missing=options.missing
    )
    found = fit_correlations(table, options, "pearson", pairwise=missing == "pairwise")
    spectrum, remarks = found.spectrum, (*found.table_remarks(table), *found.remarks)
    names = column_names(spectrum.columns, len(spectrum.std))
    if np.count_nonzero(spectrum.std) < 2:
        raise ValueError("a scale needs at least two items that vary: pass all of its columns")
    chosen = find_columns(reverse, table.headings if isinstance(table, Rows) else names, "reverse")
    for name in (name for name in chosen if name not in names):
        raise ValueError(f"{argument('reverse')} names {quoted(name)}, which is not an item")
    is_reversed, scores = np.array([name in chosen for name in names]), None
    if isinstance(table, Rows):
        scores = product(table.values, np.where(is_reversed, -1.0, 1.0)[:, None])[:, 0]
        if is_reversed.any():
            # An answer that nobody gave is still an end of the scale, where the scale is known.
            offered = [number for _, scale in orders for number in numbers_of(scale)]
            known = np.r_[np.nanmin(table.values), np.nanmax(table.values), offered]
            scores += is_reversed.sum() * (known.min() + known.max())
    log_skipped(remarks)
    return Reliability.of(
        correlation_of(spectrum, found.moments),
        is_reversed,
        columns=names,
        std=spectrum.std,
        n_rows=spectrum.n_rows,
        scores=scores,
        table_remarks=remarks,
    )
