"""Weights of rows, given as numbers, as a labelled Series, or by a column's name."""

from functools import partial
from typing import Any

from eckart.checks import check_weights
from eckart.labels import aligned, is_labelled
from eckart.messages import argument
from eckart.names import find_columns
from eckart.sources.block import Block
from eckart.sources.source import Source


def weighed(source: Source, weights: Any) -> Source:
    """The rows with their weights, and without the column of weights if they name one."""
    if isinstance(weights, str):
        if (names := source.columns) is None:
            raise ValueError(
                f"{argument('weights')} names a column, and a bare matrix has no names"
            )
        (name,) = find_columns(weights, names, "weights")
        if len(names) == 1:
            raise ValueError(f"no column is left to analyse beside the weights, {name!r}")
        return source.mapped(partial(_by_column, names.index(name)))
    if isinstance(source, Block):
        weights = aligned(weights, source.labels, "weights")
    elif source.has_labels and is_labelled(weights):
        return source.mapped(partial(_by_label, weights))
    return source.weighted(check_weights(weights))


def _by_column(position: int, block: Block) -> Block:
    weights = check_weights(block.select([position]).to_numpy()[:, 0], all_rows=False)
    return block.select([j for j in range(block.n_columns) if j != position]).weighted(weights)


def _by_label(weights: Any, block: Block) -> Block:
    if not block.n_rows:
        return block
    return block.weighted(check_weights(aligned(weights, block.labels, "weights"), all_rows=False))
