"""Advice on a missing cell, for tools that lack the choices of `pca`."""

from collections.abc import Iterator
from contextlib import contextmanager

from eckart.sources.errors import BadCellError


@contextmanager
def on_bad_cell(cure: str) -> Iterator[None]:
    """Give this cure to an error about a cell that is missing or infinite."""
    try:
        yield
    except BadCellError as error:
        error.cure = cure
        raise
