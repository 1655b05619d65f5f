"""Correspondence analysis: the principal components of the rows' profiles."""

from typing import Any, Literal

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_choice
from eckart.decompose import K, Options, fit
from eckart.interpret.fitting import ratio
from eckart.interpret.ordination.cells import checked_counts, scaled_rows
from eckart.interpret.ordination.counts import margin, open_counts
from eckart.interpret.ordination.dimensions import check_dimensions, map_remark, to_find, to_keep
from eckart.interpret.ordination.points import Cloud, placed
from eckart.interpret.ordination.result import Correspondence
from eckart.interpret.ordination.tables import fitted_weights
from eckart.labels import naming
from eckart.messages import Remark, log
from eckart.names import column_names, find_columns
from eckart.remarks import named, remark
from eckart.sources.block import Block
from eckart.sources.dense import Dense

# A table of up to this many cells is kept, for its residuals.
KEPT_CELLS = 10_000
# Profiles that differ only by rounding give eigenvalues under this.
NO_INERTIA = 1e-26
TOLERANCE = 1e-12


def correspondence(
    counts: Any,
    k: K = None,
    *,
    columns: Any = None,
    supplementary: Any = None,
    supplementary_rows: Any = None,
    weights: Any = None,
    missing: Literal["refuse", "drop", "zero"] = "refuse",
) -> Correspondence:
    """Map the rows and the columns of a table of counts.

    Args:
        counts: an array, a sparse matrix, a frame or a file's path. No cell may be negative.
        k: a count of dimensions, a share of the inertia, None for all, or "auto" for two or three.
        columns: the columns of counts, by name or position. By default, all but ids and totals.
        supplementary: columns to place on the map without letting them shape it.
        supplementary_rows: the same for rows, by label, position or mask.
        weights: what each row's counts are multiplied by, or the name of the column that says so.
        missing: "refuse" missing cells, "drop" their rows, or count them as "zero".

    Examples:
        >>> found = eckart.correspondence("examples/party_by_views.csv", 2)
        >>> found.explained.round(2).tolist()
        [0.77, 0.17]
    """
    k = check_dimensions(k)
    check_choice("missing", missing, ("refuse", "drop", "zero"))
    block, source, reader_remarks = open_counts(counts, chosen=columns is not None)
    labels, beside = naming(block.labels), None
    if columns is not None or supplementary is not None or isinstance(weights, str):
        block, beside, weights = _by_role(block, columns, supplementary, weights)
    weights = fitted_weights(weights, supplementary_rows, block.n_rows, labels)
    table, n_missing, incomplete = checked_counts(block, missing)
    remarks: list[Remark] = []
    if n_missing and missing == "zero":
        remarks.append(map_remark("zeros-filled", count=n_missing))
    elif n_missing:
        remarks.append(remark("incomplete-rows", count=len(incomplete)))

    is_copy = block.values.dtype != FLOAT64
    block, sums = block.with_values(table, block.columns), table @ np.ones(block.n_columns)
    if isinstance(block, Dense) and block.columns and columns is None:
        block, sums, weights = _without_margins(block, sums, weights, remarks)
    table, row_totals, column_totals = block.values, sums * weights, weights @ block.values
    if not row_totals.sum() < 1e150:
        raise ValueError("the counts are too large to square: divide them by a power of ten")
    shape = np.count_nonzero(row_totals), np.count_nonzero(column_totals)
    if min(shape) < 2:
        raise ValueError(
            "a correspondence analysis needs counts in two rows and two columns at least, and "
            f"this table has them in {shape[0]:,} by {shape[1]:,}"
        )

    # Each profile weighs as its total, and dividing by the root mass gives chi-square distances.
    mass = column_totals / column_totals.sum()
    is_small = block.n_rows * block.n_columns <= KEPT_CELLS
    kept_counts = block.to_numpy() * weights[:, None] if is_small else None
    table = scaled_rows(table, ratio(1.0, sums), overwrite=is_copy)
    profiles = block.with_values(table, None)
    divisors = np.sqrt(np.where(mass > 0, mass, 1.0))
    count = to_find(k, int(min(shape)) - 1, int(min(shape)))
    options = Options(k=count, scale=divisors, ddof=0, tol=TOLERANCE)
    model = fit(profiles.weighted(row_totals), options)[0]
    spectrum = np.where(model.eigenvalues > NO_INERTIA, model.eigenvalues, 0)
    kept = to_keep(k, spectrum, np.where(spectrum > 0, model.explained, 0))
    eigenvalues, absent = spectrum[:kept], np.where(mass > 0, 1.0, np.nan)
    variables = Cloud(
        coordinates=model.components[:kept].T * np.sqrt(eigenvalues) * (absent / divisors)[:, None],
        distance=model.std * absent / divisors**2,
        weights=column_totals,
        labels=column_names(block.columns, block.n_columns),
    )
    scores, distance = placed(table, variables, eigenvalues)
    rows = Cloud(
        coordinates=scores, distance=distance, weights=row_totals, labels=labels and labels.copy()
    )
    dropped = incomplete if missing == "drop" else incomplete[:0]
    remarks += _remarks(rows, variables, eigenvalues[0], dropped)
    remarks += [] if model.converged else [remark("not-converged", model.names)]
    return Correspondence(
        eigenvalues=eigenvalues,
        spectrum=spectrum,
        total_inertia=model.total_deviation**2 if spectrum[0] else 0.0,
        rows=rows,
        has_names=block.columns is not None,
        variables=variables,
        supplementary=_placed_columns(beside, missing, rows, weights, eigenvalues),
        counts=kept_counts,
        is_whole=not ((sums % 1).any() or (row_totals % 1).any() or (column_totals % 1).any()),
        missing=missing,
        converged=model.converged,
        remarks=(*(() if source else reader_remarks), *remarks),
        source=source,
        reader_remarks=reader_remarks if source else (),
    )


