"""How many counts may be made dense."""

from typing import Any

from eckart.files.stored import Stored
from eckart.messages import for_caller

MOST_DENSE_COUNTS = 50_000_000


def are_many(source: Any) -> bool:
    return source.n_rows * source.n_columns > MOST_DENSE_COUNTS


def refuse_many_cells(stored: Stored, source: Any) -> None:
    """Before counts, which are mostly zeros, are made dense for a method that needs them so."""
    if are_many(source):
        cure = for_caller(
            python='eckart.pca(path, 50, steps=["total", "log1p", "hvg:2000"]), which keeps them '
            "sparse, or choose fewer genes with eckart.cells",
            command="`eckart report` or `eckart fit` with --step total --step log1p --step "
            "hvg:2000, or choose fewer genes with --columns",
        )
        raise ValueError(
            f"{stored} has {source.n_rows:,} x {source.n_columns:,} values, and this makes them "
            f"dense, which it does for at most {MOST_DENSE_COUNTS:,}: use {cure}"
        )
