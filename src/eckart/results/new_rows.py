"""The scores of rows that were not fitted: they may lack columns, and their scores may shrink."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from eckart.checks import check_choice, check_switches
from eckart.device_arrays import fetched
from eckart.files.stored import rereadable
from eckart.messages import argument
from eckart.names import AbsentColumnsError, Names, positions_of
from eckart.results.projection import Inputs
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.source import Source


def transformed(fit: Any, data: Any, meta: Any, absent: str, unshrink: bool) -> Any:
    """`Decomposition.transform`, where one of its options is given."""
    check_choice("absent", absent, ("refuse", "fit"))
    check_switches(unshrink=unshrink)
    if unshrink and not hasattr(fit, "shrinkage"):
        raise ValueError(
            f"{argument('unshrink', True)} needs unrotated principal components, and the "
            f"shrinkage of a result of the kind {fit.kind!r} is not known"
        )
    inputs, scores_of = fit.inputs, fit.scores_of
    if hasattr(inputs, "sites"):
        data = inputs.matched(data, absent)
    if absent == "refuse" or inputs.columns is None:
        source = inputs.open(data, meta)
    else:
        again = _replaying(data)
        source = open_present(
            lambda names: Inputs(names, len(names), *inputs[2:]).open(again(), meta), inputs.columns
        )
        if source.n_columns < inputs.width:
            assert source.columns is not None
            positions = positions_of(source.columns, inputs.columns)
            scores_of = partial(_widened_scores, fit, fit.with_missing("fit"), positions)

    def unshrunk(block: Block) -> Any:
        factors = fit.shrinkage.astype(np.promote_types(block.dtype, fit.components.dtype))
        return scores_of(block) / block.like(factors)

    return source.map_rows(unshrunk if unshrink else scores_of, fit.names)


def open_present(open_with: Callable[[Names], Source], columns: Names) -> Source:
    """The data with those of the `columns` that it has. It must have at least one."""
    try:
        return open_with(columns)
    except AbsentColumnsError as error:
        lacking = set(map(str, error.names))
        present = tuple(name for name in columns if str(name) not in lacking)
        if len(present) in (0, len(columns)):
            raise
    return open_with(present)


def _replaying(data: Any) -> Callable[[], Any]:
    """Gives the data for each attempt to open it, though it be a pipe or an iterator."""
    if isinstance(data, Iterator):
        first = list(islice(data, 1))
        return lambda: chain(first, data)
    own = rereadable(data) if isinstance(data, str | os.PathLike) else data
    return lambda: own


def _widened_scores(fit: Any, filling: Any, positions: list[int], block: Block) -> Any:
    """The scores of a block that has only the inputs at `positions`."""
    # Its own missing cells are treated as ever.
    missing, (columns, width, *_) = getattr(fit, "missing", "refuse"), fit.inputs
    block.check_cells(allow_missing=missing != "refuse")
    parts = [np.empty((0, fit.k), block.dtype)]
    for part in block.parts(width):
        rows = np.full((part.n_rows, width), np.nan, part.dtype)
        rows[:, positions] = part.to_numpy()
        wide = Dense(rows, None, columns, part.labels)
        wide.covariates = part.covariates
        parts.append(fetched(filling.scores_of(wide)))
    scores = np.concatenate(parts)
    if missing == "drop":
        scores[block.incomplete()] = np.nan
    return block.like(scores)