def _by_role(
    block: Block, columns: Any, supplementary: Any, weights: Any
) -> tuple[Block, Block | None, Any]:
    """The columns to fit, the supplementary ones, and the weights."""
    names = column_names(block.columns, block.n_columns)
    place = {name: j for j, name in enumerate(names)}

    def select(chosen: Any) -> Block:
        part = block.select([place[name] for name in chosen])
        return part.with_values(part.values, tuple(chosen))

    beside = find_columns(supplementary, names, "supplementary")
    if taken := find_columns(weights if isinstance(weights, str) else None, names, "weights"):
        weights = select(taken).to_numpy()[:, 0]
    chosen = names if columns is None else find_columns(columns, names, "columns")
    if not (active := [name for name in chosen if name not in {*beside, *taken}]):
        raise ValueError("no column of counts is left to analyse")
    return select(active), select(beside) if beside else None, weights


def _without_margins(
    block: Block, sums: Array, weights: Array, remarks: list[Remark]
) -> tuple[Block, Array, Array]:
    """A column of totals is dropped. A row of them gets the weight 0, and lies at the centre."""
    names, labels, found = block.columns or (), naming(block.labels), []
    if (j := margin(block.values, sums, names.__getitem__)) is not None:
        found.append(names[j])
        block = block.select([at for at in range(len(names)) if at != j])
        sums = block.values.sum(axis=1)
    if labels is not None:
        totals = np.ones(block.n_rows) @ block.values
        if (i := margin(block.values.T, totals, lambda i: labels[i : i + 1].texts[0])) is not None:
            found += labels[i : i + 1].texts
            weights[i] = 0
    if found:
        remarks.append(map_remark("margins", dict.fromkeys(found)))
        log(remarks[-1])
    return block, sums, weights


def _placed_columns(
    block: Block | None, missing: str, rows: Cloud, weights: Array, eigenvalues: Array
) -> Cloud | None:
    if block is None:
        return None
    # A gap in a supplementary column must not cost the others their counts.
    counts = checked_counts(block, "refuse" if missing == "refuse" else "zero").counts
    coordinates, distance = placed(scaled_rows(counts, weights).T, rows, eigenvalues)
    no_weights = np.zeros(block.n_columns)
    return Cloud(
        coordinates=coordinates, distance=distance, weights=no_weights, labels=block.columns
    )


def _remarks(rows: Cloud, variables: Cloud, first: float, dropped: Array) -> list[Remark]:
    remarks, empty = [], np.isnan(rows.distance)
    empty[dropped] = False
    if empty.any():
        remarks.append(map_remark("no-counts-rows", named(rows.names, empty)))
    if not variables.weights.all():
        names = named(variables.names, variables.weights == 0)
        remarks.append(map_remark("no-counts-columns", names))
    if first == 0:
        remarks.append(map_remark("no-association"))
    if first > 1 - 1e-9:
        remarks.append(map_remark("separate-blocks"))
    return remarks
