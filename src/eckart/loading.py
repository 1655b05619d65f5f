"""From a saved file to its kind of result."""

import importlib
from typing import Any

from eckart.files.atomic import PathLike
from eckart.files.container import Record, damaged, newer, read_record

# A file names only a kind, never code: this table decides what is imported.
KINDS = {
    "pca": "model.Model",
    "factors": "interpret.factors.FactorModel",
    "ranking": "interpret.ranking.Ranking",
    "sparse": "variants.sparse.SparseModel",
    "robust": "variants.robust.RobustModel",
    "low rank plus sparse": "variants.pursuit.PursuitModel",
    "kernel": "variants.kernel.KernelModel",
    "elastic": "variants.elastic.ElasticModel",
    "geodesic": "variants.geodesic.GeodesicModel",
    "multilinear": "variants.multilinear.MultilinearModel",
    "tucker": "variants.tucker_core.TuckerModel",
    "parafac": "variants.polyadic.ParafacModel",
    "chart": "applications.monitoring.Chart",
    "check": "applications.alarms.Check",
    "faces": "applications.faces.Faces",
    "matches": "applications.faces.Matches",
    "eof": "applications.fields.FieldModes",
    "pod": "applications.snapshots.SnapshotModes",
    "spectral": "applications.spectra.SpectralModes",
    "total least squares": "applications.orthogonal_regression.OrthogonalFit",
}


class _UnknownKindError(Exception):
    pass


def load(path: PathLike) -> Any:
    """Read a result that was written by its `save`. Nothing in the file is ever executed."""
    record = read_record(path)
    try:
        return _revived(record)
    except _UnknownKindError as error:
        raise newer(path, f"it holds a result of the kind {error.args[0]!r}") from None
    except (TypeError, ValueError, AttributeError, LookupError) as error:
        raise damaged(path) from error


def _revived(value: Any) -> Any:
    if isinstance(value, Record):
        if value.kind not in KINDS:
            raise _UnknownKindError(value.kind)
        module, _, name = KINDS[value.kind].rpartition(".")
        result = getattr(importlib.import_module(f"eckart.{module}"), name)(
            **_revived(value.fields)
        )
        result.check_loaded()
        return result
    if isinstance(value, dict):
        return {key: _revived(item) for key, item in value.items()}
    return tuple(map(_revived, value)) if isinstance(value, tuple) else value
