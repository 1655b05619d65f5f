"""What the variants check alike in `check_loaded`."""

from eckart.checks import check_missing
from eckart.names import Names
from eckart.results.model import Model
from eckart.results.result import check_floats


def check_filler(filler: Model | None, missing: str, n_columns: int) -> None:
    """A model that is to fill missing cells has the means to."""
    check_missing(missing)
    if (filler is None) == (missing == "fit"):
        raise ValueError(f"a filler that does not go with missing={missing!r}")
    if filler is not None:
        check_floats((filler.mean, (n_columns,)))


def check_columns(columns: Names | None, shape: tuple[int, ...]) -> None:
    """Only samples of one axis have names, one for each cell."""
    if columns is not None and (len(columns),) != shape:
        raise ValueError(f"{len(columns)} names for samples of shape {shape}")
