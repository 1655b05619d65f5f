"""Migrations of the variants' results."""

from typing import Any

from eckart.files.container import Record
from eckart.migrations.core import model_from_1

# In format 1, three of the results were a `Model` with further fields.
MODEL_FIELDS = (
    "components deviations explained unexplained error mean scale std columns n_rows weight ddof "
    "centred scaled whiten missing solver"
)


def _holding_a_model(fields: dict[str, Any]) -> dict[str, Any]:
    own = dict(fields)
    model = {name: own.pop(name) for name in MODEL_FIELDS.split()}
    return own | {"model": Record("pca", model_from_1(model)), "solver": model["solver"]}


def _sparse(fields: dict[str, Any]) -> dict[str, Any]:
    """What is not the sparse components' own is also in the plain model."""
    names = "components deviations explained unexplained correlations solver converged"
    return {name: fields[name] for name in names.split()} | {"model": fields["plain"]}


FROM_1: dict[str, Any] = {
    "sparse": _sparse,
    "robust": _holding_a_model,
    "low rank plus sparse": _holding_a_model,
}
